"""The median of means, for numbers."""

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.types import Data, Seed
from kernelmean.data.sample import as_sample, is_numeric
from kernelmean.robust.monk.blocks import block_count, deal


def median_of_means(values: Data, *, blocks: int, rng: Seed = None) -> float:
    """Shuffle the numbers into blocks, and return the median of the blocks' means.

    Fewer than `blocks`/2 bad values cannot move it far. NaN and infinities are left out. The
    median of an even number of means is the average of the middle two.
    """
    sample = as_sample(values, "values")
    if not is_numeric(sample) or sample.size != len(sample):
        raise InputError(
            "values must be a flat list of numbers. For rows of several columns, or for other "
            "items, use monk_embed."
        )
    numbers = sample[np.isfinite(sample)].astype(float)
    count = block_count(blocks, {"values": len(numbers)}, most=len(numbers))
    labels = deal([len(numbers)], count, checks.generator(rng))
    sizes = np.bincount(labels)
    with np.errstate(over="ignore"):
        return float(np.median(np.bincount(labels, numbers) / sizes))
