"""The command `kernelmean propagate`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from kernelmean.cli.console import claim_outputs, say
from kernelmean.cli.options import names, option, with_shared_options
from kernelmean.core import checks
from kernelmean.core.errors import InputError, collected_notes, warn
from kernelmean.io.options import ReadOptions

_groups, _labels = partial(option, "Groups"), partial(option, "Labels (give one kind)")
_model, _output = partial(option, "The model"), partial(option, "Output")
_ask = partial(option, "Further questions")
_Text = str | None
_File = Path | None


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
        bool, _ask(None, "How good is it? Hide labels in turn, and print the error.", "--evaluate")
    ] = False,
    coverage: Annotated[
        float | None, _ask("SHARE", "What could it be? Add sets or intervals, as for 0.9.")
    ] = None,
    explain: Annotated[_Text, _ask("ID", "Why did this item get its distribution?")] = None,
    label_next: Annotated[int | None, _ask("N", "Which N items should be labelled next?")] = None,
    out: Annotated[_File, _output("FILE.csv", "Write every item's distribution.")] = None,
    as_json: Annotated[bool, _output(None, "Print JSON.", "--json")] = False,
    report: Annotated[_File, _output("FILE.html", "Write a page with pictures.")] = None,
) -> None:
    """Some items have labels, and items share groups. What is every other item's distribution?"""
    with collected_notes() as notes:
        from kernelmean.cli import propagation_output as output
        from kernelmean.propagation import api
        from kernelmean.propagation.files import FileOptions, read_inputs
        from kernelmean.report.prediction_table import PredictionTable

        checks.whole(seed, "--seed", least=0)
        if coverage is not None:
            checks.fraction(coverage, "--coverage")
        if label_next is not None:
            checks.whole(label_next, "--label-next")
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
        if explain is not None and explain not in inputs.graph.nodes:
            raise InputError(
                f"--explain names {explain!r:.60}, which is not an id in column {inputs.id!r} of "
                f"{table}. Give an id exactly as it is written there."
            )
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
        explanation = None if explain is None else result.explain(explain)
        to_label = None if label_next is None else tuple(result.label_next(label_next))
        sets = [] if coverage is None or inputs.measures else result.sets(coverage)
        settings = result.settings | ({"values": list(inputs.measures)} if inputs.measures else {})
        read = (path for path in (table, ratings, hypergraph) if path)
        result = replace(
            result,
            settings=settings,
            notes=tuple(dict.fromkeys(notes)),
            files=tuple("standard input" if str(path) == "-" else path.name for path in read),
            _places=inputs.places,
            _to_label=to_label,
        )
        predictions = PredictionTable(result, inputs, coverage, sets)
        if report:
            result.to_html(report)
        if out:
            predictions.write(out)
    (output.print_json if as_json else output.print_result)(predictions, explanation)
    if not (out or as_json or result.labelled.all()):
        say("--out FILE.csv writes the distribution of every row.", err=True)
