import numpy as np
import pytest

import kernelmean as km
from kernelmean.core.errors import InputError
from kernelmean.kernels import (
    FuzzyCrossProduct,
    Gaussian,
    InverseGeneralizedVariance,
    Linear,
    PersistenceWeighted,
)
from tests.kernels.domains import assert_works_everywhere, gram

FUZZY = [{1: 0.5, 2: 1.0}, {2: 0.2, 4: 0.9, 5: 0}, {}, {7: 0.3}, {1: 1, 4: 0.1}]


@pytest.fixture
def diagrams(rng):
    return [rng.uniform(size=(n, 2)).cumsum(axis=1) for n in (3, 0, 5, 1, 4, 2)] + [[]]


@pytest.fixture
def clouds(rng):
    return [rng.normal(rng.normal(size=3), size=(n, 3)) for n in rng.integers(1, 9, size=40)]


def test_works_everywhere(diagrams, clouds, rng):
    assert_works_everywhere(FuzzyCrossProduct(), FUZZY)
    assert_works_everywhere(FuzzyCrossProduct(Gaussian(), Gaussian()), FUZZY)
    assert_works_everywhere(PersistenceWeighted(), diagrams)
    assert_works_everywhere(InverseGeneralizedVariance(), clouds)
    assert_works_everywhere(InverseGeneralizedVariance(), rng.normal(size=(6, 5)))


def bell(x, y):
    return np.exp(-np.sum(np.subtract(x, y) ** 2) / 2)


@pytest.mark.parametrize(
    ("kernel", "base", "membership"),
    [
        (FuzzyCrossProduct(), np.equal, np.multiply),
        (FuzzyCrossProduct(Linear()), np.multiply, np.multiply),
        (FuzzyCrossProduct(Gaussian(1)), bell, np.multiply),
        (FuzzyCrossProduct(membership=Gaussian(1)), np.equal, bell),
    ],
)
def test_fuzzy_cross_product_matches_its_definition(kernel, base, membership):
    def value(a, b):
        return sum(base(x, y) * membership(a[x], b[y]) for x in a for y in b if a[x] and b[y])

    np.testing.assert_allclose(kernel(FUZZY), gram(value, FUZZY))


def test_rows_of_degrees_and_crisp_sets(rng):
    rows = rng.uniform(size=(4, 3))
    np.testing.assert_allclose(FuzzyCrossProduct()(rows), rows @ rows.T)
    assert FuzzyCrossProduct()([{"a", "b", 3}], [{"b": 0.5, 3: 1}]) == 1.5
    assert FuzzyCrossProduct(Gaussian(1))([{}]) == 0


def test_persistence_weighted_matches_its_definition(diagrams):
    def value(a, b):
        weight = lambda x: np.arctan(((x[1] - x[0]) / 0.4) ** 2)  # noqa: E731
        return sum(weight(x) * weight(y) * bell(x / 0.3, y / 0.3) for x in a for y in b)

    kernel = PersistenceWeighted(0.6, 0.4, 2).rescaled(0.5)
    np.testing.assert_allclose(kernel(diagrams), gram(value, diagrams))


def test_diagrams_without_lasting_points_are_zero():
    assert km.mmd([[], [(1, 1)]], [np.empty((0, 2))], PersistenceWeighted()) == 0


def test_inverse_generalized_variance_matches_its_definition(clouds):
    def value(a, b):
        weights = np.r_[np.full(len(a), 1 / len(a)), np.full(len(b), 1 / len(b))]
        covariance = np.cov(np.vstack([a, b]).T, aweights=weights, bias=True)
        return 1 / np.linalg.det(np.eye(3) + covariance / 0.7)

    np.testing.assert_allclose(InverseGeneralizedVariance(0.7)(clouds), gram(value, clouds))


def test_defaults_ignore_units_and_survive_a_wild_point(diagrams, clouds):
    for kernel, items in (PersistenceWeighted(), diagrams), (InverseGeneralizedVariance(), clouds):
        moved = [np.multiply(item, 1000) + 1e9 for item in items]
        np.testing.assert_allclose(kernel.fit(moved)(moved), kernel.fit(items)(items), atol=1e-7)
    for far in 1e10, 1e200:
        wild = np.vstack([clouds[0], np.full(3, far)])
        assert InverseGeneralizedVariance(1)([wild], [wild, *clouds]).max() < 1e-15


@pytest.mark.parametrize(
    ("kernel", "good", "bad", "message"),
    [
        (FuzzyCrossProduct(), {"a": 1}, {"a": 1.5}, "row 1 of y, 'a' has the membership 1.5"),
        (FuzzyCrossProduct(), {"a": 1}, {"a": np.nan}, "membership nan"),
        (FuzzyCrossProduct(), {"a": 1}, "a", "row 1 of y is 'a'"),
        (FuzzyCrossProduct(Gaussian()), {1: 1}, {"a": 1}, "the elements of y"),
        (PersistenceWeighted(), [(0, 1)], [(0, np.inf)], "row 1 of y has a point that never dies"),
        (PersistenceWeighted(), [(0, 1)], [(0, 1), (2, 1)], "Point 1 .* dies before"),
        (PersistenceWeighted(), [(0, 1)], [(0, 1, 2)], "needs diagrams, but row 1 of y"),
        (PersistenceWeighted(), [(0, 1)], [(0, np.nan)], "NaN at row 1"),
        (InverseGeneralizedVariance(), [[0, 1]], [], "row 1 of y is"),
        (InverseGeneralizedVariance(), [[0, 1]], [[0, 1, 2]], "row 1 of y has 3 columns"),
    ],
)
def test_unsuitable_items_are_named(kernel, good, bad, message):
    with pytest.raises(InputError, match=message):
        km.mmd([good], [good, bad], kernel)
