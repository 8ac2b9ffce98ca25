import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import kernelmean as km
from kernelmean import kernels
from kernelmean.core.errors import withheld
from kernelmean.inference.goodness import api, stein
from tests.level import simulate_level

SHAPE = np.array([[2.0, 1.0], [1.0, 1.0]])


@pytest.fixture
def few_resamples(monkeypatch):
    monkeypatch.setattr(api, "_RESAMPLES", 99)


def test_the_level_holds_for_distributions(rng, few_resamples):
    laws = [stats.beta(0.05, 0.05), stats.cauchy(), stats.poisson(1), stats.expon()]

    def pvalue():
        law = laws[rng.integers(len(laws))]
        x = law.rvs(5, random_state=rng)
        return km.goodness_of_fit(x, law, kernels.Gaussian(), rng=rng).pvalue

    with withheld():
        assert np.mean(simulate_level(pvalue) <= 0.25) > 0.15


def test_the_level_holds_for_scores_with_edges_and_heavy_tails(rng, few_resamples):
    models = [
        (rng.random, np.zeros_like),
        (rng.standard_exponential, lambda x: -np.ones_like(x)),
        (lambda size: rng.gamma(0.5, size=size), lambda x: -0.5 / x - 1),
        (rng.standard_cauchy, lambda x: -2 * x / (1 + x * x)),
    ]

    def pvalue():
        draw, score = models[rng.integers(len(models))]
        return km.goodness_of_fit(draw((30, rng.integers(1, 3))), score, rng=rng).pvalue

    assert np.mean(simulate_level(pvalue) <= 0.25) > 0.15


def test_the_level_holds_for_a_score_with_bad_rows(rng, few_resamples):
    def pvalue():
        x = rng.normal(size=40)
        x[:4] = rng.choice([0.0, 1.3, 1e200])
        return km.goodness_of_fit(x, np.negative, contamination=0.1, rng=rng).pvalue

    simulate_level(pvalue)


@pytest.mark.parametrize(
    "model",
    [stats.norm(), stats.Normal() if hasattr(stats, "Normal") else stats.norm(), np.negative],
)
def test_a_shift_is_found_and_bad_rows_are_not(rng, model):
    x = rng.normal(size=300)
    assert not km.goodness_of_fit(x, model, rng=0).reject
    assert km.goodness_of_fit(x + 0.3, model, rng=0).reject
    assert km.goodness_of_fit(x * 1.5, model, rng=0).reject
    x[:15] = 30 + rng.random(15)
    assert km.goodness_of_fit(x, model, rng=0).reject
    x[0] = np.nan
    assert not km.goodness_of_fit(x, model, contamination=0.05, rng=0).reject
    assert km.goodness_of_fit(x - 0.6, model, contamination=0.05, rng=0).reject


def test_multivariate_models_are_told_apart(rng):
    normal, student = (
        stats.multivariate_normal([1, 2], SHAPE),
        stats.multivariate_t([1, 2], SHAPE, 2),
    )
    for law, other in (normal, student), (student, normal):
        x = law.rvs(150, random_state=rng)
        assert not km.goodness_of_fit(x, law, rng=0).reject
        assert km.goodness_of_fit(x, other, rng=0).reject
        x[:6] = 1e300
        assert km.goodness_of_fit(x, law, rng=0).reject
        assert not km.goodness_of_fit(x, law, contamination=0.04, rng=0).reject


def test_bad_rows_with_huge_scores_do_not_hide_a_misfit(rng):
    def score(rows):
        return -rows * np.sum(rows**2, axis=1, keepdims=True)

    x = rng.normal([0.5, 0], 0.8, (200, 2))
    x[:6, 0] = 1000
    assert km.goodness_of_fit(x, score, contamination=0.03, rng=0).reject


def test_angles_may_wrap_around(rng):
    x = rng.vonmises(3, 2, 200)
    assert not km.goodness_of_fit(x, stats.vonmises(2, loc=3), rng=0).reject
    assert km.goodness_of_fit(x, stats.vonmises(2, loc=2.5), rng=0).reject


def test_large_samples_use_landmarks(rng, monkeypatch):
    for name, value in ("_EXACT_ROWS", 100), ("_LANDMARKS", 30), ("_HELD_CELLS", 0):
        monkeypatch.setattr(stein, name, value)
    x = rng.normal(size=(600, 2))
    assert not km.goodness_of_fit(x, np.negative, rng=0).reject
    x[:18] = 9
    assert not km.goodness_of_fit(x, np.negative, contamination=0.03, rng=0).reject
    assert km.goodness_of_fit(x + 0.5, np.negative, contamination=0.03, rng=0).reject


@pytest.mark.parametrize(
    ("law", "value"), [(stats.expon(), -0.01), (stats.uniform(), 1.01), (stats.poisson(3), 2.5)]
)
def test_one_impossible_value_rejects_unless_it_is_allowed(law, value):
    x = np.append(law.ppf(np.linspace(0.01, 0.99, 99)), value)
    with pytest.warns(km.KernelMeanWarning, match="cannot produce 1 value .* row 99"):
        assert 0 < km.goodness_of_fit(x, law, rng=0).pvalue < 1e-100
    assert not km.goodness_of_fit(x, law, contamination=0.01, rng=0).reject


def test_the_sample_may_come_from_the_same_seed():
    x = np.random.default_rng(0).random(500) < 0.5
    assert km.goodness_of_fit(x, stats.bernoulli(0.5), rng=0).pvalue > 0.01


def test_a_value_on_an_edge_is_not_impossible(rng):
    assert not km.goodness_of_fit([0, *rng.random(98), 1], stats.uniform(), rng=0).reject


def test_the_statistic_is_the_mmd_of_the_normal_scores(rng):
    z = rng.normal(0.3, 1, 200)
    square = kernels.Gaussian(1)(z).mean() - 2**0.5 * np.exp(-z * z / 4).mean() + 3**-0.5
    result = km.goodness_of_fit(np.exp(z), stats.lognorm(1), kernels.Gaussian(1), rng=0)
    assert result.statistic == pytest.approx(square**0.5, rel=0.02)


def test_units_do_not_matter_and_a_dataframe_keeps_its_column_order(rng):
    x = rng.normal(size=(60, 2))
    expected = km.goodness_of_fit(x, np.negative, rng=0)
    units = np.array([1e-6, 1e6])
    frame = pl.DataFrame(x * units, schema=["b", "a"])
    found = km.goodness_of_fit(frame, lambda rows: -rows / units**2, rng=0)
    assert json.loads(json.dumps(found.to_dict())) == pytest.approx(expected.to_dict())
    assert found.to_dict()["type"] == "goodness_of_fit"


def test_rounded_values_get_a_warning(rng):
    with pytest.warns(km.KernelMeanWarning, match="Rounded"):
        km.goodness_of_fit(rng.normal(size=100).round(), stats.norm(), rng=0)


X = np.linspace(-1, 1, 40).reshape(20, 2)


@pytest.mark.parametrize(
    ("x", "model", "options", "message"),
    [
        (X, lambda x: x.sum(axis=1), {}, r"shape \(20,\) for rows of shape \(20, 2\)"),
        (X, lambda x: x.T, {}, "same shape"),
        (X, lambda x: None, {}, "real numbers"),
        (X, np.log, {}, "score is NaN or infinite in 10 of 20 rows, first at row 0"),
        (X, np.log, {"contamination": 0.1}, "allows 2"),
        (X, stats.norm(), {}, "2 columns, but the model has 1 dimension"),
        (X, stats.norm([0, 1]), {}, "are arrays"),
        (X, stats.norm(0, -1), {}, "not valid"),
        (X, stats.norm, {}, "family"),
        (X, stats.norm().logpdf, {}, "gradient"),
        (X, stats.gaussian_kde([1, 2, 4]), {}, "gradient"),
        (X, stats.dirichlet([1, 1]), {}, "call compare"),
        (X, stats.multivariate_normal([0, 0], np.ones((2, 2)), True), {}, "singular"),
        (X, np.negative, {"kernel": kernels.Linear()}, "kernel must be"),
        (X, np.negative, {"contamination": 5}, "contamination"),
        (X, np.negative, {"alpha": 1e-9}, "at least 0.0001"),
        (X[:5], np.negative, {}, "needs 10"),
        (X > 0, np.negative, {}, "too few different values"),
        ([1, np.nan], stats.norm(), {}, "NaN or an infinity in 1 of 2 rows, first at row 1"),
        (["a", "b"], stats.norm(), {}, "must hold numbers"),
        (pl.DataFrame({"a": ["u", "v"]}), stats.norm(), {}, "Column 'a'"),
    ],
)
def test_bad_input_is_named(x, model, options, message):
    with pytest.raises(km.InputError, match=message):
        km.goodness_of_fit(x, model, **options)


def test_rows_tied_at_an_extreme_are_reported(rng):
    with pytest.warns(km.KernelMeanWarning, match="40 rows of x share the extreme value -999"):
        km.goodness_of_fit(np.r_[rng.normal(size=200), [-999] * 40], lambda x: -x, rng=0)
