import numpy as np
import pytest
from scipy import stats

from kernelmean import kernels
from kernelmean.comparison.intervals.bounds import (
    REPLICATES,
    Bounder,
    kuiper_floor,
    lower_of_largest,
    upper_quantile,
)
from kernelmean.comparison.intervals.rows import WeightedRows
from kernelmean.design.arguments import design_for
from tests.level import RUNS, most_rejections
from tests.pooling import pool


def bounder(n, m, rng, weights=None, **study):
    samples = pool(np.zeros(n), np.zeros(m), kernels.Linear())
    design = design_for(samples, **study)
    rows = WeightedRows.of(samples.rows, samples.labels, weights, design)
    return Bounder(rows, design.bootstrap(samples, REPLICATES, rng, 256), 0.05)


def shifted(n, m, shift):
    return lambda rng: np.append(rng.normal(size=n), rng.normal(shift, size=m))


def flags(n, m, p, q):
    return lambda rng: np.append(rng.random(n) < p, rng.random(m) < q)


def clustered(rng):
    return np.repeat(rng.normal(size=12), 10) + 0.3 * rng.normal(size=120)


def opposed(rng):
    x = rng.random(100) < 0.4
    return np.append(x, ~x)


UNEVEN = np.exp(np.random.default_rng(1).normal(size=300))
STRATA = np.concatenate([np.arange(60) // 2, np.arange(180) // 6])
CASES = {
    "no shift": (100, 100, shifted(100, 100, 0), 0, {}),
    "shift": (40, 200, shifted(40, 200, 1), 2 * stats.norm.cdf(0.5) - 1, {}),
    "nearly separated": (6, 6, shifted(6, 6, 3), 2 * stats.norm.cdf(1.5) - 1, {}),
    "flags": (200, 200, flags(200, 200, 0.4, 0.6), 0.2, {}),
    "rare flags": (30, 200, flags(30, 200, 0.06, 0), 0.06, {}),
    "common flags": (15, 15, flags(15, 15, 0.04, 0.96), 0.92, {}),
    "many levels": (15, 300, lambda rng: rng.integers(100, size=315), 0, {"ordered": False}),
    "few runs": (60, 60, clustered, 0, {"run_length": 10}),
    "opposed pairs": (100, 100, opposed, 0.2, {"paired": True}),
    "weights": (150, 150, flags(150, 150, 0.3, 0.5), 0.2, {"weights": UNEVEN}),
    "tiny strata": (60, 180, shifted(60, 180, 0), 0, {"strata": STRATA}),
}


@pytest.mark.parametrize("case", CASES)
def test_the_bounds_cover(rng, case):
    n, m, draw, truth, options = CASES[case]
    study = {name: own for name, own in options.items() if name != "ordered"}
    misses = np.zeros(2)
    for _ in range(10):
        own = bounder(n, m, rng, **study)
        for _ in range(RUNS // 10):
            bounds = own.bounds(draw(rng), ordered=options.get("ordered", True))
            misses += [not bounds.lower <= truth <= bounds.upper, bounds.one_sided(0.05) < truth]
    assert np.all(misses <= most_rejections(0.05))


def test_the_largest_of_many_unchanged_columns_is_not_above_zero(rng):
    own, misses = bounder(40, 40, rng), np.zeros(2)
    for _ in range(RUNS):
        each = [own.bounds(values, ordered=False) for values in rng.integers(3, size=(10, 80))]
        misses += [lower_of_largest(each) > 0, max(bounds.lower for bounds in each) > 0]
    assert misses[0] <= most_rejections(0.05) < misses[1]


def test_columns_that_are_clearly_smaller_cost_the_largest_nothing(rng):
    own = bounder(500, 500, rng)
    each = [own.bounds(shifted(500, 500, shift)(rng), ordered=True) for shift in (1.5, 0, 0, 0)]
    assert lower_of_largest(each) == pytest.approx(each[0].lower)
    assert each[0].upper - each[0].lower < 0.17


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("n", [2, 5, 40, 1000])
def test_constant_samples_leave_room_for_what_was_not_drawn(rng, n, ordered):
    own, unseen = bounder(n, 1000, rng), 1 - 0.05 ** (1 / n)
    assert unseen <= own.bounds(np.zeros(n + 1000), ordered=ordered).upper < 1.3 * unseen
    assert own.bounds(np.arange(n + 1000) < n, ordered=ordered).lower <= 1 - unseen


def test_pairs_that_agree_give_narrower_bounds(rng):
    values = np.tile(rng.normal(size=300), 2)
    assert bounder(300, 300, rng, paired=True).bounds(values, ordered=True).upper < 0.011
    assert bounder(300, 300, rng).bounds(values, ordered=True).upper > 0.06


def test_the_floor_under_complete_separation_solves_its_equation():
    critical = -20 * np.log((1 + kuiper_floor(1.0, 20, 0.05)) / 2)
    assert 2 * (2 * critical - 1) * np.exp(-critical) == pytest.approx(0.025, rel=1e-4)
    assert kuiper_floor(1.0, 8, 0.05) == 0


@pytest.mark.parametrize("alpha", [0.05, 1e-6])
def test_extreme_quantiles_are_extrapolated(alpha):
    norms = stats.halfnorm.ppf(np.arange(1, REPLICATES + 1) / (REPLICATES + 1))
    assert upper_quantile(norms, alpha) == pytest.approx(stats.halfnorm.isf(alpha))
