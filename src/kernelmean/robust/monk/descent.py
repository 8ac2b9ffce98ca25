"""The two block-coordinate descents of Lerasle, Szabó, Mathieu and Lecué (2019).

They are here for comparison: neither maximises the MONK objective. Both need only kernel sums,
so the Cholesky factors of the published versions are not formed.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from kernelmean.core.types import Array
from kernelmean.embedding.embedding import weighted_norm
from kernelmean.embedding.samples import Samples
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.robust.centre import LARGEST
from kernelmean.robust.monk.blocks import require_majority
from kernelmean.robust.monk.solvers import majority

BCD_ITERATIONS = 50
FAST_SHUFFLES = 3


def bcd(samples: Samples, shuffles: Iterable[Blocks]) -> tuple[float, Array]:
    """For each shuffle, find the block whose ⟨f, d_q⟩ is the median, and set f to d_q/‖d_q‖.

    Returns the last median, and f's weights on the rows.
    """
    weights, witness = np.zeros(len(samples)), np.zeros(len(samples))
    for blocks, sound in _checked(samples, shuffles):
        rows, signed = _block(blocks, _median_block(_differences(blocks, witness, sound)))
        left = Blocks.column(signed)
        values = kernel_sums(samples.kernel, samples.items[rows], samples.items, left=left)[0]
        if (square := signed @ values[rows]) > 0:
            weights[:] = 0.0
            with np.errstate(over="ignore"):
                weights[rows], witness = signed / math.sqrt(square), values / math.sqrt(square)
    differences = _differences(blocks, witness, sound)
    return max(float(differences[_median_block(differences)]), 0.0), weights


def bcd_fast(samples: Samples, shuffles: Iterable[Blocks]) -> tuple[float, Array]:
    """Keep a witness c_q·d_q for each block, and normalise the median block's until it settles.

    Only kernel values within a block are used. Returns the last median, and the weights of the
    median block's witness on the rows.
    """
    scales = None
    for blocks, sound in _checked(samples, shuffles):
        scales = np.zeros(blocks.count) if scales is None else scales
        norms = np.zeros(blocks.count)
        for block in np.flatnonzero(sound).tolist():
            rows, signed = _block(blocks, block)
            norms[block] = weighted_norm(samples.kernel, samples.items[rows], signed)
        wanted = np.divide(1.0, norms, out=np.zeros(len(norms)), where=norms > 0)
        while True:
            with np.errstate(over="ignore"):
                median = _median_block(np.where(sound, scales * norms**2, -np.inf))
            if scales[median] == wanted[median]:
                break
            scales[median] = wanted[median]
    rows, signed = _block(blocks, median)
    weights = np.zeros(len(samples))
    weights[rows] = signed * wanted[median]
    return float(norms[median]), weights


def intact_blocks(blocks: Blocks, diagonal: Array) -> Array:
    """A mask of the blocks that have rows, none of which overflows."""
    sound = np.bincount(blocks.labels + 1, minlength=blocks.count + 1) > 0
    sound[blocks.labels[~(diagonal < LARGEST)] + 1] = False
    return sound[1:]


def _block(blocks: Blocks, block: int) -> tuple[Array, Array]:
    rows = np.flatnonzero(blocks.labels == block)
    return rows, np.asarray(blocks.weights)[rows]


def _checked(samples: Samples, shuffles: Iterable[Blocks]) -> Iterator[tuple[Blocks, Array]]:
    """Yield each shuffle with the mask of its intact blocks, which must be a majority."""
    diagonal = samples.diagonal()
    for blocks in shuffles:
        require_majority(sound := intact_blocks(blocks, diagonal), samples.kernel)
        yield blocks, sound


def _differences(blocks: Blocks, witness: Array, sound: Array) -> Array:
    """Each ⟨f, d_q⟩, from f's values on the rows. A block that is not intact gets −∞."""
    with np.errstate(all="ignore"):
        sums = np.bincount(blocks.labels + 1, blocks.weights * witness, blocks.count + 1)[1:]
    return np.where(sound, sums, -np.inf)


def _median_block(values: Array) -> int:
    return int(np.argsort(values, kind="stable")[-majority(len(values))])
