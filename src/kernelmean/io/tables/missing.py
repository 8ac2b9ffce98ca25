"""The words for a missing value."""

import polars as pl

# Missing in any column, when spelled exactly so: 'Na' and 'Nan' are an element and a name.
ALWAYS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N", "?")

# Missing among numbers and dates, in any letter case. Among categories they may be levels.
USUAL = (
    *{word.lower() for word in ALWAYS},
    *("none", "nil", "missing", "(null)", "(blank)", "undefined", "n.a.", "n.a", "#na", "-nan"),
    *("-", "--", "---", "–", "—", ".", ".."),
)


def is_gap(cells: pl.Series, words: tuple[str, ...] | None) -> pl.Series:
    """Which cells of a column of numbers or dates are missing. `words` replace the usual ones."""
    found = cells.str.to_lowercase().is_in(USUAL) if words is None else cells.is_in(list(words))
    return found.fill_null(True)


def without_codes(numbers: pl.Series, words: tuple[str, ...] | None) -> pl.Series:
    """Numbers without those that the user named as missing, such as -999, however written."""
    if not words:
        return numbers
    codes = pl.Series(words).cast(pl.Float64, strict=False).drop_nulls().to_list()
    return numbers.set(numbers.is_in(codes).fill_null(False), None)
