"""The options that say how to read tables, shared by the commands."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from kernelmean.cli.options import Command, names, option, with_options
from kernelmean.io.options import ReadOptions

_reading = partial(option, "Reading tables")
_OPTIONS = {
    "sheet": (str, _reading("NAME", "A workbook's sheet, by name or number.")),
    "encoding": (str, _reading("NAME", "If not UTF-8, such as cp1252.")),
    "delimiter": (str, _reading("CHAR", "Between fields: a character, 'tab' or 'space'.")),
    "decimal": (str, _reading("MARK", "The decimal mark: '.' or ','.")),
    "date_order": (str, _reading("ORDER", "How to read 01/02/03: dmy, mdy or ymd.")),
    "header": (int, _reading("LINE", "The line of column names, from 1.")),
    "no_header": (bool, _reading(None, "There are no column names.", "--no-header")),
    "skip_footer": (int, _reading("N", "The last N rows are not data; 0 if all are.")),
    "ragged": (str, _reading("HOW", "Rows of another width: pad (short ones) or skip.")),
    "missing": (str, _reading("WORDS", "The words for a missing value, such as NA,-999.")),
    "format": (str, _reading("NAME", "csv, parquet, xlsx or jsonl, if the name does not say.")),
}


def reads_tables(function: Command) -> Command:
    """Give a command the reading options, gathered into its parameter `reading: ReadOptions`."""
    return with_options(function, _OPTIONS, _gathered, into="reading")


@contextmanager
def _gathered(missing: str | None, **others: object) -> Iterator[ReadOptions]:
    from kernelmean.io.read import read_options

    yield read_options(others | {"missing": names(missing)})
