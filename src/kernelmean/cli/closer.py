"""The command `kernelmean closer`."""

from pathlib import Path
from typing import Annotated

import typer

from kernelmean import kernels
from kernelmean.cli import shared_flags as flags
from kernelmean.cli.console import claim_outputs, say, show_json, show_table
from kernelmean.cli.options import with_shared_options
from kernelmean.cli.shared_flags import Text, test
from kernelmean.core import checks
from kernelmean.io.options import ReadOptions

_KERNELS = "Such as laplace or 'gaussian(bandwidth=2)'; by default that of the kind of data."


@with_shared_options
def closer(
    reference: Annotated[Path, typer.Argument(metavar="REFERENCE", help="The data to be matched.")],
    x: Annotated[Path, typer.Argument(metavar="X", help="The first candidate.")],
    y: Annotated[Path, typer.Argument(metavar="Y", help="The second candidate.")],
    reading: ReadOptions,
    columns: flags.Columns = None,
    ignore: flags.Ignore = None,
    types: flags.Types = None,
    kind: flags.Kind = None,
    kernel: Annotated[Text, test("SPEC", _KERNELS)] = None,
    encoder: flags.Encoder = None,
    contamination: flags.Contamination = 0.01,
    alpha: flags.Alpha = 0.05,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
    report: flags.Report = None,
) -> None:
    """Which of two data sets is closer to a reference?"""
    # These are imported here so that --help stays quick.
    from kernelmean.cli.kernel_spec import parse_kernel
    from kernelmean.comparison.closer import api
    from kernelmean.comparison.closer.result import figures
    from kernelmean.comparison.inputs.sources import as_read, read_sources

    checks.whole(seed, "--seed", least=0)
    claim_outputs({"--report": report}, [reference, x, y], as_json=as_json)
    chosen = None if kernel is None else parse_kernel(kernel)
    wanted = flags.wanted_of(kind, columns, ignore, types)
    target, first, second = read_sources([reference, x, y], wanted, reading)
    wanted = as_read([target, first, second], wanted)
    if encoder is not None:
        chosen = kernels.Encoded(encoder, chosen)
    result = api.closer(
        target,
        first,
        second,
        chosen,
        contamination=contamination,
        alpha=alpha,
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
    say()
    show_table(None, figures(result))
    say()
    say(" ".join(result.advice))
