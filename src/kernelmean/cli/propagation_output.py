"""A propagation on the terminal."""

import numpy as np

from kernelmean.cli.console import say, show_table
from kernelmean.propagation.files import PropagationInputs
from kernelmean.propagation.result import Propagation
from kernelmean.report.prediction_table import prediction_columns

_SHOWN_ROWS, _SHOWN_COLUMNS = 5, 8


def show_propagation(result: Propagation, inputs: PropagationInputs) -> None:
    """Print the summary, the labels with the least weight, and the first predictions."""
    for line in result.summary():
        say(line)
    least = np.argsort(result.label_weights)[:_SHOWN_ROWS]
    if len(least := least[result.label_weights[least] < 0.99]):
        suspects = [f"{result.labels.index[i]} ({result.label_weights[i]:.2g})" for i in least]
        say(f"Labels with the least weight: {', '.join(suspects)}.")
    rows = np.flatnonzero(~result.labelled)[:_SHOWN_ROWS]
    if not len(rows):
        return
    shown = result.distributions[rows]
    columns = dict(list(prediction_columns(shown, inputs, digits=3).items())[:_SHOWN_COLUMNS])
    cells = zip(shown.index, *columns.values(), strict=True)
    say()
    show_table([inputs.id, *columns], ([str(cell) for cell in row] for row in cells))
