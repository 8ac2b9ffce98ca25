import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import kernelmean as km
from kernelmean import Distributions, kernels
from kernelmean.embedding import quantiles, weight_rows
from kernelmean.embedding.simplex import project_to_simplex


def test_classes_are_sorted_and_ids_survive():
    index = [1, "1", (2, "x"), 2.5]
    found = Distributions.from_classes(["b", "a", "b", "c"], index=index)
    assert list(found.support) == ["a", "b", "c"]
    assert [(type(i), i) for i in found.index] == [(type(i), i) for i in index]
    assert_array_equal(found.probabilities(), np.eye(3)[[1, 0, 1, 2]])
    assert list(found.select([2.5, "1"]).mode()) == ["c", "a"]
    assert found[[True, False, True, False]].index == (1, (2, "x"))
    assert_array_equal(found[-1](["c", "a"]), [1, 0])
    assert pickle.loads(pickle.dumps(found)).index == found.index
    assert repr(found) == "Distributions(4 rows, 3 outcomes, kernel=Delta())"


def test_an_interval_is_the_pair_of_central_quantiles():
    numbers = Distributions.from_samples([np.arange(1.0, 101), [7.0]])
    assert numbers.interval().tolist() == [[5, 95], [7, 7]]
    assert numbers.interval(0.5).tolist() == [[25, 75], [7, 7]]
    vectors = Distributions.from_samples([[[1, 40], [2, 30], [3, 20], [4, 10]]])
    assert vectors.interval(0.4).tolist() == [[[2, 20], [3, 30]]]
    with pytest.raises(km.InputError, match="coverage must be above 0 and below 1"):
        numbers.interval(90)
    with pytest.raises(km.InputError, match="interval needs numeric outcomes"):
        Distributions.from_classes(["a"]).interval()


def test_tables_bring_their_own_ids_and_outcomes():
    table = pd.DataFrame({5: [1, 0], 1: [3, 2]}, index=["p", "q"])
    found = Distributions.from_counts(table)
    assert found.index == ("p", "q")
    assert_allclose(found.mean(), [2, 1])
    assert_array_equal(found.quantile([0, 0.75, 0.76, 1]), [[1, 1, 5, 5], [1, 1, 1, 1]])
    assert list(Distributions.from_counts(pl.DataFrame({"z": [1], "a": [2]})).support) == ["z", "a"]
    assert Distributions.from_classes(table[5]).index == ("p", "q")
    assert list(Distributions.from_classes(pl.Series([10, 9])).support) == [9, 10]
    assert_allclose(Distributions.from_counts(sparse.csr_array(table)).weights.sum(axis=1), 1)
    assert_allclose(Distributions.from_counts([[1e308, 1e308]]).weights, [[0.5, 0.5]])


def test_bags_from_groups_dictionaries_and_tables():
    ratings = pd.DataFrame({"id": list("bab"), "v": [1.0, 2, 4], "a": [0.0, 1, 0]})
    groups = ratings.groupby("id")
    for bags in [groups["v"], groups["v"].agg(list), {"a": [2], "b": {1, 4}}]:
        found = Distributions.from_samples(bags)
        assert found.index == ("a", "b")
        assert_allclose(found.mean(), [2, 2.5])
    assert_allclose(Distributions.from_samples(groups[["v", "a"]]).mean(), [[2, 1], [2.5, 0]])


def test_identical_outputs_merge_and_words_are_classes():
    found = Distributions.from_samples([["no", "yes", "yes"], ["no"]])
    assert found.kernel == kernels.Delta()
    assert_allclose(found.weights, [[1 / 3, 2 / 3], [1, 0]])
    assert_allclose(found.expect(len), [8 / 3, 2])


@pytest.mark.parametrize("count", [6, 400])
def test_summaries_equal_those_of_the_bags(rng, monkeypatch, count):
    monkeypatch.setattr(weight_rows, "CHUNK_CELLS", 2**10)
    bags = [rng.normal(size=(size, 2)).round(2) for size in rng.integers(1, 9, count)]
    found = Distributions.from_samples(bags)
    assert sparse.issparse(found.weights) == (count > 6)
    assert_allclose(found.mean(), [bag.mean(axis=0) for bag in bags], atol=1e-12)
    assert_allclose(found.probabilities() @ found.support, found.mean(), atol=1e-12)
    levels = [0, 0.25, 0.5, 0.9, 1]
    expected = [np.quantile(bag, levels, axis=0, method="inverted_cdf") for bag in bags]
    assert_array_equal(found.quantile(levels), expected)
    for f in [lambda y: y[0] ** 2, lambda y: y[:, 0] ** 2, found.support[:, 0] ** 2]:
        assert_allclose(found.expect(f), [np.mean(bag[:, 0] ** 2) for bag in bags], atol=1e-12)
    mu = km.embed(bags[0], found.kernel)
    assert found.expect(mu)[1] == pytest.approx(mu.inner(found[1]))
    for bag, draws in zip(bags, found.sample(5, rng=0), strict=True):
        assert set(map(tuple, draws)) <= set(map(tuple, bag))
    candidates = rng.normal(size=(30, 2))
    density = found.probabilities() @ found.kernel(found.support, candidates)
    assert_array_equal(found.mode(candidates), candidates[density.argmax(axis=1)])


def test_samples_follow_the_probabilities_and_the_seed():
    found = Distributions.from_counts([[1, 0, 3], [0, 1, 0]], support=[7, 8, 9])
    draws = found.sample(4000, rng=1)
    assert_array_equal(draws, found.sample(4000, rng=1))
    assert set(draws[0]) == {7, 9}
    assert_allclose(draws.mean(axis=1), [8.5, 8], atol=0.05)


def test_the_mode_is_the_nearest_feature():
    found = Distributions.from_samples([[0, 1, 10]], kernels.Linear())
    assert found.mode([0, 4, 10]) == [4]


def test_a_mixture_equals_its_multiplied_weights(rng, monkeypatch):
    monkeypatch.setattr(weight_rows, "CHUNK_CELLS", 64)
    labels = Distributions.from_samples(rng.normal(size=(9, 4)))
    mixing = rng.normal(size=(20, 9))
    found = labels.mixed(mixing)
    plain = Distributions.from_weights(mixing @ labels.weights, labels.support, labels.kernel)
    assert_allclose(found.weights, plain.weights)
    assert_allclose(found.probabilities(), project_to_simplex(plain.weights), atol=1e-12)
    assert_allclose(found.mean(), plain.weights @ plain.support)
    assert_array_equal(found[3:9].quantile(0.4), plain.quantile(0.4)[3:9])
    assert_array_equal(found.mode(), plain.mode())
    assert_allclose(found.mixed(np.eye(20)[:2]).mean(), plain.mean()[:2])


def test_many_bags_need_no_dense_matrix(rng):
    bags = rng.normal(size=(10_000, 5))
    tracemalloc.start()
    found = Distributions.from_samples(bags, kernels.Gaussian(1.0))
    medians = found.quantile(0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6
    assert_array_equal(medians, np.median(bags, axis=1))


WORDS = Distributions.from_classes(["a", "b"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Distributions.from_classes([1, 2], index=["a", "a"]), "repeated id: 'a'"),
        (lambda: Distributions.from_classes([1, 2], index=["a"]), "1 id for 2 rows"),
        (lambda: Distributions.from_classes([1, 2], index=[[1], [2]]), "hashable"),
        (lambda: Distributions.from_classes([1, 2], index=[1, np.nan]), "missing id"),
        (lambda: Distributions.from_classes(["a", None]), "missing.*row 1"),
        (lambda: Distributions.from_classes([1, np.nan]), "missing.*row 1"),
        (lambda: Distributions.from_classes(pd.Series(["a", pd.NA], dtype="string")), "missing"),
        (lambda: Distributions.from_classes(np.eye(2)), "from_counts"),
        (lambda: Distributions.from_counts([[1, 2], [1, -1]]), "negative.*row 1.*column 1"),
        (lambda: Distributions.from_counts(pd.DataFrame({"a": [1, None]})), "missing.*'a'"),
        (lambda: Distributions.from_counts([[1, np.inf]]), "not finite"),
        (lambda: Distributions.from_counts([[1, 2], [0, 0]]), "Row 1 .* all zero"),
        (lambda: Distributions.from_counts([[1, 2], [1]]), "table of numbers"),
        (lambda: Distributions.from_counts(pl.DataFrame({"id": ["a"], "n": [1]})), "'id'"),
        (lambda: Distributions.from_counts([[1, 2]], support=[1, 2, 3]), "3 outcomes"),
        (lambda: Distributions.from_counts([[1, 2]], support=[1, 1]), "repeats"),
        (lambda: Distributions.from_samples([[1], []]), "bag 1 of bags is empty"),
        (lambda: Distributions.from_samples([[1], [2, np.nan]]), "Bag 1 .* NaN"),
        (lambda: Distributions.from_samples([1, 2]), "single numbers"),
        (lambda: Distributions.from_samples(["ab", "c"]), "in a list"),
        (WORDS.mean, "numeric outcomes"),
        (lambda: WORDS.quantile(0.5), "numeric outcomes"),
        (lambda: WORDS.select(["z"]), "no id 'z'"),
        (lambda: WORDS.expect(str.upper), "must give numbers"),
        (lambda: Distributions.from_classes([1]).quantile(50), "from 0 to 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(km.InputError, match=message):
        call()


@pytest.mark.parametrize("cells", [2**21, 64])
@pytest.mark.parametrize("decimals", [0, 6])
def test_the_quantiles_of_a_mixture_are_those_of_its_pooled_bags(rng, monkeypatch, cells, decimals):
    monkeypatch.setattr(weight_rows, "CHUNK_CELLS", cells)
    monkeypatch.setattr(quantiles, "CHUNK_CELLS", cells)
    bags = rng.normal(size=(12, 10, 2)).round(decimals)
    own = Distributions.from_samples(bags)
    own = Distributions.from_weights(sparse.csr_array(own.weights), own.support, own.kernel)
    copies = rng.multinomial(4, np.full(12, 1 / 12), size=30)
    levels = [0, 0.125, 0.25, 0.33, 0.5, 0.99, 1]
    pooled = (np.repeat(bags, row, axis=0).reshape(-1, 2) for row in copies)
    expected = [np.quantile(rows, levels, axis=0, method="inverted_cdf") for rows in pooled]
    assert_array_equal(own.mixed(copies / 4).quantile(levels), expected)
