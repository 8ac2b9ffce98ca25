"""Opens a file, gzipped or not, and gives its bytes or its text within a size limit."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from kernelmean.core.errors import EmptyInput, InputError

# Both limits apply after decompression.
MOST_BYTES = 4 * 2**30
MOST_TEXT_BYTES = 2**30  # for text that is parsed in Python, which takes several times its size

GZIPPED = (".gz", ".bgz")  # bgzip writes gzip, in blocks


class File:
    """A file that can be read repeatedly. The path '-' is standard input.

    Its `content` is its path or, for a pipe or a gzipped file, its bytes.
    """

    def __init__(self, path: Path, most: int = MOST_BYTES) -> None:
        self.label = "standard input" if str(path) == "-" else str(path)
        self.content: Path | bytes = path.absolute()
        with _opened(path) as stream:
            if str(path) != "-" and path.suffix.lower() not in GZIPPED and path.is_file():
                size = path.stat().st_size
            else:
                buffer = io.BytesIO()
                while buffer.tell() <= most and (chunk := stream.read(2**24)):
                    buffer.write(chunk)
                self.content, size = buffer.getvalue(), buffer.tell()
        if size > most:
            raise _too_large(path, most)

    def binary(self) -> BinaryIO:
        content = self.content
        return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)

    def text(self, encoding: str | None) -> AbstractContextManager[TextIO]:
        """Open the text, in which every kind of line end is a newline. It is UTF-8 by default."""
        return _decoded(self.binary(), encoding, self.label)


def extension(path: Path) -> str:
    """The extension in lower case, ignoring a final .gz or .bgz."""
    return Path(path.stem if path.suffix.lower() in GZIPPED else path.name).suffix.lower()


def read_text(
    path: Path, encoding: str | None, *, most: int = MOST_TEXT_BYTES, may_be_empty: bool = False
) -> str:
    """The whole text of a file, without byte-order marks."""
    with File(path, most).text(encoding) as stream:
        text = stream.read()
    text = text.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # joined files keep their marks
    if not may_be_empty and (not text or text.isspace()):
        raise EmptyInput(f"{path} is empty. Check the file.")
    return text


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """Open the text as a stream that can seek. Only a pipe's bytes are held in memory."""
    if str(path) == "-" or not path.is_file():
        with File(path, MOST_TEXT_BYTES).text(encoding) as text:
            yield text
        return
    with _opened(path) as stream:
        stream.seek(MOST_TEXT_BYTES)  # a gzipped file is unpacked up to there, and nothing is kept
        if stream.read(1):
            raise _too_large(path, MOST_TEXT_BYTES)
        stream.seek(0)
        with _decoded(cast("BinaryIO", stream), encoding, str(path)) as text:
            yield text


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """The lines that are not blank, each with its line number."""
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def first_lines(path: Path, encoding: str | None) -> list[str]:
    """The first lines that are not blank, stripped. A pipe is left unread, and gives none."""
    if path.exists() and not path.is_file():
        return []
    with _opened(path) as stream:
        text = stream.read(2**16).decode(_codec(encoding), "replace").replace("\ufeff", "")
    return [line.strip() for line in text.splitlines() if line.strip()]


def _too_large(path: Path, most: int) -> InputError:
    return InputError(f"{path} is over the limit of {most >> 20:,} MiB. Split or sample it.")


@contextmanager
def _decoded(binary: BinaryIO, encoding: str | None, label: str) -> Iterator[TextIO]:
    try:
        with binary, io.TextIOWrapper(binary, _codec(encoding)) as stream:
            yield stream
    except UnicodeError as error:
        start = max(getattr(error, "start", 0) - 20, 0)
        near = getattr(error, "object", b"")[start : start + 30].decode("ascii", "replace")
        raise InputError(
            f"{label} is not {encoding or 'UTF-8'} text, near {near!r}. Name its "
            "encoding, as in --encoding cp1252 or --encoding utf-16, or its --format."
        ) from None


def _codec(encoding: str | None) -> str:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Try cp1252 or utf-16.") from None
    return encoding or "utf-8-sig"


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO | io.BufferedIOBase]:
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if path.suffix.lower() in GZIPPED else file
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}. Check the path and the file.") from None
