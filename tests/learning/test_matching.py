from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize

import kernelmean as km
from kernelmean import kernels
from kernelmean.data.table.frame import Frame
from kernelmean.learning.calibration import calibrated
from kernelmean.learning.matching import TableEnergy, matching_weights
from tests.pooling import pool


def matched(source, target, **options):
    tables = (
        own if isinstance(own, pl.DataFrame) else Frame.of_matrix(own) for own in (source, target)
    )
    return matching_weights(pool(*tables, TableEnergy()), **options)


def quadratic_programme(quadratic, linear, base, cap, strata):
    """Minimise wᵀQw − 2 linear·w with a general solver."""
    members = 1.0 * (strata == np.unique(strata)[:, None])
    return minimize(
        lambda w: (w @ quadratic @ w - 2 * linear @ w, 2 * (quadratic @ w - linear)),
        base,
        jac=True,
        method="SLSQP",
        bounds=[(0, cap)] * len(base),
        constraints={"type": "eq", "fun": lambda w: members @ (w - base), "jac": lambda w: members},
        options={"ftol": 1e-15, "maxiter": 1000},
    ).x


@pytest.mark.parametrize("kernel", [kernels.Energy(), kernels.Gaussian(1), kernels.Linear()])
@pytest.mark.parametrize(("max_weight", "weighted"), [(None, False), (2.5, True)])
def test_the_weights_solve_the_quadratic_programme(rng, kernel, max_weight, weighted):
    x, y = rng.normal(size=(30, 2)), rng.normal(0.7, 1, size=(20, 2))
    samples = replace(pool(x, y, kernel), weights=rng.uniform(1, 4, 50) if weighted else None)
    masses, gram = samples.mean_weights(), kernel(np.vstack([x, y]))
    base, variance = masses[:30], masses @ gram.diagonal() / 2 - masses @ gram @ masses / 4
    quadratic = gram[:30, :30] + np.diag(0.1 * variance * (base @ base) / base)
    linear, cap = gram[:30, 30:] @ masses[30:], (max_weight or 30) / 30
    expected = quadratic_programme(quadratic, linear, base, cap, np.zeros(30))
    found = matching_weights(samples, max_weight=max_weight)
    np.testing.assert_allclose(found, 30 * expected, atol=2e-3)


def test_calibration_keeps_the_total_of_each_stratum(rng):
    features, base = rng.normal(0.5, 1, size=(40, 4)), rng.uniform(0.01, 0.04, 40)
    strata, quadratic = 3 * rng.integers(5, size=40), features @ features.T + np.diag(0.01 / base)
    expected = quadratic_programme(quadratic, np.zeros(40), base, 0.06, strata)
    found = calibrated(features, base, 0.01, strata=strata, cap=0.06)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert found.min() == 0
    assert found.max() == pytest.approx(0.06)


def test_a_table_with_categories_and_gaps_is_matched_in_any_order(rng):
    def table(rows, shift, share):
        number = np.where(rng.random(rows) < share, np.nan, rng.normal(shift, 1, rows))
        return pl.DataFrame({"x": number, "kind": np.where(rng.random(rows) < share, "p", "q")})

    source, target = table(1500, 0, 0.2), table(500, 0.5, 0.4)
    weights, order = matched(source, target), rng.permutation(1500)
    assert weights.min() >= 0
    assert weights.mean() == pytest.approx(1)
    for measure in pl.col("x").is_nan(), pl.col("x").fill_nan(0), pl.col("kind") == "p":
        found = np.average(source.select(measure).to_series(), weights=weights)
        assert found == pytest.approx(target.select(measure.mean()).item(), abs=0.01)
    np.testing.assert_allclose(matched(source[order], target[::-1]), weights[order], atol=1e-3)


def test_wild_values_and_units_do_no_harm(rng):
    source, target = rng.normal(size=(600, 2)), rng.normal(0.5, 1, size=(400, 2))
    source[:12, 0], target[:4, 1] = [1e300, -1e9, 1e4] * 4, 1e200
    weights = matched(source, target)
    found = np.average(source[12:], axis=0, weights=weights[12:])
    np.testing.assert_allclose(found, target[4:].mean(axis=0), atol=0.05)
    np.testing.assert_allclose(matched(source * [1, 1e-9], target * [1, 1e-9]), weights, atol=1e-2)


def test_other_domains_are_matched_under_their_own_kernel():
    source, target = ["AAAAAAAA"] * 30 + ["CCCCCCCC"] * 10, ["AAAAAAAA"] * 10 + ["CCCCCCCC"] * 30
    expected = [1 / 3] * 30 + [3] * 10
    np.testing.assert_allclose(matching_weights(pool(source, target)), expected, rtol=0.02)


def test_weights_stay_equal_if_nothing_can_be_gained(rng):
    x = rng.normal(size=50)
    np.testing.assert_allclose(matched(x, x), 1, atol=1e-3)
    np.testing.assert_allclose(matched(np.ones(5), np.ones(9)), 1)
    np.testing.assert_allclose(matched(x, x + 1, max_weight=1), 1)


def test_a_base_weight_of_zero_stays(rng):
    samples = pool(rng.normal(size=20), rng.normal(size=20))
    weights = matching_weights(replace(samples, weights=np.arange(40) % 2))
    assert not weights[::2].any()
    assert weights.mean() == pytest.approx(1)


def test_an_impossible_cap_is_refused():
    with pytest.raises(km.InputError, match="max_weight must be at least 1; got"):
        matched(np.arange(5), np.arange(5), max_weight=0.5)


def test_the_survey_weighted_to_the_treated_gives_the_experiments_effect(data):
    table = pl.read_csv(data / "tables" / "lalonde.csv.gz")
    survey, treated = table.filter(group="survey"), table.filter(group="treated")
    weights = matched(survey.drop("re78", "group"), treated.drop("re78", "group"))
    effect = treated["re78"].mean() - np.average(survey["re78"], weights=weights)
    assert effect == pytest.approx(1794, abs=400)
