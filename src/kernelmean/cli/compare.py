"""kernelmean compare."""

from pathlib import Path
from typing import Annotated, Any

import typer

from kernelmean.cli.console import command, names, show_json
from kernelmean.cli.reading import reads_tables
from kernelmean.core import checks
from kernelmean.core.errors import InputError, collected_notes, warn
from kernelmean.io.options import ReadOptions

_WHAT, _TEST, _OUTPUT = "What to compare", "The test", "Output"


def _option(panel: str, metavar: str | None, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=panel)


@reads_tables
def compare(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="A [B]", help="Two files, or one with --by. '-' is standard input."),
    ],
    reading: ReadOptions,
    by: Annotated[str | None, _option(_WHAT, "COL", "Split one file on this column.")] = None,
    levels: Annotated[
        str | None, _option(_WHAT, "a,b", "The two values of --by to compare.")
    ] = None,
    columns: Annotated[str | None, _option(_WHAT, "a,b", "Use only these columns.")] = None,
    ignore: Annotated[str | None, _option(_WHAT, "a,b", "Leave these columns out.")] = None,
    id_column: Annotated[
        str | None, _option(_WHAT, "COL", "The column that names each row.", "--id")
    ] = None,
    kind: Annotated[
        str | None,
        _option(
            _WHAT,
            "KIND",
            "table, sequences, text, series, graphs, trees, rankings or array; "
            "by default told from the file.",
            "--kind",
        ),
    ] = None,
    kernel: Annotated[
        str | None,
        _option(_TEST, "SPEC", "Such as laplace or 'gaussian(bandwidth=2)'; by default adaptive."),
    ] = None,
    groups: Annotated[
        str | None, _option(_TEST, "COL", "Rows that share this value are one unit.")
    ] = None,
    paired: Annotated[
        str | None, _option(_TEST, "COL", "Match the rows of A and B on this column.")
    ] = None,
    run_length: Annotated[
        int | None, _option(_TEST, "N", "Rows are in time order; N in a row are one unit.")
    ] = None,
    contamination: Annotated[
        float, _option(_TEST, "SHARE", "The share of each sample that may be bad.")
    ] = 0.01,
    alpha: Annotated[float, _option(_TEST, "LEVEL", "The chance of a false alarm.")] = 0.05,
    seed: Annotated[int, _option(_TEST, "N", "The random seed.")] = 0,
    as_json: Annotated[bool, _option(_OUTPUT, None, "Print JSON.", "--json")] = False,
    report: Annotated[
        Path | None, _option(_OUTPUT, "FILE.html", "Write a page with pictures.")
    ] = None,
    outliers: Annotated[
        Path | None, _option(_OUTPUT, "FILE.csv", "Write the outlying rows.")
    ] = None,
    check: Annotated[
        bool, _option(_OUTPUT, None, "Exit with 1 if the verdict is 'different'.", "--check")
    ] = False,
    min_effect: Annotated[
        float | None, _option(_OUTPUT, "E", "With --check, ignore effects below this (0 to 1).")
    ] = None,
) -> None:
    """Do two data sets really differ, or is it a few bad rows? Where, and by how much?"""
    with command(), collected_notes():
        from kernelmean.cli.comparison_output import show_comparison, write_outliers
        from kernelmean.cli.kernel_spec import parse_kernel
        from kernelmean.comparison.api import compare_sources
        from kernelmean.comparison.inputs.files import Arrangement, read_comparison
        from kernelmean.io.contents import Wanted
        from kernelmean.io.writing import check_writable

        if sum(option is not None for option in (groups, paired, run_length)) > 1:
            raise InputError("Give only one of --groups, --paired and --run-length.")
        if min_effect is not None and not check:
            warn("--min-effect changes nothing without --check.")
        if not 0 <= (least_effect := min_effect or 0) <= 1:
            raise InputError(f"--min-effect must be from 0 to 1, as effects are; got {min_effect}.")
        checks.whole(seed, "--seed", least=0)
        for path in filter(None, (report, outliers)):
            check_writable(path, files)
        if report and outliers and report.resolve() == outliers.resolve():
            raise InputError(f"--report and --outliers both name {report}. Give two files.")
        chosen = None if kernel is None else parse_kernel(kernel)
        wanted = Wanted(kind=kind, columns=names(columns), ignore=names(ignore))
        rows = Arrangement(by=by, levels=names(levels), id=id_column, groups=groups, paired=paired)
        inputs = read_comparison(files, wanted, rows, reading)
        result = compare_sources(
            inputs.sources,
            chosen,
            contamination=contamination,
            alpha=alpha,
            columns=inputs.columns,
            groups=inputs.groups,
            paired=paired is not None,
            run_length=run_length,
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
        if check and result.too_small:
            raise InputError("--check cannot pass or fail: the samples are too small to tell.")
    if check and result.verdict == "different" and result.effect >= least_effect:
        raise typer.Exit(1)
