"""The median of means, for numbers."""

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.types import Data, Seed
from kernelmean.data.sample import as_sample, is_numeric
from kernelmean.robust.monk.blocks import block_count, deal


def median_of_means(values: Data, *, blocks: int, rng: Seed = None) -> float:
    """Shuffle numbers into blocks, and return the median of the blocks' means.

    Args:
        values: The numbers. NaN and infinities are left out.
        blocks: The number of blocks. It should be more than twice the number of bad values.
        rng: A seed or a NumPy generator, for the shuffle.

    Returns:
        The median. For an even number of blocks, that is the average of the middle two means.

    Examples:
        >>> km.median_of_means([2, 2, 2, 2, 2, 1000], blocks=3, rng=0)
        2.0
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
    with np.errstate(over="ignore"):
        return float(np.median(np.bincount(labels, numbers) / np.bincount(labels)))
