"""Many distributions, as rows of weights over one shared support."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import overload

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted, listing
from kernelmean.core.types import Array, Data, Matrix, Seed
from kernelmean.data.sample import Sample, as_sample, objects
from kernelmean.data.table.frame import Frame
from kernelmean.embedding import outcomes
from kernelmean.embedding.embedding import Embedding
from kernelmean.embedding.ids import Ids, as_ids, checked_index, split_index
from kernelmean.embedding.quantiles import quantiles
from kernelmean.embedding.weight_rows import WeightRows, bag_weights, dense, runs
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel, as_kernel, finite, joined
from kernelmean.kernels.generic import Delta
from kernelmean.kernels.sets.bag_input import require_finite_points, unbag


@dataclass(frozen=True, eq=False, repr=False)
class Distributions:
    """Many distributions on one support. Row i is the embedding μᵢ = Σⱼ wᵢⱼ k(yⱼ, ·).

    Make one with a `from_` method. Estimated weights can be negative. `mean`, `expect` and `mode`
    use them as they are, while `probabilities`, `quantile`, `interval` and `sample` first project
    each row onto the probability simplex.

    Attributes:
        support: The outcomes yⱼ.
        kernel: The fitted kernel k on the outcomes.
        index: The id of each row. Unless it is given, it is the index of a pandas object, the
            keys of a dictionary, or 0, 1, ...

    Examples:
        >>> stars = km.Distributions.from_counts([[1, 1, 2], [3, 1, 0]], support=[1, 2, 3])
        >>> stars.mean()
        array([2.25, 1.25])
    """

    _rows: WeightRows
    support: Sample
    kernel: Kernel
    index: tuple[Hashable, ...]
    _sizes: Array | None = None  # the number of observations behind each row, where that is known

    @classmethod
    def from_classes(cls, classes: Data, *, index: Ids | None = None) -> Distributions:
        """Make distributions that each put all their mass on one class.

        Args:
            classes: One class for each row.
            index: One id for each row.

        Returns:
            Distributions over the sorted classes, under the kernel `Delta()`.
        """
        classes, index = split_index(classes, index)
        support, codes = outcomes.distinct(outcomes.as_classes(classes, "classes"))
        weights = bag_weights(codes, np.ones(len(codes), int), len(support))
        return cls.from_weights(weights, support, Delta(), index=index)

    @classmethod
    def from_counts(
        cls,
        counts: Data,
        *,
        support: Data = None,
        kernel: Kernel | None = None,
        index: Ids | None = None,
    ) -> Distributions:
        """Make distributions from histograms.

        Args:
            counts: A dense or sparse table of counts or probabilities, with one histogram a row.
            support: The outcome of each column. By default the column names, or 0, 1, ...
            kernel: The kernel on the outcomes. By default `Delta()`.
            index: One id for each row.

        Returns:
            The rows of counts, each divided by its sum. `propagate` also uses the sums.
        """
        counts, index = split_index(counts, index)
        weights, totals, titles = outcomes.as_counts(counts)
        if support is None:
            support = np.arange(weights.shape[1]) if titles is None else titles
        support = outcomes.as_outputs(support, "support")
        if len(outcomes.distinct(support)[0]) < len(support):
            raise InputError("support repeats an outcome. Add up the columns that share it.")
        found = cls.from_weights(weights, support, kernel or Delta(), index=index)
        return replace(found, _sizes=np.maximum(totals.round(), 1))

    @classmethod
    def from_samples(
        cls, bags: Data, kernel: Kernel | None = None, *, index: Ids | None = None
    ) -> Distributions:
        """Make the empirical distribution of each of several samples, called bags.

        Args:
            bags: A list, series or dictionary of bags, a pandas `groupby`, or a 2-D or 3-D array.
            kernel: The kernel on the bags' items, fitted on all of them. The default is `Delta()`
                for booleans and strings that name classes, and otherwise the one for their type.
            index: One id for each bag.

        Returns:
            Distributions over the distinct items of all the bags.
        """
        bags, index = split_index(bags, index)
        points, sizes = unbag(as_sample(bags, "bags"), "bags")
        require_finite_points(points, sizes, "bags")
        points = outcomes.as_outputs(points, "the bags' outputs")
        kernel = outcomes.output_kernel_for(kernel, points, "kernel")
        kernel = kernel.choose(joined(kernel, **{"the bags' outputs": points})[0])
        support, codes = outcomes.distinct(points)
        weights = bag_weights(codes, sizes, len(support))
        return replace(cls.from_weights(weights, support, kernel, index=index), _sizes=sizes)

    @classmethod
    def from_weights(
        cls, weights: Data, support: Data, kernel: Kernel, *, index: Ids | None = None
    ) -> Distributions:
        """Make embeddings from weights, which may be negative and need not sum to 1.

        Args:
            weights: A dense or sparse matrix with a column for each outcome.
            support: The outcomes.
            kernel: The kernel on the outcomes.
            index: One id for each row.

        Returns:
            Distributions with exactly these weights.
        """
        support, kernel = as_sample(support, "support"), as_kernel(kernel)
        weights = _checked(weights, "weights", len(support), "outcome")
        kernel = kernel.choose(joined(kernel, support=support)[0])
        index = checked_index(index, weights.shape[0])
        return cls(WeightRows(weights), support[np.arange(len(support))], kernel, index)

    def mixed(self, mixing: Data, *, index: Ids | None = None) -> Distributions:
        """Make mixtures of these distributions.

        Args:
            mixing: A dense or sparse matrix with a column for each of these distributions.
            index: One id for each row of `mixing`.

        Returns:
            The distributions Σⱼ mixing[i, j] μⱼ, stored as two factors to save memory.
        """
        mixing = _checked(mixing, "mixing", len(self), "distribution")
        if self._rows.mixing is not None:
            mixing = mixing @ self._rows.mixing[:]
        index = checked_index(index, mixing.shape[0])
        return replace(self, _rows=WeightRows(self._rows.basis, mixing), index=index, _sizes=None)

    @property
    def weights(self) -> Matrix:
        """The weights wᵢⱼ, as an array, or as a sparse array if they are many and mostly 0."""
        return self._rows.basis if self._rows.mixing is None else self._rows.matrix()

    def __len__(self) -> int:
        return len(self.index)

    @overload
    def __getitem__(self, rows: int) -> Embedding: ...
    @overload
    def __getitem__(self, rows: slice | Sequence[int] | Array) -> Distributions: ...
    def __getitem__(self, rows: int | slice | Sequence[int] | Array) -> Embedding | Distributions:
        """Take rows by position. A single row is returned as an `Embedding`."""
        if isinstance(rows, str):
            raise InputError(f"Rows are taken by position. For an id, use .select([{rows!r}]).")
        taken = np.arange(len(self))[rows]
        if taken.ndim == 0:
            weights = dense(self._rows.matrix(taken[None]))[0]
            used = np.flatnonzero(weights) if weights.any() else np.arange(1)
            return Embedding(self.support[used], weights[used], self.kernel)
        if not len(taken):
            raise InputError("The selection is empty (0 rows); it needs at least 1.")
        index = checked_index([self.index[row] for row in taken], len(taken))
        sizes = None if self._sizes is None else self._sizes[taken]
        return replace(self, _rows=self._rows.take(taken), index=index, _sizes=sizes)

    def positions(self, ids: Ids) -> Array:
        """Find rows by id.

        Args:
            ids: Ids from `index`.

        Returns:
            The row number of each id.
        """
        ids = as_ids(ids, "ids")
        if unknown := [value for value in ids if value not in self._position]:
            raise InputError(f"The index has no id {listing(unknown)}.")
        return np.array([self._position[value] for value in ids], dtype=np.intp)

    def select(self, ids: Ids) -> Distributions:
        """Take rows by id.

        Args:
            ids: Ids from `index`.

        Returns:
            The distributions with these ids, in the order given.
        """
        return self[self.positions(ids)]

    def probabilities(self) -> Array:
        """Return the dense matrix of probabilities, with a column for each outcome."""
        out = np.zeros((len(self), len(self.support)))
        for rows, columns, part in self._rows.probabilities():
            if columns.size == len(self.support) == part.shape[1] and len(columns) == 1:
                out[rows] = part
            else:
                i, j = np.nonzero(part)
                out[rows][i, columns[i, j]] = part[i, j]
        return out

    def mean(self) -> Array:
        """Return each row's mean, Σⱼ wᵢⱼ yⱼ. The outcomes must be numbers or vectors."""
        return self._rows.times(self._numbers("mean"))

    def expect(self, f: outcomes.ItemFunction) -> Array:
        """Compute the expectation of a function under each distribution.

        Args:
            f: A function of one outcome, an `Embedding`, or a list of values on the support.

        Returns:
            Σⱼ wᵢⱼ f(yⱼ) for each row i.
        """
        return self._rows.times(outcomes.values_at(f, self.support, "f"))

    def quantile(self, q: ArrayLike) -> Array:
        """Compute quantiles of numeric outcomes, separately for each coordinate of a vector.

        Args:
            q: A probability, or a list of them.

        Returns:
            The smallest outcome y with P(Y ≤ y) ≥ q. The axes are the rows, then `q` if it is a
            list, then the coordinates if the outcomes are vectors.
        """
        values, levels = self._numbers("quantile"), np.asarray(q)
        if levels.dtype.kind not in "iuf" or not np.all((levels >= 0) & (levels <= 1)):
            raise InputError(f"q must be from 0 to 1 (write 5% as 0.05); got {q!r:.60}.")
        out = quantiles(self._rows, values.reshape(len(values), -1), levels.ravel())
        return out.reshape(len(self), *levels.shape, *values.shape[1:])

    def interval(self, coverage: float = 0.9) -> Array:
        """Compute a central interval of numeric outcomes, for each coordinate of a vector.

        Args:
            coverage: The least probability that each distribution gives to its interval.

        Returns:
            The quantiles at (1 ± `coverage`)/2, in an array of shape (rows, 2). It has a further
            axis if the outcomes are vectors.
        """
        coverage = checks.fraction(coverage, "coverage")
        self._numbers("prediction interval")
        return self.quantile([(1 - coverage) / 2, (1 + coverage) / 2])

    def sample(self, n: int, rng: Seed = None) -> Array:
        """Draw independent outcomes from each distribution.

        Args:
            n: The number of draws from each distribution.
            rng: A seed or a NumPy generator.

        Returns:
            An array of shape (rows, n), with a further axis if the outcomes are vectors.
        """
        draws = checks.generator(rng).random((len(self), checks.whole(n, "n")))
        chosen = np.empty(draws.shape, np.intp)
        for rows, columns, part in self._rows.probabilities():
            own = np.broadcast_to(columns, part.shape)
            for i, below in enumerate(np.cumsum(part, axis=1)):
                row = rows.start + i
                chosen[row] = own[i, below.searchsorted(draws[row] * below[-1], side="right")]
        return _plain(self.support)[chosen]

    def mode(self, candidates: Data = None) -> Array:
        """Find the most probable class, or the peak of the kernel density estimate.

        Args:
            candidates: The outcomes to choose among, by default the support. The first wins a tie.

        Returns:
            For each row, the candidate c whose k(c, ·) is nearest to the row's embedding.
        """
        if candidates is None and isinstance(self.kernel, Delta):
            best = [
                np.take_along_axis(columns, part.argmax(axis=1, keepdims=True), axis=1)[:, 0]
                for _, columns, part in self._rows.probabilities()
            ]
            return _plain(self.support)[np.concatenate(best)]
        candidates = as_sample(self.support if candidates is None else candidates, "candidates")
        return _plain(candidates)[self._nearest(candidates)]

    def __repr__(self) -> str:
        sizes = f"{counted(len(self), 'row')}, {counted(len(self.support), 'outcome')}"
        return f"Distributions({sizes}, kernel={self.kernel!r})"

    @cached_property
    def _position(self) -> dict[Hashable, int]:
        return {value: row for row, value in enumerate(self.index)}

    def _numbers(self, wanted: str) -> Array:
        if (values := outcomes.numbers(self.support)) is None:
            raise InputError(
                f"A {wanted} needs numeric outcomes, but the first is {self.support[0]!r:.60}. Use "
                "probabilities(), mode() or expect(f), or give from_counts a numeric support."
            )
        return values

    def _nearest(self, candidates: Sample) -> Array:
        """For each row, the position of the candidate with the greatest 2μ(c) − k(c, c)."""
        kernel, basis = self.kernel, self._rows.basis
        items = kernel.prepare(joined(kernel, support=self.support, candidates=candidates)[0])
        own, others = items[: len(self.support)], items[len(self.support) :]
        left = basis.T
        if not isinstance(basis, np.ndarray):
            cells = basis.tocoo()
            own, left = own[cells.col], Blocks(cells.row, basis.shape[0], cells.data)
        best, scores = np.zeros(len(self), np.intp), np.full(len(self), -np.inf)
        for run in runs(len(others), basis.shape[0] // 4):
            values = finite(kernel_sums(kernel, own, others[run], left=left), kernel)
            halves = kernel_diagonal(kernel, others[run]) / 2
            for rows, part in self._rows.mix(values):
                part = part - halves
                better = part.max(axis=1) > scores[rows]
                best[rows][better] = run.start + part.argmax(axis=1)[better]
                scores[rows] = np.maximum(scores[rows], part.max(axis=1))
        return best


def _checked(data: Data, name: str, width: int, noun: str) -> Matrix:
    try:
        convert = sparse.csr_array if sparse.issparse(data) else np.asarray
        matrix = convert(data, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a matrix of numbers.") from None
    if matrix.ndim != 2 or matrix.shape[1] != width or not matrix.shape[0]:
        raise InputError(
            f"There are {counted(width, noun)}, but the matrix has shape {matrix.shape}. It needs "
            f"a column for each {noun}, and at least 1 row."
        )
    if not np.isfinite(matrix.data if sparse.issparse(matrix) else matrix).all():
        raise InputError(f"{name} has a NaN or an infinity.")
    return matrix


def _plain(sample: Sample) -> Array:
    """The outcomes as an array. A table's rows are vectors if numeric, else dictionaries."""
    if not isinstance(sample, Frame):
        return np.asarray(sample)
    values = outcomes.numbers(sample)
    return objects(sample[row] for row in range(len(sample))) if values is None else values
