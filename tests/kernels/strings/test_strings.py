import math
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest

import kernelmean as km
from kernelmean.engine.items import Bundle, Ragged
from kernelmean.kernels import Mismatch, Normalized, Spectrum, Subsequence, check_kernel
from kernelmean.kernels.strings import kernels as strings
from kernelmean.kernels.strings.kernels import SameLetters, WordFrequencies


def draw(rng, letters, count=20, longest=11):
    return ["".join(rng.choice(list(letters), rng.integers(longest))) for _ in range(count)]


def gram(features):
    return np.array([[sum(a[u] * b[u] for u in a) for b in features] for a in features], float)


def subsequences(text, length, decay):
    weights = Counter()
    for places in combinations(range(len(text)), length):
        weights[tuple(text[i] for i in places)] += decay ** (places[-1] - places[0] + 1)
    return weights


def words(text, length):
    return Counter(tuple(text[i : i + length]) for i in range(len(text) - length + 1))


def near_words(text, length, mismatches, letters):
    found = Counter()
    for u, (word, count) in product(product(letters, repeat=length), words(text, length).items()):
        found[u] += count * (sum(a != b for a, b in zip(u, word, strict=True)) <= mismatches)
    return found


@pytest.fixture(params=[np.ndarray, Bundle, Ragged], ids=["held", "on demand", "pairs"])
def route(request, monkeypatch):
    if request.param is Bundle:
        monkeypatch.setattr(strings, "_HELD_CELLS", 0)
    if request.param is Ragged:
        monkeypatch.setattr(strings, "_MOST_WORDS", 0)
    return request.param


@pytest.fixture(scope="module")
def splice(data):
    lines = (data / "sequences/splice.data").read_text().splitlines()
    return [line.split(",")[2].strip() for line in lines]


@pytest.mark.parametrize(("length", "decay"), [(1, 0.8), (2, 1), (3, 0.5), (5, 0.01)])
def test_subsequence_equals_enumeration(rng, route, length, decay):
    sample, kernel = draw(rng, "aé😀"), Subsequence(length, decay)
    assert isinstance(kernel.prepare(sample), route)
    expected = gram([subsequences(text, length, decay) for text in sample])
    np.testing.assert_allclose(kernel(sample), expected, rtol=1e-12)
    check_kernel(kernel, sample)


def test_subsequence_on_splice_junctions(splice, route):
    values = [Subsequence(length).evaluate(*splice[:2]) for length in (1, 2, 3)]
    assert values == pytest.approx([670.72, 2512.816023595, 9202.800139095], rel=1e-12)


def test_subsequence_and_spectrum_equal_strkernels(rng):
    peer = pytest.importorskip("strkernels")
    letters = "ACDEFGHIKLMNPQRSTVWY"
    sample = np.array(["ACDEF" + text for text in draw(rng, letters, 9, 60)])
    theirs = peer.SubsequenceStringKernel(normalizer=None, maxlen=5, ssk_lambda=0.8)(sample, sample)
    np.testing.assert_allclose(sum(Subsequence(n)(sample) for n in range(1, 6)), theirs)
    sample = np.array(["AC" + text for text in draw(rng, "ACGT", 9, 60)])
    theirs = peer.SpectrumStringKernel(normalizer=None, order=2)(sample, sample)
    np.testing.assert_allclose(Spectrum(1)(sample) + Spectrum(2)(sample), theirs)


def test_long_strings_agree_on_both_routes(rng, monkeypatch):
    sample = ["N" + "".join(rng.choice(list("ACGT"), size)) for size in (4000, 2500)]
    explicit = Subsequence()(sample)
    monkeypatch.setattr(strings, "_MOST_WORDS", 0)
    np.testing.assert_allclose(Subsequence()(sample), explicit, rtol=1e-10)


@pytest.mark.parametrize(("letters", "length"), [("ab", 1), ("ab", 3), ("abcdefg", 2), ("ab", 70)])
def test_spectrum_counts_words(rng, letters, length):
    sample = draw(rng, letters, longest=90)
    sample += ["b" + text[1:] for text in sample]
    np.testing.assert_array_equal(
        Spectrum(length)(sample), gram([words(s, length) for s in sample])
    )


@pytest.mark.parametrize("held", [0, 2**25], ids=["masks", "features"])
@pytest.mark.parametrize(
    ("letters", "length", "mismatches"),
    [("abc", 3, 0), ("abcd", 4, 1), ("abc", 5, 2), ("ab", 3, 2), ("abc", 2, 2), ("a", 3, 1)],
)
def test_mismatch_equals_enumeration(rng, monkeypatch, held, letters, length, mismatches):
    monkeypatch.setattr(strings, "_HELD_CELLS", held)
    sample = draw(rng, letters[:3], 8)
    kernel = Mismatch(length, mismatches, letters)
    expected = gram([near_words(text, length, mismatches, letters) for text in sample])
    np.testing.assert_array_equal(kernel(sample), expected)
    check_kernel(kernel, sample)


def test_a_string_past_the_limit_is_refused():
    with pytest.raises(km.InputError, match="up to 100,000 letters"):
        Subsequence(8)(["abcdefghij" * 10_001])


def test_mismatch_fixes_its_alphabet():
    for wrap in (lambda kernel: kernel), Normalized:
        found, expected = (wrap(k)(["ACGAA"], ["ACGTA"]) for k in (Mismatch(), Mismatch(5, 1, 4)))
        assert found == expected > 0
    for outer, item in (km.kernels.MeanMap, ["ACGTA"]), (km.kernels.FuzzyCrossProduct, {"ACGTA"}):
        assert outer(Mismatch()).fit([item]).base.alphabet == 4
    kernel = Mismatch().fit(["ACGTA"])
    assert kernel == Mismatch(alphabet="ACGT")
    assert kernel(["AAAAA"]) == 16
    with pytest.raises(km.InputError, match="for 4 letters, but there are 5"):
        kernel(["ACGTN"])


def test_word_frequencies_equal_their_definition(rng):
    def roots(text, length):
        counts = words("_" * (length - 1) + text + "_", length)
        return Counter({u: math.sqrt(count / (len(text) + 1)) for u, count in counts.items()})

    sample = ["", *draw(rng, "abc"), ""]
    expected = sum(gram([roots(text, length) for text in sample]) for length in (1, 2, 3)) / 3
    np.testing.assert_allclose(WordFrequencies()(sample), expected)


def test_same_letters_compares_place_by_place():
    np.testing.assert_allclose(SameLetters()(["abc"], ["abc", "abd", "bca"]), [[1, 3 / 4, 1 / 4]])


KERNELS = [Subsequence(), Spectrum(), Mismatch(3, 1, 4), WordFrequencies(), SameLetters()]


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_tokens_are_letters(kernel):
    texts = ["abcab", "cabba", "ccdab"]
    numbers = [[ord(letter) for letter in text] for text in texts]
    for sample in [numbers, [[letter * 2 for letter in text] for text in texts], np.array(texts)]:
        np.testing.assert_allclose(kernel(sample), kernel(texts))
    np.testing.assert_allclose(kernel(numbers, [[97, 98, 99], []]), kernel(texts, ["abc", ""]))
    np.testing.assert_allclose(kernel(texts, [list("abc")]), kernel(texts, ["abc"]))


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_empty_and_short_strings(rng, kernel):
    np.testing.assert_allclose(Normalized(kernel)(["", ""]), 1)
    sample = ["", "a", *draw(rng, "abc")]
    check_kernel(Normalized(kernel), sample)
    contrast = np.repeat([1 / 10, -1 / 12], [10, 12])
    expected = math.sqrt(contrast @ kernel(sample) @ contrast)
    assert km.mmd(sample[:10], sample[10:], kernel) == pytest.approx(expected)


@pytest.mark.parametrize("item", [None, 3, math.nan, {"a"}, {"a": 1}, [["a"]], [0.5, 1.5]])
def test_an_unsuitable_item_is_named(item):
    with pytest.raises(km.InputError, match="row 1 of y"):
        km.mmd(["abc"], ["abc", item], Spectrum())


@pytest.mark.parametrize(
    "make",
    [
        lambda: Subsequence(0),
        lambda: Subsequence(decay=1.5),
        lambda: Spectrum(2.5),
        lambda: Mismatch(2, 3),
        lambda: Mismatch(40, 5),
        lambda: Mismatch(alphabet=""),
    ],
)
def test_bad_parameters_are_refused(make):
    with pytest.raises(km.InputError):
        make()
