import numpy as np
import pytest

from kernelmean.embedding.simplex import project_to_simplex, project_to_strata


@pytest.mark.parametrize("scale", [0.01, 1, 100])
def test_no_vertex_is_in_a_better_direction(rng, scale):
    matrix = scale * rng.normal(size=(200, 7))
    found = project_to_simplex(matrix)
    assert found.min() >= 0
    np.testing.assert_allclose(found.sum(axis=1), 1)
    gaps = matrix - found
    assert np.all(gaps.max(axis=1) <= (gaps * found).sum(axis=1) + 1e-10)


def test_probabilities_stay_and_huge_entries_do_no_harm():
    rows = [[0.2, 0.8, 0], [1e300, 0, -1e300], [1e20, 1e20, 0], [0, 0, 0]]
    expected = [[0.2, 0.8, 0], [1, 0, 0], [0.5, 0.5, 0], [1 / 3] * 3]
    np.testing.assert_allclose(project_to_simplex(rows), expected, atol=1e-15)


@pytest.mark.parametrize("scale", [0.1, 3, 1e4])
@pytest.mark.parametrize("cap", [1.0, 1.5, np.inf])
def test_each_stratum_gets_the_shift_that_bisection_finds(rng, scale, cap):
    values, masses = scale * rng.normal(size=300), rng.exponential(size=300)
    strata, caps = rng.integers(20, size=300), np.full(300, cap)
    low, high = np.full(20, -1e6), np.full(20, 1e6)
    for _ in range(80):
        middle = (low + high) / 2
        expected = np.clip(values - middle[strata], 0, cap)
        enough = np.bincount(strata, masses * (expected - 1)) >= 0
        low, high = np.where(enough, middle, low), np.where(enough, high, middle)
    np.testing.assert_allclose(project_to_strata(values, masses, strata, caps), expected, atol=1e-8)
