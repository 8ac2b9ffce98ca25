"""A statistic for a few far rows that are mostly in one sample.

A bounded kernel and a column's ranks both cap what one row can add, so they see such rows only
faintly. This counts them. The distances and the cuts come from the pooled rows without labels.
"""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.relabellings import Relabellings
from kernelmean.inference.resampling import Permuted, log_mean_exp, normal_evidence, z_scores

_FEWEST, _LARGEST_SHARE = 3, 0.15  # of the rows, beyond a cut
_CUTS = 12
_DISTINCT = 1e-6  # logarithms of distances that are closer may differ by rounding alone
_CLEAR = 8.0  # a smooth tail shows a gap this far past the usual largest about once in e⁸


def far_statistic(squares: Array, relabellings: Relabellings) -> tuple[Permuted, bool] | None:
    """How unevenly the farthest rows are shared, and whether a clear gap sets some rows apart.

    In a smooth tail, k times the step from the k-th largest log distance to the next is about
    exponential (Rényi). Steps that stand far above their mean are the cuts; failing any, the cuts
    are spread over the tail. None if there is nowhere to cut.
    """
    most = int(_LARGEST_SHARE * len(squares))
    if most < _FEWEST:
        return None
    logs = np.log(squares.clip(1e-300, 1e300))
    order = np.argpartition(-logs, most)[: most + 1]
    order = order[np.argsort(-logs[order])]
    steps, counts = -np.diff(logs[order]), np.arange(1, most + 1)
    counts = counts[(steps > _DISTINCT) & (counts >= _FEWEST)]
    if not len(counts):
        return None
    gaps = counts * steps[counts - 1]
    apart = gaps > (_CLEAR + np.log(len(gaps))) * np.median(gaps) / np.log(2)
    if apart.any():
        cuts = counts[np.argsort(-gaps)[: min(_CUTS, apart.sum())]]
    else:
        wanted = np.geomspace(counts[0], counts[-1], _CUTS).round()
        cuts = np.unique(counts[np.searchsorted(counts, wanted)])
    far = [relabellings.bins[order[:cut]] for cut in cuts]
    sums = np.column_stack([np.bincount(own.labels, own.weights, own.count) for own in far])
    evidence = log_mean_exp(normal_evidence(z_scores(relabellings, sums)), np.ones(len(cuts)))
    return Permuted(evidence), bool(apart.any())
