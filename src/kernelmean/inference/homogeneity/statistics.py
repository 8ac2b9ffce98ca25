"""The U-statistic of the squared MMD on every relabelling, from one pass over the kernel."""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.relabellings import BINS, Relabellings
from kernelmean.embedding.samples import Samples
from kernelmean.engine.weights import Blocks
from kernelmean.inference.resampling import Permuted
from kernelmean.kernels.base import finite

ROUNDING = 1e-12  # of a mean of kernel values, relative to the kernel's diagonal
_UNBINNED_ROWS = 2000
_GROUP_ROWS = 512  # the rows whose groups' norms are computed in one call


def mmd_bins(samples: Samples) -> int:
    """The number of bins for a test of the MMD alone, which can afford to permute more rows."""
    return _UNBINNED_ROWS if len(samples) <= _UNBINNED_ROWS else BINS


def exact_statistic(samples: Samples, relabellings: Relabellings) -> Permuted:
    """The U-statistic under the whole kernel, with no low-rank approximation."""
    own, counts = finite(_own_terms(samples, relabellings), samples.kernel), relabellings.counts
    with np.errstate(all="ignore"):
        scale = np.abs(own).sum() / counts.sum()
        gram, own = centred_gram(samples, relabellings, own)
        values = u_statistics(relabellings, relabellings.squares(gram), own, counts)
    return Permuted(finite(values, samples.kernel), ROUNDING * scale)


def centred_gram(
    samples: Samples, relabellings: Relabellings, own: Array | float = 0.0
) -> tuple[Array, Array]:
    """The bins' Gram matrix after centring the features, and `own` corrected to match.

    `own` holds, for each bin, the sum of the squared norms of its units.
    """
    gram, counts = finite(samples.sums(relabellings.bins), samples.kernel), relabellings.counts
    with_mean = gram.sum(axis=1) / counts.sum()
    with_mean -= counts * with_mean.sum() / counts.sum() / 2
    gram -= np.outer(with_mean, counts)
    gram -= np.outer(counts, with_mean)
    return gram, own - 2 * with_mean


def u_statistics(relabellings: Relabellings, squares: Array, own: Array, left_out: Array) -> Array:
    """(S − Dₓ)/(n² − Pₓ) + (S − Dᵧ)/(m² − Pᵧ) + 2S/nm, for centred features.

    S (`squares`) is the squared norm of the total of x, which equals that of y. D is the sum of the
    diagonal terms that each bin leaves out (`own`), and P is their number (`left_out`).
    """
    (n, m), own_x = relabellings.sizes, relabellings.totals(own)
    left_x, left_y = np.bincount(relabellings.labels[0], left_out)
    within_x = (squares - own_x) / (n * n - left_x)
    within_y = (squares - (own.sum() - own_x)) / (m * m - left_y)
    return within_x + within_y + 2 * squares / (n * m)


def _own_terms(samples: Samples, relabellings: Relabellings) -> Array:
    """For each bin, the sum of the squared norms of its rows, or of its groups' means."""
    bins, units = relabellings.bins, relabellings.units
    if bins.weights is None:
        return np.bincount(bins.labels, samples.diagonal(), bins.count)
    sizes = np.bincount(units)
    batch = ((np.cumsum(sizes) - sizes) // _GROUP_ROWS)[units]
    order = np.argsort(batch, kind="stable")
    own = np.zeros(bins.count)
    for rows in np.split(order, np.flatnonzero(np.diff(batch[order])) + 1):
        _, first, labels = np.unique(units[rows], return_index=True, return_inverse=True)
        norms = samples.take(rows).sums(Blocks(labels, len(first), bins.weights[rows])).diagonal()
        own += np.bincount(bins.labels[rows[first]], norms, bins.count)
    return own
