"""The command `kernelmean propagate`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from kernelmean.cli.console import claim_outputs, say, show_json, show_table
from kernelmean.cli.options import names, option, with_shared_options
from kernelmean.core import checks
from kernelmean.core.errors import collected_notes, warn
from kernelmean.io.options import ReadOptions

_groups, _labels = partial(option, "Groups"), partial(option, "Labels (give one kind)")
_model, _output = partial(option, "The model"), partial(option, "Output")
_Text = str | None
_File = Path | None
_ROWS_SHOWN, _COLUMNS_SHOWN = 5, 8


@with_shared_options
def propagate(
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="A row for each item. '-' is standard input.")
    ],
    reading: ReadOptions,
    id_column: Annotated[str, _groups("COL", "The column that names each item.", "--id")],
    edges: Annotated[_Text, _groups("COL,...", "Rows that share a value form a group.")] = None,
    separator: Annotated[_Text, _groups("TEXT", "Between several values in one cell.")] = None,
    hypergraph: Annotated[
        _File, _groups("FILE", "More groups: HIF, or one group's ids a line.")
    ] = None,
    classes: Annotated[_Text, _labels("COL", "A class; empty if it is unknown.")] = None,
    counts: Annotated[_Text, _labels("COL,COL,...", "A count for each outcome.")] = None,
    ratings: Annotated[
        _File, _labels("FILE", "A row for each rating, with the --id column.")
    ] = None,
    values: Annotated[
        _Text, _labels("COL,...", "The columns of --ratings that hold a rating.")
    ] = None,
    features: Annotated[_Text, _model("COL,...", "Columns that also help to predict.")] = None,
    robust: Annotated[
        bool, _model(None, "Discount labels that look like spam.", "--robust")
    ] = False,
    seed: Annotated[int, _model("N", "The random seed.")] = 0,
    evaluate: Annotated[
        bool, _output(None, "Hide labels in turn, and print the error.", "--evaluate")
    ] = False,
    out: Annotated[_File, _output("FILE.csv", "Write every item's distribution.")] = None,
    as_json: Annotated[bool, _output(None, "Print JSON.", "--json")] = False,
    report: Annotated[_File, _output("FILE.html", "Write a page with pictures.")] = None,
) -> None:
    """Some items have labels, and items share groups. What is every other item's distribution?"""
    with collected_notes() as notes:
        from kernelmean.propagation import api
        from kernelmean.propagation.files import FileOptions, read_inputs
        from kernelmean.report.prediction_table import prediction_columns, write_predictions

        checks.whole(seed, "--seed", least=0)
        claim_outputs(
            {"--out": out, "--report": report}, [table, hypergraph, ratings], as_json=as_json
        )
        files = FileOptions(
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
        inputs = read_inputs(files, reading)
        result = api.propagate(
            inputs.graph,
            inputs.labels,
            features=inputs.features,
            kernel=inputs.kernel,
            robust=robust,
            evaluate=evaluate,
            rng=seed,
        )
        for note in result.notes:
            warn(note)
        if result.labelled.all() and not evaluate:
            warn("Every row has a label, so none is predicted. --evaluate hides labels in turn.")
        settings = result.settings | ({"values": list(inputs.measures)} if inputs.measures else {})
        read = (path for path in (table, ratings, hypergraph) if path)
        result = replace(
            result,
            settings=settings,
            notes=tuple(dict.fromkeys(notes)),
            files=tuple("standard input" if str(path) == "-" else path.name for path in read),
            _places=inputs.places,
        )
        if report:
            result.to_html(report)
        if out:
            write_predictions(out, result, inputs)
        if as_json:
            show_json(result.to_dict())
            return
    for line in result.summary():
        say(line)
    weights = result.label_weights
    least = [i for i in np.argsort(weights)[:_ROWS_SHOWN] if weights[i] < 0.99]
    if suspects := [f"{result.labels.index[i]} ({weights[i]:.2g})" for i in least]:
        say(f"Labels with the least weight: {', '.join(suspects)}.")
    if not result.labelled.all():
        shown = result.distributions[np.flatnonzero(~result.labelled)[:_ROWS_SHOWN]]
        columns = dict(list(prediction_columns(shown, inputs, digits=3).items())[:_COLUMNS_SHOWN])
        rows = zip(shown.index, *columns.values(), strict=True)
        say()
        show_table([inputs.id, *columns], ([str(cell) for cell in row] for row in rows))
        if not out:
            say("--out FILE.csv writes the distribution of every row.", err=True)
