"""Reads cells as categories, and decides which of their words mean a missing value."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from kernelmean.core.errors import listing, warn
from kernelmean.data.missing import ALWAYS_MISSING, is_missing_word
from kernelmean.data.table.cells import Cells, as_text
from kernelmean.data.table.frame import Column, Notation


def are_declared_categories(parts: Sequence[Cells]) -> bool:
    """Whether the user made this column categorical in every sample that has values in it."""
    filled = [part for part in parts if part.values.count()]
    return bool(filled) and all(part.declared and part.is_text for part in filled)


def read_categories(parts: Sequence[Cells], *, are_keys: bool = False) -> list[Column]:
    """Read one column of each sample. `are_keys` says that it names rows or groups."""
    columns = [_encoded(part) for part in parts]
    return [
        replace(column, notation=Notation(missing=tuple(words))).renamed(
            None if level in words else unicodedata.normalize("NFC", level)
            for level in column.levels
        )
        for column, words in zip(columns, _missing_words(parts, columns, are_keys), strict=True)
    ]


def _encoded(part: Cells) -> Column:
    text = part.values if part.is_text else as_text(part.values)
    codes = text.rank("dense").fill_null(0).to_numpy().astype("int32") - 1
    return Column("category", codes, tuple(text.drop_nulls().unique().sort().to_list()))


def _missing_words(
    parts: Sequence[Cells], columns: Sequence[Column], are_keys: bool
) -> list[set[str]]:
    """For each sample, the words that are missing values in this column, and not levels.

    A doubtful word, such as 'None', is missing only if the sample has no other missing cells
    here, and either a table uses the word among its numbers or another sample has gaps in its
    place. In a column that the user made categorical, even 'NA' is only doubtful.
    """
    if (told := parts[0].notation.missing) is not None:
        return [set(told)] * len(parts)
    name = parts[0].name
    doubtful = [set(filter(is_missing_word, column.levels)) for column in columns]
    declared = are_declared_categories(parts)
    if not declared and any("NA" in words for words in doubtful) and _has_region_codes(columns):
        remedy = parts[0].advice("--missing NA", "replace it with a missing value")
        warn(f"In column {name!r}, 'NA' is read as a code like the others. If not: {remedy}.")
        doubtful = [words - {"NA"} for words in doubtful]
    sure = [set() if declared else words & ALWAYS_MISSING for words in doubtful]
    among_numbers = {word for part in parts for word in part.table.missing_words}
    has_gaps = [bool(words) or p.values.has_nulls() for p, words in zip(parts, sure, strict=True)]
    found: list[set[str]] = []
    for i, part in enumerate(parts):
        if are_keys and len(columns[i].levels) == len(part.values) > 20:  # each id is used once
            found.append(set())
            continue
        words = sure[i] | {
            word
            for word in (() if has_gaps[i] else doubtful[i])
            if word in among_numbers
            or any(gaps and word not in own for gaps, own in zip(has_gaps, doubtful, strict=True))
        }
        in_dataframe = words and part.table.storage == "dataframe"  # which has real missing values
        if in_dataframe or words - sure[i] or len(words) + part.values.has_nulls() > 1:
            remedy = part.advice("list the words for a missing value in --missing", "rename it")
            warn(
                f"In column {name!r} of {part.table.label}, {listing(sorted(words))} is read as "
                f"missing. If that is wrong, {remedy}."
            )
        found.append(words)
    return found


def _has_region_codes(columns: Sequence[Column]) -> bool:
    others = {level for column in columns for level in column.levels} - {"NA", "NO", "OK"}
    codes = sum(bool(re.fullmatch("[A-Z]{2}|EMEA|APAC|LATAM", level)) for level in others)
    return 2 * codes > len(others)
