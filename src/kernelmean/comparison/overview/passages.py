"""Excerpts of texts and sequences, in which the changed features are marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from kernelmean.comparison.overview.records import Excerpt, cut

_LONGEST, _LONGEST_QUOTE = 300, 60  # in characters


class Mark(NamedTuple):
    """Characters that show a feature, and the sample in which it is commoner: "a" or "b"."""

    start: int
    stop: int
    side: str


@dataclass(frozen=True, eq=False)
class Passage(Excerpt):
    """A text in `parts`. Each comes with the `side` of its mark, or with "" if it has none."""

    parts: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, text: str, marks: Sequence[Mark], most: int = _LONGEST) -> "Passage":
        """At most `most` characters: the first, or else those around the first of the `marks`."""
        start = 0
        if marks and marks[0].stop > most:
            start = max(0, min(marks[0].start - most // 3, len(text) - most))
        shown = text[start : start + most]
        sides = np.full(len(shown), "")
        for mark in reversed(marks):
            sides[max(0, mark.start - start) : max(0, mark.stop - start)] = mark.side
        letters = zip(shown, sides.tolist(), strict=True)
        parts = [
            ("".join(" " if letter.isspace() else letter for letter, _ in run), side)
            for side, run in groupby(letters, key=lambda pair: pair[1])
        ]
        before, after = [("…", "")] * (start > 0), [("…", "")] * (start + most < len(text))
        quote = cut(" ".join(text[:_LONGEST].split()), _LONGEST_QUOTE)
        return cls(quote, (*before, *parts, *after))
