"""Rankings, with ties and with alternatives left out, and the kernels of Jiao and Vert."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Set
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from kernelmean.core import checks
from kernelmean.core.compiled.jit import jit
from kernelmean.core.errors import InputError, listing
from kernelmean.core.types import Array, Matrix
from kernelmean.data.items.rankings import Ranking
from kernelmean.data.sample import Sample, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.kernels.base import Kernel, UnitKernel
from kernelmean.kernels.cost import tile_side
from kernelmean.kernels.vectors.rows import as_rows, holds_rows, validate_rows

_FEW = 256  # alternatives up to which the signs of all pairs are quicker than counting
_FIT_ROWS = 300
_MOST_DISTINCT = 1000  # rankings whose Gram matrix is worth factoring


def _as_ranking(item: Any) -> Any:
    """A list of names can only be an ordering. A list of numbers is a row of ranks."""
    named = isinstance(item, list | tuple) and all(isinstance(p, str | Set) for p in item)
    return Ranking(item) if named else item


class RankingKernel(Kernel):
    """Takes `Ranking`s or lists of names; or ranks or scores, as rows or as dictionaries.

    A prepared item gives, for each alternative, how many come strictly before it.
    """

    def validate(self, samples: Mapping[str, Sample]) -> None:
        if rows := all(map(holds_rows, samples.values())):
            validate_rows(self, samples, "alternative")
            if all(is_numeric(s) or isinstance(s, Frame) for s in samples.values()):
                return
        if len(self._shared_alternatives(samples, rows)) < 2:
            raise InputError(
                f"{type(self).__name__} needs at least 2 alternatives. Give each Ranking all of "
                "them, as alternatives=."
            )

    def _shared_alternatives(self, samples: Mapping[str, Sample], keyed: bool) -> Set[Hashable]:
        shared: Set[Hashable] = set()
        origin = ""
        for name, sample in samples.items():
            for row, item in enumerate(
                map(_as_ranking, [sample] if isinstance(sample, Frame) else sample)
            ):
                if not keyed and not isinstance(item, Ranking):
                    raise InputError(
                        f"{type(self).__name__} needs rows of ranks, all of one length, or else "
                        f"only kernels.Ranking items, but row {row} of {name} is {item!r:.60}. "
                        "Write an ordering or a partial ranking as Ranking(order, alternatives=…)."
                    )
                own = item.keys() if keyed else item.alternatives
                if not origin:
                    shared, origin = own, f"row {row} of {name}"
                elif own is not shared and own != shared:
                    raise InputError(
                        f"Row {row} of {name} and {origin} rank different alternatives "
                        f"({len(own)} and {len(shared)}): only one has "
                        f"{listing(sorted(map(str, own ^ shared)))}. Write each as a Ranking with "
                        "the same alternatives=, including those that it leaves out."
                    )
        return shared

    def _places(self, sample: Sample) -> Array:
        if holds_rows(sample):
            return _before(as_rows(sample))
        sample = list(map(_as_ranking, sample))
        columns = {name: j for j, name in enumerate(sorted(sample[0].alternatives, key=repr))}
        distinct: dict[Ranking, int] = {}
        rows = [distinct.setdefault(ranking, len(distinct)) for ranking in sample]
        places = np.full((len(distinct), len(columns)), len(columns), np.int32)
        for row, ranking in zip(places, distinct, strict=True):
            pairs = [(columns[name], i) for i, place in enumerate(ranking.order) for name in place]
            row[[column for column, _ in pairs]] = [place for _, place in pairs]
        return _before(places)[rows]

    def _steps(self, items: Array) -> float:
        count = items.shape[1]
        return count**2 / 8 if count <= _FEW else 50 * count


@dataclass(frozen=True, eq=False)
class Kendall(RankingKernel):
    """(concordant − discordant pairs) / C(m, 2), for m alternatives. A tied pair is neither."""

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
    """Numbers of the `distinct` rankings, and a root of their Gram matrix for each kernel met."""

    numbers: Array
    distinct: Array
    roots: dict[Mallows, Array]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(self, numbers=self.numbers[rows])


@dataclass(frozen=True, eq=False)
class Mallows(UnitKernel, RankingKernel):
    """exp(−d/s), d being the number of discordant pairs and s `scale`: by default the median d.

    A pair that only one of the two rankings ties adds ¼ to d.
    """

    scale: float | None = None

    def __post_init__(self) -> None:
        if self.scale is not None:
            checks.positive(self.scale, "scale")

    @property
    def fitted(self) -> bool:
        return self.scale is not None

    def choose(self, sample: Sample) -> Self:
        if self.fitted:
            return self
        items = self._places(sample)
        order = np.argsort(items.view(f"V{items[0].nbytes}").ravel())
        rows = min(len(items), _FIT_ROWS, 2 * tile_side(self, items) + 8)
        items = items[order[np.linspace(0, len(items) - 1, rows).astype(int)]]
        distances = _discordance(items, items)
        apart = distances[distances > 0]
        return replace(self, scale=float(np.median(apart)) if len(apart) else 1.0)

    def prepare(self, sample: Sample) -> Array | _Repeats:
        """Where a few rankings repeat, as on ballots, each item is the number of its ranking."""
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

    def _steps(self, items: Array | _Repeats) -> float:
        return super()._steps(items.distinct if isinstance(items, _Repeats) else items)

    def tile(self, a: Array | _Repeats, b: Array | _Repeats) -> Array:
        if isinstance(a, _Repeats) and isinstance(b, _Repeats):
            (rows, i), (columns, j) = (np.unique(s.numbers, return_inverse=True) for s in (a, b))
            return self.tile(a.distinct[rows], b.distinct[columns])[i].take(j, axis=1)
        return np.exp(_discordance(np.asarray(a), np.asarray(b)) / -(self.scale or 1.0))

    def rescaled(self, factor: float) -> Self | None:
        return replace(self, scale=self.scale * factor) if self.scale else None


def _before(scores: Array) -> Array:
    """For each cell, how many in its row are smaller."""
    order = np.argsort(scores, axis=1)
    ordered = np.take_along_axis(scores, order, axis=1)
    firsts, out = np.zeros((2, *scores.shape), np.int32)
    firsts[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) * np.arange(1, scores.shape[1])
    np.put_along_axis(out, order, np.maximum.accumulate(firsts, axis=1), axis=1)
    return out


@cache
def _pairs(count: int) -> tuple[Array, ...]:
    return np.triu_indices(count, 1)


def _signs(items: Array) -> Array:
    first, second = _pairs(items.shape[1])
    columns = np.ascontiguousarray(items.T, dtype=np.int16)
    return np.sign(columns[first] - columns[second]).T


def _agreement(a: Array, b: Array) -> Array:
    """Concordant less discordant pairs."""
    if a.shape[1] > _FEW:
        return _counted_agreement(a, np.argsort(a, axis=1), b)
    signs = _signs(a).astype(np.float32)  # whole numbers this small are exact
    return (signs @ (signs if a is b else _signs(b).astype(np.float32)).T).astype(float)


def _discordance(a: Array, b: Array) -> Array:
    """A quarter of the squared distance between the signs."""
    return (a.sum(axis=1)[:, None] + b.sum(axis=1) - 2 * _agreement(a, b)) / 4


@jit
def _counted_agreement(a: Array, orders: Array, b: Array) -> Array:
    """Go down each ranking of a, keeping b's places for those passed in a Fenwick tree."""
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
