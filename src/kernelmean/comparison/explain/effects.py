"""One scale of effect for numbers and categories: the share of rows that would have to change.

For categories that share is the total variation distance. For numbers it is the largest
difference between the samples' shares of any interval (Kuiper's distance), with or without the
missing cells. Sampling noise alone makes either positive, so its square is taken off.
"""

from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.binning import Intervals, present

_QUANTILES = 256
_SHUFFLES = 40


@dataclass(frozen=True, eq=False)
class Counts:
    """Each sample's rows in each cell. The last cell is for missing values.

    Categories have no `edges`. For numbers, cell 2i + 1 holds the values equal to `edges[i]`,
    and the even cells those between.
    """

    a: Array
    b: Array
    edges: Array | None = None

    @classmethod
    def of_numbers(cls, a: Array, b: Array) -> "Counts":
        """For sorted values, with any NaN at the end."""
        known = [values for values in map(present, (a, b)) if len(values)]
        marks = [v[np.linspace(0, len(v) - 1, _QUANTILES).astype(int)] for v in known]
        edges = np.unique(np.concatenate([[], *marks]))
        intervals = Intervals.around(edges)
        return cls(intervals.counts(a), intervals.counts(b), edges)

    @classmethod
    def of_codes(cls, a: Array, b: Array, levels: int) -> "Counts":
        first, second = (
            np.roll(np.bincount(codes + 1, minlength=levels + 1), -1) for codes in (a, b)
        )
        return cls(first, second)

    @property
    def shares(self) -> tuple[Array, Array]:
        return self.a / self.a.sum(), self.b / self.b.sum()

    def effect(self, changed: bool = False) -> float:
        """The distance less its typical noise or, unless a test found a change, a high one."""
        pooled, n, m = self.a + self.b, self.a.sum(), self.b.sum()
        found = self._distance(np.subtract(*self.shares))
        # The noise depends only on the pooled counts: no seed or category's name moves it.
        cells = np.sort(pooled) if self.edges is None else pooled
        used = np.flatnonzero(cells)
        drawn = np.zeros((_SHUFFLES, len(cells)))
        drawn[:, used] = np.random.default_rng(0).multivariate_hypergeometric(
            cells[used], n, _SHUFFLES
        )
        noise = np.quantile(
            self._distance(drawn / n - (cells - drawn) / m), 0.5 if changed else 0.9
        )
        if found <= noise + 1e-12:
            return 0.0
        return float(min(1.0, np.sqrt((found**2 - noise**2) / (1 - noise**2))))

    def widest_gap(self) -> tuple[float, float, float, float]:
        """The interval of numbers whose shares differ most: its ends, and its share of each."""
        assert self.edges is not None
        sums = np.cumsum([0, *np.subtract(*self.shares)[:-1]])
        start, stop = sorted([int(sums.argmin()), int(sums.argmax())])
        low, high = np.sort(np.clip([start // 2, stop // 2 - 1], 0, len(self.edges) - 1))
        a, b = (shares[2 * low + 1 : 2 * high + 2].sum() for shares in self.shares)
        return float(self.edges[low]), float(self.edges[high]), a, b

    def _distance(self, differences: Array) -> Array:
        if self.edges is None:
            return np.abs(differences).sum(axis=-1) / 2
        largest = []
        for signed in (differences, -differences):
            sums = np.cumsum(signed[..., :-1], axis=-1)
            rise = (sums - np.minimum(np.minimum.accumulate(sums, axis=-1), 0)).max(axis=-1)
            largest.append(rise + np.maximum(signed[..., -1], 0))
        return np.maximum(*largest)
