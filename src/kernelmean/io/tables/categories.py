"""Text to categories, with one spelling of each level across the files."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from kernelmean.core.errors import listing, warn
from kernelmean.data.table.frame import Column
from kernelmean.io.tables.missing import ALWAYS, USUAL
from kernelmean.io.tables.raw_column import Part

_TRUTHS = (
    *(("true", "false"), ("yes", "no"), ("t", "f"), ("y", "n"), ("1", "0"), ("1.0", "0.0")),
    # as spreadsheets in other languages save them
    *(("wahr", "falsch"), ("vrai", "faux"), ("verdadero", "falso"), ("verdadeiro", "falso")),
    *(("vero", "falso"), ("waar", "onwaar")),
)
_FEW_LEVELS = 1_000  # more are ids or free text, in which a near twin is no misspelling
_CODE = re.compile(r"(?!no$|ok$).{0,2}|(?:(\w)\1+){1,4}|\S*\d\S*")
_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")
_TRUE = {true for true, _ in _TRUTHS}

Levels = dict[str, str]  # each cell that is not missing, and the level that it stands for


def read_categories(parts: Sequence[Part], as_written: bool) -> list[Column]:
    """With `as_written`, as for ids, no two spellings become one level."""
    found = [_commonest_first(part.cells.drop_nulls()) for part in parts]
    cells = [distinct.to_list() for distinct in found]
    levels = [
        {cell: unicodedata.normalize("NFC", cell) for cell in own if cell not in gaps}
        for own, gaps in zip(cells, _gaps(parts, cells, as_written), strict=True)
    ]
    if not as_written:
        levels = _as_truths(parts[0].name, levels) or _one_spelling(parts[0].name, levels)
    columns = []
    for part, distinct, own, level in zip(parts, found, cells, levels, strict=True):
        coded = Column.of_text(map(level.get, own))
        codes = pl.Series(coded.values)
        values = part.cells.replace_strict(distinct, codes, default=-1, return_dtype=pl.Int32)
        columns.append(Column("category", np.asarray(values.to_numpy()), coded.levels))
    return columns


def _commonest_first(cells: pl.Series) -> pl.Series:
    counts = cells.alias("cell").value_counts()
    return counts.sort("count", "cell", descending=[True, False])["cell"]


def _gaps(parts: Sequence[Part], cells: Sequence[list[str]], as_written: bool) -> list[set[str]]:
    """For each file, the words that mean a missing value in this column and are not levels."""
    if (told := parts[0].options.missing) is not None:
        return [set(told)] * len(parts)
    doubtful = [{c for c in own if len(c) < 10 and c.lower() in USUAL} for own in cells]
    sure = [words.intersection(ALWAYS) for words in doubtful]
    name = parts[0].name
    if any("NA" in words for words in sure) and _has_letter_codes(cells):
        warn(f"In column {name!r}, 'NA' is read as a code like the others. If not: --missing NA.")
        doubtful, sure = ([words - {"NA"} for words in sets] for sets in (doubtful, sure))
    gappy = [bool(words) or p.cells.has_nulls() for p, words in zip(parts, sure, strict=True)]
    result: list[set[str]] = []
    for i, part in enumerate(parts):
        gaps = set(sure[i])
        if as_written and len(cells[i]) == len(part.cells) > 20:
            result.append(set())  # ids, each used once
            continue
        for word in () if gappy[i] else doubtful[i]:
            instead = any(gappy[k] and word not in doubtful[k] for k in range(len(parts)))
            if instead or word in part.table.gaps:
                gaps.add(word)
        if gaps - sure[i] or len(gaps) + part.cells.has_nulls() > 1:
            warn(
                f"In column {name!r} of {part.source.label}, {listing(sorted(gaps))} is read as "
                "missing. If that is wrong, list the words for a missing value in --missing."
            )
        result.append(gaps)
    return result


def _has_letter_codes(cells: Sequence[list[str]]) -> bool:
    """Whether NA stands among codes of countries or regions."""
    others = {cell for own in cells for cell in own} - {"NA", "NO", "OK"}
    codes = sum(bool(re.fullmatch("[A-Z]{2}|EMEA|APAC|LATAM", cell)) for cell in others)
    return 2 * codes > len(others)


def _as_truths(name: str, levels: Sequence[Levels]) -> list[Levels] | None:
    """'true' and 'false', for those in any case, or for files that each say it in their own way."""
    if any(len(own) > 12 for own in levels):
        return None
    used = [{cell.lower() for cell in own} for own in levels if own]
    pairs = {
        next((i for i, pair in enumerate(_TRUTHS) if words <= {*pair}), None) for words in used
    }
    if None in pairs or (0 not in pairs and (len(pairs) < 2 or min(map(len, used)) < 2)):
        return None
    if len(pairs) > 1:
        warn(
            f"In column {name!r}, {listing(sorted(set().union(*used)))} are read as true and false."
        )
    return [{cell: str(cell.lower() in _TRUE).lower() for cell in own} for own in levels]


def _one_spelling(name: str, levels: Sequence[Levels]) -> list[Levels]:
    """Join levels that differ only in case, spacing or a final stop.

    Codes, such as the genotypes Aa and aa, stay apart if one file has both.
    """
    if max(map(len, levels)) > _FEW_LEVELS:
        return list(levels)
    spellings: dict[str, dict[str, None]] = defaultdict(dict)
    apart = set()
    for own in levels:
        seen: dict[str, str] = {}
        for level in own.values():
            folded = _folded(level)
            spellings[folded][level] = None
            if seen.setdefault(folded, level) != level and _CODE.fullmatch(folded):
                apart.add(folded)
    alike = [list(forms) for f, forms in spellings.items() if len(forms) > 1 and f not in apart]
    if alike:
        warn(
            f"In column {name!r}, spellings that differ only in case, spacing or a final stop, "
            f"such as {listing(alike[0])}, are read as one level."
        )
    joined = {form: forms[0] for forms in alike for form in forms}
    return [{cell: joined.get(level, level) for cell, level in own.items()} for own in levels]


def _folded(level: str) -> str:
    plain = unicodedata.normalize("NFKC", level).casefold().translate(_STRAIGHT)
    return " ".join(re.sub(r"\.$|(?<=\d)\.0$", "", plain).split())
