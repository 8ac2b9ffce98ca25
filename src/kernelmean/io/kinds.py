"""Infers a file's format from its name or, failing that, from its first lines."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.data.items.images import EXTENSIONS as IMAGE_EXTENSIONS
from kernelmean.io.items import arrays, graphml, images, rankings, sequences, series, trees, tu
from kernelmean.io.items.collection import Collection
from kernelmean.io.text import extension, first_lines


class Format(NamedTuple):
    """A format of items: the kind that it holds, its reader, and the extensions that imply it."""

    kind: str
    read: Callable[[Path, str | None], Collection]
    extensions: Sequence[str] = ()


# When only the kind is known, its first format is used. Tables have a reader of their own.
FORMATS = {
    "sequences": Format("sequences", sequences.read_sequences),
    "fasta": Format("sequences", sequences.read_fasta, sequences.FASTA_EXTENSIONS),
    "fastq": Format("sequences", sequences.read_fastq, (".fq", ".fastq")),
    "lines": Format("text", sequences.read_strings),
    "ucr": Format("series", series.read_series),
    "ts": Format("series", series.read_ts, (".ts",)),
    "npy series": Format("series", arrays.read_npy_series),
    "graphml": Format("graphs", graphml.read_graphml, (".graphml", ".xml")),
    "tu": Format("graphs", tu.read_tu),
    "trees": Format("trees", trees.read_trees, trees.EXTENSIONS),
    "preflib": Format("rankings", rankings.read_preflib, (".soc", ".soi", ".toc", ".toi")),
    "images": Format("images", images.read_images, IMAGE_EXTENSIONS),
    "npy": Format("array", arrays.read_npy, (".npy",)),
}
_KINDS = {"table": "table"} | {name: found.kind for name, found in FORMATS.items()}
_SYNONYMS = {"string": "text", "newick": "trees", "vector": "array", "csv": "table"}
_SYNONYMS |= dict.fromkeys(("dna", "rna", "protein"), "sequences")
_PLAIN_TEXT = ("", ".txt", ".text", ".seq")
_DOCUMENTS = (*_PLAIN_TEXT, ".md", ".rst", ".log")
_TABLES_ONLY = (".csv", ".parquet", ".pq", ".xlsx", ".xlsm", ".jsonl", ".ndjson")
_NUMBER = re.compile(r"[-+]?([\d.,]+(e[-+]?\d+)?|nan)", re.IGNORECASE)
_NEWICK_COMMENTS = re.compile(r"^(\[[^\]]*\]\s*)+")  # such as [&R], for a rooted tree


def formats_of(
    paths: Sequence[Path], kind: str | None, encoding: str | None, *, by: str | None, columns: bool
) -> list[str]:
    """The format of each file. The user's `by` and whether they named `columns` are hints."""
    asked = None if kind is None else _named(kind)
    formats = [_format(path, asked, encoding, by, columns) for path in paths]
    piped = [str(path) == "-" or path.is_fifo() for path in paths]
    if asked is None and sorted(piped) == [False, True]:
        # A pipe can be read only once, so it is assumed to hold the other file's kind.
        formats[piped.index(True)] = _named(_KINDS[formats[piped.index(False)]])
    if {_KINDS[name] for name in formats} == {"sequences", "text"}:
        return ["sequences" if name == "lines" else name for name in formats]
    _require_one_kind(paths, formats)
    return formats


def item_formats(paths: Sequence[Path], kind: str | None, encoding: str | None) -> list[str]:
    """The format of each file in a list. There, 'lines' means that the whole file is one text."""
    asked = None if kind is None else _named(kind)
    formats = []
    for path in paths:
        if asked is not None:
            found = _format(path, asked, encoding, None, columns=False)
        elif not (found := _by_name(path) or ""):
            lines = first_lines(path, encoding)
            found = _by_content(path, lines, None, columns=False)
            # A short text can have as many commas on each line as a table has.
            numbers = sum(map(_numeric_share, lines)) > 0.5 * len(lines)
            if found == "table" and not numbers and extension(path) in _DOCUMENTS:
                found = "lines"
        formats.append(found)
    _require_one_kind(paths, formats)
    return formats


def asks_for_strings(kind: str | None) -> bool:
    return kind is not None and _KINDS[_named(kind)] in ("sequences", "text")


def read_collections(
    paths: Sequence[Path], formats: Sequence[str], encoding: str | None
) -> list[Collection]:
    """Read files of items, and check that two files of series or of rankings match."""
    found = [FORMATS[name].read(path, encoding) for path, name in zip(paths, formats, strict=True)]
    if list(formats) == ["ucr", "ucr"] and (found[0].classes is None) != (found[1].classes is None):
        labelled, plain = paths if found[1].classes is None else paths[::-1]
        warn(
            f"It seems that the first column of {labelled} holds classes, but that of {plain} is a "
            "step. If both are steps, put a column of classes, such as 0, before them."
        )
    if list(formats) == ["preflib", "preflib"]:
        found[1] = rankings.match_alternatives(*found)
    return found


def _require_one_kind(paths: Sequence[Path], formats: Sequence[str]) -> None:
    for path, name in zip(paths, formats, strict=True):
        if _KINDS[name] != _KINDS[formats[0]]:
            raise InputError(
                f"The files differ in kind: they read {paths[0]} as {_KINDS[formats[0]]} but "
                f"{path} as {_KINDS[name]}. Check them, or give --kind."
            )


def _named(kind: str) -> str:
    """The format that the user means by the name of a kind or of a format."""
    wanted = kind.strip().lower().removesuffix("s")
    wanted = _SYNONYMS.get(wanted, wanted).removesuffix("s")
    for name, own_kind in _KINDS.items():
        if wanted in (name.removesuffix("s"), own_kind.removesuffix("s")):
            return name
    kinds = listing(dict.fromkeys(_KINDS.values()))
    raise InputError(f"--kind must be one of {kinds}; got {kind!r}.")


def _format(
    path: Path, asked: str | None, encoding: str | None, by: str | None, columns: bool
) -> str:
    if asked == "table" or str(path) == "-":
        return "table" if asked is None or columns else asked
    named = _by_name(path)
    lines = [] if named else first_lines(path, encoding)
    found = named or _by_content(path, lines, by, columns)
    if asked is None:
        if not named and found in ("lines", "ucr"):
            what = "one string a line" if found == "lines" else "one series a line, after its class"
            warn(
                f"Reading {path.name} as {what}. "
                "If it is a table, give --kind table (kind='table' in km.read)."
            )
        return found
    kind = _KINDS[asked]
    if found == "npy" and kind != "array":
        if kind != "series":
            raise InputError(
                f"{path} is an array, whose items its shape tells. Leave --kind out, or give "
                "--kind series; --kernel says how to compare them, as in --kernel kendall."
            )
        return "npy series"
    if kind in ("sequences", "text") and found == "table":
        return "table" if named or columns or by else asked
    alike = _KINDS[found] == kind
    return found if alike or (kind == "text" and named in ("fasta", "fastq")) else asked


def _by_name(path: Path) -> str | None:
    if extension(path) in _TABLES_ONLY:
        return "table"
    for name, found in FORMATS.items():
        if extension(path) in found.extensions and not path.is_dir():
            return name
    if tu.is_tu(path):
        return "tu"
    if not path.is_dir():
        return None
    if graphml.graphml_files(path):
        return "graphml"
    if trees.tree_files(path):
        return "trees"
    has_parts = any(extension(file) in (".parquet", ".pq") for file in path.rglob("*"))
    return "images" if not has_parts and images.image_files(path) else "table"


def _by_content(path: Path, lines: list[str], by: str | None, columns: bool) -> str:
    if columns or not lines:
        return "table"
    first = next((line for line in lines if line[0] not in "#;%"), lines[0])
    if first.startswith(">"):
        return "fasta"
    if first.lower().startswith(("@problemname", "@timestamps", "@univariate", "@classlabel")):
        return "ts"
    if first.startswith("@") and any(line.startswith("+") for line in lines):
        return "fastq"
    starts = [start for line in lines if (start := _NEWICK_COMMENTS.sub("", line)[:1])]
    if _NEWICK_COMMENTS.sub("", first)[:1] in ("(", "") and starts.count("(") > len(starts) / 2:
        return "trees"
    if graphml.is_graphml(lines):
        return "graphml"
    if any(line.upper().startswith("# NUMBER ALTERNATIVES") for line in lines):
        return "preflib"
    # The UCR archive has no header, so only its file names, or --by class, give it away.
    archived = re.search(r"_(TRAIN|TEST)\b", path.name) or (by or "").lower() == "class"
    if archived and _numeric_share(first) == 1:
        return "ucr"
    plain = by is None and extension(path) in _PLAIN_TEXT
    return "lines" if plain and _is_prose(lines) else "table"


def _is_prose(lines: list[str]) -> bool:
    """Whether the lines lack both a regular delimiter and regular columns of numbers."""
    lines = [re.sub(r'"[^"]*"', "text", line) for line in lines[-50:]]
    for mark in "\t;,|":
        count, rows = Counter(line.count(mark) for line in lines).most_common(1)[0]
        if count and rows >= 0.8 * len(lines):
            return False
    even = Counter(len(line.split()) for line in lines).most_common(1)[0][1] >= 0.8 * len(lines)
    return not (even and sum(map(_numeric_share, lines)) > 0.2 * len(lines))


def _numeric_share(line: str) -> float:
    cells = re.split(r'[\s;,"]+', line.strip(' \t;,"'))[:20]
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) / len(cells)
