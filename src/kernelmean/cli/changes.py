"""The command `kernelmean changes`."""

from pathlib import Path
from typing import Annotated

import typer

from kernelmean.cli import shared_flags as flags
from kernelmean.cli.console import claim_outputs, say, show_json
from kernelmean.cli.options import with_shared_options
from kernelmean.cli.shared_flags import Text, test, what
from kernelmean.core import checks
from kernelmean.io.options import ReadOptions

_TIME = "Order the rows by this column of numbers or dates."
_KERNELS = "Such as laplace or 'gaussian(bandwidth=2)'; by default several."
_CONTAMINATION = "The share of the rows that may be bad."


@with_shared_options
def changes(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Rows or items, in order.")],
    reading: ReadOptions,
    time: Annotated[Text, what("COL", _TIME)] = None,
    columns: flags.Columns = None,
    ignore: flags.Ignore = None,
    types: flags.Types = None,
    kind: flags.Kind = None,
    kernel: Annotated[Text, test("SPEC", _KERNELS)] = None,
    min_length: Annotated[int, test("N", "The fewest rows in a segment between changes.")] = 5,
    contamination: Annotated[float, test("SHARE", _CONTAMINATION)] = 0.01,
    alpha: flags.Alpha = 0.05,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
    report: flags.Report = None,
) -> None:
    """Where does a sequence of rows or items change, and what changes there?"""
    # These are imported here so that --help stays quick.
    from kernelmean.cli.kernel_spec import parse_kernel
    from kernelmean.comparison.inputs.sources import as_read, read_sources
    from kernelmean.monitoring.changes.api import change_points
    from kernelmean.monitoring.changes.times import for_reading

    checks.whole(seed, "--seed", least=0)
    checks.whole(min_length, "--min-length")
    claim_outputs({"--report": report}, [file], as_json=as_json)
    chosen = None if kernel is None else parse_kernel(kernel)
    wanted = for_reading(flags.wanted_of(kind, columns, ignore, types), time)
    sources = read_sources([file], wanted, reading)
    wanted = as_read(sources, wanted)
    result = change_points(
        sources[0],
        chosen,
        alpha=alpha,
        min_length=min_length,
        contamination=contamination,
        time=time,
        columns=wanted.columns,
        types=wanted.types,
        rng=seed,
    )
    if report:
        result.to_html(report)
    if as_json:
        show_json(result.to_dict())
        return
    say(result.summary)
    for change in result.changes:
        say()
        for line in str(change).splitlines():
            say(line)
    if result.advice:
        say()
        say(" ".join(result.advice))
