"""A statistic for a few far rows that are mostly in one sample.

A bounded kernel and a column's ranks both limit what one row can contribute, so they have little
power against such rows. This statistic counts them. It finds them without looking at the labels.
"""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.relabellings import Relabellings
from kernelmean.inference.resampling import Permuted, log_mean_exp, normal_evidence, z_scores

_FEWEST, _LARGEST_SHARE = 3, 0.15  # the fewest rows beyond a cut, and their largest share
_CUTS = 12
_DISTINCT = 1e-6  # logarithms of distances that are closer may differ by rounding alone
_CLEAR = 8.0  # a smooth tail has a gap by chance with a probability of about e⁻⁸


def far_statistic(distances: Array, relabellings: Relabellings) -> Permuted | None:
    """The evidence that the rows beyond some distance are shared unevenly between the samples.

    In a smooth tail, k times the step from the k-th largest log distance to the next is roughly
    exponential (Rényi). A step far above the rest is a gap, and the rows are cut at such gaps. If
    there are none, the cuts are spread over the tail. The result is None if no cut is possible.
    """
    most = int(_LARGEST_SHARE * len(distances))
    if most < _FEWEST:
        return None
    logs = 2 * np.log(distances.clip(1e-150, 1e150))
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
    return Permuted(log_mean_exp(normal_evidence(z_scores(relabellings, sums))))
