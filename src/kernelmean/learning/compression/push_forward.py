"""`push_forward`: the embedding of a function of independent random variables."""

import math
import sys
from collections.abc import Callable, Sequence

import numpy as np

from kernelmean.core import checks, phrases
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Array, Data, Seed
from kernelmean.data.sample import Sample, as_sample, is_numeric, nonfinite_rows
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.embedding import Embedding
from kernelmean.embedding.outcomes import distinct, missing_rows, output_kernel_for
from kernelmean.kernels.base import Kernel, as_kernel, joined
from kernelmean.learning.compression.combinations import (
    Combinations,
    drawn_combinations,
    every_combination,
    spread_over,
)
from kernelmean.learning.compression.weighted import compressed

_MOST_COMBINATIONS = 2**20
_DRAWS = 2**17  # combinations, when there are too many to form them all
_MOST_CELLS = 2**24  # in the arguments and the values of f together
_TRIAL_ROWS = 3
_FITTED_ROWS = 10_000
_CALLING = (
    "f gets each input as an array or a dataframe with a row for every combination, and must "
    "return a value or a row for each. Wrap a function of single numbers in "
    "np.vectorize(f, otypes=[float]), and work on vectors along axis=1."
)


def push_forward(
    f: Callable[..., Data],
    *embeddings: Embedding,
    size: int | None = None,
    kernel: Kernel | None = None,
    rng: Seed = None,
) -> Embedding:
    """Compute the embedding of f(X, Y, ...) from the embeddings of independent X, Y, ...

    f is applied to every combination of the inputs' points, which gets the product of their
    weights. Weights may be negative. Beyond about a million combinations, or fewer for wide rows,
    a random selection stands in for them.

    Args:
        f: A vectorised function. It gets one array for each embedding (a Polars DataFrame for a
            table), with a row for each combination, and returns a value, row or item for each.
        *embeddings: The inputs. One that is passed twice stands for two independent copies.
        size: The most points that the result may have. By default it is not compressed.
        kernel: The kernel of the result. By default it is chosen from the values of f, as are
            parameters left at None.
        rng: A seed or a NumPy Generator, for the selection of combinations.

    Returns:
        An `Embedding`, whose `points` are distinct values of f.

    Examples:
        >>> coin = km.embed([0, 1])
        >>> heads = km.push_forward(np.add, coin, coin)
        >>> heads.points.tolist(), heads.weights.tolist()
        ([0, 1, 2], [0.25, 0.5, 0.25])
    """
    if isinstance(f, Embedding) or not callable(f):
        raise InputError(f"f must be a function, and come before the embeddings; got {f!r:.60}.")
    if not embeddings:
        raise InputError("push_forward needs an embedding for each argument of f. Use km.embed.")
    size = None if size is None else checks.whole(size, "size")
    kernel, generator = None if kernel is None else as_kernel(kernel), checks.generator(rng)
    points, weights = zip(*(_input(own, i) for i, own in enumerate(embeddings, 1)), strict=True)

    trial = _trial(f, points, [spread_over(own, _TRIAL_ROWS) for own in weights])
    most = max(_MOST_CELLS // sum(map(_width, (*points, trial))), 1)
    picks, products = _combinations(weights, most, size, generator)
    values, products = _merged(_values(f, points, picks), products)

    kernel = output_kernel_for(kernel, values, "kernel")
    values = joined(kernel, **{"the result of f": values})[0]
    kernel = kernel.choose(values[spread_over(products, _FITTED_ROWS)])  # so that weights count
    result = Embedding(values, products, kernel)
    return result if size is None or len(values) <= size else compressed(result, size)


def _input(embedding: object, number: int) -> tuple[Sample, Array]:
    """The distinct points of an input, and their weights."""
    if not isinstance(embedding, Embedding):
        raise InputError(
            f"Input {number} must be an Embedding; got a {type(embedding).__name__}. Make one with "
            "km.embed, and give size, kernel and rng by name."
        )
    points = as_sample(embedding.points, f"input {number}")
    if is_numeric(points) and points.dtype.kind in "iu" and points.itemsize < 8:
        points = points.astype(np.int64)  # in which sums and products overflow far later
    return _merged(points, embedding.weights)


def _merged(points: Sample, weights: Array) -> tuple[Sample, Array]:
    """Add up the weights of equal points, and drop those of weight 0 unless all are."""
    points, codes = distinct(points)
    weights = np.bincount(codes, weights)
    kept = np.flatnonzero(weights) if weights.any() else np.arange(1)
    return points[kept], weights[kept]


def _combinations(
    weights: Sequence[Array], most: int, size: int | None, rng: np.random.Generator
) -> Combinations:
    """Every combination, or a random selection if more than `most` would not fit in memory."""
    total = math.prod(map(len, weights))
    if total <= max(min(most, _MOST_COMBINATIONS), *map(len, weights)):
        return every_combination(weights)
    picks, products = drawn_combinations(weights, min(most, _DRAWS), rng)
    is_signed = any(own.min() < 0 < own.max() for own in weights)
    if size is None or is_signed:  # whoever gives a size expects a small error
        error = np.abs(products).sum() / math.sqrt(len(products))
        warn(
            f"The inputs have too many combinations, so {len(products):,} were drawn at random. "
            f"That adds an error of up to about {phrases.number(error, 2)} to the expectation of "
            "a function between -1 and 1. To avoid it, compress the inputs with size=."
        )
    return picks, products


def _trial(f: Callable[..., Data], points: Sequence[Sample], picks: Sequence[Array]) -> Sample:
    """The values of a few combinations, each of which must not depend on the others."""
    values, fewer = _values(f, points, picks), _values(f, points, [own[:-1] for own in picks])
    if is_numeric(values) and is_numeric(fewer):
        first, slack = values[:-1].astype(float), 1e-5 * np.abs(fewer.astype(float)).max(initial=0)
        if first.shape != fewer.shape or not np.allclose(first, fewer, atol=slack):
            raise InputError(
                "The value of f at one combination changed with the other rows. f must not be "
                "random or mix rows, as a sum without axis=1 does, or adding a column of shape "
                f"(n, 1) to one of shape (n,). {_CALLING}"
            )
    return values


def _values(f: Callable[..., Data], points: Sequence[Sample], picks: Sequence[Array]) -> Sample:
    """Call f on these combinations, and check what it returns."""
    count = len(picks[0])
    try:
        found = f(*(_as_argument(own[rows]) for own, rows in zip(points, picks, strict=True)))
    except Exception as error:
        error.add_note(f"In push_forward, {_CALLING}")
        raise
    if isinstance(found, tuple):
        raise InputError("f returned a tuple. Join several results with np.column_stack.")
    try:
        values = as_sample(found, "The result of f")
    except InputError as error:
        raise InputError(f"{str(error).partition('. ')[0].rstrip('.')}. {_CALLING}") from None
    if len(values) != count:
        raise InputError(
            f"f returned {counted(len(values), 'row')} for {counted(count, 'combination')}. "
            + _CALLING
        )
    if (bad := _undefined(values, points)).any():
        row = bad.argmax()
        where = ", ".join(f"{own[r[row]]!s:.60}" for own, r in zip(points, picks, strict=True))
        raise InputError(
            f"f returned a NaN, an infinity or a missing value, as in f({where}). Make it defined "
            "at every combination of the inputs' points."
        )
    return values


def _undefined(values: Sample, inputs: Sequence[Sample]) -> Array:
    """A mask of the values that are not finite or are missing.

    A table may have missing cells if an input has some, since f may have passed those on.
    """
    passed_on = any(missing_rows(own).any() for own in inputs if isinstance(own, Frame))
    if passed_on and isinstance(values, Frame):
        return nonfinite_rows(values)
    return nonfinite_rows(values) | missing_rows(values)


def _as_argument(points: Sample) -> object:
    if not isinstance(points, Frame):
        return points
    from kernelmean.data.table.dataframes import to_polars

    return to_polars(points)


def _width(points: Sample) -> int:
    """About how many cells of 8 bytes the largest of the first rows takes."""
    if isinstance(points, Frame):
        return len(points.columns)
    if is_numeric(points):
        return max(points[0].size, 1)
    sizes = (getattr(item, "nbytes", 0) or sys.getsizeof(item) for item in points[:100])
    return 1 + max(sizes) // 8
