"""Each fast part of the search, against a slow and obvious version of its definition."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelmean.data.table.frame import Frame
from kernelmean.monitoring.changes import noise
from kernelmean.monitoring.changes.bad_rows import surviving_share
from kernelmean.monitoring.changes.columns import Columns
from kernelmean.monitoring.changes.features import ColumnFeatures
from kernelmean.monitoring.changes.scan import SPARSE_POWER, Windows
from kernelmean.monitoring.changes.significance import ScanTest
from kernelmean.monitoring.changes.steps import Steps
from kernelmean.monitoring.changes.timeline import Timeline, Track, bin_edges, bin_means
from tests.level import simulate_level

generators = st.integers(0, 10_000).map(np.random.default_rng)


def slow_statistic(rows, start, cut, stop, sparse):
    a, b = rows[start:cut], rows[cut:stop]
    squares = (b.mean(axis=0) - a.mean(axis=0)) ** 2 * len(a) * len(b) / (len(a) + len(b))
    return np.linalg.norm(squares, SPARSE_POWER if sparse else 1)


@given(generators, st.integers(6, 24), st.integers(1, 3), st.booleans())
def test_the_scan_statistic_and_its_permuted_maxima(rng, count, shortest, sparse):
    rows, order = rng.normal(size=(count, 3)), rng.permutation(count)
    windows = Windows.of(np.arange(count + 1), shortest, local=True)
    slow = np.array([slow_statistic(rows[order], *own, sparse) for own in windows.ends])
    assert windows.statistics(rows[order], sparse) == pytest.approx(slow, rel=1e-3, abs=1e-4)
    maxima = [slow[windows.groups == group].max() for group in np.unique(windows.groups)]
    assert windows.maxima(rows, order[None], sparse)[0] == pytest.approx(maxima, rel=1e-3)


@given(st.integers(10, 300), st.integers(1, 5), st.booleans())
def test_the_windows_hold_every_cut_and_no_short_side(count, shortest, local):
    ends = Windows.of(np.arange(count + 1), shortest, local=local).ends
    whole = ends[(ends[:, 0] == 0) & (ends[:, 2] == count)]
    assert whole[:, 1].tolist() == list(range(shortest, count - shortest + 1))
    assert np.diff(ends).min() >= shortest


def covariance(phi, share, sampling):
    lags = np.abs(np.subtract.outer(*[np.arange(len(sampling))] * 2))
    return share * phi**lags + (1 - share) * np.diag(sampling)


@given(generators, st.sampled_from([0.0, 0.5, 0.99]), st.sampled_from([0.0, 0.3, 1.0]))
def test_the_kalman_filter_whitens_as_the_cholesky_factor_does(rng, phi, share):
    values, sampling = rng.normal(size=(15, 2)), rng.uniform(0.3, 3, 20)
    factor = np.linalg.cholesky(covariance(phi, share, sampling[5:]))
    white, constant = np.linalg.solve(factor, values), np.linalg.solve(factor, np.ones((15, 1)))
    model = noise.Noise(np.full(2, phi), np.full(2, share), sampling)
    expected = white - constant @ np.linalg.lstsq(constant, white, rcond=None)[0]
    assert model.innovations(values, 5) == pytest.approx(expected)

    squares = np.empty(2)
    log_determinant = noise._sum_squared_errors(values, phi, share, sampling[5:], squares)
    assert squares == pytest.approx((white**2).sum(axis=0))
    assert log_determinant == pytest.approx(2 * np.log(np.diag(factor)).sum())


def test_a_step_names_its_column_even_under_a_random_walk_model(rng):
    table = Frame.of_matrix(np.column_stack([np.repeat([0.0, 1], 20), rng.normal(size=40)]))
    features = ColumnFeatures.of(table, rng)
    width = features.shape[1]
    walk = noise.Noise(np.full(width, 0.998), np.ones(width), np.ones(40))
    track = Track(features, features[:].astype(float), walk)
    assert Columns(table, features, track, 0.05).changed((0, 20, 40)) == ("0",)


def slow_residuals(values, cuts):
    return np.concatenate([own - own.mean(axis=0) for own in np.split(values, sorted(cuts))])


@given(generators, st.integers(6, 11))
def test_a_single_step_is_the_least_squares_one(rng, count):
    def best(values):
        cut = min(range(3, count - 2), key=lambda t: np.sum(slow_residuals(values, [t]) ** 2))
        return slow_residuals(values, [cut])

    values = rng.normal(size=(count, 3))
    assert Steps.of(values).residuals(1) == pytest.approx(np.apply_along_axis(best, 0, values))
    scales = values.std(axis=0)
    assert Steps.shared(values).residuals(1) == pytest.approx(best(values / scales) * scales)


@pytest.mark.parametrize("fit", [Steps.of, Steps.shared])
def test_clear_steps_are_ranked_first_even_around_a_short_segment(fit, rng):
    values = rng.normal(size=(90, 2)) + np.repeat([0, 40, 0, 30], [40, 10, 20, 20])[:, None]
    expected = slow_residuals(values, [40, 50, 70])
    assert fit(values).residuals(3) == pytest.approx(expected)
    assert fit(values).residuals_at(25) == pytest.approx(expected)


@given(generators, st.integers(4, 6), st.integers(1, 3))
def test_the_surviving_share_is_that_of_the_worst_deletion(rng, cut, bad_rows):
    after = np.arange(10) >= cut
    scores = rng.normal(size=10) + 3 * after

    def z(deleted):
        kept, side = np.delete(scores, deleted), np.delete(after, deleted)
        return (kept[side].mean() - kept[~side].mean()) / np.sqrt(1 / sum(side) + 1 / sum(~side))

    worst = min(z(list(own)) for own in combinations(range(10), bad_rows))
    found = surviving_share(scores, np.ones(10), cut, bad_rows)
    assert found == pytest.approx(np.clip(worst / z([]), 0, 1))


def test_nothing_survives_if_a_whole_side_may_be_bad():
    assert surviving_share(np.repeat([0.0, 1], [20, 3]), np.ones(23), 20, 3) == 0


@given(generators, st.integers(1, 40), st.integers(1, 50))
def test_bins_keep_steps_whole_and_hold_their_means(rng, count, most):
    steps = np.cumsum([0, *rng.integers(1, 5, count)])
    view, edges = rng.normal(size=(steps[-1], 2)), bin_edges(steps, most)
    assert {0, steps[-1]} <= set(edges) <= set(steps)
    assert len(edges) - 1 <= most
    expected = np.array([view[a:b].mean(axis=0) for a, b in pairwise(edges)])
    assert bin_means(view, edges) == pytest.approx(expected)


def test_the_scan_holds_its_level(rng):
    def pvalue():
        timeline = Timeline.of([rng.exponential(size=(20, 2))], np.arange(21), 3)
        return ScanTest.of(timeline, (0, 20), 39, rng, local=True).pvalue()

    assert np.mean(simulate_level(pvalue) <= 0.25) > 0.15
