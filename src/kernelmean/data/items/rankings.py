"""Rankings, with ties and with alternatives left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Set
from dataclasses import dataclass

from kernelmean.core.errors import InputError, listing


@dataclass(frozen=True, init=False, repr=False)
class Ranking:
    """An ordering of alternatives from best to worst, which may have ties and may be partial.

    Rankings are immutable and hashable. Two are equal if they express the same preferences.

    Args:
        order: The alternatives, best first. A set, list or tuple inside it is a tie.
        alternatives: Everything that could have been ranked; by default, what is in `order`.
            Those that `order` leaves out tie for last place.

    Attributes:
        order: A frozenset for each place except the last, which holds all the other alternatives.
        alternatives: All the alternatives, as a frozenset.

    Examples:
        >>> kernels.Ranking(["tea"], alternatives=["milk", "tea", "water"])
        Ranking(['tea', {'milk', 'water'}])
    """

    order: tuple[frozenset[Hashable], ...]
    alternatives: frozenset[Hashable]

    def __init__(
        self, order: Iterable[object], *, alternatives: Iterable[Hashable] | None = None
    ) -> None:
        if isinstance(order, Set | Mapping) or not isinstance(order, Iterable):
            raise InputError(f"order must list the alternatives, best first; got {order!r:.60}.")
        places = [p if isinstance(p, Set | list | tuple) else (p,) for p in _plain(order)]
        try:
            ranked = Counter(alternative for place in places for alternative in place)
            everything = frozenset(ranked if alternatives is None else _plain(alternatives))
        except TypeError:
            raise InputError("Alternatives must be hashable, such as strings or numbers.") from None
        if repeated := [alternative for alternative, count in ranked.items() if count > 1]:
            raise InputError(f"order has {listing(repeated)} more than once. Rank each only once.")
        if unknown := [alternative for alternative in ranked if alternative not in everything]:
            raise InputError(f"order has {listing(unknown)}, which alternatives lacks. Add it.")
        kept = tuple(frozenset(place) for place in places if place)
        object.__setattr__(self, "order", kept[:-1] if len(ranked) == len(everything) else kept)
        object.__setattr__(self, "alternatives", everything)

    def __repr__(self) -> str:
        places = (*self.order, self.alternatives.difference(*self.order))
        shown = [sorted(map(repr, place)) for place in places if place]
        texts = (names[0] if len(names) == 1 else "{" + ", ".join(names) + "}" for names in shown)
        return f"Ranking([{', '.join(texts)}])"


def _plain(values: Iterable[object]) -> Iterable[object]:
    return values.tolist() if hasattr(values, "tolist") else values
