"""Chooses criticisms: rows that the prototypes represent badly, and that differ from each other."""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.kernels.base import finite
from kernelmean.learning.compression.witness import Witness

_MOST_CELLS = 2**24  # of the Cholesky factor
_REDUNDANT = 1e-10  # the share of a row's squared norm below which the others are said to span it


def criticisms_of(witness: Witness, count: int) -> Array:
    """The positions of `count` criticisms among the rows in use, worst first.

    A row's *excess* is how far the witness there lies above its mean over the prototypes. Each
    criticism is the row with the largest product of its excess and its distance, in feature space,
    from the span of the earlier criticisms. That is a pivoted Cholesky factorisation, and it
    greedily maximises the determinant of their Gram matrix, scaled on both sides by the excesses.
    """
    if not count:
        return np.empty(0, dtype=np.intp)
    samples, values = witness.candidates.samples, witness.values()
    excess = values - values[witness.prototypes].mean()
    others = np.setdiff1d(np.arange(len(samples)), witness.prototypes)
    rows = others[np.argsort(-excess[others], kind="stable")][: _MOST_CELLS // count]
    kernel, items, excess = samples.kernel, samples.items[rows], excess[rows]
    norms = finite(kernel_diagonal(kernel, items), kernel)
    squares = norms.copy()  # the squared distances from the span
    factor, found = np.empty((count, len(rows))), []
    for step in range(count):
        scores = excess * np.sqrt(np.where(squares > _REDUNDANT * norms, squares, 0))
        if scores[best := int(scores.argmax())] <= 0:
            break
        column = kernel_sums(kernel, items[best : best + 1], items)[0]
        factor[step] = (column - factor[:step, best] @ factor[:step]) / np.sqrt(squares[best])
        squares -= factor[step] ** 2
        squares[best] = 0
        found.append(best)
    # Once the criticisms span every row that has an excess, the rest follow in order of excess.
    rest = np.setdiff1d(np.arange(len(rows)), found)
    return rows[np.concatenate([found, rest]).astype(np.intp)[:count]]
