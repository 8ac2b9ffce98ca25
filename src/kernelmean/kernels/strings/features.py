"""The named features of sequences, and of text, which is a sequence of words."""

import re
import sys
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.digests import digests
from kernelmean.engine.items import Ragged
from kernelmean.kernels.shared.dictionary import (
    FEWEST_ITEMS,
    Dictionary,
    Feature,
    most_features,
    occurrence,
    per_hundred,
)
from kernelmean.kernels.strings.letters import encode, letter_names, positions, ranks
from kernelmean.kernels.strings.motifs import common_runs, count_runs

_LONGEST_MOTIF, _LONGEST_PHRASE = 32, 2
_SEARCHED, _SEARCHED_EACH = 10**6, 20_000  # letters in which motifs are sought: in all; in a string
_ALIGNED = 0.5  # the share of the strings that must have one length for positions to count

# Words are told by what ends them, because \w misses the vowel signs of many scripts.
_MARKS = r"!-/:-@\[-`{-~¡-©«-´¶-¹»¿\u0964\u2010-\u205e\u3001-\u3003"
_WORD = re.compile(rf"[^\s{_MARKS}]+(?:['’][^\s{_MARKS}]+)*|[{_MARKS}]")


class _Terms(NamedTuple):
    """What the elements of a string are called, and what runs of them are."""

    element: str
    run: str
    separator: str


_LETTERS, _TOKENS = _Terms("letter", "motif", ""), _Terms("token", "motif", " ")
_WORDS = _Terms("word", "phrase", " ")


class _Motif(Feature):
    """A run of letters or words, which are its `parts`."""

    def overlaps(self, other: Feature) -> bool:
        """Whether the runs have at least half of the shorter one in common."""
        if not isinstance(other, _Motif):
            return False
        size = (min(len(self.parts), len(other.parts)) + 1) // 2
        ours, theirs = (
            {own.parts[i : i + size] for i in range(len(own.parts) - size + 1)}
            for own in (self, other)
        )
        return not ours.isdisjoint(theirs)


def is_text(sample: Array) -> bool:
    """Whether most of the items are strings of several words."""
    if not all(isinstance(item, str) for item in sample):
        return False
    return 2 * sum(len(item.split(None, 1)) > 1 for item in sample) > sum(map(bool, sample))


def words_of(text: str) -> list[str]:
    """The words and the punctuation marks of a text, in lower case."""
    return list(map(sys.intern, _WORD.findall(text.lower())))


def word_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each of the `words_of` a text starts and stops."""
    return (word.span() for word in _WORD.finditer(text))


def aligned_length(lengths: Array) -> int:
    """The length that most of the strings have, or 0 if their positions do not correspond."""
    length = int(np.median(lengths))
    return length if np.mean(lengths == length) >= _ALIGNED else 0


def string_dictionary(sample: Array) -> Dictionary:
    """Lengths, common runs and, in sequences of one length, the letters at each position."""
    most = most_features(len(sample))
    if is_text(sample):
        lengths = np.array([len(text) for text in sample])
        capitals = per_hundred(np.array([sum(map(str.isupper, text)) for text in sample]), lengths)
        words = _Spelled.of([words_of(text) for text in sample])
        return Dictionary(
            [
                Feature("length", "statistic", lengths, remark="in characters"),
                Feature("capitals", "statistic", capitals, remark="per 100 characters"),
                *words.runs(_WORDS, _LONGEST_PHRASE, most),
            ]
        )
    strings = _Spelled.of(sample)
    terms = _LETTERS if all(isinstance(item, str | bytes) for item in sample) else _TOKENS
    return Dictionary(
        [
            Feature("length", "statistic", strings.coded.lengths, remark=f"in {terms.element}s"),
            *strings.runs(terms, _LONGEST_MOTIF, most // 2),
            *strings.letters_by_position(most // 2),
        ]
    )


class _Spelled(NamedTuple):
    """Strings whose letters are numbered in order of their `names`, and each string's digest."""

    coded: Ragged
    names: list[str]
    digests: Array

    @classmethod
    def of(cls, items: Sequence[Sequence[Hashable]] | Array) -> "_Spelled":
        coded, size = encode(items)
        letters = letter_names(items, coded)
        names, codes = np.unique([str(letters[code]) for code in range(size)], return_inverse=True)
        coded = Ragged.split(codes.astype(np.int32)[coded.values], coded.lengths)
        return cls(coded, names.tolist(), digests(items))

    def runs(self, terms: _Terms, longest: int, most: int) -> Iterator[Feature]:
        runs = common_runs(self._searched(), longest, most)
        for run, counts in zip(runs, count_runs(self.coded, runs), strict=True):
            values, remark = occurrence(counts, self.coded.lengths, f"{terms.element}s")
            name = terms.separator.join(self.names[code] for code in run)
            yield _Motif(name, terms.run if run[1:] else terms.element, values, run, remark)

    def letters_by_position(self, most: int) -> Iterator[Feature]:
        """The letters at positions that divide the strings most evenly."""
        values, starts, lengths = self.coded.values, self.coded.starts, self.coded.lengths
        length, size = aligned_length(lengths), len(self.names)
        if not length:
            return
        places = positions(lengths)
        keys = (places * size + values)[places < length]
        numbers, count = ranks(keys, length * size)
        found, counts = np.empty(count, dtype=int), np.bincount(numbers)
        found[numbers] = keys
        minority = np.minimum(counts, len(lengths) - counts)
        chosen = np.argsort(-minority, kind="stable")[:most]
        for key in found[chosen[minority[chosen] >= FEWEST_ITEMS]].tolist():
            place, code = divmod(key, size)
            has = (lengths > place) & (values.take(starts + place, mode="clip") == code)
            yield Feature(f"{place + 1}:{self.names[code]}", "position", has, [("place", place)])

    def _searched(self) -> Ragged:
        """A random sample of the strings, which depends on their contents and not on their order.

        Copies count, or the words of a message that is sent many times would seem rare.
        """
        rows = np.random.default_rng(0).permutation(np.argsort(self.digests))
        lengths = np.minimum(self.coded.lengths[rows], _SEARCHED_EACH)
        fits = np.cumsum(lengths) <= _SEARCHED
        values, _ = Ragged(self.coded.values, self.coded.starts[rows[fits]], lengths[fits]).gather()
        return Ragged.split(values, lengths[fits])
