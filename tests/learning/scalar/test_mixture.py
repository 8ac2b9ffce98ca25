import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import kernelmean as km
from kernelmean import ConditionalEmbedding, kernels
from kernelmean.learning import conditional
from kernelmean.learning.scalar import estimates, mixture


def coverage_and_half_width(model, x, y):
    low, high = model.predict_distribution(x).interval(0.9).T
    return np.mean((low <= y) & (y <= high)), np.mean(high - low) / 2


@pytest.fixture(scope="module")
def fitted():
    """A model of rounded outputs, in which every part has a share."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 80)
    model = ConditionalEmbedding().fit(x, np.round(x + 0.3 * rng.normal(size=80), 1))
    own, shares = model._mixture, {"residuals": 0.5, "outputs": 0.2}
    model._mixture = mixture.Mixture(own.plain, 0.3, own.neighbours, shares)
    return model


def slow_neighbours(neighbours, y, location, scale, without=None):
    """The two parts, by a loop over the neighbours."""
    support, (locations, scales) = np.unique(y), neighbours.model.held_out()
    count, order = int(6 * len(y) ** 0.5), np.argsort(neighbours.model.keys)
    start = min(max(np.sum(neighbours.model.keys < location) - count // 2, 0), len(y) - count)
    rows = [row for row in order[start : start + count] if row != without]
    moved = [location + scale * (y[i] - locations[i]) / scales[i] for i in rows]
    residuals = [np.interp(moved, support, hat).mean() for hat in np.eye(len(support))]
    return np.array([residuals, np.equal.outer(y[rows], support).mean(axis=0)])


def slow_plain(model, x, y, query):
    plain = ConditionalEmbedding(model.kernel_, ridge=model.ridge_ * len(model._y) / len(y))
    found = plain.fit(x, y).predict_distribution([query])
    below = [found.weights[0] @ (found.support <= value) for value in model._support]
    return np.diff(np.sort(np.clip(below, 0, 1)), prepend=0)


@pytest.mark.parametrize("held_cells", [0, 10**6])
def test_the_weights_equal_a_slow_version(fitted, monkeypatch, held_cells):
    monkeypatch.setattr(conditional, "CHUNK_CELLS", held_cells)
    monkeypatch.setattr(mixture, "_ROW_CELLS", 2**20)
    neighbours, query = fitted._mixture.neighbours, np.array([-1.9, 0.1, 0.7, 2.5, 40])
    y = neighbours.support[fitted._codes]
    expected = [
        [0.5, 0.2] @ slow_neighbours(neighbours, y, location, scale)
        + 0.3 * slow_plain(fitted, fitted._solver._x, fitted._y, at)
        for at, location, scale in zip(query, *neighbours.model.predict(query), strict=True)
    ]
    found = pickle.loads(pickle.dumps(fitted.predict_distribution(query)))
    assert_allclose(found.probabilities(), expected, atol=1e-7)
    assert_allclose(found[[3, 1]].probabilities(), np.array(expected)[[3, 1]], atol=1e-7)
    assert_allclose(found.mean(), found.probabilities() @ found.support, atol=1e-12)
    assert_allclose(fitted.predict(query), found.mean(), atol=1e-12)
    assert_allclose(fitted.predict(query[1:2]), found.mean()[1], atol=1e-9)


def test_the_shares_have_the_least_held_out_score(fitted, rng):
    own, x, codes = fitted._mixture, fitted._solver._x, fitted._codes
    y, steps = own.neighbours.support[codes], np.diff(own.neighbours.support)
    errors = []
    for i, (location, scale) in enumerate(zip(*own.neighbours.model.held_out(), strict=True)):
        plain = slow_plain(fitted, np.delete(x, i), np.delete(fitted._y, i), x[i])
        parts = np.vstack([plain, slow_neighbours(own.neighbours, y, location, scale, i)])
        errors.append(np.cumsum(parts, axis=1)[:, :-1] - (own.neighbours.support[:-1] >= y[i]))
    found = mixture.Mixture.fit(own.plain, own.neighbours.model, y, codes, rng)
    shares = [found.plain_share, *(found.shares.get(part, 0) for part in mixture.PARTS)]
    tried = np.vstack([shares, np.eye(3), rng.dirichlet(np.ones(3), 200)])
    scores = ((tried @ np.array(errors)) ** 2 @ steps).mean(axis=0)
    assert scores[0] <= scores.min() + 1e-9


def test_a_bin_shares_its_mass_as_the_training_outputs_do(monkeypatch):
    monkeypatch.setattr(estimates, "_BINS", 2)
    model = ConditionalEmbedding().fit(list("aaaabb"), [1, 2, 2, 2, 8, 9])
    found = model.predict_distribution(["a"]).weights
    assert_allclose(found, [[0.25, 0.75, 0, 0]], atol=0.01)


def test_both_distances_are_between_the_predicted_distributions(fitted, rng):
    a, b = rng.uniform(-2, 2, (2, 3))
    first, second = fitted.predict_distribution(a), fitted.predict_distribution(b)
    expected = [(first[i] - second[i]).norm() for i in range(3)]
    assert_allclose(fitted.conditioning_mmd(a, b), expected, rtol=1e-6)
    plain = ConditionalEmbedding(output_kernel=fitted.output_kernel_, ridge=0.1).fit(a, b)
    expected = [(first[i] - plain.predict_distribution(a)[i]).norm() for i in range(3)]
    assert_allclose(km.conditional_mmd(fitted, plain, a), expected, rtol=1e-6)


@pytest.mark.parametrize("kernel", [None, kernels.Gaussian()])
def test_intervals_are_sharp_and_calibrated(rng, kernel):
    x = rng.uniform(-2, 2, 800)
    y = x + 0.1 * rng.normal(size=800)
    model = ConditionalEmbedding(kernel).fit(x[:300], y[:300])
    coverage, half_width = coverage_and_half_width(model, x[300:], y[300:])
    assert coverage == pytest.approx(0.9, abs=0.05)
    assert half_width < 0.19


def test_an_untidy_table_with_noise_set_by_another_column(rng):
    a, b, c, noise = rng.uniform(-1, 1, (4, 700))
    kind = rng.choice(["calm", "wild"], 700)
    y = 3 * a + np.where(kind == "calm", 0.1, 1) * noise
    table = pd.DataFrame({"a": a / 1000, "b": 1e6 * b, "c": np.where(c > 0.8, np.nan, c)})
    table["kind"], y[:3] = kind, 1e4
    copies = np.arange(250).repeat(2)
    model = ConditionalEmbedding().fit(table.iloc[copies], y[copies])
    for level, truth in ("calm", 0.09), ("wild", 0.9):
        rows = np.flatnonzero(kind[250:] == level) + 250
        coverage, half_width = coverage_and_half_width(model, table.iloc[rows], y[rows])
        assert coverage > 0.82
        assert half_width < truth + 0.3


def test_more_columns_than_rows_do_not_make_intervals_too_narrow(rng):
    x, y = rng.normal(size=(340, 50)), rng.normal(size=340)
    model = ConditionalEmbedding().fit(x[:40], y[:40])
    assert coverage_and_half_width(model, x[40:], y[40:])[0] > 0.78


def test_rows_with_one_input_are_not_sorted_by_their_outputs(rng):
    group = rng.choice(["a", "b"], 600)
    y = 9 * (group == "a") + rng.normal(size=600)
    model = ConditionalEmbedding(n_landmarks=9).fit(group, y)
    assert coverage_and_half_width(model, group, y)[0] == pytest.approx(0.9, abs=0.03)


def test_two_modes_stay_apart(rng):
    x = rng.uniform(0, 2, 300)
    y = rng.choice([-1, 1], 300) * x + 0.1 * rng.normal(size=300)
    found = ConditionalEmbedding().fit(x, y).predict_distribution([1.5])
    for mode in -1.5, 1.5:
        assert found.expect(np.abs(found.support - mode) < 0.5) == pytest.approx(0.5, abs=0.15)


def test_units_and_the_order_of_rows_do_not_matter(rng):
    x, query = rng.normal(size=(40, 2)), rng.normal(size=(5, 2))
    y, order = x[:, 0] + 0.3 * rng.normal(size=40), rng.permutation(40)
    expected = ConditionalEmbedding().fit(x, y).predict(query)
    model = ConditionalEmbedding().fit(1e-50 * x[order], 1e50 * y[order, None])
    assert_allclose(model.predict(1e-50 * query) / 1e50, expected[:, None], atol=1e-4)


def test_only_the_plain_embedding_leaves_the_range_of_the_outputs():
    x = np.arange(30.0)
    assert ConditionalEmbedding().fit(x, x).predict([35]) <= 29
    for kernel in kernels.Linear(), kernels.Linear() + kernels.Gaussian():
        model = ConditionalEmbedding(kernel, output_kernel=kernels.Linear()).fit(x, x)
        assert_allclose(model.predict([-9, 99]), [-9, 99], rtol=0.01)
