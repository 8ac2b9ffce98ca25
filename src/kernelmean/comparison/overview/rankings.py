"""The overview of rankings: how often each alternative is ranked above each other one."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from kernelmean.comparison.overview.records import Excerpt, Overview, Pool, cut
from kernelmean.core.types import Array
from kernelmean.kernels.rankings.kernels import RankingKernel

_ALTERNATIVES, _LONGEST_QUOTE = 10, 150


@dataclass(frozen=True, eq=False, kw_only=True)
class Rankings(Overview):
    """The preferences between some of the alternatives.

    Attributes:
        alternatives: The number of all the alternatives.
        names: Those that are kept, in order of their mean rank in both samples together.
        preferences: At [s, i, j], the share of sample s that ranks i strictly above j.
        changed: Each (i, j) for which that share is a changed feature.
    """

    alternatives: int
    names: tuple[str, ...]
    preferences: Array
    changed: tuple[tuple[int, int], ...]


def ranking_overview(pool: Pool, kernel: RankingKernel) -> Rankings:
    places, names = kernel._named_places(pool.items)
    kept = _leading(pool, places, names)
    preferences = []
    for side, weights in pool.each_side():
        own = places[:, kept][side]
        preferences.append([weights @ (column[:, None] < own) for column in own.T])
    listed = {own.feature.name for own in pool.of_kind("preference")}
    shown = tuple(names[j] for j in kept)
    pairs = np.ndindex(len(kept), len(kept))
    return Rankings(
        excerpts={key: Excerpt(_quote(places[row], names)) for key, row in pool.listed.items()},
        alternatives=len(names),
        names=shown,
        preferences=np.array(preferences),
        changed=tuple((i, j) for i, j in pairs if f"{shown[i]} > {shown[j]}" in listed),
    )


def _leading(pool: Pool, places: Array, names: list[str]) -> list[int]:
    """The alternatives of the changed features, and then those whose mean ranks moved most."""
    changed: list[int] = []
    for own in pool.features:
        part = own.feature.parts[0]  # the positions of a pair, or the name of one alternative
        changed += part if isinstance(part, tuple) else [names.index(str(part))]
    first, second = (weights @ places[side] for side, weights in pool.each_side())
    moved = np.argsort(-np.abs(first - second), kind="stable").tolist()
    kept = list(dict.fromkeys([*changed, *moved]))[:_ALTERNATIVES]
    return sorted(kept, key=lambda j: (first[j] + second[j], names[j]))


def _quote(places: Array, names: list[str]) -> str:
    """A ranking as in "A > B = C"."""
    order = np.argsort(places, kind="stable")[:_LONGEST_QUOTE]
    ties = groupby(order, key=places.__getitem__)
    return cut(" > ".join(" = ".join(names[j] for j in tie) for _, tie in ties), _LONGEST_QUOTE)
