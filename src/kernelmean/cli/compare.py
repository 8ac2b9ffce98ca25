"""The command `kernelmean compare`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

import typer

from kernelmean.cli.console import claim_outputs, say, show_json
from kernelmean.cli.options import names, option, with_shared_options
from kernelmean.core import checks
from kernelmean.core.errors import InputError, listing, warn
from kernelmean.io.options import ReadOptions

if TYPE_CHECKING:
    from kernelmean.comparison.result import Comparison

_what, _test, _output = (partial(option, p) for p in ("What to compare", "The test", "Output"))
_study = partial(option, "The design of the study")
_KINDS = "table, sequences, text, series, graphs, trees, rankings or array; by default inferred."
_KERNELS = "Such as laplace or 'gaussian(bandwidth=2)'; by default adaptive."
_TYPES = "Set the types of columns: number, category, date, text or id."
_FAIL_ON = (
    "Exit with 1 on a finding of these kinds: schema, rows, duplicates, missing, levels, values, "
    "shared. 'all' is every kind but shared."
)
_Text = str | None
_File = Path | None


@with_shared_options
def compare(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="A [B]", help="Two files, or one with --by. '-' is standard input."),
    ],
    reading: ReadOptions,
    by: Annotated[_Text, _what("COL", "Split one file on this column.")] = None,
    levels: Annotated[_Text, _what("a,b", "The values of --by to compare; by default all.")] = None,
    control: Annotated[_Text, _what("LEVEL", "Compare the other values of --by with this.")] = None,
    columns: Annotated[_Text, _what("a,b", "Use only these columns.")] = None,
    ignore: Annotated[_Text, _what("a,b", "Leave these columns out.")] = None,
    types: Annotated[_Text, _what("a=TYPE,...", _TYPES)] = None,
    id_column: Annotated[_Text, _what("COL", "The column that names each row.", "--id")] = None,
    kind: Annotated[_Text, _what("KIND", _KINDS, "--kind")] = None,
    kernel: Annotated[_Text, _test("SPEC", _KERNELS)] = None,
    groups: Annotated[_Text, _study("COL", "Rows that share this value are one unit.")] = None,
    paired: Annotated[_Text, _study("COL", "Match the rows of A and B on this column.")] = None,
    run_length: Annotated[
        int | None, _study("N", "Rows are in time order; N in a row are one unit.")
    ] = None,
    strata: Annotated[
        _Text, _study("a,b", "Compare rows only within these columns' values.")
    ] = None,
    adjust: Annotated[_Text, _study("a,b", "Compare the other columns given these.")] = None,
    weights: Annotated[_Text, _study("COL", "Sampling weights.")] = None,
    counts: Annotated[_Text, _study("COL", "How many observations each row stands for.")] = None,
    segments: Annotated[
        _Text, _study("a,b", "Find the slices by these columns in which another changed.")
    ] = None,
    contamination: Annotated[
        float, _test("SHARE", "The share of each sample that may be bad.")
    ] = 0.01,
    alpha: Annotated[float, _test("LEVEL", "The chance of a false alarm.")] = 0.05,
    correction: Annotated[
        str, _test("HOW", "For the number of columns: fwer (family-wise) or fdr (false discovery).")
    ] = "fwer",
    seed: Annotated[int, _test("N", "The random seed.")] = 0,
    as_json: Annotated[bool, _output(None, "Print JSON.", "--json")] = False,
    report: Annotated[_File, _output("FILE.html", "Write a page with pictures.")] = None,
    outliers: Annotated[_File, _output("FILE.csv", "Write the outlying rows.")] = None,
    check: Annotated[
        bool, _output(None, "Exit with 1 if the verdict is 'different'.", "--check")
    ] = False,
    fail_on: Annotated[_Text, _output("KIND,...", _FAIL_ON)] = None,
    min_effect: Annotated[
        float | None,
        _output("E", "With --check or --fail-on values, ignore effects below this (0 to 1)."),
    ] = None,
) -> None:
    """Do two data sets really differ, or is it a few bad rows? Where, and by how much?"""
    # These are imported here so that --help stays quick.
    from kernelmean.cli import many_output
    from kernelmean.cli.comparison_output import show_comparison, write_outliers
    from kernelmean.cli.kernel_spec import parse_kernel
    from kernelmean.comparison import api
    from kernelmean.comparison.inputs.arrangement import read_arranged
    from kernelmean.comparison.inputs.roles import Roles
    from kernelmean.comparison.inputs.sources import as_read
    from kernelmean.comparison.many.api import compare_many
    from kernelmean.io.contents import Wanted

    if sum(unit is not None for unit in (groups, paired, run_length)) > 1:
        raise InputError("Give only one of --groups, --paired and --run-length.")
    failing = _finding_kinds(fail_on)
    if failing and alpha < api.SMALLEST_ALPHA:
        raise InputError(
            f"--fail-on needs an --alpha of {api.SMALLEST_ALPHA} or more; got {alpha}."
        )
    if min_effect is not None and not check and "values" not in failing:
        warn("--min-effect changes nothing without --check or --fail-on values.")
    if not 0 <= (least_effect := min_effect or 0) <= 1:
        raise InputError(f"--min-effect must be from 0 to 1, as effects are; got {min_effect}.")
    checks.whole(seed, "--seed", least=0)
    claim_outputs({"--report": report, "--outliers": outliers}, files, as_json=as_json)
    chosen = None if kernel is None else parse_kernel(kernel)
    wanted = Wanted(
        kind=kind, columns=names(columns), ignore=names(ignore), by=by, types=_types(types)
    )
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
    wanted = as_read(sources[:2], wanted)
    if len(sources) > 2:
        many_output.refuse_flags(
            {"--fail-on": fail_on, "--outliers": outliers, "--segments": segments}
        )
        many = compare_many(
            {source.name: source for source in sources},
            chosen,
            control=None if control is None else sources[0].name,
            contamination=contamination,
            alpha=alpha,
            columns=wanted.columns,
            types=wanted.types,
            groups=group_labels,
            run_length=run_length,
            strata=roles.strata,
            adjust=roles.adjust,
            weights=weights,
            counts=counts,
            correction=correction,
            rng=seed,
        )
        many_output.finish(many, report, as_json, least_effect if check else None)
        return
    a, b = sources
    result = api.compare(
        a,
        b,
        chosen,
        contamination=contamination,
        alpha=alpha,
        correction=correction,
        columns=wanted.columns,
        types=wanted.types,
        groups=group_labels,
        paired=paired is not None,
        run_length=run_length,
        strata=roles.strata,
        adjust=roles.adjust,
        weights=weights,
        counts=counts,
        segments=roles.segments,
        rng=seed,
    )
    if report:
        result.to_html(report)
    if outliers:
        write_outliers(outliers, result)
    if as_json:
        show_json(result.to_dict())
    else:
        show_comparison(result)
    if _fails(result, check, failing, least_effect):
        raise typer.Exit(1)


def _fails(result: "Comparison", check: bool, kinds: set[str], least_effect: float) -> bool:
    """Whether --check or --fail-on fails. Neither passes on data that could not be judged."""
    failed = [
        finding.kind
        for finding in result.findings
        if finding.kind in kinds
        and (finding.kind != "values" or (finding.effect or 0) >= least_effect)
    ]
    if failed:
        say(f"Failed on findings of these kinds: {', '.join(dict.fromkeys(failed))}.", err=True)
        return True
    if result.too_small and (check or kinds & {"missing", "levels", "values"}):
        flag = "--check" if check else "--fail-on"
        raise InputError(f"{flag} cannot pass or fail: the samples are too small to tell.")
    if check and result.verdict == "different" and result.effect >= least_effect:
        return True
    retyped = [own for own in result.findings if own.kind == "schema" and own.effect]
    if check and retyped:
        raise InputError(
            f"--check cannot pass: {retyped[0].message} Give it one type with --types, or leave it "
            "out with --ignore."
        )
    return False


def _finding_kinds(text: str | None) -> set[str]:
    from kernelmean.comparison.records import FindingKind

    known, given = get_args(FindingKind), {name.lower() for name in names(text) or () if name}
    if text is not None and not (given and given <= {*known, "all"}):
        raise InputError(f"--fail-on takes 'all' or some of {listing(known)}; got {text!r}.")
    return given | (set(known) - {"shared"} if "all" in given else set())


def _types(text: str | None) -> dict[str, str]:
    from kernelmean.data.table.declared import checked_types

    types: dict[str, str] = {}
    for entry in filter(None, names(text) or ()):
        name, _, word = (part.strip() for part in entry.rpartition("="))
        if not name or types.setdefault(name, word) != word:
            raise InputError(
                f"--types gives each column one type, as in zip=category,day=date; got {entry!r}."
            )
    return checked_types(types)
