"""Each model's output at the scored labels, when it is fitted without them."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from kernelmean.propagation.models.labelled_graph import FOLDS, HeldOut, LabelledGraph, Model
from kernelmean.propagation.selection.hiding import Hiding

Fit = Callable[[LabelledGraph], Sequence[Model]]  # fits one kind of model, at each of its ridges

_BLOCK_FOLDS = 5  # with blocks every model is fitted again, so there are fewer folds


def held_out(
    graph: LabelledGraph, hiding: Hiding, fit: Fit, models: Sequence[Model]
) -> list[HeldOut]:
    """The held-out outputs of the `models`, which `fit` made from the graph.

    Single labels are left out in closed form where a model offers that.
    """
    shortcuts = [model.leave_one_out for model in models if model.leave_one_out]
    if shortcuts and not hiding.has_blocks:
        return [shortcut() for shortcut in shortcuts]
    shape = graph.truth.shape
    found = [
        HeldOut(np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape[0], bool))
        for _ in models
    ]
    share = np.isin(hiding.blocks, hiding.blocks[graph.scored]).mean()
    count = math.ceil(share * (_BLOCK_FOLDS if hiding.has_blocks else FOLDS) - 1e-9)
    for fold in hiding.folds(graph.scored, count, graph.rng):
        rest, scored = graph.without(fold), np.isin(graph.scored, fold)
        nodes = graph.rows[graph.scored[scored]]
        for held, model in zip(found, fit(rest), strict=True):
            held.outputs[scored] = model.readout.output(model.inputs(nodes))
            held.means[scored], held.averages[scored] = rest.mean, model.readout.average
            held.cut_off[scored] = rest.reach[nodes] == 0
    return found
