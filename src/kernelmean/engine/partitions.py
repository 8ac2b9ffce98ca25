"""AᵀKB for samples in Dask partitions. Each task prepares and sums one pair of pieces."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from kernelmean.core.threads import as_worker
from kernelmean.core.types import Array
from kernelmean.data.partitioned import Partitioned, compute, constant, task
from kernelmean.data.sample import Sample, stack
from kernelmean.engine.dispatch import task_budget
from kernelmean.engine.items import Items, Tiler
from kernelmean.engine.weights import Weights

if TYPE_CHECKING:
    from dask.delayed import Delayed

Piece = tuple[Sample, Weights]
Shared = tuple[Callable[..., Array], Tiler, Sample | None]  # `kernel_sums`, the kernel, the anchor


def partitioned_sums(
    local_sums: Callable[..., Array],
    kernel: Tiler,
    x: Partitioned,
    y: Partitioned | None,
    left: Weights,
    right: Weights,
) -> Array:
    """Compute `kernel_sums` for partitioned items by applying it to each pair of pieces."""
    symmetric = y is None and left is not None
    if y is None:
        y, right = x, left
    shared = constant((local_sums, kernel, x.anchor))
    rows, row_positions = _pieces(x, left)
    columns, column_positions = (
        (rows, row_positions) if y is x and right is left else _pieces(y, right)
    )
    strips = []
    for i, a in enumerate(rows):
        others = [None, *columns[i + 1 :]] if symmetric else columns
        parts = [task(_pair, shared, a, b) for b in others]
        strips.append(task(np.hstack if right is None else _total, parts))
    out = np.vstack(compute(*strips)) if left is None else _total(compute(*strips))
    if left is None:
        out = out[np.argsort(np.concatenate(row_positions))]
    if right is None:
        out = out[:, np.argsort(np.concatenate(column_positions))]
    return out + out.T if symmetric else out


def prepared(kernel: Tiler, sample: Sample, anchor: Sample | None) -> Items:
    """Validate and prepare a piece. With an anchor, all pieces are centred on the same point."""
    kernel.validate({"a partition": sample})
    return kernel.prepare(sample) if anchor is None else kernel.prepare_centred(sample, anchor)


def _pieces(
    sample: Partitioned, weights: Weights
) -> tuple[list[tuple[Delayed, Delayed | None]], list[Array]]:
    tasks, positions = sample.pieces(math.isqrt(task_budget()[1]))
    cuts = [None if weights is None else constant(weights[own]) for own in positions]
    return list(zip(tasks, cuts, strict=True)), positions


def _pair(shared: Shared, a: Piece, b: Piece | None) -> Array:
    """Compute the sums for two pieces or, without `b`, half the sums of a piece with itself."""
    local_sums, kernel, anchor = shared
    with as_worker():
        if b is None:
            return local_sums(kernel, prepared(kernel, a[0], anchor), left=a[1]) / 2
        items = prepared(kernel, stack({"one partition": a[0], "another": b[0]}), anchor)
        return local_sums(kernel, items[: len(a[0])], items[len(a[0]) :], left=a[1], right=b[1])


def _total(parts: Sequence[Array]) -> Array:
    with np.errstate(all="ignore"):
        return sum(parts[1:], parts[0])
