"""Which single columns differ between two samples."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array
from kernelmean.data.table.frame import Frame
from kernelmean.design.relabellings import Relabellings
from kernelmean.inference.homogeneity.columns.bad_rows import (
    BadUnits,
    cell_counts,
    surviving_share,
)
from kernelmean.inference.homogeneity.columns.raw import refined_pvalues, tail_pvalue
from kernelmean.inference.homogeneity.columns.scores import ColumnScores, score_columns
from kernelmean.inference.resampling import (
    chi_squared_evidence,
    log_mean_exp,
    normal_evidence,
    step_down_pvalues,
    z_scores,
)

_BATCH = 2**15  # relabellings times columns that are scored at once


class ColumnTests:
    """The evidence against each column of a frame, on every relabelling.

    Attributes:
        scores: The scores of each column that is not constant, in order of name.
        evidence: For each relabelling and each of those columns, about −ln p against any change.
        shifts: In the same layout, the z-score of a change in location.
    """

    def __init__(self, frame: Frame, relabellings: Relabellings, rng: np.random.Generator) -> None:
        self.frame, self.relabellings = frame, relabellings
        self.scores = score_columns(frame, rng)
        self.evidence, self.shifts = column_evidence(list(self.scores.values()), relabellings)

    def pvalues(self) -> dict[str, float]:
        """Each column's p-value, adjusted to control the family-wise error rate."""
        return self._by_name(self._family_wise)

    def raw_pvalues(self) -> dict[str, float]:
        """Each column's unadjusted p-value, which is not limited by the number of relabellings."""
        columns, relabellings = list(self.scores.values()), self.relabellings

        def tail(j: int) -> float:
            return tail_pvalue(columns[j], _bin_sums(columns[j], relabellings), relabellings)

        raw = refined_pvalues(self.evidence, relabellings, tail)
        return self._by_name(np.minimum(raw, self._family_wise))

    def observed(self) -> dict[str, float]:
        """The evidence against each column that is not constant."""
        return dict(zip(self.scores, self.evidence[0].tolist(), strict=True))

    @cached_property
    def _family_wise(self) -> Array:
        return step_down_pvalues(self.evidence)

    def _by_name(self, pvalues: Array) -> dict[str, float]:
        found = zip(self.scores, pvalues.tolist(), strict=True)
        return dict.fromkeys(self.frame.columns, 1.0) | dict(found)


def column_evidence(
    columns: Sequence[ColumnScores], relabellings: Relabellings, bad: BadUnits = (0, 0)
) -> tuple[Array, Array]:
    """The `evidence` and `shifts` of `ColumnTests`. What was observed allows for `bad` units."""
    step = max(1, _BATCH // len(relabellings))
    evidence, shifts = np.empty((2, len(columns), len(relabellings))).swapaxes(1, 2)
    for start in range(0, len(columns), step):
        batch = columns[start : start + step]
        sums = [_bin_sums(column, relabellings) for column in batch]
        ends = np.cumsum([own.shape[1] for own in sums])
        each = np.split(z_scores(relabellings, np.hstack(sums)), ends[:-1], axis=1)
        for j, (column, z) in enumerate(zip(batch, each, strict=True), start):
            evidence[:, j], shifts[:, j] = _evidence(column, z, relabellings, bad), z[:, 0]
    return evidence, shifts


def _bin_sums(column: ColumnScores, relabellings: Relabellings) -> Array:
    bins, cells = relabellings.bins, len(column.scores)
    table = np.bincount(bins.labels * cells + column.cells, bins.weights, bins.count * cells)
    return table.reshape(bins.count, cells) @ column.scores


def _evidence(column: ColumnScores, z: Array, relabellings: Relabellings, bad: BadUnits) -> Array:
    """Combine the tests of single scores, their joint test, and any test of all the levels."""
    count = len(column.weights) - 1
    excess = _excess_variance(column, relabellings) if column.known_only else 1.0
    z = np.vstack([z[0] / np.sqrt(excess), z[1:]])
    singles, squares = z[:, :count], z**2 @ column.joint
    if any(bad):
        counts = cell_counts(column.cells, len(column.scores), relabellings)
        deviations = np.sqrt(counts.sum(axis=0) @ column.scores**2).clip(1e-9)
        # The joint statistic is the squared z-score of this combination of the scores.
        best = column.scores @ (column.joint * z[0] / deviations)
        kept = surviving_share(np.column_stack([column.scores[:, :count], best]), counts, bad)
        singles[0] *= kept[:-1]
        squares[0] *= kept[-1] ** 2
    members = [normal_evidence(singles), chi_squared_evidence(squares, column.joint.sum())]
    if column.codes is None:
        return log_mean_exp(np.column_stack(members), column.weights)
    members.append(_level_evidence(column.codes, relabellings, bad, excess))
    return log_mean_exp(np.column_stack(members), np.append(column.weights, column.weights[-1]))


def _excess_variance(column: ColumnScores, relabellings: Relabellings) -> float:
    """The variance of an observed total over that of a permuted one, if that is above 1.

    Relabelling spreads the missing cells evenly. If the larger sample has more of them, the known
    cells are in fact divided more equally than in any relabelling, and their totals vary more.
    """
    counts = cell_counts(column.cells, len(column.scores), relabellings)
    known, every = counts[:, :-1].sum(axis=1), counts.sum(axis=1)
    return max(1.0, float(np.prod(known / max(known.sum(), 1e-9)) / np.prod(every / every.sum())))


def _level_evidence(
    codes: Array, relabellings: Relabellings, bad: BadUnits, excess_variance: float
) -> Array:
    """The evidence of Pearson's χ² over every level, which sees changes among the rare ones."""
    bins, known = relabellings.bins, codes >= 0
    weights = np.ones(len(codes)) if bins.weights is None else bins.weights
    shape = bins.count, codes.max() + 1
    table = sparse.csr_array((weights[known], (bins.labels[known], codes[known])), shape)
    of_levels, of_bins = table.sum(axis=0).clip(1e-9), table.sum(axis=1)
    gram = ((table / of_levels) @ table.T).toarray() - np.outer(of_bins, of_bins) / of_levels.sum()
    squares = relabellings.squares(gram)
    squares[0] /= excess_variance
    # Small counts are far from χ², so its scale and degrees of freedom come from the permutations.
    bulk = np.minimum(squares, np.quantile(squares, 0.99))
    if bulk.std() <= 1e-6 * max(bulk.mean(), 1):
        return np.zeros(len(squares))
    if any(bad):
        counts = cell_counts(codes + 1, shape[1] + 1, relabellings)
        a, b = counts[:, 1:]
        best = np.append(0, a / (a + b).clip(1e-9) - a.sum() / of_levels.sum())
        squares[0] *= surviving_share(best[:, None], counts, bad)[0] ** 2
    degrees = 2 * bulk.mean() ** 2 / bulk.var()
    return chi_squared_evidence(squares / bulk.mean() * degrees, degrees)
