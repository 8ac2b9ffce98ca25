import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KernelCenterer, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import kernelmean as km
from kernelmean import ConditionalEmbedding, kernels
from kernelmean.learning import model as model_module
from kernelmean.learning import ridge
from kernelmean.learning.scalar import length_scales

K, L = kernels.Gaussian(1.0), kernels.Laplace(0.7)


def weights(gram, columns, penalty, centred=True):
    """w(x) by its formula, a row for each column kₓ."""
    m = len(gram)
    if not centred:
        return np.linalg.solve(gram + penalty * np.eye(m), columns).T
    h = np.eye(m) - 1 / m
    right = h @ (columns - gram.mean(axis=1, keepdims=True))
    return 1 / m + np.linalg.solve(h @ gram @ h + penalty * np.eye(m), right).T


def left_out_error(gram, output_gram, penalty, centred):
    errors = []
    for i in range(len(gram)):
        rest = np.arange(len(gram)) != i
        gap = np.ones(len(gram))
        gap[rest] = -weights(gram[rest][:, rest], gram[rest][:, [i]], penalty, centred)[0]
        errors.append(gap @ output_gram @ gap)
    return np.mean(errors)


@pytest.fixture
def pairs(rng):
    x = rng.normal(size=(30, 2))
    return x, np.sin(x[:, 0]) + 0.3 * rng.normal(size=30) + 5


def test_the_mean_is_centred_kernel_ridge_regression(rng, pairs):
    (x, y), query = pairs, rng.normal(size=(7, 2))
    centre = KernelCenterer().fit(K(x)).transform
    peer = KernelRidge(alpha=0.01 * 30, kernel="precomputed").fit(centre(K(x)), y - y.mean())
    model = ConditionalEmbedding(K, ridge=0.01).fit(x, y)
    assert_allclose(model.predict(query), y.mean() + peer.predict(centre(K(query, x))))


@pytest.mark.parametrize("centred", [True, False])
@pytest.mark.parametrize("landmarks", [None, 12])
@pytest.mark.parametrize("queries", [2, 50])
@pytest.mark.parametrize("digits", [0, 9])
def test_every_route_gives_the_formula(
    rng, monkeypatch, pairs, centred, landmarks, queries, digits
):
    monkeypatch.setattr(model_module, "_HELD_CELLS", 200)
    kernel = kernels.Polynomial() if landmarks else K  # of rank 6, so 12 landmarks are exact
    x, y, query = pairs[0], pairs[1].round(digits), rng.normal(size=(queries, 2))
    model = ConditionalEmbedding(kernel, L, 0.01, centred, n_landmarks=landmarks).fit(x, y)
    expected = weights(kernel(x), kernel(x, query), 0.3, centred)
    found = pickle.loads(pickle.dumps(model.predict_distribution(query)))
    assert_allclose(found.weights, expected @ np.equal.outer(y, found.support), atol=1e-9)
    assert_allclose(found.mean(), expected @ y, atol=1e-8)
    assert_allclose(model.predict(query), expected @ y, atol=1e-8)
    assert_array_equal(found.mode(), found.support[(expected @ L(y, found.support)).argmax(axis=1)])
    assert_allclose(found.probabilities().sum(axis=1), 1)


@pytest.mark.parametrize("centred", [True, False])
def test_leave_one_out_equals_refitting(rng, pairs, centred):
    x, targets, kernel = pairs[0], rng.normal(size=(30, 3)) + 1, kernels.Polynomial()
    expected = left_out_error(kernel(x), targets @ targets.T, 0.4, centred)
    for landmarks in 30, 15:
        solver = ridge.KernelRidge(kernel, x, centred, landmarks, rng)
        assert solver.leave_one_out(targets, rng)(0.4) == pytest.approx(expected)


@pytest.mark.parametrize("centred", [True, False])
def test_the_ridge_is_best_in_the_output_space(pairs, centred):
    x, y = pairs
    found = ConditionalEmbedding(K, L, centered=centred).fit(x, y).ridge_
    errors = [left_out_error(K(x), L(y), 30 * r, centred) for r in [found, *np.logspace(-5, 1, 19)]]
    assert errors[0] <= 1.002 * min(errors)


def test_the_conditioning_mmd_is_the_corrected_form(rng, pairs):
    (x, y), (a, b) = pairs, rng.normal(size=(2, 9, 2))
    h = np.eye(30) - 1 / 30
    half = np.linalg.solve(h @ K(x) + 0.03 * np.eye(30), h)
    gaps = K(a, x) - K(b, x)
    model = ConditionalEmbedding(K, L, 0.001).fit(x, y)
    expected = np.einsum("ij,jk,ik->i", gaps, half.T @ L(y) @ half, gaps)
    assert_allclose(model.conditioning_mmd(a, b) ** 2, expected)
    assert_array_equal(model.conditioning_mmd(a, a), 0)
    assert np.all(model.conditioning_mmd(a, a + 1e-13) >= 0)
    assert_allclose(model.conditioning_mmd(a[:1], b), model.conditioning_mmd(b, a[[0] * 9]))


@pytest.mark.parametrize("centred", [True, False])
def test_the_conditional_mmd_uses_one_pooled_kernel(rng, pairs, centred):
    (x, y), query = pairs, rng.normal(size=(4, 2))
    p = ConditionalEmbedding().fit(x, y)
    q = ConditionalEmbedding(centered=centred).fit(x[:20], 2 * y[:20] - 5)
    kernel = kernels.Gaussian().fit(np.r_[y, 2 * y[:20] - 5])
    both = [model.predict_distribution(query) for model in (p, q)]
    first, second = (km.Distributions.from_weights(d.weights, d.support, kernel) for d in both)
    expected = [(first[i] - second[i]).norm() for i in range(4)]
    assert_allclose(km.conditional_mmd(p, q, query), expected, rtol=1e-6)
    assert_allclose(km.conditional_mmd(p, p, query), 0, atol=1e-9)
    with pytest.raises(km.InputError, match="different output kernels"):
        km.conditional_mmd(p, ConditionalEmbedding(output_kernel=L).fit(x, y), query)


@pytest.mark.parametrize("landmarks", [None, 10])
def test_a_constant_output_is_predicted_far_away(pairs, landmarks):
    model = ConditionalEmbedding(n_landmarks=landmarks).fit(pairs[0], np.full(30, 100))
    assert_allclose(model.predict([[1e6, 1e6]]), 100)
    assert_allclose(model.predict_distribution([[1e6, 1e6]]).mean(), 100)
    assert model.conditioning_mmd([[0, 0]], [[1e6, 1e6]]) == 0


def test_uninformative_inputs_give_the_mean():
    assert_allclose(ConditionalEmbedding().fit([1, 1, 1], [1, 2, 6]).predict([1, 9]), 3)
    assert_allclose(ConditionalEmbedding().fit([1], [4]).predict([1, 9]), 4)


@pytest.mark.parametrize("landmarks", [None, 10])
def test_offsets_and_units_cost_no_precision(pairs, landmarks):
    x, y = pairs
    model = ConditionalEmbedding(kernels.Linear(), ridge=1e-9, n_landmarks=landmarks)
    expected = model.fit(x, y).predict(x[:5])
    for moved in x + 1e9, x * 1e7:
        assert_allclose(model.fit(moved, y + 1e8).predict(moved[:5]) - 1e8, expected, atol=1e-5)


def test_a_prediction_ignores_the_other_queries(pairs):
    model = ConditionalEmbedding(kernels.Linear()).fit(*pairs)
    batch = np.vstack([[0.5, 0.5], np.full((100, 2), 1e10)])
    assert model.predict(batch)[0] == pytest.approx(model.predict(batch[:1])[0])


def test_tables_strings_and_classes(rng):
    table = pd.DataFrame({"size": rng.normal(size=80), "kind": rng.choice(["a", "b"], 80)})
    classes = np.where(table["kind"] == "a", "yes", "no")
    model = ConditionalEmbedding().fit(table, classes)
    assert model.output_kernel_ == kernels.Delta()
    assert model.score(table[["kind", "size"]], classes) == 1
    assert list(model.predict(table[table["kind"] == "b"][:2])) == ["no", "no"]
    with pytest.raises(km.InputError, match=r"lacks.*'kind'"):
        model.predict(table[["size"]])
    words = ["aaaa", "aaab", "baaa", "bbbb", "bbba", "abbb"]
    model = ConditionalEmbedding(kernels.Spectrum(2)).fit(words, pd.Categorical([7, 7, 7, 3, 3, 3]))
    assert list(model.predict(["aaca", "cbbb"])) == [7, 3]


def test_a_large_sample_takes_little_memory(rng, monkeypatch):
    monkeypatch.setattr(length_scales, "_ROWS", 300)
    x = rng.uniform(-2, 2, 20_000)
    y = np.sin(x) + 0.3 * rng.normal(size=len(x))
    tracemalloc.start()
    model = ConditionalEmbedding(n_landmarks=60).fit(x, y)
    quantiles = model.predict_distribution([-1.0, 1.0]).quantile([0.16, 0.84])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert_allclose(model.predict([-1.0, 1.0]), np.sin([-1, 1]), atol=0.02)
    assert_allclose(quantiles, np.add.outer(np.sin([-1, 1]), [-0.3, 0.3]), atol=0.1)


def test_later_changes_to_the_data_do_not_reach_the_model(pairs):
    x, y = pairs
    model = ConditionalEmbedding().fit(x, y)
    before = model.predict([[0, 1]])
    x[:] = 0
    assert model.predict([[0, 1]]) == before


class Validating(ConditionalEmbedding):
    """Without the tag that makes scikit-learn skip its input checks."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.no_validation = False
        return tags


def test_a_few_texts_are_not_taken_for_classes():
    texts = [f"{words} {i}" for i in range(8) for words in ("buy cheap pills", "meeting at noon")]
    spam = np.tile([1.0, 0.0], 8)
    found = ConditionalEmbedding().fit(texts, spam).predict(["cheap pills", "a meeting at noon"])
    assert found[0] > found[1] + 0.5
    assert km.independence_test(texts, spam, rng=0).pvalue < 0.01
    assert km.independence_test(spam, texts, rng=0).pvalue < 0.01
    assert ConditionalEmbedding().fit(list("abcd"), [1, 2, 3, 4]).kernel_ == kernels.Delta()


def test_arrays_of_bags_have_no_fixed_width(rng):
    model = ConditionalEmbedding(kernels.MeanMap(K)).fit(rng.normal(size=(9, 4)), np.arange(9))
    assert model.predict(rng.normal(size=(2, 6))).shape == (2,)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learn_accepts_it(monkeypatch, pairs):
    monkeypatch.setattr(length_scales, "_STEPS", 1)  # the checks fit many models
    check_estimator(Validating(), expected_failed_checks={"check_fit1d": "a 1-D x is n scalars"})
    pipeline = make_pipeline(StandardScaler(), ConditionalEmbedding())
    search = GridSearchCV(pipeline, {"conditionalembedding__ridge": [1e3, 0.01]}, cv=3).fit(*pairs)
    assert search.best_estimator_[-1].ridge_ == 0.01


@pytest.mark.parametrize(
    ("options", "x", "y", "message"),
    [
        ({}, [1, 2], [1], "2 rows but y has 1"),
        ({}, [[1, 2], [3, np.nan]], [1, 2], "x has .*NaN.* row 1, column 1"),
        ({}, [1, 2], [1, np.inf], "y has an infinity at row 1"),
        ({}, [1, 2], ["a", None], "y has a missing"),
        ({}, [1, 2], pd.DataFrame({"v": [1, None]}), "missing.*'v'"),
        ({"ridge": -1}, [1, 2], [1, 2], "ridge must be"),
        ({"centered": "no"}, [1, 2], [1, 2], "True or False"),
        ({"output_kernel": "rbf"}, [1, 2], [1, 2], "output_kernel must be a kernel"),
    ],
)
def test_bad_training_data_is_named(options, x, y, message):
    with pytest.raises(km.InputError, match=message):
        ConditionalEmbedding(**options).fit(x, y)


def test_bad_queries_are_named(pairs):
    with pytest.raises(NotFittedError):
        ConditionalEmbedding().predict([1])
    model = ConditionalEmbedding().fit(*pairs)
    with pytest.raises(
        km.InputError, match="X has 1 features, but ConditionalEmbedding is expecting 2"
    ):
        model.predict([1, 2])
    with pytest.raises(km.InputError, match="2 rows but x2 has 3"):
        model.conditioning_mmd(np.ones((2, 2)), np.ones((3, 2)))
