"""Opens a file, gzipped or not, and gives its bytes or text within a size limit."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from kernelmean.core.errors import InputError

# Both limits apply after decompression.
MOST_BYTES = 4 * 2**30
MOST_TEXT_BYTES = 2**30  # for text that is parsed in Python, which takes several times its size


def extension(path: Path) -> str:
    """The extension in lower case, ignoring a final .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path, *, most: int = MOST_BYTES) -> bytes:
    """The content of a file, decompressed if its name ends in .gz. '-' is standard input."""
    too_large = InputError(
        f"{path} is over the limit of {most // 2**20:,} MiB. Split or sample it."
    )
    with _opened(path) as file:
        if path.is_file() and path.stat().st_size > most:
            raise too_large
        chunks, size = [], 0
        while chunk := file.read(2**24):
            if (size := size + len(chunk)) > most:
                raise too_large
            chunks.append(chunk)
    return b"".join(chunks)


def read_text(
    path: Path, encoding: str | None, *, most: int = MOST_TEXT_BYTES, may_be_empty: bool = False
) -> str:
    """The text of a file, with Unix line ends and no byte-order marks. It is UTF-8 by default."""
    content = read_bytes(path, most=most)
    try:
        text = _decoded(content, encoding)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{path}, line {line}: not {encoding or 'UTF-8'} text. "
            "Name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    if not may_be_empty and (not text or text.isspace()):
        raise InputError(f"{path} is empty. Check the file.")
    return text


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, each with its line number."""
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def first_lines(path: Path, encoding: str | None) -> list[str]:
    """The first lines that are not blank, stripped. A pipe is left unread, and gives none."""
    if path.exists() and not path.is_file():
        return []
    with _opened(path) as file:
        text = _decoded(file.read(2**16), encoding, errors="replace")
    return [line.strip() for line in text.splitlines() if line.strip()]


def _decoded(content: bytes, encoding: str | None, errors: str = "strict") -> str:
    try:
        text = content.decode(encoding or "utf-8", errors)
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Try cp1252 or utf-16.") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # joined files keep their marks


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO | io.BufferedIOBase]:
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}. Check the path and the file.") from None
