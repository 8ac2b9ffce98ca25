import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import kernelmean as km
from kernelmean import kernels

GRID = np.linspace(-2, 2, 100)


def normal(mean, rng):
    return rng.normal(mean, 1, 20)


def test_the_weights_are_exponential_in_the_squared_mmd(rng):
    observed, kernel, noise = normal(0, rng), kernels.Gaussian(1.0), normal(0, rng)
    weights = km.abc(observed, lambda mean, _: mean + noise, GRID, kernel).weights[0]
    used = weights > 1e-30
    squares = np.array([km.mmd(observed, mean + noise, kernel) ** 2 for mean in GRID[used]])
    assert np.corrcoef(squares, np.log(weights[used]))[0, 1] == pytest.approx(-1)
    assert_allclose([weights.sum(), 1 / (weights @ weights)], [1, 10])


def test_the_posterior_is_near_the_conjugate_one(rng):
    observed = normal(0.5, rng)
    posterior = km.abc(observed, normal, rng.normal(size=625), rng=rng)
    mean = posterior.mean()[0]
    assert mean == pytest.approx(observed.sum() / 21, abs=0.12)
    assert 0.8 < np.sqrt(21 * posterior.expect((posterior.support - mean) ** 2)[0]) < 1.5


def test_exact_matches_share_the_weight():
    posterior = km.abc([1], lambda p, _: [int(p > 0)], GRID, rng=0)
    assert_allclose(posterior.weights[0], (GRID > 0) / 50)


@pytest.mark.filterwarnings("ignore:Left out 1 row of observed")
def test_the_robust_form_ignores_bad_rows(rng):
    clean, kernel = normal(1, rng), kernels.Linear()
    dirty = np.append(clean, [100, 100, np.nan])
    found = km.abc(dirty, normal, GRID, kernel, robust=True, rng=0)
    assert_allclose(found.mean(), clean.mean(), atol=0.25)
    with pytest.raises(km.InputError, match=r"NaN at row 22.*robust=True"):
        km.abc(dirty, normal, GRID)


def test_models_are_chosen_from_strings(rng):
    def simulate(letters, rng):
        return ["".join(rng.choice(list(letters), 15)) for _ in range(3)]

    assert km.abc(simulate("AG", rng), simulate, ["AC", "AG"] * 50, rng=0).mode() == ["AG"]


def test_a_table_with_gaps_is_a_failed_simulation(rng):
    def simulate(row, rng):
        return pl.DataFrame({"size": normal(row["mean"] if row["mean"] > 0 else np.nan, rng)})

    with pytest.warns(km.KernelMeanWarning) as caught:
        km.abc(simulate({"mean": 1}, rng), simulate, pl.DataFrame({"mean": GRID[::4] + 0.01}))
    assert "NaN or an infinity for 13 of 25 draws, first for row 0" in str(caught[0].message)
    assert "effective sample size of about 3" in str(caught[-1].message)


def test_a_simulator_that_ignores_its_parameter_is_flagged():
    with pytest.warns(km.KernelMeanWarning, match="the posterior is the prior"):
        km.abc(GRID, lambda *_: GRID, GRID)


def test_data_that_no_simulation_resembles_are_flagged(rng):
    with pytest.warns(km.KernelMeanWarning, match="far from every simulation"):
        km.abc(normal(5, rng), normal, GRID, rng=0)


@pytest.mark.parametrize(
    ("simulate", "message"),
    [
        (None, "must be a function"),
        (lambda *_: [np.nan], "NaN or an infinity for 100 of 100"),
        (lambda *_: np.nan, "NaN or an infinity for 100 of 100"),
        (lambda *_: np.ones((3, 2)), "simulation for row 0 of parameters has 2 columns"),
        (lambda *_: None, "simulation for row 0 of parameters must be"),
    ],
)
def test_a_bad_simulator_is_named(simulate, message):
    with pytest.raises(km.InputError, match=message):
        km.abc(GRID, simulate, GRID)


def test_an_empty_column_is_a_failure_even_if_the_data_have_gaps(rng):
    def simulate(mean, rng):
        return pd.DataFrame({"v": rng.normal(mean, 1, 20) if mean > -1 else np.full(20, np.nan)})

    observed = pd.DataFrame({"v": [*rng.normal(size=19), np.nan]})
    with pytest.warns(km.KernelMeanWarning, match="returned a NaN"):
        km.abc(observed, simulate, np.linspace(-1.2, 2, 115), rng=0)
