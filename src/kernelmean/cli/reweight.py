"""The command `kernelmean reweight`."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kernelmean.cli import shared_flags as flags
from kernelmean.cli.console import claim_outputs, say, show_json, show_table
from kernelmean.cli.options import option, with_shared_options
from kernelmean.cli.shared_flags import Text, output
from kernelmean.core import checks
from kernelmean.core.errors import InputError, warn
from kernelmean.io.options import ReadOptions

_weights = partial(option, "The weights")
_MAX_WEIGHT = _weights("W", "The largest weight allowed. The weights have a mean of 1.")
_KERNEL = _weights("SPEC", "Such as laplace; by default energy balancing, for a table.")
_ENCODER = _weights("NAME", "Match text or images by the vectors of this pretrained model.")


@with_shared_options
def reweight(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="The data to be weighted.")],
    target: Annotated[Path, typer.Argument(metavar="TARGET", help="The data to be matched.")],
    reading: ReadOptions,
    out: Annotated[Path, output("FILE.csv", "Write the source's rows, each with its weight.")],
    columns: flags.Columns = None,
    ignore: flags.Ignore = None,
    types: flags.Types = None,
    kind: flags.Kind = None,
    max_weight: Annotated[float | None, _MAX_WEIGHT] = None,
    kernel: Annotated[Text, _KERNEL] = None,
    encoder: Annotated[Text, _ENCODER] = None,
    as_json: flags.Json = False,
    report: flags.Report = None,
) -> None:
    """Weight the rows of one data set so that it looks like another."""
    # These are imported here so that --help stays quick.
    from kernelmean.cli.comparison_output import show_balance
    from kernelmean.cli.kernel_spec import parse_kernel
    from kernelmean.cli.pooled_files import read_pooled
    from kernelmean.cli.weighted_rows import source_columns, write_weighted
    from kernelmean.comparison.reweighting import Reweighting
    from kernelmean.learning.adaptation.defaults import for_balancing

    if max_weight is not None and checks.positive(max_weight, "--max-weight") < 1:
        raise InputError(
            f"The weights have a mean of 1, so --max-weight must be at least 1; got {max_weight:g}."
        )
    flags.require_csv_name(out)
    claim_outputs({"--out": out, "--report": report}, [source, target], as_json=as_json)
    chosen = None if kernel is None else parse_kernel(kernel)
    wanted = flags.wanted_of(kind, columns, ignore, types)
    files, samples = read_pooled(
        [source, target], wanted, reading, chosen, encoder, drop_nonfinite=False
    )
    cells = source_columns(files[0])
    samples = for_balancing(samples) if kernel is None and encoder is None else samples
    result = Reweighting.of(samples, max_weight, _weight_column(cells))
    write_weighted(out, cells, result.weight_column, result.weights)
    if report:
        from kernelmean.report.reweighting import page

        page(result, report)
    if as_json:
        show_json(result.to_dict())
        return
    say(result.summary)
    say()
    show_table(None, result.figures)
    if result.balance:
        show_balance(result.balance)
    say()
    where = "standard output" if str(out) == "-" else out
    say(f"Wrote {where}, with the weights in the column {result.weight_column!r}.")


def _weight_column(titles: Iterable[str]) -> str:
    """A name for the weights that no column of the source has."""
    from kernelmean.io.tables.names import key

    taken, name, number = set(map(key, titles)), "weight", 1
    while key(name) in taken:
        number += 1
        name = f"weight_{number}"
    if number > 1:
        warn(f"The source has its own column of that name, so 'weight' is written as {name!r}.")
    return name
