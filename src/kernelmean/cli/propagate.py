"""kernelmean propagate."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from kernelmean.cli.console import command, names, say, show_json
from kernelmean.cli.reading import reads_tables
from kernelmean.core import checks
from kernelmean.core.errors import InputError, collected_notes, warn
from kernelmean.io.options import ReadOptions

_GROUPS, _LABELS, _MODEL, _OUTPUT = "Groups", "Labels (give one kind)", "The model", "Output"
_Text = str | None
_File = Path | None


def _option(panel: str, metavar: str | None, text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=text, rich_help_panel=panel)


@reads_tables
def propagate(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A row for each item. '-' is standard input.")
    ],
    reading: ReadOptions,
    id_column: Annotated[str, _option(_GROUPS, "COL", "The column that names each item.", "--id")],
    edges: Annotated[
        _Text, _option(_GROUPS, "COL,...", "Rows that share a value form a group.")
    ] = None,
    separator: Annotated[
        _Text, _option(_GROUPS, "TEXT", "Between several values in one cell.")
    ] = None,
    hypergraph: Annotated[
        _File, _option(_GROUPS, "FILE", "More groups: HIF, or one group's ids a line.")
    ] = None,
    classes: Annotated[_Text, _option(_LABELS, "COL", "A class; empty if it is unknown.")] = None,
    counts: Annotated[_Text, _option(_LABELS, "COL,COL,...", "A count for each outcome.")] = None,
    ratings: Annotated[
        _File, _option(_LABELS, "FILE", "A row for each rating, with the --id column.")
    ] = None,
    values: Annotated[
        _Text, _option(_LABELS, "COL,...", "The columns of --ratings that hold a rating.")
    ] = None,
    features: Annotated[
        _Text, _option(_MODEL, "COL,...", "Columns that also help to predict.")
    ] = None,
    robust: Annotated[
        bool, _option(_MODEL, None, "Discount labels that look like spam.", "--robust")
    ] = False,
    seed: Annotated[int, _option(_MODEL, "N", "The random seed.")] = 0,
    evaluate: Annotated[
        bool, _option(_OUTPUT, None, "Hide labels in turn, and print the error.", "--evaluate")
    ] = False,
    out: Annotated[_File, _option(_OUTPUT, "FILE.csv", "Write every item's distribution.")] = None,
    as_json: Annotated[bool, _option(_OUTPUT, None, "Print JSON.", "--json")] = False,
    report: Annotated[_File, _option(_OUTPUT, "FILE.html", "Write a page with pictures.")] = None,
) -> None:
    """Some items have labels, and items share groups. What is every other item's distribution?"""
    with command(), collected_notes() as notes:
        from kernelmean.cli.propagation_output import show_propagation, write_predictions
        from kernelmean.io.writing import check_writable
        from kernelmean.propagation import api
        from kernelmean.propagation.files import FileOptions, read_inputs

        checks.whole(seed, "--seed", least=0)
        for path in filter(None, (out, report)):
            check_writable(path, [table, hypergraph, ratings])
        if out and report and out.resolve() == report.resolve():
            raise InputError(f"--out and --report both name {out}. Give two files.")
        request = FileOptions(
            table=table,
            id=id_column,
            edges=names(edges) or [],
            separator=separator,
            hypergraph=hypergraph,
            classes=classes,
            counts=names(counts) or [],
            ratings=ratings,
            values=names(values) or [],
            features=names(features) or [],
        )
        loaded = read_inputs(request, reading)
        result = api.propagate(
            loaded.graph,
            loaded.labels,
            features=loaded.features,
            kernel=loaded.kernel,
            robust=robust,
            evaluate=evaluate,
            rng=seed,
        )
        for note in result.notes:
            warn(note)
        if result.labelled.all() and not evaluate:
            warn("Every row has a label, so none is predicted. --evaluate hides labels in turn.")
        settings = result.settings | ({"values": list(loaded.measures)} if loaded.measures else {})
        result = replace(result, settings=settings, notes=tuple(dict.fromkeys(notes)))
        if report:
            result.to_html(report)
        if out:
            write_predictions(out, result, loaded)
        if as_json:
            show_json(result.to_dict())
        else:
            show_propagation(result, loaded)
            if not out and not result.labelled.all():
                say("--out FILE.csv writes the distribution of every row.", err=True)
