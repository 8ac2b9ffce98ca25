"""Which single columns differ between two samples."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from kernelmean.core.threads import map_tasks
from kernelmean.core.types import Array
from kernelmean.data.blocks import padded
from kernelmean.data.table.frame import Frame
from kernelmean.design.relabellings import Relabellings
from kernelmean.inference.homogeneity.columns.bad_rows import (
    BadUnits,
    cell_counts,
    surviving_share,
)
from kernelmean.inference.homogeneity.columns.raw import refined_pvalues, tail_pvalues
from kernelmean.inference.homogeneity.columns.scores import ColumnScores, score_columns
from kernelmean.inference.resampling import (
    chi_squared_evidence,
    log_mean_exp,
    normal_evidence,
    step_down_pvalues,
    z_scores,
)

# Limits on the columns that are scored at once: times their rows, and times their bins.
_BATCH_CELLS, _BATCH_BINS = 2**17, 2**14
_ROWS_PER_RELABELLING = 4  # a relabelling takes about as much memory as this many rows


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

        def tails(positions: Sequence[int]) -> Array:
            own = [columns[j] for j in positions]
            sums = [bin_tables([column], relabellings)[0] @ column.scores for column in own]
            return tail_pvalues(own, sums, relabellings)

        raw = refined_pvalues(self.evidence, relabellings, tails)
        return self._by_name(np.minimum(raw, self._family_wise))

    def allowing(self, names: Sequence[str], bad: BadUnits, alpha: float) -> tuple[Array, Array]:
        """Which of these columns are significant among them, and those ones' `evidence`.

        What was observed allows for `bad` units. Only the observed labels are scored again, so the
        columns must have no `codes`. The allowance can make no other column significant, so those
        are summed up in a last column of evidence, which is the largest of theirs.
        """
        places = {name: j for j, name in enumerate(self.scores)}
        evidence, pvalues = self.evidence, self._family_wise
        if list(names) != list(places):
            evidence = evidence.T[[places[name] for name in names]].T
            pvalues = step_down_pvalues(evidence)
        significant = np.flatnonzero(pvalues <= alpha)
        rest = evidence.max(axis=1, where=pvalues > alpha, initial=-np.inf)
        evidence = np.column_stack([evidence[:, significant], rest])
        observed = replace(self.relabellings, labels=self.relabellings.labels[:1])
        columns = [self.scores[names[j]] for j in significant.tolist()]
        evidence[:1, :-1] = column_evidence(columns, observed, bad)[0]
        return significant, evidence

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
    alike = defaultdict[tuple[bytes, int, bool], list[int]](list)
    for j, column in enumerate(columns):
        alike[column.weights.tobytes(), len(column.joint), column.codes is None].append(j)
    rows = max(_ROWS_PER_RELABELLING * len(relabellings), len(relabellings.units))
    step = max(1, min(_BATCH_CELLS // rows, _BATCH_BINS // relabellings.bins.count))
    batches = [own[i : i + step] for own in alike.values() for i in range(0, len(own), step)]
    evidence, shifts = np.empty((2, len(columns), len(relabellings)), np.float32)

    def fill(batch: list[int]) -> None:
        found = _evidence([columns[j] for j in batch], relabellings, bad)
        evidence[batch], shifts[batch] = found[0].T, found[1].T

    map_tasks(fill, batches, description="Columns", threaded=len(columns) > step)
    return evidence.T, shifts.T


def bin_tables(columns: Sequence[ColumnScores], relabellings: Relabellings) -> Array:
    """For each column, the units that each bin has in each cell. Short tables end in zeros."""
    bins, cells = relabellings.bins, max(len(column.scores) for column in columns)
    shape = len(columns), bins.count, cells
    places = np.add.outer(np.arange(len(columns)) * bins.count * cells, bins.labels * cells)
    places += np.array([own.cells for own in columns])
    weights = np.ones(places.size) if bins.weights is None else np.tile(bins.weights, len(columns))
    return np.bincount(places.ravel(), weights, math.prod(shape)).reshape(shape)


def _evidence(
    columns: Sequence[ColumnScores], relabellings: Relabellings, bad: BadUnits
) -> tuple[Array, Array]:
    """Combine the tests of single scores, their joint test, and any test of all the levels.

    The columns have the same `weights` and number of scores. Also return their first z-scores.
    """
    weights, count = columns[0].weights, len(columns[0].weights) - 1
    tables, scores = bin_tables(columns, relabellings), padded([own.scores for own in columns])
    joint = np.array([own.joint for own in columns])
    counts = np.array([relabellings.labels[0] == side for side in (0, 1)], dtype=float) @ tables
    sums = (tables @ scores).transpose(1, 2, 0).reshape(relabellings.bins.count, -1)
    z = z_scores(relabellings, sums).reshape(len(relabellings), -1, len(columns))
    shifts, excess = z[:, 0].copy(), np.ones(len(columns))
    for j, own in enumerate(columns):
        if own.known_only:
            excess[j] = _excess_variance(counts[j, :, : len(own.scores)])
    z[0] /= np.sqrt(excess)
    singles, squares = z[:, :count], np.einsum("rsc,rsc,sc->rc", z, z, joint.T.copy())
    if any(bad):
        deviations = np.sqrt(counts.sum(axis=1, keepdims=True) @ scores**2)[:, 0].clip(1e-9)
        # The joint statistic is the squared z-score of this combination of the scores.
        best = scores @ (joint * z[0].T / deviations)[:, :, None]
        kept = surviving_share(np.dstack([scores[:, :, :count], best]), counts, bad).T
        singles[0] *= kept[:-1]
        squares[0] *= kept[-1] ** 2
    # Single precision is far quicker from here on, and what has tied so far still ties in it.
    singles, squares, degrees = (own.astype(np.float32) for own in (singles, squares, joint.sum(1)))
    members = [normal_evidence(singles), chi_squared_evidence(squares, degrees)[:, None]]
    if columns[0].codes is not None:
        each = zip(columns, excess, strict=True)
        levels = [_level_evidence(own.codes, relabellings, bad, more) for own, more in each]
        members, weights = (
            [*members, np.transpose(levels)[:, None]],
            np.append(weights, weights[-1]),
        )
    return log_mean_exp(np.concatenate(members, axis=1), weights), shifts


def _excess_variance(counts: Array) -> float:
    """The variance of an observed total over that of a permuted one, if that is above 1.

    Relabelling spreads the missing cells evenly. If the larger sample has more of them, the known
    cells are in fact divided more equally than in any relabelling, and their totals vary more.
    """
    known, every = counts[:, :-1].sum(axis=1), counts.sum(axis=1)
    return max(1.0, float(np.prod(known / max(known.sum(), 1e-9)) / np.prod(every / every.sum())))


def _level_evidence(
    codes: Array | None, relabellings: Relabellings, bad: BadUnits, excess_variance: float
) -> Array:
    """The evidence of Pearson's χ² over every level, which sees changes among the rare ones."""
    from scipy import sparse

    assert codes is not None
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
