"""Prints the result of `kernelmean propagate`."""

from collections.abc import Hashable, Sequence

import numpy as np

from kernelmean.cli.console import say, show_json, show_table
from kernelmean.core.types import Array
from kernelmean.propagation.uncertainty.explanation import Explanation
from kernelmean.report.prediction_table import PredictionTable
from kernelmean.report.words import propagation_headline

_ROWS_SHOWN, _COLUMNS_SHOWN = 5, 8


def print_json(table: PredictionTable, explanation: Explanation | None) -> None:
    """Print the result's `to_dict()`, with the answers to any further questions."""
    content = table.result.to_dict()
    if table.coverage is not None:
        content |= {"coverage": table.coverage, "mean_set_size": _mean_set_size(table)}
    if explanation is not None:
        content["explanation"] = explanation.to_dict()
    if table.result._to_label is not None:
        content["label_next"] = list(table.result._to_label)
    show_json(content)


def print_result(table: PredictionTable, explanation: Explanation | None) -> None:
    """Print the headline and the summary, then any further answers, or else a few rows."""
    result, weights = table.result, table.result.label_weights
    say(" ".join(propagation_headline(result)))
    say()
    for line in result.summary():
        say(line)
    least = [i for i in np.argsort(weights)[:_ROWS_SHOWN] if weights[i] < 0.99]
    if suspects := [f"{result.labels.index[i]} ({weights[i]:.2g})" for i in least]:
        say(f"Labels with the least weight: {', '.join(suspects)}.")
    if size := _mean_set_size(table):
        say(f"At a coverage of {table.coverage}, a set holds {size:.2f} outcomes on average.")
    if explanation is not None:
        _print_explanation(table, explanation)
    if result._to_label:
        say()
        say("Label these next, the most useful first:")
        _print_ids(table, result._to_label)
    if explanation is None and not result._to_label and not result.labelled.all():
        say()
        _print_rows(table, np.flatnonzero(~result.labelled)[:_ROWS_SHOWN])


def _mean_set_size(table: PredictionTable) -> float | None:
    """The mean size of the unlabelled nodes' sets, if there are any."""
    if table.coverage is None or table.inputs.measures or table.result.labelled.all():
        return None
    return float(np.mean([len(table.sets[i]) for i in np.flatnonzero(~table.result.labelled)]))


def _print_explanation(table: PredictionTable, explanation: Explanation) -> None:
    say()
    say(explanation.summary())
    _print_ids(table, [explanation.node])
    if explanation.own_share == 1:
        return
    if edges := explanation.edges:
        say()
        say("The groups that matter most:")
        rows = ([str(e.name), f"{e.weight:.0%}", f"{e.labelled:,} of {e.others:,}"] for e in edges)
        show_table(["group", "pull", "others labelled"], rows, right=[1, 2])
    if labels := explanation.labels:
        say()
        say("The labels that weigh most:")
        _print_ids(table, [own.node for own in labels], [f"{own.weight:.1%}" for own in labels])


def _print_ids(
    table: PredictionTable, ids: Sequence[Hashable], weights: Sequence[str] = ()
) -> None:
    _print_rows(table, table.result.distributions.positions(ids), weights)


def _print_rows(table: PredictionTable, nodes: Array, weights: Sequence[str] = ()) -> None:
    columns = {"weight": weights} if weights else {}
    several = len(table.inputs.measures) > 1  # then only their means are shown
    most = min(_COLUMNS_SHOWN, 1 + len(table.inputs.measures)) if several else _COLUMNS_SHOWN
    own = table.columns(nodes, digits=3, most=most)
    ids = [table.result.distributions.index[node] for node in nodes]
    rows = zip(ids, *columns.values(), *own.values(), strict=True)
    show_table([table.inputs.id, *columns, *own], ([str(cell) for cell in row] for row in rows))
