"""The overview of sequences: their letters by position, and where the changed motifs lie."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelmean.comparison.explain.features import ChangedFeature
from kernelmean.comparison.overview.passages import Mark, Passage
from kernelmean.comparison.overview.records import Overview, Pool, commoner_in
from kernelmean.core.types import Array
from kernelmean.engine.items import Ragged
from kernelmean.kernels.shared.counts import one_of_each
from kernelmean.kernels.strings.features import aligned_length
from kernelmean.kernels.strings.letters import encode, positions

OTHER = "(other)"  # the letters that are too rare to be named

_LETTERS = 24
_STRETCH, _STRETCHES = 20, 6  # the positions in one, and the most that are kept
_TILES = 3  # sequences that this many stretches cover are kept whole
_GAP_BINS, _MOTIF_BINS, _RELATIVE_BINS = 300, 30, 20
_MOTIFS, _POSITIONS_MARKED = 3, 5


@dataclass(frozen=True, eq=False)
class Stretch:
    """Positions from `start`, counted from 0. `shares` is samples × positions × letters."""

    start: int
    shares: Array


@dataclass(frozen=True, eq=False)
class Alignment:
    """The letters at each position of sequences that mostly have one `length`.

    Attributes:
        stretches: Those with the clearest changes first. Short sequences are covered whole. In
            long ones they hold the changed positions, or else the position with the largest gap.
        changed: The positions of the changed features, from 0, the most significant first.
        edges, gaps: Bins of positions, and the largest gap in each. The gap at a position is the
            total variation distance between the letters of the two samples.
    """

    length: int
    stretches: tuple[Stretch, ...]
    changed: tuple[int, ...]
    edges: Array
    gaps: Array


@dataclass(frozen=True, eq=False)
class MotifPlaces:
    """How often a motif starts in each bin, per sequence of each sample.

    The `edges` are positions from 0 in aligned sequences, and otherwise shares of the length.
    """

    name: str
    edges: Array
    rates: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Sequences(Overview):
    """`composition` holds the share of each of the `letters` in each sample."""

    element: str  # "letter" or "token"
    letters: tuple[str, ...]
    composition: Array
    alignment: Alignment | None
    motifs: tuple[MotifPlaces, ...]


def sequence_overview(pool: Pool) -> Sequences:
    coded, size = encode(pool.items)
    names = _names(pool.items, coded, size)
    separator = "" if all(isinstance(item, str | bytes) for item in pool.items) else " "
    length = aligned_length(coded.lengths)
    letters, columns = _commonest(names, np.bincount(coded.values, minlength=size))
    named = Ragged(columns[coded.values], coded.starts, coded.lengths)
    motifs = pool.of_kind("motif")
    marked = [*motifs[:_MOTIFS], *pool.of_kind("position")[:_POSITIONS_MARKED]]
    marked.sort(key=pool.features.index)
    return Sequences(
        excerpts={
            key: _passage(_spelled(item), separator, marked) for key, item in pool.listed_items()
        },
        element="token" if separator else "letter",
        letters=letters,
        composition=_composition(pool, named, len(letters)),
        alignment=_alignment(pool, named, len(letters), length) if length else None,
        motifs=tuple(
            _places(pool, coded, own.feature.name, _run(own, separator), names, length)
            for own in motifs[:_MOTIFS]
        ),
    )


def _spelled(item: Any) -> Sequence[str]:
    if isinstance(item, str | bytes):
        return item if isinstance(item, str) else item.decode("latin-1")
    return [str(token) for token in item]


def _run(motif: ChangedFeature, separator: str) -> list[str]:
    return motif.feature.name.split(separator) if separator else list(motif.feature.name)


def _names(items: Array, coded: Ragged, size: int) -> list[str]:
    """The letter that each code stands for, as it is spelled in one place where it occurs."""
    places = one_of_each(coded.values, size)
    owners = np.searchsorted(coded.starts, places, side="right") - 1
    found = zip(owners, places - coded.starts[owners], strict=True)
    return [_spelled(items[owner][place : place + 1])[0] for owner, place in found]


def _commonest(names: list[str], counts: Array) -> tuple[tuple[str, ...], Array]:
    """The commonest letters in alphabetical order, and the place of each code among them."""
    ranked = sorted(range(len(names)), key=lambda code: (-counts[code], names[code]))
    kept = sorted(ranked[:_LETTERS], key=names.__getitem__)
    columns = np.full(len(names), len(kept), dtype=np.int8)
    columns[kept] = np.arange(len(kept))
    return (*(names[code] for code in kept), *[OTHER] * (len(kept) < len(names))), columns


def _composition(pool: Pool, named: Ragged, size: int) -> Array:
    shares = []
    for side, weights in pool.each_side():
        values, owners = named[side].gather()
        totals = np.bincount(values, weights[owners], size)
        shares.append(totals / (totals.sum() or 1))
    return np.array(shares)


def _alignment(pool: Pool, named: Ragged, size: int, length: int) -> Alignment:
    shares = np.zeros((2, length, size), dtype=np.float32)
    for own, (side, weights) in zip(shares, pool.each_side(), strict=True):
        cut = Ragged(named.values, named.starts[side], named.lengths[side].clip(max=length))
        values, owners = cut.gather()
        keys = positions(cut.lengths) * size + values
        own[:] = np.bincount(keys, weights[owners], length * size).reshape(length, size)
    gaps = np.abs(shares[0] - shares[1]).sum(axis=1, dtype=float) / 2
    places = (_position(own) for own in pool.of_kind("position"))
    changed = tuple(dict.fromkeys(place for place in places if place < length))
    widest = np.argsort(-gaps, kind="stable")[: _STRETCH * _TILES].tolist()
    if length <= _STRETCH * _TILES:
        starts = list(dict.fromkeys(place - place % _STRETCH for place in [*changed, *widest]))
    else:
        starts = _starts(changed, length) or _starts(widest, length)[:1]
    stretches = (Stretch(at, shares[:, at : at + _STRETCH].astype(float)) for at in starts)
    edges = _whole_edges(length, _GAP_BINS)
    return Alignment(
        length, tuple(stretches), changed, edges, np.maximum.reduceat(gaps, edges[:-1])
    )


def _position(feature: ChangedFeature) -> int:
    """The position, from 0, of a feature such as "31:G"."""
    return int(feature.feature.name.split(":")[0]) - 1


def _starts(wanted: Sequence[int], length: int) -> list[int]:
    """The starts of the stretches that hold the first of the `wanted` positions."""
    starts: list[int] = []
    for place in wanted:
        if any(start <= place < start + _STRETCH for start in starts):
            continue
        # The stretch is centred on the position, as far as the ends and its neighbours allow.
        low = max((start + _STRETCH for start in starts if start < place), default=0)
        high = min((start for start in starts if start > place), default=length) - _STRETCH
        starts.append(min(max(place - _STRETCH // 2, low), max(high, 0)))
        if len(starts) == _STRETCHES:
            break
    return starts


def _whole_edges(length: int, most: int) -> Array:
    """The edges of at most `most` bins, which hold equal numbers of positions but for the last."""
    return np.append(np.arange(0, length, -(-length // most)), length)


def _places(
    pool: Pool, coded: Ragged, name: str, run: list[str], names: list[str], length: int
) -> MotifPlaces:
    codes = {letter: code for code, letter in enumerate(names)}
    edges = _whole_edges(length, _MOTIF_BINS) if length else np.linspace(0, 1, _RELATIVE_BINS + 1)
    rates = []
    for side, weights in pool.each_side():
        values, owners = coded[side].gather()
        lengths, places = coded.lengths[side][owners], positions(coded.lengths[side])
        found = np.flatnonzero(places + len(run) <= lengths)
        for offset, letter in enumerate(run):
            found = found[values[found + offset] == codes.get(letter, -1)]
        middles = (places[found] + 0.5) / (1 if length else lengths[found])
        rates.append(np.histogram(middles, edges, weights=weights[owners[found]])[0])
    return MotifPlaces(name, edges, np.array(rates))


def _passage(letters: Sequence[str], separator: str, features: Sequence[ChangedFeature]) -> Passage:
    text, marks = separator.join(letters), []
    for own in features:
        sought, first, last = own.feature.name, 0, len(text)
        if own.feature.kind == "position":
            sought, place = sought.split(":", 1)[1], _position(own)
            first = len(separator.join([*letters[:place], ""]))
            last = first + len(sought)
        # With a separator at both ends, only whole tokens match.
        padded, word = separator + text + separator, separator + sought + separator
        while (first := padded.find(word, first, last + 2 * len(separator))) >= 0:
            marks.append(Mark(first, first + len(sought), commoner_in(own)))
            first += 1
    return Passage.of(text, marks)
