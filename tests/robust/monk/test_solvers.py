import numpy as np
import pytest

from kernelmean.robust.monk import hull, solvers
from kernelmean.robust.monk.hull import UNFINISHED, nearest_point
from kernelmean.robust.monk.solvers import exact_values, maximise_median
from tests.robust.plain import brute_force_monk, hull_distance, lower_median


def random_blocks(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rng.integers(1, 10), rng.choice([1, 2, 3, 20])))
    points += rng.choice([0, 0.5, 3])
    if seed % 3 == 0:
        points[: len(points) // 3] *= 1000
    return np.round(points) if seed % 4 == 0 else points


@pytest.mark.parametrize("width", [2, 30, 200])
def test_the_hull_distance_is_that_of_least_squares(rng, width):
    points = rng.normal(size=(80, width)) + 3 / width
    norms = np.linalg.norm(points, axis=1)
    units, members, mix = points / norms[:, None], np.arange(80) < 60, np.zeros(80)
    for _ in range(2):  # the second time from the first answer
        found = nearest_point(units @ units.T, norms, members, mix, 0.0)
        assert found == pytest.approx(hull_distance(points[members]), abs=1e-9)
        members = ~np.roll(members, 30)


def test_exact_is_the_brute_force_search_and_local_a_lower_bound():
    met = []
    for seed in range(120):
        points = random_blocks(seed)
        exact, local = (maximise_median(points @ points.T, name) for name in ("exact", "local"))
        assert exact.value == pytest.approx(brute_force_monk(points), abs=1e-6)
        assert local.value <= exact.value + 1e-7
        met.append(local.value >= exact.value - 1e-7)
        for solution in (exact, local) if exact.value else ():
            witness = solution.weights @ points
            assert np.linalg.norm(witness) == pytest.approx(1)
            assert lower_median(points @ witness) == pytest.approx(solution.value, abs=1e-6)
    assert np.mean(met) >= 0.95


@pytest.mark.parametrize("size", [1e8, 1e15, 1e100])
@pytest.mark.parametrize("solver", ["exact", "local"])
def test_huge_blocks_act_as_directions(rng, size, solver):
    points = rng.normal(size=(7, 3)) + 1
    huge = np.r_[size, size, np.ones(5)][:, None] * points
    solution = maximise_median(huge @ huge.T, solver)
    points[:2] *= 1e6
    assert solution.value == pytest.approx(brute_force_monk(points), rel=1e-5)
    assert lower_median(huge @ (solution.weights @ huge)) == pytest.approx(solution.value)


def test_huge_blocks_that_cancel_never_inflate_the_value(rng):
    for size in 10.0 ** np.arange(3, 30):
        points = rng.normal(size=(7, 5)) + 1
        points[:2] += np.outer([size, -2 * size], rng.normal(size=5))
        solution = maximise_median(points @ points.T, "exact")
        attained = lower_median(points @ (solution.weights @ points))
        assert attained == pytest.approx(solution.value, rel=1e-3)


def test_a_batch_gives_each_problem_its_own_value(rng):
    points = rng.normal(size=(30, 7, 4))
    points[0] = 0.0
    values = exact_values(points @ points.transpose(0, 2, 1))
    assert values == pytest.approx([brute_force_monk(one) for one in points], abs=1e-7)


def test_a_long_search_returns_to_python_and_goes_on(rng, monkeypatch):
    calls, branch = [], solvers._branch
    monkeypatch.setattr(solvers, "_branch", lambda *state: calls.append(1) or branch(*state))
    norms = rng.uniform(1, 1.01, 17)
    value = maximise_median(np.diag(norms**2), "exact").value
    assert value == pytest.approx(np.sum(np.sort(norms)[-9:] ** -2) ** -0.5)
    assert len(calls) > 1


def test_a_large_hull_returns_to_python_and_goes_on():
    cosines, norms, members, mix = (
        np.eye(2600),
        np.ones(2600),
        np.arange(2600) < 1200,
        np.zeros(2600),
    )
    assert hull.hull_distance(cosines, norms, members, mix, 0.0) == UNFINISHED
    assert nearest_point(cosines, norms, members, mix, 0.0) == pytest.approx(1200**-0.5)
