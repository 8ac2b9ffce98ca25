"""The intervals and the test of equivalence, as `compare` reports them."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import kernelmean as km

pytestmark = pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")


def holds(interval, *values):
    return all(interval[0] <= value <= interval[1] for value in values)


def test_every_effect_has_an_interval_around_it_and_the_truth(rng):
    x, y = rng.normal(size=(2, 800, 3))
    x[:, 2], y[:, 0] = x[:, 1] + 0.1 * x[:, 2], y[:, 0] + 1
    y[:, 2] = rng.permutation(x[:, 2])
    result = km.compare(x, y, rng=0)
    for column, truth in zip(result.columns, [2 * stats.norm.cdf(0.5) - 1, 0, 0], strict=True):
        assert holds(column.effect_interval, column.effect, truth)
        assert np.ptp(column.effect_interval) < 0.14
    (pair,) = result.pairs
    assert 0.5 < pair.effect_interval[0] < pair.effect < pair.effect_interval[1] < 0.85
    assert 0.5 < result.effect_interval[0] < result.effect < result.effect_interval[1] < 0.9
    assert 0 < result.mmd_interval[0] < result.mmd < result.mmd_interval[1]
    assert (result.margin, result.equivalent, result.equivalence) == (None, None, None)
    shuffled = km.compare(rng.permutation(x), rng.permutation(y), rng=0)
    assert shuffled.effect_interval == pytest.approx(result.effect_interval)
    assert shuffled.mmd_interval == pytest.approx(result.mmd_interval)


def test_a_pair_with_a_changed_column_has_an_interval(rng):
    x, y = rng.normal(size=(2, 800, 2))
    x[:, 1], y[:, 0] = x[:, 0] + 0.1 * x[:, 1], y[:, 0] + 0.4
    (pair,) = km.compare(x, y, rng=0).pairs
    assert 0.1 < pair.effect_interval[0] < pair.effect < pair.effect_interval[1] < 0.9


def test_items_without_columns_have_an_interval_but_no_margin(rng):
    x, y = (["".join(rng.choice(list(own), 30)) for _ in range(80)] for own in ("ACGT", "AACG"))
    result = km.compare(x, y, rng=0)
    assert 0.5 < result.effect_interval[0] < result.effect
    with pytest.raises(km.InputError, match="margin needs columns"):
        km.compare(x, y, margin=0.2)


def test_an_approximate_mmd_has_nearly_the_same_interval(rng, monkeypatch):
    x, y = rng.normal(size=(2, 300, 2))
    exact = km.compare(x, y + 0.5, rng=0)
    monkeypatch.setattr("kernelmean.comparison.explain.distance._EXACT_ROWS", 100)
    approximate = km.compare(x, y + 0.5, rng=0)
    assert not approximate.mmd_exact
    assert approximate.mmd_interval == pytest.approx(exact.mmd_interval, abs=1e-3)


def test_merged_copies_are_no_further_evidence(rng):
    x, y = np.repeat(rng.normal(size=(2, 50, 2)), 10, axis=1)
    result = km.compare(x, y, rng=0)
    assert result.rows_used == (50, 50)
    assert all(own.effect_interval[0] == 0 for own in result.columns)
    assert result.effect_interval[1] > 0.35


def test_rounding_is_not_an_effect(rng):
    x, y = rng.normal(0, 2, (2, 1500))
    result = km.compare(x, y.round(), margin=0.15, rng=0)
    assert result.effect_interval[0] == 0
    assert result.equivalent
    assert "rounded" in result.equivalence.covered


def test_opposite_changes_in_two_strata_do_not_cancel(rng):
    site = np.arange(1000) % 2
    x, y = rng.normal([site, 1 - site])
    result = km.compare(x, y, strata=(site, site), margin=0.2, rng=0)
    assert holds(result.effect_interval, 2 * stats.norm.cdf(0.5) - 1)
    assert result.effect_interval[0] > 0.2
    assert result.equivalence.outcome == "too-large"


def test_weights_define_the_population_and_the_allowance(rng):
    x, y = rng.random(2000) < 0.2, rng.random(2000) < 0.5
    weights = np.where(x, 4.0, 1.0), np.ones(2000)
    result = km.compare(x, y, weights=weights, margin=0.15, rng=0)
    assert result.equivalent
    assert result.equivalence.allowance == pytest.approx(20 * 4 / weights[0].sum() + 0.01)


def test_the_smallest_margin_is_where_the_answer_turns(rng):
    x, y = rng.normal(size=(2, 500))
    result = km.compare(x, y, margin=0.2, rng=0)
    assert (result.margin, result.equivalent) == (0.2, True)
    plain = json.loads(json.dumps(result.to_dict()))["equivalence"]
    assert (plain["outcome"], plain["columns"], plain["allowance"]) == ("shown", ["0"], 0.02)
    least = plain["smallest_margin"]
    assert km.compare(x, y, margin=least + 1e-6, rng=0).equivalent
    short = km.compare(x, y, margin=least, rng=0).equivalence
    assert short.outcome == "too-few-rows"
    assert 500 < short.rows_needed[0] < 1000
    assert km.compare(x, y, margin=0.02, rng=0).equivalence.outcome == "margin-too-small"


def test_bad_rows_cannot_hide_an_effect():
    """The good rows differ by 0.1, and 5% of bad rows in each sample make the samples equal."""
    x = np.arange(4000) < 2000
    assert km.compare(x, x, margin=0.1, contamination=0, rng=0).equivalent
    assert km.compare(x, x, margin=0.1, contamination=0.05, rng=0).equivalent is False


def test_a_change_in_dependence_is_not_equivalence(rng):
    x, y = rng.normal(size=(2, 1000, 3))
    assert km.compare(x, y, margin=0.2, rng=0).equivalent
    y[:, 2] = 0.8 * y[:, 0] + 0.6 * y[:, 2]
    found = km.compare(x, y, margin=0.2, rng=0).equivalence
    assert (found.outcome, found.columns) == ("too-large", ("0", "2"))


@pytest.mark.parametrize("fault", [{"other": 1.0}, {"b": pl.lit("text")}])
def test_a_column_that_was_not_compared_prevents_equivalence(rng, fault):
    x, y = (pl.DataFrame(own, ["a", "b"]) for own in rng.normal(size=(2, 500, 2)))
    y = y.with_columns(**fault)
    found = km.compare(x, y, margin=0.3, rng=0).equivalence
    assert (found.outcome, found.columns) == ("not-compared", tuple(fault))
    assert km.compare(x, y, margin=0.3, ignore=list(fault), rng=0).equivalent


@pytest.mark.parametrize("margin", [0, 1, -0.1, float("nan"), "0.1", True])
def test_a_margin_is_a_share(margin):
    with pytest.raises(km.InputError, match="margin must be above 0 and below 1"):
        km.compare([1, 2], [3, 4], margin=margin)


def test_a_margin_is_refused_for_too_many_pairs(rng):
    with pytest.raises(km.InputError, match="more than 500 columns"):
        km.compare(*rng.normal(size=(2, 5, 501)), margin=0.2)


def test_a_table_that_differs_by_more_than_its_columns_is_too_large(rng, monkeypatch):
    monkeypatch.setattr("kernelmean.comparison.analysis.overall_effect", lambda *_: 0.38)
    x, y = rng.normal(size=(2, 3000, 2))
    result = km.compare(x, y + 1, margin=0.41, contamination=0, rng=0)
    assert (result.equivalence.outcome, result.equivalence.columns) == ("too-large", ("0", "1"))
