"""Kernels on strings and on lists of tokens. A string's letters are its code points."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self, TypeAlias

import numpy as np
from scipy import sparse

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Matrix, Sparse
from kernelmean.data.sample import Sample
from kernelmean.engine.items import Bundle, Ragged
from kernelmean.kernels.base import Kernel, UnitKernel
from kernelmean.kernels.shared.counts import (
    CountKernel,
    Counts,
    ProductKernel,
    count_matrix,
    feature_items,
    one_of_each,
    product_steps,
    root_frequencies,
    rows_that_fit,
)
from kernelmean.kernels.shared.paired import PairedKernel
from kernelmean.kernels.strings.letters import (
    Words,
    encode,
    letter_names,
    number_words,
    positions,
    ranks,
    require_strings,
)
from kernelmean.kernels.strings.subsequences import subsequence_features, subsequence_pairs

_MOST_WORDS = 2**18  # the widest dense features
_HELD_CELLS = 2**25  # the most features that are made in advance
_MOST_PAIRED = 100_000  # letters in a string, where the cost is their square
_MOST_MASKS = 2000


# What `Subsequence` prepares: features; or strings with the size of their alphabet, from which
# features are made when needed; or, when there would be too many features, the strings alone.
_Strings: TypeAlias = Array | Bundle | Ragged


class StringKernel(Kernel):
    """Checks that items are strings or lists of tokens."""

    def validate(self, samples: Mapping[str, Sample]) -> None:
        require_strings(self, samples)


@dataclass(frozen=True, eq=False)
class Subsequence(StringKernel, PairedKernel):
    """Σᵤ φᵤ(s) φᵤ(t) over the words u of exactly `length` letters (Lodhi et al. 2002).

    φᵤ(s) sums λ^span over the occurrences of u in s, gaps allowed. λ is `decay`, and the span
    counts the letters from the occurrence's first to its last. It is not normalised.
    """

    length: int = 3
    decay: float = 0.8

    def __post_init__(self) -> None:
        object.__setattr__(self, "length", checks.whole(self.length, "length"))
        object.__setattr__(self, "decay", checks.positive(self.decay, "decay"))
        if self.decay > 1:
            raise InputError(f"decay must be above 0 and at most 1; got {self.decay!r}.")

    def prepare(self, sample: Sample) -> _Strings:
        strings, alphabet = encode(sample)
        if self.length > strings.lengths.max():
            return np.zeros((len(strings), 1))
        words = max(alphabet, 2) ** min(self.length, 64)
        if words > np.clip(10 * self._cost(strings).mean(), 1024, _MOST_WORDS):
            if (longest := strings.lengths.max()) > _MOST_PAIRED:
                raise InputError(
                    f"With {alphabet:,} distinct letters, {self!r} takes strings of up to "
                    f"{_MOST_PAIRED:,} letters, but one has {longest:,}. Use Spectrum, or cut it."
                )
            return strings
        items = Bundle(strings, np.full(len(strings), alphabet))
        if len(strings) * words > _HELD_CELLS:
            return items
        features = self._features(items)
        return features.compress(features.any(axis=0), axis=1)  # rare letters leave many unused

    def features(self, items: _Strings) -> Matrix | None:
        return None if isinstance(items, Ragged) else self._features(items)

    def _features(self, items: Array | Bundle) -> Array:
        if isinstance(items, np.ndarray):
            return items
        strings: Ragged = items.parts[0]
        alphabet = int(items.parts[1].max(initial=1))
        features = subsequence_features(*strings.arrays(), alphabet, self.length, self.decay)
        features *= self.decay**self.length
        return features

    def tile(self, a: _Strings, b: _Strings) -> Array:
        return super().tile(a, b) if isinstance(a, Ragged) else Kernel.tile(self, a, b)

    def tile_diagonal(self, items: _Strings) -> Array:
        if isinstance(items, Ragged):
            return super().tile_diagonal(items)
        size = self.tile_size(items)
        cuts = (items[start : start + size] for start in range(0, len(items), size))
        return np.concatenate([np.einsum("ij,ij->i", f, f) for f in map(self._features, cuts)])

    def tile_size(self, items: _Strings) -> int:
        if isinstance(items, Ragged):
            return super().tile_size(items)
        return max(min(Kernel.tile_size(self, items), rows_that_fit(self._features(items[:1]))), 8)

    def _steps(self, items: _Strings) -> float:
        if isinstance(items, Ragged):
            return super()._steps(items)
        return product_steps(self._features(items[:1]))

    def _in_batches(self, a: Ragged, b: Ragged) -> Array:
        if a.values is b.values:  # with the longer string always first, lanes need less padding
            starts = np.where(a.lengths < b.lengths, (b.starts, a.starts), (a.starts, b.starts))
            lengths = np.maximum(a.lengths, b.lengths), np.minimum(a.lengths, b.lengths)
            a, b = (Ragged(a.values, starts[i], lengths[i]) for i in (0, 1))
        return super()._in_batches(a, b)

    def _pairs(self, a: Ragged, b: Ragged) -> Array:
        sums = subsequence_pairs(a.arrays(), b.arrays(), self.length, self.decay)
        return sums * self.decay ** (2 * self.length)

    def _cost(self, items: Ragged) -> Array:
        return 0.2 * self.length * items.lengths.astype(float) ** 2


@dataclass(frozen=True, eq=False)
class Spectrum(StringKernel, CountKernel):
    """Σᵤ nᵤ(s) nᵤ(t), nᵤ counting the word u of exactly `length` adjacent letters.

    From Leslie, Eskin and Noble (2002). It is not normalised.
    """

    length: int = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "length", checks.whole(self.length, "length"))

    def _counts(self, sample: Sample) -> Counts:
        strings, alphabet = encode(sample)
        words, totals = _inner_words(strings, alphabet, self.length)
        return _word_counts(words, totals, sample, strings)


def _inner_words(strings: Ragged, alphabet: int, length: int) -> tuple[Words, Array]:
    """The words that lie wholly inside a string, and how many each string has."""
    totals = np.maximum(strings.lengths - length + 1, 0)
    starts = np.repeat(strings.starts, totals) + positions(totals)
    return Words(strings.values, alphabet, starts, length), totals


def _word_counts(words: Words, totals: Array, sample: Sample, strings: Ragged) -> Counts:
    def names() -> Iterator[Hashable]:
        letters = letter_names(sample, strings)
        for word in words.spellings().tolist():  # blanks are not letters, and are left out
            yield tuple((i, letters[code]) for i, code in enumerate(word) if code in letters)

    return Counts(count_matrix(words.numbers, words.count, totals), names())


@dataclass(frozen=True, eq=False)
class Mismatch(StringKernel, ProductKernel):
    """As `Spectrum`, but nᵤ counts the words within `mismatches` substitutions of u.

    From Leslie et al. (2004). u runs over all the words of an alphabet, so the value depends on
    the alphabet's size. It is not normalised.

    Args:
        length: The letters in a word.
        mismatches: The most letters that may differ.
        alphabet: The letters, or their number. By default `fit` counts those in the sample,
            and without it a call counts those in its own strings.
    """

    length: int = 5
    mismatches: int = 1
    alphabet: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "length", checks.whole(self.length, "length"))
        object.__setattr__(self, "mismatches", checks.whole(self.mismatches, "mismatches", least=0))
        if self.mismatches > self.length:
            raise InputError(f"mismatches is {self.mismatches}, more than length, {self.length}.")
        if (size := self.alphabet) is not None:
            size = len(set(size)) if isinstance(size, Iterable) else size
            object.__setattr__(self, "alphabet", checks.whole(size, "alphabet's size"))
        if sum(math.comb(self.length, d) for d in self._distances[:12]) > _MOST_MASKS:
            raise InputError(
                f"Two words of {self.length} letters with {self.mismatches} mismatches each can "
                f"differ in over {_MOST_MASKS:,} sets of places, the limit. Lower either number."
            )

    def choose(self, sample: Sample) -> Self:
        return self if self.alphabet else replace(self, alphabet=max(encode(sample)[1], 1))

    def prepare(self, sample: Sample) -> Bundle:
        strings, size = encode(sample)
        if self.alphabet and size > self.alphabet:
            raise InputError(
                f"{self!r} is for {self.alphabet} letters, but there are {size} in these strings. "
                "Give a larger alphabet, or fit on all the data."
            )
        return replace(self, alphabet=self.alphabet or max(size, 1))._items(strings)

    def _items(self, strings: Ragged) -> Bundle:
        """The features if they fit; else counts of masked words, with and without weights."""
        found, totals = _inner_words(strings, self.alphabet, self.length)
        counts = count_matrix(found.numbers, found.count, totals)
        if not counts.nnz:
            return Bundle(counts)
        words = found.spellings()
        near = math.comb(self.length, self.mismatches) * self.alphabet**self.mismatches
        width = self.alphabet**self.length
        entries = max(len(words) * near, min(counts.nnz * near, len(strings) * width))
        if entries <= _HELD_CELLS and width < 2**62:
            return feature_items(counts @ self._neighbours(words))
        masked, weights = [], []
        for hidden, weight in enumerate(self._mask_weights()):
            for shown in combinations(words.T, self.length - hidden):
                keys = number_words(shown, len(words), self.alphabet)
                masked.append(counts @ count_matrix(*keys, np.ones(len(words), np.int64)))
                weights.append(float(weight) * masked[-1])
        return Bundle(sparse.hstack(masked, format="csr"), sparse.hstack(weights, format="csr"))

    @property
    def _distances(self) -> range:
        """The Hamming distances at which two words still have a neighbour in common."""
        return range(min(2 * self.mismatches, self.length) + 1)

    def _neighbours(self, words: Array) -> Sparse:
        """A row for each word, with 1 for every word within `mismatches` of it."""
        digits = self.alphabet ** np.arange(self.length)
        letters = np.indices((1, *[self.alphabet] * self.mismatches))[1:]
        letters = letters.reshape(self.mismatches, self.alphabet**self.mismatches)
        found = []
        for places in map(list, combinations(range(self.length), self.mismatches)):
            rest = words @ digits - words[:, places] @ digits[places]
            found.append(rest[:, None] + digits[places] @ letters)
        keys = np.hstack(found)
        numbered = ranks(keys.ravel(), self.alphabet**self.length)
        return count_matrix(*numbered, np.full(len(keys), keys.shape[1])).sign()

    def _mask_weights(self) -> list[int]:
        """wₕ such that two words' common neighbours number Σ wₕ over the masks that equate them.

        A mask hides h places. Words at distance d agree under C(length − d, h − d) of those.
        """
        weights: dict[int, int] = {}
        for d in reversed(self._distances):
            larger = sum(w * math.comb(self.length - d, h - d) for h, w in weights.items())
            weights[d] = self._common_neighbours(d) - larger
        return [weights[h] for h in self._distances]

    def _common_neighbours(self, d: int) -> int:
        """How many words lie within `mismatches` of both of two words at distance d."""
        most = self.mismatches
        # Such a word changes i places where the two agree. Where they differ, it takes a third
        # letter in j places, the second word's letter in k, and the first's in the rest.
        return sum(
            math.comb(self.length - d, i)
            * (self.alphabet - 1) ** i
            * math.comb(d, j)
            * (self.alphabet - 2) ** j
            * math.comb(d - j, k)
            for i in range(most + 1)
            for j in range(min(d, most) + 1)
            for k in range(d - j + 1)
            if i + j + k <= most and i + d - k <= most
        )


@dataclass(frozen=True, eq=False)
class WordFrequencies(UnitKernel, StringKernel, CountKernel):
    """The mean over `lengths` of Σᵤ √(pᵤ(s) pᵤ(t)), pᵤ being the share of the word u.

    One word ends at each letter and one just past the last, with blanks beyond the string's
    ends. So every string has words of every length, even an empty one.
    """

    lengths: tuple[int, ...] = (1, 2, 3)

    def __post_init__(self) -> None:
        object.__setattr__(self, "lengths", tuple(self.lengths))

    def _counts(self, sample: Sample) -> Counts:
        strings, blank = encode(sample)
        gap, totals = max(self.lengths), strings.lengths + 1
        letters = np.insert(strings.values, np.repeat(strings.starts, gap), blank)
        letters = np.append(letters, np.int32(blank))
        starts = strings.starts + gap * np.arange(len(strings))
        places = np.repeat(starts, totals) + positions(totals)
        counts = []
        for length in self.lengths:
            words = Words(letters[gap - length + 1 :], blank + 1, places, length)
            counts.append(_word_counts(words, totals, sample, strings))
        return root_frequencies(counts, totals)


class SameLetters(UnitKernel, StringKernel, CountKernel):
    """The share of places that hold the same letter in both strings, the end counting as one."""

    def _counts(self, sample: Sample) -> Counts:
        strings, end = encode(sample)
        totals = strings.lengths + 1
        letters = np.insert(strings.values, strings.starts + strings.lengths, end)
        keys = ranks(positions(totals) * (end + 1) + letters, int(totals.max()) * (end + 1))

        def names() -> Iterator[Hashable]:
            known, rows = letter_names(sample, strings), one_of_each(*keys)
            for place, code in zip(positions(totals)[rows], letters[rows], strict=True):
                yield (place,) if code == end else (place, known[code])

        return root_frequencies([Counts(count_matrix(*keys, totals), names())], totals)
