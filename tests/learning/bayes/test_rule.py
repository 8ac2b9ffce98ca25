import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.utils.estimator_checks import check_estimator

import kernelmean as km
from kernelmean import KernelBayes, kernels
from kernelmean.embedding.nystrom import nystrom
from kernelmean.learning.bayes.weights import Smoother, sharpened


@pytest.fixture(scope="module")
def model():
    theta, noise = np.random.default_rng(1).normal(size=(2, 1000))
    return KernelBayes().fit(theta, theta + 0.5 * noise)


def deviations(posterior):
    return np.sqrt(posterior.expect(posterior.support**2) - posterior.mean() ** 2)


@pytest.mark.parametrize(("centre", "scale"), [(0, 1), (0.7, 0.5), (0.7, 0.1)])
def test_the_posterior_is_the_conjugate_one(model, centre, scale, rng):
    observed = centre + np.hypot(scale, 0.5) * np.linspace(-1.2, 1.2, 9)
    posterior = model.posterior(observed, None if scale == 1 else rng.normal(centre, scale, 1000))
    deviation = (scale**-2 + 4) ** -0.5
    mean = deviation**2 * (centre / scale**2 + 4 * observed)
    assert np.sqrt(np.mean((posterior.mean() - mean) ** 2)) < 0.06
    assert_allclose(deviations(posterior), deviation, rtol=0.15)
    assert_allclose(np.diff(posterior.interval(0.9)).mean(), 3.29 * deviation, rtol=0.1)
    assert posterior.weights.min() >= 0
    assert_allclose(posterior.weights.sum(axis=1), 1)


def test_a_posterior_is_the_prior_of_the_next_observation(model):
    posterior = model.posterior([1.0], prior=model.posterior([0.5])[0])
    assert_allclose([*posterior.mean(), *deviations(posterior)], [2 / 3, 1 / 3], atol=0.05)


def test_a_sharp_posterior_has_the_right_spread_in_any_units(rng):
    theta, noise = rng.normal(size=(2, 1000, 2))
    model = KernelBayes().fit(theta * [1, 1e4], (theta + 0.25 * noise) * [1e3, 1])
    observed = rng.uniform(-0.5, 0.5, (10, 2))
    posterior = model.posterior(observed * [1e3, 1])
    assert_allclose(posterior.mean() / [1, 1e4], observed * 16 / 17, atol=0.15)
    assert_allclose(deviations(posterior).mean(axis=0) / [1, 1e4], 17**-0.5, rtol=0.15)


def test_the_weights_are_those_of_the_formula(rng):
    x, new, shares = rng.normal(size=20), rng.normal(size=3), rng.dirichlet(np.ones(20))
    kernel, roots, centring = kernels.Laplace(1.0), np.diag(shares**0.5), np.eye(20) - shares
    mapping = nystrom(kernel, x, 20, rng, anchored=True)
    smoother = Smoother.of(mapping, mapping(x), shares)
    gram = centring @ kernel(x) @ centring.T
    columns = centring @ (kernel(x, new) - (kernel(x) @ shares)[:, None])
    wanted = roots @ np.linalg.solve(roots @ gram @ roots + 0.01 * np.eye(20), roots @ columns)
    found = shares * smoother.ratios(smoother.inputs(new)[:], 0.01)
    assert_allclose(found, shares + wanted.T, atol=1e-9)


def test_sharpening_reaches_the_residuals_spread_and_never_widens():
    values = np.linspace(-6, 6, 201)[:, None]
    for shape in stats.norm, stats.laplace:
        masses = special.softmax(shape.logpdf(values[:, 0]))
        found = sharpened(masses, values, np.full_like(values, 0.7))
        assert found @ values[:, 0] ** 2 == pytest.approx(0.49, rel=0.01)
        assert_allclose(sharpened(masses, values, np.full_like(values, 3.0)), masses)


def test_classes_follow_bayes_rule_under_a_new_prior(rng):
    classes = np.arange(600) % 2
    table = pl.DataFrame({"size": rng.normal(2.0 * classes - 1)})
    model = KernelBayes().fit(np.array(["a", "b"])[classes], table)
    posterior = model.posterior(pl.DataFrame({"size": [0.0, 1.0]}), prior=list("aaaab"))
    assert_allclose(posterior.probabilities()[:, 1], [0.2, special.expit(2 - np.log(4))], atol=0.1)
    with pytest.raises(km.InputError, match="100% of the prior"):
        model.posterior(table[:1], prior=["c"])


@pytest.mark.parametrize(
    ("observed", "prior", "message"),
    [
        ([0, 9], None, "row 1 of observed, far from every simulated"),
        ([0], np.linspace(-1, 5, 99), "of the prior lies where no parameter was simulated"),
        ([-2], np.linspace(1, 2, 99), "row 0 of observed: the effective sample size"),
        ([2.7], np.linspace(2.7, 2.8, 99), "effective sample size"),
    ],
)
def test_an_unreliable_posterior_is_flagged(model, observed, prior, message):
    with pytest.warns(km.KernelMeanWarning, match=message):
        model.posterior(observed, prior)


@pytest.mark.parametrize(
    ("observed", "prior", "message"),
    [
        ([0], [8, 9], "100% of the prior lies where no parameter"),
        ([0], km.embed([0, 1], weights=[1, -1]), "not a distribution"),
        ([0], [[0, 1]], "prior has 2 columns"),
        ([np.nan], None, "observed has a missing value"),
        (np.zeros(60_000), None, "at most 50,000 at a time"),
    ],
)
def test_a_bad_query_is_refused(model, observed, prior, message):
    with pytest.raises(km.InputError, match=message):
        model.posterior(observed, prior)


@pytest.mark.parametrize(
    ("observations", "message"),
    [([1, 2], "observations has 2"), ([1, np.nan, 3], "observations has a missing value.*row 1")],
)
def test_bad_simulations_are_refused(observations, message):
    with pytest.raises(km.InputError, match=message):
        KernelBayes().fit([1, 2, 3], observations)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_accepts_it():
    named = {"check_fit_score_takes_y": "The second argument of fit is called observations."}
    check_estimator(KernelBayes(kernels.Linear()), expected_failed_checks=named)


def test_a_scale_that_spans_orders_of_magnitude(rng):
    scales = 10 ** rng.uniform(-2, 2, 600)
    model, observed = km.KernelBayes().fit(scales, rng.gamma(50, scales / 50)), [0.02, 0.2, 20]
    exact = np.outer(observed, [0.80, 1.28])  # the quantiles of an inverse gamma distribution
    np.testing.assert_allclose(model.posterior(observed).interval(0.9), exact, rtol=0.25)
