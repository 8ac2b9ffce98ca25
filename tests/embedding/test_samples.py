from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.embedding.discrepancy import samples_mmd
from kernelmean.embedding.landmarks import Landmarks
from kernelmean.embedding.nystrom import orthonormal_basis
from kernelmean.embedding.samples import Samples
from tests.pooling import pool

GAUSSIAN = kernels.Gaussian(1.0)


def test_every_selection_leads_back_to_the_given_rows():
    data = {"a": [0, np.nan, 2], "b": [10, 11], "c": [20, 21, np.inf, 23]}
    whole = Samples.of(data, GAUSSIAN, drop_nonfinite=True)
    some = whole.take(whole.values != 10).without_unusable(np.arange(6) == 3)
    assert (whole.sizes, some.sizes, some.given_sizes) == ((2, 2, 3), (2, 1, 2), (3, 2, 4))
    assert some.labels.tolist() == [0, 0, 1, 2, 2]
    for row, value in zip(some.rows, some.values, strict=True):
        label, position = some.locate(row)
        assert data[some.names[label]][position] == value
    assert [own.tolist() for own in some.positions(some.unusable)] == [[1], [], [0, 2]]
    assert [own.values.tolist() for own in some.each] == [[0, 2], [11], [21, 23]]


def test_any_two_of_k_samples_give_their_mmd(rng):
    data = dict(zip("abc", rng.normal(size=(3, 20, 2)), strict=True))
    samples = Samples.of(data, GAUSSIAN)
    found = samples.embedding(samples.contrast(2, 0)).norm()
    assert found == pytest.approx(km.mmd(data["c"], data["a"], GAUSSIAN))


def test_a_whole_weight_counts_like_that_many_copies(rng):
    (x, y), weights = rng.normal(size=(2, 10)), rng.integers(1, 4, size=20)
    weighted = replace(pool(x, y, GAUSSIAN), weights=weights).take(np.arange(20) != 0)
    copies = np.repeat(x[1:], weights[1:10]), np.repeat(y, weights[10:])
    assert samples_mmd(weighted) == pytest.approx(km.mmd(*copies, GAUSSIAN))


def test_columns_are_the_users_and_measures_are_the_kernels(rng):
    table = pd.DataFrame({"u": rng.normal(size=9), "v": rng.normal(size=9)})
    samples = pool(table, table, kernels.Table(columns=["v"]))
    assert (list(samples.columns.columns), list(samples.measures.columns)) == (["u", "v"], ["v"])
    series = pool(*rng.normal(size=(2, 9, 12)), kernels.SeriesSummary())
    assert series.columns is None
    assert len(series.measures) == 18
    assert pool(["ab", "b"], ["a", "ba"]).measures is None


def test_the_cost_of_a_kernel_and_not_its_tiles_chooses_the_method(rng):
    class SmallTiles(kernels.Gaussian):
        def tile_size(self, items):
            return 32

    x, y = rng.normal(size=(2, 3300))
    assert km.two_sample_test(x, y, SmallTiles(1.0), n_resamples=9).method == "permutation"


@pytest.mark.parametrize("rank", [0, 3, 8])
def test_nystrom_features_of_the_landmarks_reproduce_their_gram_matrix(rng, rank):
    points = rng.normal(size=(8, rank)) * np.geomspace(1e-4, 1e4, 8)[:, None]
    gram = points @ points.T
    features = gram @ orthonormal_basis(gram)
    assert features.shape == (8, max(rank, 1))
    assert features @ features.T == pytest.approx(gram, rel=1e-6)


@pytest.mark.parametrize("kernel", [GAUSSIAN, kernels.Linear()])
def test_the_mmd_on_landmarks_is_near_the_exact_one(rng, kernel):
    x, y = rng.normal(size=(2, 1500, 2)) + np.reshape([50, 50.5], (2, 1, 1))
    found = Landmarks(pool(x, y, kernel), np.arange(0, 3000, 3)).mmd()
    assert found == pytest.approx(km.mmd(x, y, kernel), rel=1e-4)


@pytest.mark.parametrize("columns", [1, 3, 300])
def test_reordered_rows_are_held_once(columns):
    x, y = np.random.default_rng(0).normal(size=(2, 4, columns))
    whole, order = Samples.of({"x": x, "y": y}, GAUSSIAN), np.array([2, 0, 3, 1, 7, 6, 4, 5])
    moved = whole.at(order)
    assert np.shares_memory(moved.items.parts[0], moved.values)
    for part, given in zip(moved.items.parts, whole.items.parts, strict=True):
        np.testing.assert_array_equal(part, given[order])
