"""AᵀKB in linear time, as (AᵀΦ)(BᵀΦ)ᵀ, for kernels with an explicit feature map Φ."""

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.threads import check_stop
from kernelmean.core.types import Array, Matrix
from kernelmean.engine.dispatch import dispatch, task_budget
from kernelmean.engine.items import Items, Tiler
from kernelmean.engine.remembered import plain
from kernelmean.engine.weights import Blocks, Side, Weights, cut

_CHUNK_CELLS = 2**20  # dense features made at once
_HELD_CELLS = 2**24  # the largest dense AᵀΦ


def suits(kernel: Tiler, items: Items, *weights: Weights) -> bool:
    """Whether the kernel has features, and their sums under these weights fit in memory."""
    probe = kernel.features(plain(items[:1])) if len(items) else None
    if probe is None:
        return False
    widths = [w.shape[1] for w in weights if isinstance(w, np.ndarray)]
    if isinstance(probe, np.ndarray):
        widths += [w.count for w in weights if isinstance(w, Blocks)]
    return max(widths, default=0) * probe.shape[1] <= _HELD_CELLS


def features_of(kernel: Tiler, items: Items) -> Matrix:
    """Return the features of the items, for a kernel that is known to have features."""
    if (features := kernel.features(items)) is None:
        raise InputError(f"{kernel!r} must give features for all of its items, or for none.")
    return features


def feature_sums(kernel: Tiler, side: Side) -> Matrix:
    """Compute AᵀΦ. The result is sparse if the features are sparse and A is not dense."""
    probe = features_of(kernel, side.items[:1])
    if not isinstance(probe, np.ndarray):
        return side.reduce_sparse(features_of(kernel, side.items))
    out = np.zeros((side.width, probe.shape[1]))

    def work(chunks: list[slice]) -> tuple[slice, Array]:
        span = side.span(slice(chunks[0].start, chunks[-1].stop))
        part = np.zeros((span.stop - span.start, probe.shape[1]))
        with np.errstate(all="ignore"):
            for rows in chunks:
                check_stop()
                sums = side.reduce(rows, features_of(kernel, side.items[rows]))
                part[side.span(rows).start - span.start :][: len(sums)] += sums
        return span, part

    def collect(result: tuple[slice, Array]) -> None:
        out[result[0]] += result[1]

    chunks = side.cuts(_chunk(probe))
    tasks = [chunks[run] for run in cut(slice(0, len(chunks)), min(len(chunks), task_budget()[1]))]
    dispatch(work, tasks, collect, description="Feature sums")
    return out


def explicit_sums(kernel: Tiler, left: Side, right: Side) -> Array:
    """Compute AᵀKB from features. A must not be the identity."""
    sums = feature_sums(kernel, left)
    if right.weights is not None:
        return inner_products(sums, sums if right is left else feature_sums(kernel, right))
    chunks = right.cuts(_chunk(features_of(kernel, right.items[:1])))
    return np.hstack(
        [inner_products(sums, features_of(kernel, right.items[rows])) for rows in chunks]
    )


def inner_products(a: Matrix, b: Matrix) -> Array:
    """Compute a·bᵀ as a dense array, from dense or sparse matrices."""
    product = a @ b.T
    return product if isinstance(product, np.ndarray) else product.toarray()


def _chunk(probe: Matrix) -> int:
    """The number of items whose features are made at once, given the features of one item."""
    dense = isinstance(probe, np.ndarray)
    return max(1, _CHUNK_CELLS // max(1, probe.shape[1])) if dense else 2**16
