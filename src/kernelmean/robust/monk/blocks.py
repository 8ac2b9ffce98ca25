"""Assigns rows to blocks, and chooses the number of blocks by Lepski's rule."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Array
from kernelmean.data.partitioned import Partitioned
from kernelmean.data.sample import as_sample, is_numeric
from kernelmean.embedding.samples import Samples
from kernelmean.kernels.base import Kernel
from kernelmean.robust.centre import medoid
from kernelmean.robust.monk.solvers import majority, sound_blocks
from kernelmean.robust.trimming import flagged_rows

FINEST = 243  # the largest number of blocks that Lepski's rule considers

Estimate = TypeVar("Estimate")


def random_labels(
    samples: Samples, blocks: object, rng: np.random.Generator, most: int, finest: int = FINEST
) -> tuple[Array, int]:
    """A random block for each row, and the number of blocks.

    `blocks` is a count up to `most`, or "auto". That stands for the largest power of 3, up to
    `finest`, that leaves two rows of each sample in every block.
    """
    if isinstance(blocks, str):
        checks.one_of(blocks, "blocks, if it is not a count or the rows' blocks,", ["auto"])
        count = 1
        while 3 * count <= min(min(samples.sizes) // 2, finest):
            count *= 3
    else:
        count = block_count(blocks, dict(zip(samples.names, samples.sizes, strict=True)), most)
    return deal(samples.sizes, count, rng), count


def block_count(blocks: object, sizes: dict[str, int], most: int) -> int:
    """Check the number of blocks that the user asked for against the sizes of the samples."""
    count = checks.whole(blocks, "blocks")
    for name, size in sizes.items():
        if count > size:
            raise InputError(
                f"{counted(count, 'block')} need as many finite rows, but {name} has {size:,}. "
                "Use fewer blocks."
            )
    if count > most:
        raise InputError(f"blocks can be at most {most:,} here; got {count:,}.")
    return count


def given_labels(blocks: object, name: str, size: int) -> Array:
    """Check the block that the user gave to each row of the named sample."""
    labels = as_sample(blocks, f"blocks for {name}")
    if not is_numeric(labels) or labels.dtype.kind not in "iu" or labels.shape != (size,):
        raise InputError(
            f"blocks for {name} must be one integer for each of its {counted(size, 'row')}; "
            f"got {counted(len(labels), 'item')}, starting with {labels[0]!s:.40}."
        )
    return np.asarray(labels, dtype=np.int64)


def deal(sizes: Sequence[int], count: int, rng: np.random.Generator) -> Array:
    """Shuffle the rows of one or two samples into blocks whose sizes are as equal as possible.

    Samples of equal size share one shuffle, so that a bad pair of rows spoils only one block.
    """
    shuffles = {size: rng.permutation(size) % count for size in dict.fromkeys(sizes)}
    return np.concatenate([shuffles[size] for size in sizes])


def coarsen(gram: Array, count: int) -> Array:
    """Average the blocks into `count` larger ones. Block q goes into number q mod `count`."""
    merged = len(gram) // count
    with np.errstate(all="ignore"):
        return gram.reshape(merged, count, merged, count).mean(axis=(0, 2))


def require_majority(sound: Array, kernel: Kernel) -> None:
    """Refuse to go on unless most blocks are usable."""
    if sound.sum() < majority(len(sound)):
        raise InputError(
            f"{np.sum(~sound):,} of {counted(len(sound), 'block')} overflow under {kernel!r} or "
            "have no finite row, so there is no median. Use more blocks, or robust_mmd or "
            "robust_embed, which leave bad rows out."
        )


def spoiled_blocks(samples: Samples, labels: Array, advice: str, rng: np.random.Generator) -> Array:
    """A mask of the blocks that hold a gross outlier. It is all false under a bounded kernel.

    Under any kernel, this warns if half of the blocks hold one. Outliers are sought among the rows
    because, once most blocks are spoiled, none of them looks far from the others.
    """
    kernel, spoiled = samples.kernel, np.zeros(labels.max() + 1, dtype=bool)
    if kernel.bounds and isinstance(samples.values, Partitioned):  # has no columns to score
        return spoiled
    far = np.concatenate([flagged_rows(sample, rng) for sample in samples.each])
    spoiled[labels[far]] = True
    if np.sum(~spoiled) < majority(len(spoiled)):
        warn(
            f"The estimate is not robust: gross outliers, {far.sum():,} in all, spoil "
            f"{spoiled.sum()} of the {counted(len(spoiled), 'block')} at the finest level. "
            f"Use {advice}."
        )
    return spoiled & (kernel.bounds is None)


def lepski_count(
    gram: Array,
    spoiled: Array,
    estimate: Callable[[Array], Estimate],
    distance: Callable[[Estimate, Estimate], float],
) -> int:
    """The smallest of 3, 9, 27, … blocks whose confidence ball meets those of all larger counts.

    The ball's radius at Q blocks is σ√(Q/N). σ is estimated from the finest blocks, because the
    coarse ones may all be spoiled. Spoiled blocks bias the median well before they break it, so
    a count at which more than a quarter are spoiled is taken only if it is the finest.

    Args:
        gram: The Gram matrix of the finest blocks, most of which have not overflowed.
        spoiled: A mask of those that are known to hold bad rows.
        estimate: Computes the estimate from the Gram matrix of some number of blocks.
        distance: Computes the distance between two estimates.
    """
    spoiled = spoiled | ~sound_blocks(gram)
    counts = [len(gram)]
    while counts[-1] > 3 and spoiled.reshape(-1, counts[-1] // 3).any(axis=0).mean() <= 0.25:
        counts.append(counts[-1] // 3)
    # Small blocks of discrete data mostly coincide, and so say nothing of the spread.
    while not (spread := _spread(coarsen(gram, counts[0]))) and counts[0] > max(27, counts[-1]):
        del counts[0]
    chosen = counts[0]
    larger: list[tuple[Estimate, float]] = []
    for count in counts:
        found, radius = estimate(coarsen(gram, count)), spread * math.sqrt(count / counts[0])
        if all(distance(found, other) <= radius + reach for other, reach in larger):
            chosen = count
        larger.append((found, radius))
    return chosen


def _spread(gram: Array) -> float:
    """The radius of the smallest ball around a block that holds a majority of the blocks."""
    sound = sound_blocks(gram)
    return medoid(gram[np.ix_(sound, sound)], majority(len(gram)))[1]
