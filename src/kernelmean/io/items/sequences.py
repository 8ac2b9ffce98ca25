"""Reads strings from FASTA and FASTQ files, and from files with a string on each line.

FASTA and FASTQ are parsed as they are read, so that only the sequences and their ids are held.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import TextIO, cast

from kernelmean.core.errors import EmptyInput, InputError
from kernelmean.io.items.collection import Collection
from kernelmean.io.text import open_text, read_text

FASTA_EXTENSIONS = (".fa", ".fasta", ".fna", ".faa", ".ffn", ".frn", ".fas", ".afa")

_FOREIGN = re.compile(r"[^A-Za-z*.?~\-\s]")  # neither a residue, a stop, a gap nor a blank


def read_sequences(path: Path, encoding: str | None = None) -> Collection:
    """Read FASTA or FASTQ if the text has their marks, and a sequence on each line otherwise."""
    with open_text(path, encoding) as stream:
        if _Lines(stream, path).first.startswith("@"):
            return _fastq(stream, path)
        if any(">" in line for line in _Lines(stream, path)):
            return _fasta(stream, path)
        strings = list(filter(None, map(str.strip, _Lines(stream, path))))
    return Collection(strings if any(map(_FOREIGN.search, strings)) else [*map(str.upper, strings)])


def read_fasta(path: Path, encoding: str | None = None) -> Collection:
    """Read sequences in upper case, each named by the first word of its title."""
    with open_text(path, encoding) as stream:
        return _fasta(stream, path)


def read_fastq(path: Path, encoding: str | None = None) -> Collection:
    """Read sequences as `read_fasta` does. Their qualities are not used."""
    with open_text(path, encoding) as stream:
        return _fastq(stream, path)


def read_strings(path: Path, encoding: str | None = None) -> Collection:
    """Read the lines that are not blank, stripped of spaces. DNA is put in upper case."""
    lines = read_text(path, encoding).split("\n")
    return Collection(case_folded(filter(None, map(str.strip, lines))))


def case_folded(strings: Iterable[str]) -> list[str]:
    """The strings, in upper case if they are DNA or RNA."""
    strings = list(strings)
    return [string.upper() for string in strings] if is_dna(strings) else strings


def is_dna(strings: Iterable[str]) -> bool:
    """Whether the strings hold only residues, at least 90% of which are bases."""
    letters = "".join(strings).upper().replace("\n", "")
    bases = sum(map(letters.count, "ACGTUN-"))
    return not _FOREIGN.search(letters) and bases >= 0.9 * len(letters)


class _Lines:
    """The lines of a stream from the first that is not blank, as a file that Biopython can read.

    Lines that start with one of the `comments` are left out.

    Attributes:
        first: The first line, without its leading blanks.
        number: The number of the line that was read last, counted from 1.
    """

    def __init__(self, stream: TextIO, path: Path, comments: tuple[str, ...] = ()) -> None:
        self.number, self._has_comments = 0, False
        stream.seek(0)
        rest = self._kept(stream, comments)
        self.first = next(filter(None, map(str.lstrip, rest)), "")
        if not self.first and self._has_comments:
            raise InputError(f"{path} holds only comments. Check the file.")
        if not self.first:
            raise EmptyInput(f"{path} is empty. Check the file.")
        self._lines = chain([self.first], rest)

    def __iter__(self) -> Iterator[str]:
        return self._lines

    def __next__(self) -> str:
        return next(self._lines)

    def readline(self) -> str:
        return next(self._lines, "")

    def read(self, _: int) -> str:
        """Biopython reads 0 characters, to see whether a file is text."""
        return ""

    def _kept(self, stream: TextIO, comments: tuple[str, ...]) -> Iterator[str]:
        for number, line in enumerate(stream, 1):
            self.number = number
            line = line.removeprefix("\ufeff")  # joined files keep their byte-order marks
            if line.startswith(comments):
                self._has_comments = True
            elif line:
                yield line


def _fasta(stream: TextIO, path: Path) -> Collection:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    lines = _Lines(stream, path, comments=(";", "#"))
    _require_mark(lines, path, "FASTA", ">")

    def checked(line: str) -> str:
        if line[0] == ">":
            return line
        if found := _FOREIGN.search(line):
            raise InputError(
                f"{path}, line {lines.number}: {found[0]!r} cannot be part of a sequence. Remove "
                "it, or if this is a title, start the line with '>'."
            )
        return line.upper()

    ids, sequences = [], []
    for title, sequence in SimpleFastaParser(map(checked, lines)):
        ids.append(_first_word(title))
        sequences.append("".join(sequence.split()))
    return Collection(sequences, ids)


def _fastq(stream: TextIO, path: Path) -> Collection:
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    lines = _Lines(stream, path)
    _require_mark(lines, path, "FASTQ", "@")
    ids, sequences, start = [], [], lines.number
    try:
        for title, sequence in map(itemgetter(0, 1), FastqGeneralIterator(cast("TextIO", lines))):
            if found := _FOREIGN.search(sequence):
                raise ValueError(f"{found[0]!r} cannot be part of a sequence")
            ids.append(_first_word(title))
            sequences.append(sequence)
            start = lines.number  # the parser has read the next record's title
    except UnicodeError:
        raise  # `open_text` explains it
    except ValueError as error:
        raise InputError(
            f"{path}, line {start}: the FASTQ record that starts here is malformed or cut short "
            f"({str(error).rstrip('.')!s:.200})."
        ) from None
    for i, sequence in enumerate(sequences):  # in place, once the qualities have been released
        sequences[i] = "".join(sequence.split()).upper()
    return Collection(sequences, ids)


def _require_mark(lines: _Lines, path: Path, kind: str, mark: str) -> None:
    if lines.first[0] != mark:
        raise InputError(
            f"{path}, line {lines.number}: a {kind} record starts with {mark!r}, not "
            f"{lines.first[0]!r}. Mend the file, or name another --kind."
        )


def _first_word(title: str) -> str:
    return (title.split(maxsplit=1) or [""])[0]
