"""Parses numbers as people write them: 1.5, 1,5, 1 234,50 €, (12), 12%."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from kernelmean.data.missing import is_missing_word
from kernelmean.data.table.frame import EXACT_INTEGERS

PADDING = " \t\n\r\0\x1a\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"

_MONEY = r"(?:US|[ACR])?[$€£¥₹₩₽₺₪฿¢]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr|zł"
_MEASURE = r"%|°[CF]?|[kmμ]?g|lbs?|oz|[kcmμn]?m|ft|mi|m?[lL]|m?s|sec|min|h|[kMG]B"
_DIGITS = r"[0-9](?:[0-9.,' ]*[0-9.])?|[.,][0-9]+"
_SPELLING = (
    rf"^(?P<before>[-+(]?) ?(?P<money>{_MONEY})? ?(?P<sign>[-+(]?)(?P<digits>{_DIGITS})"
    rf"(?P<power>[eE][-+]?[0-9]+)? ?(?P<after>[-)]?) ?(?P<unit>{_MONEY}|{_MEASURE})?(?P<end>\)?)$"
)
_AMBIGUOUS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_PROOF = re.compile(r"\s*[-+]?(?![1-9]\d{0,2}[.,]\d{3}\s*$)\d*([.,])\d+(?:[eE][-+]?\d+)?\s*")
_SIGNS = {"−": "-", "–": "-", "’": "'", "∞": "inf"}
_TO_PLAIN = str.maketrans(_SIGNS)
_number = re.compile(rf"{_SPELLING}|(?i:[-+]?inf(inity)?$)")


def _valid(mark: str) -> str:
    """A pattern for digits with this decimal mark: ungrouped, in threes, or as in India."""
    other = "," if mark == "." else r"\."
    groups = "|".join(rf"(?:{gap}[0-9]{{3}})+" for gap in (other, " ", "'"))
    indian = rf"[1-9][0-9]?(?:{other}[0-9]{{2}})+{other}[0-9]{{3}}"
    return rf"^(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{groups})|{indian})(?:[{mark}][0-9]*)?$"


def looks_like_number(cell: str) -> bool:
    return bool(_number.match(unicodedata.normalize("NFKC", cell).translate(_TO_PLAIN)))


@dataclass(frozen=True, eq=False)
class Numbers:
    """Cells read with each decimal mark. They differ only for cells such as 1,234.

    Attributes:
        point: The values if the mark is a point; null where a cell is no number.
        comma: The values if the mark is a comma.
        marks: The marks that at least one cell proves.
        units: Each cell's currency or unit, or null.
    """

    point: pl.Series
    comma: pl.Series
    marks: frozenset[str]
    units: pl.Series

    @property
    def ambiguous(self) -> pl.Series:
        return self.point.ne_missing(self.comma)


def parse_numbers(cells: pl.Series) -> Numbers:
    """Read trimmed text as numbers, under both decimal marks."""
    bare = cells.cast(pl.Float64, strict=False).fill_nan(None)
    hard = (bare.is_null() | cells.str.contains(_AMBIGUOUS)).fill_null(False)
    pointed = cells.filter(~hard).str.contains(".", literal=True).any()
    marks, units = frozenset({"."} if pointed else ()), cells.clear(len(cells))
    if not hard.any():
        return Numbers(bare, bare, marks, units)
    rows, spelled = hard.arg_true(), _parse_spelled(cells.filter(hard))
    return Numbers(
        bare.clone().scatter(rows, spelled.point),
        bare.clone().scatter(rows, spelled.comma),
        spelled.marks | marks,
        units.scatter(rows, spelled.units),
    )


def _parse_spelled(cells: pl.Series) -> Numbers:
    cell, digits = pl.col("cell"), pl.col("digits")
    text = cells.str.normalize("NFKC").str.replace_many(_SIGNS).to_frame("cell")
    parts = text.with_columns(parts=cell.str.extract_groups(_SPELLING)).unnest("parts")
    signs = pl.concat_str("before", "sign", "after", "end")
    factor = signs.replace_strict({"": 1.0, "+": 1.0, "-": -1.0, "()": -1.0}, default=None)
    readings = parts.select(
        point=_reading(digits, ".") * factor,
        comma=_reading(digits, ",") * factor,
        infinite=pl.when(digits.is_null()).then(cell.cast(pl.Float64, strict=False).fill_nan(None)),
        unit=pl.coalesce("money", "unit"),
    )
    point, comma, infinite, units = readings
    marks = {".": point.is_not_null() & comma.is_null(), ",": comma.is_not_null() & point.is_null()}
    either = point.fill_null(comma).fill_null(infinite)
    return Numbers(
        either,
        comma.fill_null(either),
        frozenset(mark for mark, proof in marks.items() if proof.any()),
        units.set(either.is_null(), None),
    )


def _reading(digits: pl.Expr, mark: str) -> pl.Expr:
    bare = digits.str.replace_all(rf"[^0-9{mark}]", "").str.replace(",", ".", literal=True)
    value = (bare + pl.col("power").fill_null("")).cast(pl.Float64, strict=False)
    scientific = pl.col("power").is_not_null() & digits.str.contains(rf"^[0-9]+[^0-9{mark}][0-9]*$")
    return pl.when(digits.str.contains(_valid(mark)) & ~scientific).then(value)


def plain_mark(cells: pl.Series) -> str:
    """The decimal mark that the first cells prove, or '' if they prove none."""
    proofs = (_PROOF.fullmatch(cell) for cell in cells.head(500).to_list() if cell)
    return next((proof[1] for proof in proofs if proof), "")


def parse_plain(
    block: pl.DataFrame, marks: Mapping[str, str], missing: tuple[str, ...] | None
) -> tuple[dict[str, pl.Series], set[str]]:
    """Convert the columns that hold only bare numbers and missing values, to save memory.

    `marks` gives each column's decimal mark, or '' for integers. Returns the columns that
    qualify, and the words for a missing value that they use.
    """
    first = block.select(_cast(pl.col(name), mark) for name, mark in marks.items())
    columns, used = first.to_dict(), set()
    for name in [name for name in marks if first[name].null_count() > block[name].null_count()]:
        cells = block[name].str.strip_chars(PADDING)
        columns[name] = pl.select(_cast(pl.lit(cells), marks[name]).alias(name)).to_series()
        words = set(cells.filter(columns[name].is_null()).drop_nulls().unique()) - {""}
        if all(is_missing_word(word, missing) for word in words):
            used |= words if columns[name].count() else set()  # 'None' alone may be a category
        else:
            del columns[name]
    return columns, used


def _cast(cells: pl.Expr, mark: str) -> pl.Expr:
    if not mark:
        whole = cells.cast(pl.Int64, strict=False).cast(pl.Float64)
        return pl.when(whole.abs() < EXACT_INTEGERS).then(whole)
    if mark == ",":
        pointless = pl.when(~cells.str.contains(".", literal=True)).then(cells)
        cells = pointless.str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False).replace(float("nan"), None)
