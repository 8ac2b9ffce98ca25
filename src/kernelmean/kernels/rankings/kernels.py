"""The kernels on rankings of Jiao and Vert. Rankings may have ties and may be partial."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Set
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np

from kernelmean.core import checks
from kernelmean.core.compiled.jit import jit
from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Array, Matrix
from kernelmean.data.items.rankings import Ranking
from kernelmean.data.sample import Sample, array_of, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.kernels.base import Kernel, UnitKernel, positive_median
from kernelmean.kernels.cost import tile_side
from kernelmean.kernels.rankings.features import ranking_dictionary
from kernelmean.kernels.shared.dictionary import Dictionary
from kernelmean.kernels.shared.validation import each_item
from kernelmean.kernels.vectors.rows import as_rows, holds_rows, row_titles, validate_rows

_FEW = 256  # up to this many alternatives, a product of pairwise signs is the quickest method
_FIT_ROWS = 300
_MOST_DISTINCT = 1000  # the most distinct rankings whose Gram matrix is factored into features

_Item = TypeVar("_Item")


def _as_ranking(item: _Item) -> _Item | Ranking:
    """Read a list of names as an ordering. A list of numbers remains a row of ranks."""
    if isinstance(item, list | tuple) and all(isinstance(place, str | Set) for place in item):
        return Ranking(item)
    return item


def _alternatives(item: Ranking) -> list[Hashable]:
    return sorted(_as_ranking(item).alternatives, key=repr)


class RankingKernel(Kernel):
    """A kernel on `Ranking` objects, lists of names, or rows or dictionaries of ranks.

    A prepared item gives, for each alternative, the number of alternatives strictly before it.
    """

    def validate(self, samples: Mapping[str, Sample]) -> None:
        if all(map(holds_rows, samples.values())):
            validate_rows(self, samples, "alternative")
            if all(is_numeric(s) or isinstance(s, Frame) for s in samples.values()):
                return
        if len(self._shared_alternatives(samples)) < 2:
            raise InputError(
                f"{type(self).__name__} needs at least 2 alternatives. Give each Ranking all of "
                "them, as alternatives=."
            )

    def _shared_alternatives(self, samples: Mapping[str, Sample]) -> Set[Hashable]:
        keyed = all(map(holds_rows, samples.values()))
        shared: Set[Hashable] = set()
        origin = ""
        for where, item in each_item(self, samples):
            if keyed and isinstance(item, Mapping):
                own: Set[Hashable] = item.keys()
            elif isinstance(ranking := _as_ranking(item), Ranking):
                own = ranking.alternatives
            else:
                raise InputError(
                    f"{type(self).__name__} needs rows of ranks, all of one length, or else only "
                    f"kernels.Ranking items, but {where} is {item!r:.60}. Write an ordering or a "
                    "partial ranking as Ranking(order, alternatives=…)."
                )
            if not origin:
                shared, origin = own, where
            elif own is not shared and own != shared:
                raise InputError(
                    f"{where.replace('row', 'Row', 1)} and {origin} rank different alternatives: "
                    f"only one has {listing(sorted(map(str, own ^ shared)))}. Write each as a "
                    "Ranking with the same alternatives=, including those that it leaves out."
                )
        return shared

    def _places(self, sample: Sample) -> Array:
        if holds_rows(sample):
            return _before(as_rows(sample))
        rankings = [_as_ranking(item) for item in array_of(sample)]
        columns = {name: j for j, name in enumerate(_alternatives(rankings[0]))}
        distinct: dict[Ranking, int] = {}
        rows = [distinct.setdefault(ranking, len(distinct)) for ranking in rankings]
        places = np.full((len(distinct), len(columns)), len(columns), np.int32)
        for row, ranking in zip(places, distinct, strict=True):
            pairs = [(columns[name], i) for i, place in enumerate(ranking.order) for name in place]
            row[[column for column, _ in pairs]] = [place for _, place in pairs]
        return _before(places)[rows]

    def _named_places(self, sample: Sample) -> tuple[Array, list[str]]:
        """The prepared items, and the names of their alternatives."""
        names = row_titles(sample) if holds_rows(sample) else _alternatives(array_of(sample)[0])
        return self._places(sample), [str(name) for name in names]

    def _dictionary(self, sample: Sample) -> Dictionary:
        return ranking_dictionary(*self._named_places(sample))

    def _nanoseconds_per_pair(self, items: Array) -> float:
        count = items.shape[1]
        return count**2 / 8 if count <= _FEW else 50 * count


@dataclass(frozen=True, eq=False)
class Kendall(RankingKernel):
    """The Kendall kernel on rankings: (concordant − discordant pairs) / all pairs.

    Without ties this is Kendall's τ. A tied pair is neither concordant nor discordant.

    Examples:
        >>> kernels.Kendall()([["a", "b", "c"]], [["a", "c", "b"], ["c", "b", "a"]]).round(3)
        array([[ 0.333, -1. ]])
    """

    def prepare(self, sample: Sample) -> Array:
        return self._places(sample)

    def features(self, items: Array) -> Matrix | None:
        count = items.shape[1]
        return _signs(items) / math.sqrt(math.comb(count, 2)) if count <= _FEW else None

    def tile(self, a: Array, b: Array) -> Array:
        return _agreement(a, b) / math.comb(a.shape[1], 2)

    def tile_diagonal(self, items: Array) -> Array:
        return items.sum(axis=1) / math.comb(items.shape[1], 2)

    @property
    def bounds(self) -> tuple[float, float]:
        return -1.0, 1.0


@dataclass(frozen=True, eq=False)
class _Repeats:
    """Items given as indices into `distinct`, with a cache of its features under each kernel."""

    numbers: Array
    distinct: Array
    roots: dict[Mallows, Array]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, numbers=self.numbers[rows])


@dataclass(frozen=True, eq=False)
class Mallows(UnitKernel, RankingKernel):
    """The Mallows kernel exp(−d/s), which is the default for rankings.

    d is the number of discordant pairs. A pair that is tied in only one of the rankings adds ¼.

    Args:
        scale: The scale s. By default `fit` chooses the median of d.

    Examples:
        >>> kernels.Mallows(scale=1)([["a", "b", "c"]], [["a", "c", "b"]]).round(3)
        array([[0.368]])
    """

    scale: float | None = None

    _parameters_to_choose = ("scale",)

    def __post_init__(self) -> None:
        if self.scale is not None:
            checks.positive(self.scale, "scale")

    def choose(self, sample: Sample) -> Self:
        if self.fitted:
            return self
        items = self._places(sample)
        order = np.argsort(items.view(f"V{items[0].nbytes}").ravel())
        rows = min(len(items), _FIT_ROWS, 2 * tile_side(self, items) + 8)
        items = items[order[np.linspace(0, len(items) - 1, rows).astype(int)]]
        return replace(self, scale=positive_median(_discordance(items, items)) or 1.0)

    def prepare(self, sample: Sample) -> Array | _Repeats:
        """Prepare the rankings. If a few repeat often, as on ballots, store each only once."""
        items = self._places(sample)
        keys = items.view(f"V{items[0].nbytes}").ravel()
        _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
        if len(firsts) > min(_MOST_DISTINCT, len(items) / 10):
            return items
        return _Repeats(numbers, items[firsts], {})

    def features(self, items: Array | _Repeats) -> Matrix | None:
        if not isinstance(items, _Repeats):
            return None
        if self not in items.roots:
            values, vectors = np.linalg.eigh(self.tile(items.distinct, items.distinct))
            items.roots.setdefault(self, vectors * np.sqrt(np.maximum(values, 0)))
        return items.roots[self][items.numbers]

    def _nanoseconds_per_pair(self, items: Array | _Repeats) -> float:
        return super()._nanoseconds_per_pair(
            items.distinct if isinstance(items, _Repeats) else items
        )

    def tile(self, a: Array | _Repeats, b: Array | _Repeats) -> Array:
        if isinstance(a, _Repeats) and isinstance(b, _Repeats):
            (rows, i), (columns, j) = (np.unique(s.numbers, return_inverse=True) for s in (a, b))
            return self.tile(a.distinct[rows], b.distinct[columns])[i].take(j, axis=1)
        return np.exp(_discordance(np.asarray(a), np.asarray(b)) / -(self.scale or 1.0))

    def rescaled(self, factor: float) -> Self | None:
        return replace(self, scale=self.scale * factor) if self.scale else None


def _before(scores: Array) -> Array:
    """For each cell, count the smaller values in its row."""
    from scipy.stats import rankdata

    return np.ascontiguousarray(rankdata(scores, "min", axis=1) - 1, dtype=np.int32)


def _signs(items: Array) -> Array:
    first, second = np.triu_indices(items.shape[1], 1)
    columns = np.ascontiguousarray(items.T, dtype=np.int16)
    return np.sign(columns[first] - columns[second]).T


def _agreement(a: Array, b: Array) -> Array:
    """Count the concordant pairs minus the discordant pairs, for each pair of rankings."""
    if a.shape[1] > _FEW:
        return _counted_agreement(a, np.argsort(a, axis=1), b)
    signs = _signs(a).astype(np.float32)  # whole numbers this small are exact
    return (signs @ (signs if a is b else _signs(b).astype(np.float32)).T).astype(float)


def _discordance(a: Array, b: Array) -> Array:
    """Compute d, which is a quarter of the squared distance between the vectors of signs."""
    return (a.sum(axis=1)[:, None] + b.sum(axis=1) - 2 * _agreement(a, b)) / 4


@jit
def _counted_agreement(a: Array, orders: Array, b: Array) -> Array:
    """Compute `_agreement` in O(m log m) for m alternatives, with a Fenwick tree."""
    count = a.shape[1]
    out = np.empty((len(a), len(b)))
    tree, level = np.empty(count + 1, np.int32), np.empty(count, np.int32)
    for i in range(len(a)):
        for j in range(len(b)):
            tree[:], level[:] = 0, 0
            total, passed = 0, 0
            for alternative in orders[i]:
                while passed < a[i, alternative]:
                    node = b[j, orders[i, passed]] + 1
                    level[node - 1] += 1
                    while node <= count:
                        tree[node] += 1
                        node += node & -node
                    passed += 1
                node = np.int64(b[j, alternative])
                total += level[node] - passed
                while node > 0:
                    total += 2 * tree[node]
                    node &= node - 1
            out[i, j] = total
    return out
