"""The command `kernelmean closer`."""

from pathlib import Path
from typing import Annotated

import typer

from kernelmean.cli.compare import _KINDS, _TYPES, _output, _test, _types, _what
from kernelmean.cli.console import claim_outputs, say, show_json, show_table
from kernelmean.cli.options import names, with_shared_options
from kernelmean.core import checks
from kernelmean.io.options import ReadOptions

_KERNELS = "Such as laplace or 'gaussian(bandwidth=2)'; by default that of the kind of data."
_Text = str | None


@with_shared_options
def closer(
    reference: Annotated[Path, typer.Argument(metavar="REFERENCE", help="The data to be matched.")],
    x: Annotated[Path, typer.Argument(metavar="X", help="The first candidate.")],
    y: Annotated[Path, typer.Argument(metavar="Y", help="The second candidate.")],
    reading: ReadOptions,
    columns: Annotated[_Text, _what("a,b", "Use only these columns.")] = None,
    ignore: Annotated[_Text, _what("a,b", "Leave these columns out.")] = None,
    types: Annotated[_Text, _what("a=TYPE,...", _TYPES)] = None,
    kind: Annotated[_Text, _what("KIND", _KINDS, "--kind")] = None,
    kernel: Annotated[_Text, _test("SPEC", _KERNELS)] = None,
    contamination: Annotated[
        float, _test("SHARE", "The share of each sample that may be bad.")
    ] = 0.01,
    alpha: Annotated[float, _test("LEVEL", "The chance of a false alarm.")] = 0.05,
    seed: Annotated[int, _test("N", "The random seed.")] = 0,
    as_json: Annotated[bool, _output(None, "Print JSON.", "--json")] = False,
    report: Annotated[Path | None, _output("FILE.html", "Write a page with pictures.")] = None,
) -> None:
    """Which of two data sets is closer to a reference?"""
    # These are imported here so that --help stays quick.
    from kernelmean.cli.kernel_spec import parse_kernel
    from kernelmean.comparison.closer import api
    from kernelmean.comparison.closer.inputs import read_files
    from kernelmean.comparison.closer.result import figures
    from kernelmean.io.contents import Wanted

    checks.whole(seed, "--seed", least=0)
    claim_outputs({"--report": report}, [reference, x, y], as_json=as_json)
    chosen = None if kernel is None else parse_kernel(kernel)
    wanted = Wanted(kind=kind, columns=names(columns), ignore=names(ignore), types=_types(types))
    (target, first, second), wanted = read_files([reference, x, y], wanted, reading)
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
