"""A test of independence that allows for bad pairs. docs/independence.md proves its level.

Each variable gets a score, and each score is cut in two, which gives a 2 × 2 table. Fisher's exact
test is run on it after deleting the allowed pairs that most favour dependence. The *unsplit
member* does this on all the pairs, with scores that ignore the pairing. The *learned member*
learns its scores on one part of the pairs, and tests them on the other.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.permutations import subset
from kernelmean.inference.dependence.scores import Variable, canonical_directions
from kernelmean.inference.homogeneity.witness.level import SMALLEST, Draw, robust_pvalue
from kernelmean.inference.homogeneity.witness.ranks import fisher

_UNSPLIT_SHARE = 0.5  # of the level
_AXIS_WEIGHTS = np.array([4.0, 2.0, 1.0])  # of the leading principal components
_CANDIDATES = 3  # canonical pairs; bad pairs can take up the first ones
_CUTS = np.array([0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95])  # quantiles of a score
_MOST_LEARNED = 5000
_DIVISIONS = 32  # ways to divide the bad pairs between the rows of a table
_NONE = Draw(0, 0, 0)  # `robust_pvalue` takes two samples, and pairs are only one


@dataclass(frozen=True)
class Tables:
    """2 × 2 tables of the same number of pairs, with an entry for each table in each array.

    Attributes:
        both: The number of pairs in which x and y are both high.
        high_x: The number in which x is high.
        high_y: The number in which y is high.
        size: The number of pairs.
    """

    both: Array
    high_x: Array
    high_y: Array
    size: int

    @classmethod
    def of(cls, high_x: Array, high_y: Array) -> Tables:
        """A table for each column of one boolean matrix with each column of another."""
        both = np.array([high_y[column].sum(axis=0) for column in high_x.T])
        margins = np.meshgrid(high_x.sum(axis=0), high_y.sum(axis=0), indexing="ij")
        return cls(both.ravel(), margins[0].ravel(), margins[1].ravel(), len(high_x))

    def pvalues(self, bad: Array | int) -> Array:
        """Fisher's one-sided p-values, for the worst place that `bad` pairs could have.

        Of the bad pairs, an unknown number have a high x. That number is rounded up to one of a
        few values, and so is the number of the others.
        """
        total = np.asarray(bad)[..., None]
        steps = max(1, min(_DIVISIONS, int(total.max())))
        high = -(-total * np.arange(steps + 1) // steps)
        low = np.maximum(total - np.insert(high[..., :-1] + 1, 0, 0, axis=-1), 0)
        n, m = self.high_x[:, None], self.size - self.high_x[:, None]
        test = fisher(self.both[:, None], (self.high_y - self.both)[:, None], n, m)
        return test(np.minimum(high, n), np.minimum(low, m)).max(axis=-1)

    def correlations(self, bad: float = 0.0) -> Array:
        """Each table's correlation, less about the most that `bad` pairs could add to it."""
        p, q = self.high_x / self.size, self.high_y / self.size
        covariance = (self.both - bad * np.maximum((1 - p) * (1 - q), p * q)) / self.size - p * q
        variance = p * (1 - p) * q * (1 - q)
        return np.divide(covariance, np.sqrt(variance), out=np.zeros(len(p)), where=variance > 0)


@dataclass(frozen=True)
class RobustTest:
    """The tables of both members, from which the p-value follows for any number of bad pairs."""

    unsplit: Tables
    weights: Array
    learned: Tables

    @classmethod
    def of(cls, x: Variable, y: Variable, bad: int, rng: np.random.Generator) -> RobustTest:
        """Split the pairs, learn the scores with `bad` bad pairs in mind, and count the tables."""
        size = len(x.places)
        first = subset(np.arange(size), min(size // 2, _MOST_LEARNED), rng)
        a, b = canonical_directions(x.features(first), y.features(first), _CANDIDATES)
        (fixed_x, f), (fixed_y, g) = _scores(x, a), _scores(y, b)
        high_x, high_y = _best_cuts(f, g, first, bad * len(first) / size)
        learned = Tables.of(np.delete(high_x, first)[:, None], np.delete(high_y, first)[:, None])
        # The sign of a principal component means nothing, so each is tested in both directions.
        unsplit = Tables.of(fixed_x, np.hstack([fixed_y, ~fixed_y]))
        own_x, own_y = _AXIS_WEIGHTS[: fixed_x.shape[1]], _AXIS_WEIGHTS[: fixed_y.shape[1]]
        weights = np.outer(own_x, np.tile(own_y, 2)).ravel()
        return cls(unsplit, weights / weights.sum(), learned)

    def pvalue(self, bad: int) -> float:
        """The p-value when `bad` of the pairs may be bad."""
        return float(np.clip(self._shares(bad).min(), SMALLEST, 1))

    def statistic(self, bad: int) -> float:
        """The correlation in the table with the strongest evidence."""
        correlations = np.append(self.unsplit.correlations(), self.learned.correlations())
        return float(abs(correlations[self._shares(bad).argmin()]))

    def _shares(self, bad: int) -> Array:
        """Each table's p-value, divided by its share of the level. The learned table is last."""
        draw = Draw(self.unsplit.size, self.learned.size, bad)
        learned = robust_pvalue(lambda k, _: self.learned.pvalues(k[:, 0])[:, None], draw, _NONE)
        unsplit = self.unsplit.pvalues(bad) / self.weights
        return np.append(unsplit / _UNSPLIT_SHARE, learned / (1 - _UNSPLIT_SHARE))


def can_reject(size: int, bad: int, alpha: float) -> bool:
    """Whether a perfect association of the leading components would be significant."""
    half = np.array([size // 2])
    share = _UNSPLIT_SHARE * (_AXIS_WEIGHTS[0] / _AXIS_WEIGHTS.sum()) ** 2 / 2
    return bool(Tables(half, half, half, size).pvalues(bad)[0] <= share * alpha)


def _scores(variable: Variable, learned: Array) -> tuple[Array, Array]:
    """Which rows are high on each leading principal component, and the learned scores."""
    leading = np.eye(len(learned))[:, : len(_AXIS_WEIGHTS)]
    fixed, scores = np.hsplit(variable.scores(np.hstack([leading, learned])), [leading.shape[1]])
    return fixed > np.concatenate([_cuts(own, np.array([0.5])) for own in fixed.T]), scores


def _best_cuts(f: Array, g: Array, first: Array, bad: float) -> tuple[Array, Array]:
    """Which rows have a high x and a high y, by the scores and cuts that do best on `first`."""
    candidates = []
    for own_f, own_g in zip(f.T, g.T, strict=True):
        cuts_f, cuts_g = _cuts(own_f[first], _CUTS), _cuts(own_g[first], _CUTS)
        tables = Tables.of(own_f[first, None] > cuts_f, own_g[first, None] > cuts_g)
        strengths = tables.correlations(bad)
        i, j = divmod(int(strengths.argmax()), len(_CUTS))
        candidates.append((strengths.max(), own_f > cuts_f[i], own_g > cuts_g[j]))
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _cuts(scores: Array, shares: Array) -> Array:
    """For each share, the cut between two different scores that has nearest that share below it."""
    values, counts = np.unique(scores.astype(float), return_counts=True)
    if len(values) == 1:
        return np.full(len(shares), np.inf)
    below = np.cumsum(counts[:-1]) / len(scores)
    nearest = np.abs(below - shares[:, None]).argmin(axis=1)
    return (values[nearest] + values[nearest + 1]) / 2
