"""A robust centre in feature space, and each item's distance from it."""

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.blocks import map_rows
from kernelmean.data.table.frame import Frame
from kernelmean.engine.items import Items
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel

LARGEST = 1e300  # a squared norm from here on counts as an overflow, which leaves room to add
_CENTRE_ROWS = 200
ROUNDING = 1e-14  # of a squared distance, relative to the squared norms that it came from


def distances_between(own: Array, cross: Array, other: Array | float) -> Array:
    """‖a − b‖ from ‖a‖², ⟨a, b⟩ and ‖b‖²: 0 within rounding, and ∞ after an overflow."""
    with np.errstate(all="ignore"):
        norms = own + other
        squares = norms - 2 * cross
        squares[squares <= ROUNDING * norms] = 0.0
        return np.where((own < LARGEST) & np.isfinite(squares), np.sqrt(squares), np.inf)


def medoid(gram: Array, majority: int) -> tuple[int, float]:
    """The point with the smallest ball that holds `majority` points, and that ball's radius."""
    squares = np.diag(gram)
    distances = distances_between(squares[:, None], gram, squares)
    radii = np.partition(distances, majority - 1, axis=1)[:, majority - 1]
    return int(radii.argmin()), float(radii.min())


def spatial_median(gram: Array) -> Array:
    """Approximate the spatial median of the points of a finite Gram matrix, as weights on them.

    Weiszfeld's iteration starts from the medoid: from the mean it would take a step for each
    order of magnitude of the worst outlier.
    """
    start, radius = medoid(gram, len(gram) // 2 + 1)
    weights = np.eye(1, len(gram), start)[0]
    for _ in range(12 if radius else 0):
        values = gram @ weights
        distances = distances_between(np.diag(gram), values, weights @ values)
        weights = 1 / np.maximum(distances / radius, 0.1)
        weights /= weights.sum()
    return weights


def centre_distances(kernel: Kernel, items: Items, rng: np.random.Generator) -> Array:
    """‖φ(xᵢ) − c‖, c being the spatial median of a few hundred random items; ∞ on overflow."""
    diagonal = kernel_diagonal(kernel, items)
    usable = usable_rows(diagonal, kernel)
    if len(usable) > _CENTRE_ROWS:
        usable = np.sort(rng.choice(usable, _CENTRE_ROWS, replace=False))
    chosen = items[usable]
    gram = kernel_sums(kernel, chosen)
    weights = spatial_median(gram)
    values = kernel_sums(kernel, chosen, items, left=Blocks.column(weights))[0]
    return distances_between(diagonal, values, weights @ gram @ weights)


def robust_distances(frame: Frame) -> Array:
    """Each row's Euclidean distance from the medians, in robust standard deviations.

    Categories and missing cells add nothing.
    """
    if not (names := frame.numeric):
        return np.zeros(len(frame))
    centres, scales = frame.scales(names)

    def distances(rows: slice) -> Array:
        with np.errstate(over="ignore"):
            squares = np.fmax(((frame.block(names, rows) - centres) / scales) ** 2, 0.0).sum(axis=0)
        return np.sqrt(np.minimum(squares, np.finfo(float).max))

    return np.concatenate(map_rows(distances, len(frame), len(names)))


def usable_rows(diagonal: Array, kernel: Kernel) -> Array:
    """The positions at which the kernel does not overflow. They must be the majority."""
    usable = np.flatnonzero(diagonal < LARGEST)
    if 2 * len(usable) <= len(diagonal):
        raise InputError(
            f"{kernel!r} overflows or is undefined on {len(diagonal) - len(usable):,} of a "
            f"sample's {len(diagonal):,} rows, too many to be outliers. Rescale the data or "
            "change the kernel."
        )
    return usable
