import numpy as np
import pytest
from scipy.optimize import minimize

import kernelmean as km
from kernelmean import kernels
from tests.robust.plain import brute_force_monk, mean_point

LINEAR = kernels.Linear()


def of_single_rows(points):
    return mean_point(km.monk_embed(points, LINEAR, blocks=len(points), rng=0))


@pytest.mark.parametrize(("count", "width"), [(4, 2), (5, 2), (5, 4), (7, 3)])
def test_no_point_does_better_by_brute_force(rng, count, width):
    points = rng.normal(size=(count, width))
    points[0] *= 100
    found = of_single_rows(points)
    search = minimize(lambda f: brute_force_monk(points - f), found + 0.1, method="Nelder-Mead")
    assert brute_force_monk(points - found) <= search.fun + 1e-6


def test_three_points_give_the_centre_of_the_inscribed_circle():
    assert of_single_rows(np.array([[0, 0], [3, 0], [0, 4.0]])) == pytest.approx([1, 1], abs=1e-5)


@pytest.mark.parametrize("count", [1, 7, 27])
def test_on_numbers_it_is_the_median_of_means(rng, count):
    x = rng.standard_t(2, 200)
    found = mean_point(km.monk_embed(x, LINEAR, blocks=count, rng=3))
    assert found == pytest.approx(km.median_of_means(x, blocks=count, rng=3), abs=1e-3)


@pytest.mark.parametrize("blocks", ["auto", 13, 31])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_bad_rows_and_an_offset_do_not_move_it(rng, blocks, offset):
    x = rng.normal(size=(2000, 3)) + offset
    x[:5, 0] = [offset + 1e5, -1e40, 1e140, 1e300, np.nan]
    found = km.monk_embed(x, LINEAR, blocks=blocks, rng=0)
    assert found.weights.sum() == pytest.approx(1)
    assert np.linalg.norm(mean_point(found) - offset) < 0.15


def test_under_a_kernel_that_overflows(rng):
    x, kernel = rng.normal(0, 0.3, 600), kernels.Exponential()
    found = km.monk_embed(np.r_[x, 2000, 15], kernel, rng=0)
    assert (found - km.embed(x, kernel)).norm() < 0.05


def test_on_clean_data_it_is_near_the_mean(rng):
    x = rng.normal(size=(600, 3))
    assert (km.monk_embed(x, rng=0) - km.embed(x)).norm() < 0.03
    assert mean_point(km.monk_embed([4.0] * 30, LINEAR)) == pytest.approx(4)


def test_too_many_bad_rows_or_blocks(rng):
    x = np.r_[rng.normal(size=4500), [1e4] * 500]
    with pytest.warns(km.KernelMeanWarning, match="robust_embed"):
        km.monk_embed(x, LINEAR, rng=0)
    with pytest.raises(km.InputError, match="at most 1,000"):
        km.monk_embed(x, LINEAR, blocks=1001)
    with pytest.raises(km.InputError, match=r"5 blocks.*x has 3"):
        km.monk_embed([1, 2, 3], blocks=5)


def test_blocks_can_be_given_and_the_result_says_if_it_is_exact():
    x, labels = np.array([0, 2, np.nan, 4, 6, 50, 70]), [7, 7, 1, 3, 3, 9, 9]
    found = km.monk_embed(x, LINEAR, blocks=labels)
    assert mean_point(found) == pytest.approx(5, abs=1e-5)
    assert repr(found).endswith("blocks=3, exact=True)")
    assert (2 * found - found).norm() == pytest.approx(found.norm())
    assert not km.monk_embed(np.arange(30), LINEAR, blocks=17, rng=0).exact
    with pytest.raises(km.InputError, match="each of its 7 rows"):
        km.monk_embed(x, LINEAR, blocks=labels[1:])
