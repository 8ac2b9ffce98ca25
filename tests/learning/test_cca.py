import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg
from sklearn.utils.estimator_checks import check_estimator

import kernelmean as km
from kernelmean import KernelCCA, kernels

LINEAR = {"kernel": kernels.Linear(), "output_kernel": kernels.Linear()}


def parabola(rng, size):
    x, y = rng.uniform(-2, 2, (2, size, 2))
    y[:, 0] = x[:, 0] ** 2 + 0.1 * y[:, 0]
    return x, y


@settings(max_examples=10)
@given(st.integers(0, 99), st.sampled_from([0, 1e-14]), st.sampled_from([0, 1e6]))
def test_linear_kernels_without_a_ridge_give_classical_cca(seed, ridge, offset):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(60, 4))
    y = x @ rng.normal(size=(4, 3)) + rng.normal(size=(60, 3))
    x = x * [1, 10, 0.1, 1] + offset
    qx, qy = (np.linalg.qr(view - view.mean(axis=0))[0] for view in (x, y))
    left, correlations, right = np.linalg.svd(qx.T @ qy, full_matrices=False)
    model = KernelCCA(3, ridge=ridge, **LINEAR).fit(x, y)
    assert_allclose(model.correlations_, correlations, atol=1e-8)
    for found, wanted in zip(model.transform(x, y), (qx @ left, qy @ right.T), strict=True):
        assert_allclose(np.abs(found), np.abs(wanted) * np.sqrt(60), atol=1e-5)
    assert model.score(x, y) == pytest.approx(correlations.mean())


def test_it_solves_the_eigenproblem_of_the_gram_matrices(rng):
    x, y = parabola(rng, 40)
    model, centring = KernelCCA(ridge=0.01).fit(x, y), np.eye(40) - 1 / 40
    grams = (centring @ own @ centring for own in (model.kernel_(x), model.output_kernel_(y)))
    hx, hy = (linalg.solve(own + 0.01 * np.trace(own) * np.eye(40), own) for own in grams)
    values, vectors = np.linalg.eig(hx @ hy)
    wanted = vectors[:, np.argsort(-values.real)[:2]].real * np.sqrt(40)
    assert_allclose(np.abs(model.transform(x)), np.abs(wanted), atol=1e-5)


@pytest.mark.parametrize("width", [1, 5, 100])
def test_independent_views_are_not_correlated(width, rng):
    for _ in range(3):
        model = KernelCCA().fit(*rng.normal(size=(2, 60, width)))
        assert model.correlations_.max() < 0.6
        assert model.held_out_correlations_.max() < 0.5


def test_one_row_that_is_extreme_in_both_views_is_no_relation(rng):
    x, y = rng.normal(size=(2, 100))
    x[0] = y[0] = 4
    assert KernelCCA().fit(x, y).correlations_.max() < 0.6


def test_normal_views_have_their_linear_correlation_and_a_rare_class_is_found(rng):
    x, noise = rng.normal(size=(2, 400))
    model = KernelCCA(1).fit(x, 0.8 * x + 0.6 * noise)
    assert model.correlations_[0] == pytest.approx(0.8, abs=0.05)
    is_rare = np.arange(400) < 30
    assert model.fit(x + 8 * is_rare, noise + 8 * is_rare).correlations_[0] > 0.95


@pytest.mark.parametrize("distance", [6, 1e9])
def test_the_robust_fit_leaves_out_exactly_the_shared_outliers(distance, rng):
    (x, y), new = parabola(rng, 200), parabola(rng, 200)
    model = KernelCCA(1, robust=True, n_landmarks=60)
    assert not len(model.fit(x, y).outliers_)
    assert model.held_out_correlations_[0] == pytest.approx(model.score(*new), abs=0.03)
    x[:10], y[:10] = rng.normal(distance, 0.3, (2, 10, 2)) * [1, 2]
    assert model.fit(x, y).score(*new) > 0.95
    assert model.outliers_.tolist() == list(range(10))


def test_strings_are_related_to_numbers(rng):
    shares = rng.uniform(0.1, 0.9, 100)
    texts = ["".join(rng.choice(["A", "C"], 60, p=[share, 1 - share])) for share in shares]
    assert KernelCCA(1).fit(texts[:70], shares[:70]).score(texts[70:], shares[70:]) > 0.8


@pytest.mark.parametrize(("y", "count"), [(np.arange(20) % 2, 1), (np.ones(20), 0)])
def test_components_that_do_not_exist_are_zero(y, count, rng):
    with pytest.warns(km.KernelMeanWarning, match=f"only {count} component"):
        model = KernelCCA().fit(rng.normal(size=20), y)
    assert not model.transform([1.0, 2.0])[:, count:].any()
    assert not model.correlations_[count:].any()


@pytest.mark.parametrize(
    ("options", "sizes", "message"),
    [
        ({}, (9, 8), "x has 9 rows but y has 8"),
        ({}, (3, 3), "needs 10 rows"),
        ({"n_components": 0}, (12, 12), "n_components must be"),
        ({"ridge": -1}, (12, 12), "ridge must be"),
        ({"robust": "no"}, (12, 12), "True or False"),
    ],
)
def test_bad_input_is_named(options, sizes, message):
    with pytest.raises(km.InputError, match=message):
        KernelCCA(**options).fit(*map(np.arange, sizes))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_accepts_it():
    check_estimator(KernelCCA(1, n_landmarks=10))


def test_copies_do_not_make_independent_views_agree(rng):
    x, y = (np.tile(own, (3, 1)) for own in rng.normal(size=(2, 40, 2)))
    assert abs(km.KernelCCA(1).fit(X=x, Y=y).held_out_correlations_[0]) < 0.5
