"""The text and the numbered lines of a file of sequences, series or trees."""

from pathlib import Path

from kernelmean.core.errors import InputError
from kernelmean.io.text import read_text

_MOST_BYTES = 2**30  # after decompression


def unix_text(path: Path, encoding: str | None) -> str:
    """The text of a file that is not blank, with every line ending in a line feed alone."""
    text = read_text(path, encoding, most=_MOST_BYTES).removeprefix("\ufeff")
    if not text or text.isspace():
        raise InputError(f"{path} is empty. Check the file.")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\n\ufeff", "\n")  # files joined end to end keep their byte-order marks


def numbered_lines(path: Path, encoding: str | None) -> list[tuple[int, str]]:
    """The lines that are not blank, each after its number from 1."""
    lines = enumerate(unix_text(path, encoding).split("\n"), 1)
    return [(number, line) for number, line in lines if line.strip()]
