"""`prototypes`: a few rows that stand for a sample, and the rows that they fail to stand for."""

import math
from dataclasses import dataclass

import numpy as np

from kernelmean.core import checks, phrases
from kernelmean.core.errors import InputError, collected_notes, counted, warn
from kernelmean.core.types import Array, Data, Seed
from kernelmean.data.sample import as_sample
from kernelmean.data.single_columns import as_columns
from kernelmean.embedding.landmarks import Landmarks
from kernelmean.embedding.samples import Samples
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.adapting import adapted
from kernelmean.kernels.base import Kernel
from kernelmean.learning.compression.criticisms import criticisms_of
from kernelmean.learning.compression.search import candidate_count, closest_subset, require_few
from kernelmean.learning.compression.witness import Witness

_POSITIONS_PRINTED = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Prototypes:
    """The result of `prototypes`.

    Attributes:
        positions: The rows that are prototypes, counted from 0, in increasing order.
        criticisms: The rows that the prototypes represent worst, counted from 0, worst first.
        mmd: The MMD between the prototypes and all the rows in use.
        mmd_exact: Whether `mmd` is exact. For a large sample it is a lower bound instead.
        random_mmd: The root mean square of the MMD that as many random rows would have.
        size: The number of rows in use, which are those without a NaN or an infinity.
        kernel: The fitted kernel.
        notes: The warnings that were issued.

    Examples:
        >>> km.prototypes([1, 2, 3, 11, 12, 13, 40], 2, kernels.Gaussian(2), criticisms=1)
        2 prototypes of 7 rows: the MMD is 0.216, against 0.526 for as many random rows.
        Positions: 1, 4
        Criticisms: 6
    """

    positions: Array
    criticisms: Array
    mmd: float
    mmd_exact: bool
    random_mmd: float
    size: int
    kernel: Kernel
    notes: tuple[str, ...]

    schema = 1

    @property
    def summary(self) -> str:
        """The answer in a plain sentence."""
        return (
            f"{counted(len(self.positions), 'prototype')} of {counted(self.size, 'row')}: "
            f"the MMD is {'' if self.mmd_exact else 'at least '}{phrases.number(self.mmd)}, "
            f"against {phrases.number(self.random_mmd)} for as many random rows."
        )

    def to_dict(self) -> dict[str, object]:
        """Return the result as plain values that JSON can hold."""
        return {
            "type": "prototypes",
            "schema": self.schema,
            "summary": self.summary,
            "positions": self.positions.tolist(),
            "criticisms": self.criticisms.tolist(),
            "mmd": self.mmd,
            "mmd_exact": self.mmd_exact,
            "random_mmd": self.random_mmd,
            "size": self.size,
            "kernel": repr(self.kernel),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        lines = [self.summary]
        for title, rows in ("Positions", self.positions), ("Criticisms", self.criticisms):
            if len(rows):
                shown, rest = rows[:_POSITIONS_PRINTED], len(rows[_POSITIONS_PRINTED:])
                more = f" and {rest:,} more" if rest else ""
                lines.append(f"{title}: {', '.join(map(str, shown))}{more}")
        return "\n".join(lines)


def prototypes(
    x: Data, count: int, kernel: Kernel | None = None, *, criticisms: int = 0, rng: Seed = None
) -> Prototypes:
    """Choose a few rows whose distribution is close to that of the whole sample.

    The prototypes have equal weights, and are chosen to make their MMD from the sample small. The
    least typical rows, up to half as many as one prototype stands for, are never chosen. Rows with
    a NaN or an infinity are left out, with a warning.

    Args:
        x: The sample: an array, a dataframe, or a list of items that have a kernel.
        count: The number of prototypes. It may be at most 2,000 if x has over 4,000 rows.
        kernel: By default the kernel for x's type. Parameters left at None are fitted on x.
        criticisms: How many rows to find that the prototypes represent badly, and that differ from
            each other.
        rng: A seed or a NumPy Generator, which draws the candidates from a large sample.

    Returns:
        A `Prototypes`, whose `positions` and `criticisms` index the rows of x as it was given.

    Examples:
        >>> texts = ["red apple", "a red apple", "red apple", "blue sky", "blue sky", "the sky"]
        >>> [texts[i] for i in km.prototypes(texts, 2).positions]
        ['red apple', 'blue sky']
    """
    count, criticisms = (
        checks.whole(count, "count"),
        checks.whole(criticisms, "criticisms", least=0),
    )
    generator = checks.generator(rng)
    with collected_notes():
        sample = as_sample(as_columns({"x": x})["x"] if kernel is None else x, "x")
        data = adapted({"x": sample}, kernel, infinities=False)
        samples = Samples.of(data, kernel, drop_nonfinite=True)
        return prototypes_of(samples, count, criticisms, generator)


def prototypes_of(
    samples: Samples, count: int, criticisms: int, rng: np.random.Generator
) -> Prototypes:
    """As `prototypes`, for the prepared rows of one sample."""
    size = len(samples)
    _check_counts(samples, count, criticisms)
    with collected_notes() as notes:
        if len(dropped := samples.unusable):
            warn(
                f"Left out {counted(len(dropped), 'row')} with a NaN or an infinity, first at "
                f"row {dropped[0]:,} (counted from 0)."
            )
        most = candidate_count(samples, count)
        drawn = np.arange(size) if size <= most else rng.choice(size, most, replace=False)
        candidates = Landmarks(samples, drawn)
        gram = candidates.gram
        mean = gram.mean(axis=0) if size <= most else _mean_at(candidates)
        chosen = closest_subset(gram, mean, count, _typical(gram, mean, count))
        witness = Witness(candidates, chosen, mean - gram[chosen].mean(axis=0))
        mmd, is_exact = witness.norm()
        found = criticisms_of(witness, criticisms)
    # The mean of `count` rows drawn without replacement varies by this much in feature space.
    variance = np.mean(gram.diagonal() - mean) / count * (size - count) / max(size - 1, 1)
    return Prototypes(
        positions=np.sort(samples.rows[drawn[chosen]]),
        criticisms=samples.rows[found],
        mmd=mmd,
        mmd_exact=is_exact,
        random_mmd=math.sqrt(max(variance, 0.0)),
        size=size,
        kernel=samples.kernel,
        notes=tuple(notes),
    )


def _check_counts(samples: Samples, count: int, criticisms: int) -> None:
    if count + criticisms > len(samples):
        asked = counted(count, "prototype")
        asked += f" and {counted(criticisms, 'criticism')}" if criticisms else ""
        raise InputError(
            f"{samples.names[0]} has {counted(len(samples), 'usable row')}, which is too few for "
            f"{asked}. Ask for fewer."
        )
    require_few(count, "The number of prototypes", len(samples))
    require_few(criticisms, "The number of criticisms", len(samples))


def _mean_at(candidates: Landmarks) -> Array:
    """The mean embedding of all the rows, evaluated at each candidate."""
    return candidates.sums(Blocks.column(candidates.samples.mean_weights()))[0]


def _typical(gram: Array, mean: Array, count: int) -> Array:
    """A mask of the candidates, without the share 1 / (2·count) that is farthest from the mean.

    So few rows do not deserve a prototype. The MMD alone sometimes gives one to a tight cluster of
    bad rows that is several times too small.
    """
    distances = gram.diagonal() - 2 * mean  # squared, in feature space, and less a constant
    return distances <= np.sort(distances)[-1 - len(gram) // (2 * count)]
