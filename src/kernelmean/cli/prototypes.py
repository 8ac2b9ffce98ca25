"""The command `kernelmean prototypes`."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernelmean.cli import shared_flags as flags
from kernelmean.cli.console import claim_outputs, say, show_json, show_table
from kernelmean.cli.options import option, with_shared_options
from kernelmean.cli.shared_flags import Text, output
from kernelmean.core import checks
from kernelmean.core.errors import counted
from kernelmean.io.options import ReadOptions
from kernelmean.io.writing import write_csv

if TYPE_CHECKING:
    from kernelmean.report.chosen_rows import ChosenRows

_CHOICE = "The choice"
_COUNT = option(_CHOICE, "N", "The number of prototypes.")
_CRITICISMS = option(_CHOICE, "N", "Also find N rows that the prototypes represent badly.")
_KERNEL = option(_CHOICE, "SPEC", "Such as laplace; by default that of the kind of data.")
_ENCODER = option(_CHOICE, "NAME", "Use the vectors of this pretrained model for text or images.")
_SEED = option(_CHOICE, "N", "The random seed.")
_OUT = output("FILE.csv", "Write the chosen rows, with all their columns.")
_REPORT = output("FILE.html", "Write a page that shows them.")
_ROWS_PRINTED = 50
_WIDEST, _NARROWEST = 160, 24  # characters in a line, and in a cell that is shortened


@with_shared_options
def prototypes(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Rows or items.")],
    reading: ReadOptions,
    count: Annotated[int, _COUNT],
    criticisms: Annotated[int, _CRITICISMS] = 0,
    columns: flags.Columns = None,
    ignore: flags.Ignore = None,
    types: flags.Types = None,
    kind: flags.Kind = None,
    kernel: Annotated[Text, _KERNEL] = None,
    encoder: Annotated[Text, _ENCODER] = None,
    seed: Annotated[int, _SEED] = 0,
    out: Annotated[Path | None, _OUT] = None,
    as_json: flags.Json = False,
    report: Annotated[Path | None, _REPORT] = None,
) -> None:
    """Which few rows or items stand for the whole file, and which do they miss?"""
    # These are imported here so that --help stays quick.
    from kernelmean.cli.kernel_spec import parse_kernel
    from kernelmean.cli.pooled_files import read_pooled
    from kernelmean.learning.compression.prototypes import prototypes_of
    from kernelmean.report.chosen_rows import ChosenRows

    checks.whole(count, "--count")
    checks.whole(criticisms, "--criticisms", least=0)
    rng = checks.generator(checks.whole(seed, "--seed", least=0))
    flags.require_csv_name(out)
    claim_outputs({"--out": out, "--report": report}, [file], as_json=as_json)
    chosen = None if kernel is None else parse_kernel(kernel)
    wanted = flags.wanted_of(kind, columns, ignore, types)
    [contents], samples = read_pooled([file], wanted, reading, chosen, encoder, drop_nonfinite=True)
    result = prototypes_of(samples, count, criticisms, rng)
    rows = ChosenRows.of(result, contents, samples, wanted.columns)
    if out:
        write_csv(out, *rows.as_table())
    if report:
        from kernelmean.report.prototypes import page

        page(result, rows, seed, report)
    if as_json:
        show_json(result.to_dict() | rows.to_dict())
        return
    say(result.summary)
    _show("Prototypes", rows, "prototype")
    _show("Criticisms, which the prototypes represent badly", rows, "criticism")


def _show(title: str, rows: "ChosenRows", role: str) -> None:
    """Print the first of the rows in one role."""
    if not (listed := rows.with_role(role)):
        return
    shown = listed[:_ROWS_PRINTED]
    places = ["place", *(row.place for row in shown)]
    columns = [
        [name, *(row.cells[j] or "" for row in shown)] for j, name in enumerate(rows.columns)
    ]
    room = min(shutil.get_terminal_size((_WIDEST, 0)).columns, _WIDEST) - _width(places)
    fitted = _fitted(columns, rows.used, room)
    header, *body = zip(places, *fitted, strict=True)
    say()
    say(f"{title}:")
    show_table(header, body)
    hidden = (len(listed) - len(shown), "row"), (len(columns) - len(fitted), "column")
    if more := [counted(number, f"more {noun}") for number, noun in hidden if number]:
        say(f"  And {' and '.join(more)}, which --out and --json give.")


def _fitted(columns: list[list[str]], used: Sequence[str], room: int) -> list[list[str]]:
    """The columns that fit in a line, with long cells shortened. Those in use are served first."""
    from kernelmean.report.text import shortened

    kept: dict[int, list[str]] = {}
    widest = max(2 * room // 3 // max(len(used), 1), _NARROWEST)
    for j in sorted(range(len(columns)), key=lambda j: columns[j][0] not in used):
        most = max(min(widest, room - 2), _NARROWEST)
        cells = [shortened(cell, most) for cell in columns[j]]
        room -= _width(cells)
        if room < 0 and kept:
            break
        kept[j] = cells
    return [kept[j] for j in sorted(kept)]


def _width(cells: list[str]) -> int:
    return 2 + max(map(len, cells))
