"""The options that say how to read tables, shared by the commands."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from kernelmean.cli.console import command, names
from kernelmean.cli.options import with_options


def _option(flag: str, metavar: str | None, text: str) -> Any:
    return typer.Option(
        flag, metavar=metavar, help=text, show_default=False, rich_help_panel="Reading tables"
    )


_TEXT, _COUNT = str | None, int | None
_OPTIONS = {
    "sheet": Annotated[_TEXT, _option("--sheet", "NAME", "A workbook's sheet, by name or number.")],
    "encoding": Annotated[_TEXT, _option("--encoding", "NAME", "If not UTF-8, such as cp1252.")],
    "delimiter": Annotated[
        _TEXT, _option("--delimiter", "CHAR", "Between fields: a character, 'tab' or 'space'.")
    ],
    "decimal": Annotated[_TEXT, _option("--decimal", "MARK", "The decimal mark: '.' or ','.")],
    "date_order": Annotated[
        _TEXT, _option("--date-order", "ORDER", "How to read 01/02/03: dmy, mdy or ymd.")
    ],
    "header": Annotated[_COUNT, _option("--header", "LINE", "The line of column names, from 1.")],
    "no_header": Annotated[bool, _option("--no-header", None, "There are no column names.")],
    "skip_footer": Annotated[
        _COUNT, _option("--skip-footer", "N", "The last N rows are not data; 0 if all are.")
    ],
    "ragged": Annotated[
        _TEXT, _option("--ragged", "HOW", "Rows of another width: pad (short ones) or skip.")
    ],
    "missing": Annotated[
        _TEXT, _option("--missing", "WORDS", "The words for a missing value, such as NA,-999.")
    ],
    "format": Annotated[
        _TEXT, _option("--format", "NAME", "csv, parquet, xlsx or jsonl, if the name does not say.")
    ],
}


def reads_tables(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, gathered into its parameter `reading: ReadOptions`.

    Goes under `@app.command()`.
    """

    def run(values: dict[str, Any], arguments: dict[str, Any]) -> None:
        with command():
            from kernelmean.io.read import read_options

            reading = read_options(values | {"missing": names(values["missing"])})
        function(**arguments, reading=reading)

    options = {
        name: (kind, False if name == "no_header" else None) for name, kind in _OPTIONS.items()
    }
    return with_options(function, options, run, hides="reading")
