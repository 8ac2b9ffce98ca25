"""Numbers as people write them: 1.5, 1,5, 1 234,50 €, (12), 12%."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from kernelmean.io.tables.missing import USUAL
from kernelmean.io.tables.source import EXACT, Cells, trim

_MONEY = r"(?:US|[ACR])?[$€£¥₹₩₽₺₪฿¢]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr|zł"
_MEASURE = r"%|°[CF]?|[kmμ]?g|lbs?|oz|[kcmμn]?m|ft|mi|m?[lL]|m?s|sec|min|h|[kMG]B"
_DIGITS = r"[0-9](?:[0-9.,' ]*[0-9.])?|[.,][0-9]+"
_SPELLING = (
    rf"^(?P<before>[-+(]?) ?(?P<money>{_MONEY})? ?(?P<sign>[-+(]?)(?P<digits>{_DIGITS})"
    rf"(?P<power>[eE][-+]?[0-9]+)? ?(?P<after>[-)]?) ?(?P<unit>{_MONEY}|{_MEASURE})?(?P<end>\)?)$"
)
_AMBIGUOUS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_STRAY_SHARE = 0.001
_PROOF = re.compile(r"\s*[-+]?(?![1-9]\d{0,2}[.,]\d{3}\s*$)\d*([.,])\d+(?:[eE][-+]?\d+)?\s*")
_SIGNS = {"−": "-", "–": "-", "’": "'", "∞": "inf"}
_TO_PLAIN = str.maketrans(_SIGNS)
_spelling = re.compile(_SPELLING)


def _valid(mark: str) -> str:
    """Digits with this decimal mark, grouped or not by threes, or in the Indian way."""
    other = "," if mark == "." else r"\."
    groups = "|".join(rf"(?:{gap}[0-9]{{3}})+" for gap in (other, " ", "'"))
    indian = rf"[1-9][0-9]?(?:{other}[0-9]{{2}})+{other}[0-9]{{3}}"
    return rf"^(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{groups})|{indian})(?:[{mark}][0-9]*)?$"


def looks_like_number(cell: str) -> bool:
    return bool(_spelling.match(unicodedata.normalize("NFKC", cell).translate(_TO_PLAIN)))


@dataclass(frozen=True, eq=False)
class Numbers:
    """Cells read with each decimal mark. They differ only for cells such as 1,234.

    Attributes:
        point: The values if the mark is a point; null where a cell is no number.
        comma: The values if the mark is a comma.
        marks: The marks that some cell proves.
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
    """Read trimmed text in every way that it can be a number."""
    bare = cells.cast(pl.Float64, strict=False).fill_nan(None)
    hard = (bare.is_null() | cells.str.contains(_AMBIGUOUS)).fill_null(False)
    rows, spelled = hard.arg_true(), _parse_spelled(cells.filter(hard))
    pointed = cells.filter(~hard).str.contains(".", literal=True).any()
    return Numbers(
        bare.clone().scatter(rows, spelled.point),
        bare.clone().scatter(rows, spelled.comma),
        spelled.marks | ({"."} if pointed else set()),
        cells.clear(len(cells)).scatter(rows, spelled.units),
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
    proofs = (_PROOF.fullmatch(cell) for cell in cells.slice(0, 500).to_list() if cell)
    return next((proof[1] for proof in proofs if proof), "")


def parse_plain(
    block: pl.DataFrame, marks: Mapping[str, str], words: tuple[str, ...] | None, table: Cells
) -> dict[str, pl.Series]:
    """The fast route: the columns that hold only bare numbers, missing values and a rare word.

    `marks` gives each column's decimal mark, or '' for integers. The words that are met go into
    the `gaps` and `strays` of `table`.
    """
    first = block.select(_cast(pl.col(name), mark) for name, mark in marks.items())
    values = {column.name: column for column in first}
    failed = [name for name in marks if values[name].null_count() > block[name].null_count()]
    if failed:
        cells = block.select(trim(pl.col(failed)))
        second = cells.select(_cast(pl.col(name), marks[name]) for name in failed)
        rest = cells.select(
            pl.col(name).filter(second[name].is_null()).drop_nulls().unique().implode()
            for name in failed
        )
        for name, unread in rest.row(0, named=True).items():
            gaps = {w for w in unread if (w.lower() in USUAL if words is None else w in words)}
            values[name] = second[name]
            if others := [word for word in unread if word not in gaps]:
                stray = cells[name].is_in(others).fill_null(False)
                rare = marks[name] and stray.sum() <= _STRAY_SHARE * second[name].count()
                if not rare or parse_numbers(pl.Series(others)).point.count():
                    del values[name]
                    continue
                found = zip(cells[name].filter(stray), block["line"].filter(stray), strict=True)
                table.strays.setdefault(int(name), []).extend(found)
            table.gaps |= gaps
    return values


def _cast(cells: pl.Expr, mark: str) -> pl.Expr:
    if not mark:
        whole = cells.cast(pl.Int64, strict=False).cast(pl.Float64)
        return pl.when(whole.abs() < EXACT).then(whole)
    if mark == ",":
        pointless = pl.when(~cells.str.contains(".", literal=True)).then(cells)
        cells = pointless.str.replace(",", ".", literal=True)
    numbers = cells.cast(pl.Float64, strict=False)
    return pl.when(numbers.is_not_nan()).then(numbers)
