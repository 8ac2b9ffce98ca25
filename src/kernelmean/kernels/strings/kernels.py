"""Kernels on strings and on lists of tokens. A string's letters are its code points."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.core.threads import interruptible
from kernelmean.core.types import Array, Matrix, Sparse
from kernelmean.data.sample import Sample
from kernelmean.engine.items import Bundle, Prepared, Ragged
from kernelmean.kernels.base import Kernel, UnitKernel
from kernelmean.kernels.shared import counts
from kernelmean.kernels.shared.counts import CountKernel, Counts, ProductKernel, count_matrix
from kernelmean.kernels.shared.dictionary import Dictionary
from kernelmean.kernels.shared.paired import PairedKernel
from kernelmean.kernels.strings import letters
from kernelmean.kernels.strings.features import string_dictionary
from kernelmean.kernels.strings.letters import Words, encode, positions, ranks
from kernelmean.kernels.strings.subsequences import subsequence_features, subsequence_pairs

_MOST_WORDS = 2**18  # the widest dense features
_HELD_CELLS = 2**25  # the most features that are made in advance
_MOST_PAIRED = 100_000  # the longest string for the dynamic program, whose cost is quadratic
_MOST_MASKS = 2000


# What `Subsequence` prepares: features; or strings with the size of their alphabet, from which
# features are made when needed; or, when there would be too many features, the strings alone.
_Strings: TypeAlias = Array | Bundle | Ragged


class StringKernel(Kernel[Array, Prepared]):
    """A kernel whose items are strings or lists of tokens."""

    def validate(self, samples: Mapping[str, Sample]) -> None:
        letters.require_strings(self, samples)

    def _dictionary(self, sample: Array) -> Dictionary:
        return string_dictionary(sample)


@dataclass(frozen=True, eq=False)
class Subsequence(StringKernel, PairedKernel):
    """The gap-weighted subsequence kernel Σᵤ φᵤ(s) φᵤ(t) on strings (Lodhi et al. 2002).

    φᵤ(s) sums λ^span over the occurrences of the word u in s, with gaps allowed. The span is the
    number of letters from an occurrence's first to its last. The kernel is not normalised.

    Args:
        length: The number of letters in u.
        decay: The factor λ, above 0 and at most 1. A smaller one penalises gaps more.

    Examples:
        >>> kernels.Subsequence(length=2, decay=0.5)(["cat"], ["car"])
        array([[0.0625]])
    """

    length: int = 3
    decay: float = 0.8

    def __post_init__(self) -> None:
        object.__setattr__(self, "length", checks.whole(self.length, "length"))
        object.__setattr__(self, "decay", checks.positive(self.decay, "decay", most=1))

    def prepare(self, sample: Array) -> _Strings:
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
        features = interruptible(
            subsequence_features, *strings.arrays(), alphabet, self.length, self.decay
        )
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
        return max(
            min(Kernel.tile_size(self, items), counts.rows_that_fit(self._features(items[:1]))), 8
        )

    def _nanoseconds_per_pair(self, items: _Strings) -> float:
        if isinstance(items, Ragged):
            return super()._nanoseconds_per_pair(items)
        return counts.product_steps(self._features(items[:1]))

    def _in_batches(self, a: Ragged, b: Ragged) -> Array:
        if a.values is b.values:  # with the longer string always first, lanes need less padding
            starts = np.where(a.lengths < b.lengths, (b.starts, a.starts), (a.starts, b.starts))
            lengths = np.maximum(a.lengths, b.lengths), np.minimum(a.lengths, b.lengths)
            a, b = (Ragged(a.values, starts[i], lengths[i]) for i in (0, 1))
        return super()._in_batches(a, b)

    def _pairs(self, a: Ragged, b: Ragged) -> Array:
        sums = interruptible(subsequence_pairs, a.arrays(), b.arrays(), self.length, self.decay)
        return sums * self.decay ** (2 * self.length)

    def _cost(self, items: Ragged) -> Array:
        return 0.2 * self.length * items.lengths.astype(float) ** 2


@dataclass(frozen=True, eq=False)
class Spectrum(StringKernel, CountKernel):
    """The spectrum kernel Σᵤ nᵤ(s) nᵤ(t) on strings (Leslie, Eskin and Noble 2002).

    nᵤ(s) counts the occurrences of the substring (k-mer) u in s. The kernel is not normalised.

    Args:
        length: The number of letters in u.

    Examples:
        >>> kernels.Spectrum(length=2)(["banana"], ["nan"])
        array([[4.]])
    """

    length: int = 3

    def __post_init__(self) -> None:
        object.__setattr__(self, "length", checks.whole(self.length, "length"))

    def _counts(self, sample: Array) -> Counts:
        strings, alphabet = encode(sample)
        words, totals = _inner_words(strings, alphabet, self.length)
        return _word_counts(words, totals, sample, strings)


def _inner_words(strings: Ragged, alphabet: int, length: int) -> tuple[Words, Array]:
    """Find the words that lie wholly inside a string, and how many each string has."""
    totals = np.maximum(strings.lengths - length + 1, 0)
    starts = np.repeat(strings.starts, totals) + positions(totals)
    return Words(strings.values, alphabet, starts, length), totals


def _word_counts(words: Words, totals: Array, sample: Array, strings: Ragged) -> Counts:
    def names() -> Iterator[Hashable]:
        known = letters.letter_names(sample, strings)
        for word in words.spellings().tolist():  # blanks are not letters, and are left out
            yield tuple((i, known[code]) for i, code in enumerate(word) if code in known)

    return Counts(count_matrix(words.numbers, words.count, totals), names())


@dataclass(frozen=True, eq=False)
class Mismatch(StringKernel, ProductKernel):
    """The mismatch kernel on strings: `Spectrum` with inexact matches (Leslie et al. 2004).

    It sums over all the words of an alphabet, so its value depends on the alphabet's size. The
    kernel is not normalised.

    Args:
        length: The number of letters in a word.
        mismatches: The most letters in which an occurrence may differ from the word.
        alphabet: The letters, or their number. By default `fit` counts those in the sample; without
            `fit`, each call counts those in its own strings.

    Examples:
        >>> kernels.Mismatch(3, 1, alphabet="ACGT")(["ACG"], ["ACG", "ACT"])
        array([[10., 4.]])
    """

    length: int = 5
    mismatches: int = 1
    alphabet: int | Iterable[Hashable] | None = None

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

    def choose(self, sample: Array) -> Self:
        return self if self.alphabet else replace(self, alphabet=max(encode(sample)[1], 1))

    def prepare(self, sample: Array) -> Bundle:
        """Return the features if they fit, or else plain and weighted counts of masked words."""
        strings, used = encode(sample)
        size = self.alphabet if isinstance(self.alphabet, int) else max(used, 1)
        if used > size:
            raise InputError(
                f"{self!r} is for {size} letters, but there are {used} in these strings. "
                "Give a larger alphabet, or fit on all the data."
            )
        found, totals = _inner_words(strings, size, self.length)
        occurrences = count_matrix(found.numbers, found.count, totals)
        if not occurrences.nnz:
            return Bundle(occurrences)
        words = found.spellings()
        near = math.comb(self.length, self.mismatches) * size**self.mismatches
        width = size**self.length
        entries = max(len(words) * near, min(occurrences.nnz * near, len(strings) * width))
        if entries <= _HELD_CELLS and width < 2**62:
            return counts.feature_items(occurrences @ self._neighbours(words, size))
        masked, weights = [], []
        for hidden, weight in enumerate(self._mask_weights(size)):
            for shown in combinations(words.T, self.length - hidden):
                keys = letters.number_words(shown, len(words), size)
                masked.append(occurrences @ count_matrix(*keys, np.ones(len(words), np.int64)))
                weights.append(float(weight) * masked[-1])
        return Bundle(sparse.hstack(masked, format="csr"), sparse.hstack(weights, format="csr"))

    @property
    def _distances(self) -> range:
        """The Hamming distances at which two words still have a neighbour in common."""
        return range(min(2 * self.mismatches, self.length) + 1)

    def _neighbours(self, words: Array, size: int) -> Sparse:
        """Give each word a sparse row with 1 for every word within `mismatches` of it."""
        digits = size ** np.arange(self.length)
        changes = np.indices((1, *[size] * self.mismatches))[1:]
        changes = changes.reshape(self.mismatches, size**self.mismatches)
        found = []
        for places in map(list, combinations(range(self.length), self.mismatches)):
            rest = words @ digits - words[:, places] @ digits[places]
            found.append(rest[:, None] + digits[places] @ changes)
        keys = np.hstack(found)
        numbered = ranks(keys.ravel(), size**self.length)
        return count_matrix(*numbered, np.full(len(keys), keys.shape[1])).sign()

    def _mask_weights(self, size: int) -> list[int]:
        """Find weights wₕ that count two words' common neighbours by comparing masked words.

        A mask hides h positions, and words at distance d agree under C(length − d, h − d) such
        masks. The number of common neighbours is the sum of wₕ over the masks under which they
        agree.
        """
        weights: dict[int, int] = {}
        for d in reversed(self._distances):
            larger = sum(w * math.comb(self.length - d, h - d) for h, w in weights.items())
            weights[d] = self._common_neighbours(d, size) - larger
        return [weights[h] for h in self._distances]

    def _common_neighbours(self, d: int, size: int) -> int:
        """Count the words within `mismatches` of both of two words at distance d."""
        most = self.mismatches
        # Such a word changes i places where the two agree. Where they differ, it takes a third
        # letter in j places, the second word's letter in k, and the first's in the rest.
        return sum(
            math.comb(self.length - d, i)
            * (size - 1) ** i
            * math.comb(d, j)
            * (size - 2) ** j
            * math.comb(d - j, k)
            for i in range(most + 1)
            for j in range(min(d, most) + 1)
            for k in range(d - j + 1)
            if i + j + k <= most and i + d - k <= most
        )


@dataclass(frozen=True, eq=False)
class WordFrequencies(UnitKernel, StringKernel, CountKernel):
    """The Bhattacharyya kernel Σᵤ √(pᵤ(s) pᵤ(t)) on word frequencies, the default for strings.

    pᵤ(s) is the frequency of the substring u in s. One word ends at each letter and one just past
    the last, with blanks beyond the ends, so even an empty string has words of every length.

    Args:
        lengths: The word lengths. The kernel is averaged over them.

    Examples:
        >>> kernels.WordFrequencies(lengths=(1,))(["abc"], ["cba", "abd"])
        array([[1. , 0.75]])
    """

    lengths: tuple[int, ...] = (1, 2, 3)

    def __post_init__(self) -> None:
        object.__setattr__(self, "lengths", tuple(self.lengths))

    def _counts(self, sample: Array) -> Counts:
        strings, blank = encode(sample)
        gap, totals = max(self.lengths), strings.lengths + 1
        text = np.insert(strings.values, np.repeat(strings.starts, gap), blank)
        text = np.append(text, np.int32(blank))
        starts = strings.starts + gap * np.arange(len(strings))
        places = np.repeat(starts, totals) + positions(totals)
        parts = []
        for length in self.lengths:
            words = Words(text[gap - length + 1 :], blank + 1, places, length)
            parts.append(_word_counts(words, totals, sample, strings))
        return counts.root_frequencies(parts, totals)


class SameLetters(UnitKernel, StringKernel, CountKernel):
    """The fraction of positions at which two strings agree, for aligned sequences and codes.

    The end of a string counts as a letter. For unequal lengths, the number of agreements is divided
    by the geometric mean of the lengths.

    Examples:
        >>> kernels.SameLetters()(["ACG"], ["ACT"])
        array([[0.75]])
    """

    def _counts(self, sample: Array) -> Counts:
        strings, end = encode(sample)
        totals = strings.lengths + 1
        text = np.insert(strings.values, strings.starts + strings.lengths, end)
        keys = ranks(positions(totals) * (end + 1) + text, int(totals.max()) * (end + 1))

        def names() -> Iterator[Hashable]:
            known, rows = letters.letter_names(sample, strings), counts.one_of_each(*keys)
            for place, code in zip(positions(totals)[rows], text[rows], strict=True):
                yield (place,) if code == end else (place, known[code])

        return counts.root_frequencies([Counts(count_matrix(*keys, totals), names())], totals)
