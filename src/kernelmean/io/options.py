"""The options that say how a table was saved. Importing them does not load Polars."""

from dataclasses import dataclass

from kernelmean.core import checks
from kernelmean.core.errors import InputError

FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".data", ".dat"), "csv"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
}

_CHOICES = {
    "decimal": (".", ","),
    "date_order": ("dmy", "mdy", "ymd"),
    "ragged": ("pad", "skip"),
    "format": ("csv", "tsv", "parquet", "xlsx", "jsonl"),
}
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read tables. An option that is None is inferred from each file.

    Attributes:
        sheet: A workbook's sheet, by name or by number from 1.
        encoding: The text encoding, if it is not UTF-8.
        delimiter: The character between fields, or 'tab', or 'space' for runs of blanks.
        decimal: The decimal mark, '.' or ','.
        date_order: 'dmy', 'mdy' or 'ymd', for dates such as 01/02/03.
        header: The line that holds the column names, from 1; 0 if there is none.
        skip_footer: How many rows at the end are not data; 0 says that all are data.
        ragged: 'pad' fills short rows with missing values; 'skip' drops rows of another width.
        missing: The words for a missing value, in place of the usual ones.
        format: 'csv', 'tsv', 'parquet', 'xlsx' or 'jsonl', in place of the extension.
    """

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    header: int | None = None
    skip_footer: int | None = None
    ragged: str | None = None
    missing: tuple[str, ...] | None = None
    format: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) is not None:
                checks.one_of(value, "--" + name.replace("_", "-"), choices)
        if self.delimiter is not None:
            mark = _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
            if len(mark) != 1 or not mark.isascii() or mark in '"\r\n':
                raise InputError(
                    "--delimiter must be one ASCII character other than a quote, or 'tab' or "
                    f"'space', not {self.delimiter!r}."
                )
            object.__setattr__(self, "delimiter", mark)
