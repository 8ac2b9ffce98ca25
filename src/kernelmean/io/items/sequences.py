"""Reads strings from FASTA and FASTQ files, and from files with a string on each line."""

import re
from collections.abc import Iterable
from io import StringIO
from pathlib import Path

from kernelmean.core.errors import InputError
from kernelmean.io.items.collection import Collection
from kernelmean.io.text import read_text

FASTA_EXTENSIONS = (".fa", ".fasta", ".fna", ".faa", ".ffn", ".frn", ".fas", ".afa")

_FOREIGN = re.compile(r"[^A-Za-z*.?~\-\s]")  # neither a residue, a stop, a gap nor a blank


def read_sequences(path: Path, encoding: str | None = None) -> Collection:
    """Read FASTA or FASTQ if the text has their marks, and a sequence on each line otherwise."""
    text = read_text(path, encoding)
    if re.match(r"\s*+@", text):
        return _fastq(text, path)
    if ">" in text:
        return _fasta(text, path)
    return Collection(_stripped(text if _FOREIGN.search(text) else text.upper()))


def read_fasta(path: Path, encoding: str | None = None) -> Collection:
    """Read sequences in upper case, each named by the first word of its title."""
    return _fasta(read_text(path, encoding), path)


def read_fastq(path: Path, encoding: str | None = None) -> Collection:
    """Read sequences as `read_fasta` does. Their qualities are not used."""
    return _fastq(read_text(path, encoding), path)


def read_strings(path: Path, encoding: str | None = None) -> Collection:
    """Read the lines that are not blank, stripped of spaces. DNA is put in upper case."""
    return Collection(case_folded(_stripped(read_text(path, encoding))))


def case_folded(strings: Iterable[str]) -> list[str]:
    """The strings, in upper case if they are DNA or RNA."""
    strings = list(strings)
    return [string.upper() for string in strings] if is_dna(strings) else strings


def is_dna(strings: Iterable[str]) -> bool:
    """Whether the strings hold only residues, at least 90% of which are bases."""
    letters = "".join(strings).upper().replace("\n", "")
    bases = sum(map(letters.count, "ACGTUN-"))
    return not _FOREIGN.search(letters) and bases >= 0.9 * len(letters)


def _stripped(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.split("\n"))))


def _fasta(text: str, path: Path) -> Collection:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    file = _records(text, path, "FASTA", ">")
    titles, sequences = zip(*SimpleFastaParser(file), strict=True)
    if any(map(_FOREIGN.search, sequences)):
        for number, line in enumerate(file.getvalue().split("\n"), 1):
            if not line.startswith(">"):
                _require_residues(line, f"{path}, line {number}")
    return _collection(titles, sequences)


def _fastq(text: str, path: Path) -> Collection:
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    file = _records(text, path, "FASTQ", "@")
    titles, sequences, start = [], [], file.tell()
    try:
        for title, sequence, _ in FastqGeneralIterator(file):
            if found := _FOREIGN.search(sequence):
                raise ValueError(f"{found[0]!r} cannot be part of a sequence")
            titles.append(title)
            sequences.append(sequence)
            start = file.tell() - 1  # the parser has read the next record's title
    except ValueError as error:
        line = file.getvalue().count("\n", 0, start) + 1
        raise InputError(
            f"{path}, line {line}: the FASTQ record that starts here is malformed or cut short "
            f"({str(error).rstrip('.')!s:.200})."
        ) from None
    return _collection(titles, sequences)


def _records(text: str, path: Path, kind: str, mark: str) -> StringIO:
    """The text as a stream that is positioned at its first record."""
    if mark == ">":
        text = re.sub(r"\n[;#].*", "\n", "\n" + text)[1:]  # comments
    start = len(text) - len(text.lstrip())
    if start == len(text):
        raise InputError(f"{path} holds only comments. Check the file.")
    if text[start] != mark:
        line = text.count("\n", 0, start) + 1
        raise InputError(
            f"{path}, line {line}: a {kind} record starts with {mark!r}, not {text[start]!r}. "
            "Mend the file, or name another --kind."
        )
    file = StringIO(text)
    file.seek(start)
    return file


def _require_residues(line: str, where: str) -> None:
    if found := _FOREIGN.search(line):
        raise InputError(
            f"{where}: {found[0]!r} cannot be part of a sequence. Remove it, or if this is a "
            "title, start the line with '>'."
        )


def _collection(titles: Iterable[str], sequences: Iterable[str]) -> Collection:
    ids = [(title.split(maxsplit=1) or [""])[0] for title in titles]
    return Collection(["".join(sequence.split()).upper() for sequence in sequences], ids)
