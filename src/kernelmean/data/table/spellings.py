"""Gives each level of a category one spelling across the samples."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from kernelmean.core.errors import listing, warn
from kernelmean.data.table.frame import Column

# Words for true and false. The last six pairs are from spreadsheets in other languages.
_TRUTHS = (
    *(("true", "false"), ("yes", "no"), ("t", "f"), ("y", "n"), ("1", "0"), ("1.0", "0.0")),
    *(("wahr", "falsch"), ("vrai", "faux"), ("verdadero", "falso"), ("verdadeiro", "falso")),
    *(("vero", "falso"), ("waar", "onwaar")),
)
_TRUE = {true for true, _ in _TRUTHS}

FEW_LEVELS = 1_000  # more are ids or free text, in which similar cells are not misspellings
_CODE = re.compile(r"(?!no$|ok$).{0,2}|(?:(\w)\1+){1,4}|\S*\d\S*")
_STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")


def spelled_alike(name: str, columns: Sequence[Column]) -> list[Column]:
    """Merge the levels that mean the same in one category column of each sample."""
    if max(len(column.levels) for column in columns) > FEW_LEVELS:
        return list(columns)
    names = _truth_values(name, columns) or _commonest_spellings(name, columns)
    return [c.renamed(map(names.get, c.levels, c.levels)) if names else c for c in columns]


def spelled_like(name: str, column: Column, known: Sequence[str]) -> Column:
    """Spell a column's levels as the `known` levels of earlier tables are spelled."""
    if len(column.levels) > FEW_LEVELS or set(known).issuperset(column.levels):
        return column
    earlier, column = spelled_alike(name, [Column.of_text(known), column])
    names = dict(zip(earlier.texts()[::-1], known[::-1], strict=True))
    return column.renamed(map(names.get, column.levels, column.levels))


def are_truths(samples: Iterable[Iterable[str]]) -> bool:
    """Whether some sample's words are true and false, or each sample has its own such pair."""
    used = [{word.lower() for word in words} for words in samples]
    pairs = {_truth_pair(words) for words in used}
    own_pairs = len(pairs) > 1 and min(map(len, used)) == 2
    return None not in pairs and (_TRUTHS[0] in pairs or own_pairs)


def _truth_pair(words: set[str]) -> tuple[str, str] | None:
    return next((pair for pair in _TRUTHS if words <= {*pair}), None)


def _truth_values(name: str, columns: Sequence[Column]) -> dict[str, str]:
    if not are_truths(column.levels for column in columns if column.levels):
        return {}
    words = {level.lower() for column in columns for level in column.levels}
    if not _truth_pair(words):
        warn(f"In column {name!r}, {listing(sorted(words))} are read as true and false.")
    return {level: str(level.lower() in _TRUE).lower() for c in columns for level in c.levels}


def _commonest_spellings(name: str, columns: Sequence[Column]) -> dict[str, str]:
    """Rename levels that differ only in case, spacing or a final stop, as in the first sample.

    Short codes, such as the genotypes Aa and aa, stay apart if one sample has both.
    """
    spellings: dict[str, dict[str, None]] = defaultdict(dict)
    apart = set()
    for column in columns:
        counts = np.bincount(column.values + 1, minlength=len(column.levels) + 1)[1:]
        seen: dict[str, str] = {}
        for level in (column.levels[i] for i in np.argsort(-counts, kind="stable")):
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
    return {form: forms[0] for forms in alike for form in forms}


def _folded(level: str) -> str:
    plain = unicodedata.normalize("NFKC", level).casefold().translate(_STRAIGHT)
    return " ".join(re.sub(r"\.$|(?<=\d)\.0$", "", plain).split())
