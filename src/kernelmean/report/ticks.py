"""Axis ticks whose labels do not overlap. `room` is the length of the axis, in letters."""

import math

import numpy as np
from matplotlib.ticker import MaxNLocator

from kernelmean.core import phrases

ROOM = 32
Ticks = tuple[list[float], list[str]]


def number_ticks(low: float, high: float, room: float = ROOM) -> Ticks:
    """Round numbers from `low` to `high`."""
    found = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high))
    places = found[(low <= found) & (found <= high)].tolist() or [low / 2 + high / 2]
    return value_ticks(places, high - low, room)


def value_ticks(places: list[float], span: float, room: float = ROOM) -> Ticks:
    """Ticks at these evenly spaced numbers, with enough digits to tell them apart."""
    places = [0.0 if abs(place) < 1e-9 * span else place for place in places]
    ratio = max(map(abs, places)) / span if span else 1e15
    digits = min(17, 3 + math.ceil(math.log10(max(1, ratio))))
    texts = [phrases.number(place, digits) for place in places]
    return _thinned(places, texts, span, room)


def date_ticks(low: float, high: float, room: float = ROOM) -> Ticks:
    """Ticks at the largest unit of time, from years to seconds, that gives at least three."""
    ends = np.array([np.ceil(low), np.floor(high)]).astype("datetime64[s]")
    for unit in "YMDhms":
        first, last = ends.astype(f"datetime64[{unit}]")
        ticks = np.arange(first + int(first < ends[0]), last + 1)
        if len(ticks) >= 3:
            break
    texts = np.datetime_as_string(ticks, unit="m" if unit == "h" else None)
    seconds = ticks.astype("datetime64[s]").astype(float).tolist()
    return _thinned(seconds, [text.replace("T", "\n") for text in texts], high - low, room)


def letters(text: str) -> int:
    return max(map(len, text.split("\n")))


def _thinned(places: list[float], texts: list[str], span: float, room: float) -> Ticks:
    if len(places) < 2:
        return places, texts
    gap = (places[1] - places[0]) / span * room
    stride = math.ceil((max(map(letters, texts)) + 1) / gap)
    return places[::stride], texts[::stride]
