"""The command `kernelmean compare`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kernelmean.cli import shared_flags as flags
from kernelmean.cli.console import claim_outputs, show_json
from kernelmean.cli.options import names, option, with_shared_options
from kernelmean.cli.shared_flags import Text, output, test, what
from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.io.options import ReadOptions

if TYPE_CHECKING:
    from kernelmean.comparison.many.result import ManyComparison

_study = partial(option, "The design of the study")
_KERNELS = "Such as laplace or 'gaussian(bandwidth=2)'; by default adaptive."
_CHECK = (
    "Exit with 1 if the verdict is 'different'. With --margin, exit with 1 unless the samples are "
    "shown to be equivalent."
)
_FAIL_ON = (
    "Exit with 1 on a finding of these kinds: schema, rows, duplicates, missing, levels, values, "
    "shared. 'all' is every kind but shared."
)


@with_shared_options
def compare(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="A [B]", help="Two files, or one with --by. '-' is standard input."),
    ],
    reading: ReadOptions,
    by: Annotated[Text, what("COL", "Split one file on this column.")] = None,
    levels: Annotated[Text, what("a,b", "The values of --by to compare; by default all.")] = None,
    control: Annotated[Text, what("LEVEL", "Compare the other values of --by with this.")] = None,
    columns: flags.Columns = None,
    ignore: flags.Ignore = None,
    types: flags.Types = None,
    id_column: Annotated[Text, what("COL", "The column that names each row.", "--id")] = None,
    kind: flags.Kind = None,
    kernel: Annotated[Text, test("SPEC", _KERNELS)] = None,
    encoder: flags.Encoder = None,
    groups: Annotated[Text, _study("COL", "Rows that share this value are one unit.")] = None,
    paired: Annotated[Text, _study("COL", "Match the rows of A and B on this column.")] = None,
    run_length: Annotated[
        int | None,
        _study("N", "For rows in time order: treat every N consecutive rows as one unit."),
    ] = None,
    strata: Annotated[
        Text, _study("a,b", "Compare rows only within these columns' values.")
    ] = None,
    adjust: Annotated[Text, _study("a,b", "Adjust for these covariates.")] = None,
    weights: Annotated[Text, _study("COL", "Sampling weights.")] = None,
    counts: Annotated[Text, _study("COL", "How many observations each row stands for.")] = None,
    segments: Annotated[
        Text, _study("a,b", "Find where a change lives, in slices of the rows by these columns.")
    ] = None,
    contamination: flags.Contamination = 0.01,
    alpha: flags.Alpha = 0.05,
    correction: Annotated[
        str, test("HOW", "For the number of columns: fwer (family-wise) or fdr (false discovery).")
    ] = "fwer",
    margin: Annotated[
        float | None, test("E", "Test equivalence: are all the effects below this (0 to 1)?")
    ] = None,
    seed: flags.Seed = 0,
    as_json: flags.Json = False,
    report: flags.Report = None,
    outliers: Annotated[Path | None, output("FILE.csv", "Write the outlying rows.")] = None,
    check: Annotated[bool, output(None, _CHECK, "--check")] = False,
    fail_on: Annotated[Text, output("KIND,...", _FAIL_ON)] = None,
    min_effect: Annotated[
        float | None,
        output("E", "With --check or --fail-on values, ignore effects below this (0 to 1)."),
    ] = None,
) -> None:
    """Do two data sets really differ, or is it a few bad rows? Where, and by how much?"""
    # These are imported here so that --help stays quick.
    from kernelmean.cli.comparison_output import show_comparison, write_outliers
    from kernelmean.cli.gate import Gate
    from kernelmean.cli.kernel_spec import parse_kernel
    from kernelmean.comparison import api
    from kernelmean.comparison.inputs.arrangement import read_arranged
    from kernelmean.comparison.inputs.roles import Roles
    from kernelmean.comparison.inputs.sources import as_read
    from kernelmean.comparison.result import Comparison

    if sum(unit is not None for unit in (groups, paired, run_length)) > 1:
        raise InputError("Give only one of --groups, --paired and --run-length.")
    gate = Gate.of(check, fail_on, min_effect, alpha, margin)
    checks.whole(seed, "--seed", least=0)
    claim_outputs({"--report": report, "--outliers": outliers}, files, as_json=as_json)
    chosen = None if kernel is None else parse_kernel(kernel)
    wanted = flags.wanted_of(kind, columns, ignore, types, by)
    roles = Roles(
        strata=names(strata),
        adjust=names(adjust),
        weights=weights,
        counts=counts,
        segments=names(segments),
    )
    sources, group_labels = read_arranged(
        files,
        roles.for_reading(wanted),
        reading,
        levels=names(levels),
        control=control,
        id_column=id_column,
        groups=groups,
        paired=paired,
    )
    wanted = as_read(sources, wanted)
    shared: dict[str, Any] = {
        "encoder": encoder,
        "contamination": contamination,
        "alpha": alpha,
        "correction": correction,
        "columns": wanted.columns,
        "types": wanted.types,
        "groups": group_labels,
        "run_length": run_length,
        "rng": seed,
        **roles.given,
    }
    result: Comparison | ManyComparison
    if len(sources) > 2:
        from kernelmean.cli.many_output import refuse_flags, show_many
        from kernelmean.comparison.many.api import compare_many

        refuse_flags(
            {
                "--fail-on": fail_on,
                "--outliers": outliers,
                "--segments": segments,
                "--margin": margin,
            }
        )
        samples = {source.name: source for source in sources}
        first = None if control is None else sources[0].name
        result = replace(compare_many(samples, chosen, control=first, **shared), by=by)
    else:
        a, b = sources
        result = api.compare(a, b, chosen, paired=paired is not None, margin=margin, **shared)
    if report:
        result.to_html(report)
    if outliers and isinstance(result, Comparison):
        write_outliers(outliers, result)
    if as_json:
        show_json(result.to_dict())
    elif isinstance(result, Comparison):
        show_comparison(result)
    else:
        show_many(result)
    if gate.fails(result):
        raise typer.Exit(1)
