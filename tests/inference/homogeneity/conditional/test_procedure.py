"""Levels by simulation, always with unequal sizes. `benchmarks/conditional.py` has larger ones."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import kernelmean as km
from kernelmean.inference.homogeneity.conditional.procedure import ConditionalTest
from kernelmean.inference.homogeneity.options import Options
from tests.level import simulate_level
from tests.pooling import study_of


def split(second, *arrays):
    return [(own[~second], own[second]) for own in arrays]


def conditional(rng, x, y, share=0.0, **design):
    study = study_of(x, y, **design)
    options = Options(alpha=0.05, n_resamples=99, contamination=(share, share), rng=rng)
    return ConditionalTest(study.family, study.design, options, study.conditions.covariates)


def confounded(rng, rows, shift=0.0, bad=0.0):
    z = rng.normal(size=rows)
    second = rng.random(rows) < expit(z - 0.7)
    values = z + np.sin(2 * z) + 0.5 * rng.normal(size=rows) + shift * second
    spoiled = np.flatnonzero(second)[: int(bad * second.sum())]
    z[spoiled], values[spoiled] = rng.normal(-1, 0.1, len(spoiled)), 20
    (x, y), z = split(second, values, z)
    return x, y, {"adjust": z}


def stratified(rng, rows, shift=0.0, bad=0.0):
    stratum = np.arange(rows) % 3
    second = np.arange(rows) // 3 % 10 < np.array([1, 3, 6])[stratum]
    values = rng.normal(5 * stratum, 1 + stratum) + shift * second
    values[np.flatnonzero(second & (stratum == 0))[: int(bad * second.sum())]] = 50
    (x, y), strata = split(second, values, stratum)
    return x, y, {"strata": strata}


def surveyed(rng, rows, shift=0.0, bad=0.0):
    x, y = rng.normal(0.6, 1, rows // 4), rng.normal(shift, 1, 3 * rows // 4)
    weights = np.exp(-0.6 * x), rng.lognormal(0, 0.4, len(y))
    y[np.argsort(-weights[1])[: int(bad * len(y))]] = 50
    return x, y, {"weights": weights}


@pytest.mark.parametrize("draw", [confounded, stratified, surveyed])
def test_level(rng, draw):
    def pvalue():
        x, y, design = draw(rng, 100)
        return conditional(rng, x, y, **design).ordinary().pvalue

    assert np.mean(simulate_level(pvalue) <= 0.25) > 0.1


@pytest.mark.parametrize("draw", [confounded, stratified, surveyed])
def test_bad_rows_fool_only_the_ordinary_test(rng, draw):
    def rejections():
        x, y, design = draw(rng, 1500, bad=0.05)
        test = conditional(rng, x, y, 0.05, **design)
        return test.ordinary().reject, test.robust().reject

    ordinary, robust = np.sum([rejections() for _ in range(15)], axis=0)
    assert ordinary >= 14
    assert robust <= 1


@pytest.mark.parametrize("draw", [confounded, stratified, surveyed])
def test_a_real_shift_survives_bad_rows(rng, draw):
    x, y, design = draw(rng, 1500, shift=1.5, bad=0.05)
    result = conditional(rng, x, y, 0.05, **design).robust()
    assert result.pvalue < 1e-6
    assert 0.05 < result.tolerated_contamination < 0.5
    shares, pvalues = result.robustness.T
    assert np.all(pvalues[shares <= result.tolerated_contamination] <= 0.05)
    assert pvalues[-1] > 0.05


def test_level_with_groups_that_share_a_weight(rng):
    group = np.repeat(np.arange(30), 4)

    def pvalue():
        values = rng.normal(size=30)[group] + 0.3 * rng.normal(size=120)
        (x, y), groups, weights = split(group < 10, values, group, rng.uniform(1, 3, 30)[group])
        return conditional(rng, x, y, groups=groups, weights=weights).ordinary().pvalue

    simulate_level(pvalue)


def test_weighted_pairs_are_compared_within_pairs(rng):
    x, weights = rng.normal(0, 100, 40), rng.uniform(1, 2, 40)
    y = x + rng.normal(1, 0.5, 40)
    result = km.two_sample_test(x, y, paired=True, weights=(weights, 3 * weights), rng=0)
    assert result.reject
    assert result.exact


def test_opposite_changes_do_not_cancel(rng):
    (x, y), site = rng.normal(size=(2, 200)), np.arange(200) % 2
    y += 1 - 2 * site
    z = rng.normal(size=(2, 200))
    assert conditional(rng, x, y, 0.01, strata=(site, site)).robust().pvalue < 1e-4
    assert conditional(rng, x + z[0], y + z[1], adjust=(site, site)).ordinary().pvalue < 1e-4


def test_large_differences_between_many_strata_cost_no_power(rng):
    stratum = np.arange(300) // 3
    x, y = 1000 * rng.normal(size=100)[stratum] + rng.normal(size=(2, 300))
    assert km.two_sample_test(x, y + 0.6, strata=(stratum, stratum), rng=0).pvalue < 1e-4


def test_a_pvalue_is_never_below_the_chance_of_one_arrangement():
    strata = ([0, 0, 1, 1], [0, 0, 1, 1])
    result = km.two_sample_test([1, 2, 11, 12], [5, 6, 15, 16], strata=strata, rng=0)
    assert result.pvalue >= result.smallest_pvalue == pytest.approx(2 / 36)
    assert (result.method, result.exact, result.reject) == ("permutation", True, False)


def test_strings_within_strata(rng):
    def draw(count, chances):
        return ["".join(rng.choice(list("ACGT"), 40, p=chances)) for _ in range(count)]

    even, rich = [0.25] * 4, [0.1, 0.4, 0.4, 0.1]
    x, y = draw(45, even) + draw(15, rich), draw(15, even) + draw(45, rich)
    strata = np.arange(60) >= 45, np.arange(60) >= 15
    assert km.two_sample_test(x, y, rng=0).reject
    assert not km.two_sample_test(x, y, strata=strata, rng=0).reject
    assert km.two_sample_test(x, y, strata=(strata[0], ~strata[1]), rng=0).reject


def test_the_scale_of_weights_and_the_order_of_rows_do_not_matter(rng):
    x, y, design = surveyed(rng, 200, shift=0.3)
    a, b = design["weights"]
    first = km.two_sample_test(x, y, weights=(a, b), rng=0)
    second = km.two_sample_test(x[::-1], y, weights=(1e6 * a[::-1], b / 7), rng=0)
    assert (first.pvalue, first.exact) == (second.pvalue, False)
    assert first.effective_sizes[0] == pytest.approx(a.sum() ** 2 / (a @ a))


@pytest.mark.parametrize("argument", ["strata", "weights"])
@pytest.mark.parametrize("method", ["dc", "monk", "nystrom", "witness"])
def test_other_methods_are_refused(rng, argument, method):
    x, y = rng.normal(size=(2, 40))
    with pytest.raises(km.InputError, match=f"cannot .*{argument}"):
        km.two_sample_test(x, y, method=method, **{argument: [1 + np.arange(40) % 2] * 2})


def test_opposite_correlations_do_not_cancel(rng):
    (x, y), site = rng.normal(size=(2, 400, 2)), np.arange(400) % 2
    y[:, 1] = 0.6 * (1 - 2 * site) * y[:, 0] + 0.8 * y[:, 1]
    assert conditional(rng, x, y, strata=(site, site)).columns.pairs.pvalue(("0", "1")) == 0.01


@pytest.mark.filterwarnings("ignore:.*of the weight")
def test_heavy_rows_that_were_never_drawn_raise_no_false_alarm(rng):
    def rejects():
        x, y = rng.normal(1.3, 1, 600), rng.normal(size=600)
        return conditional(rng, x, y, weights=(np.exp(-1.3 * x), np.ones(600))).ordinary().reject

    assert sum(rejects() for _ in range(80)) <= 10


@pytest.mark.parametrize("kind", ["integer codes", "weekends", "two categories"])
def test_covariates_that_act_value_by_value_raise_no_false_alarm(rng, kind):
    def rejects():
        code = rng.integers(0, 365 if kind == "weekends" else 49, 1000)
        level = 1.5 * (code % 7 > 4) if kind == "weekends" else rng.normal(size=49)[code]
        z = pl.DataFrame({"a": code // 7, "b": code % 7}).cast(str) if kind[0] == "t" else code
        second = rng.random(1000) < expit(level)
        (x, y), adjust = split(second, level + rng.normal(size=1000), np.arange(1000))
        return conditional(rng, x, y, adjust=[z[rows] for rows in adjust]).ordinary().reject

    assert sum(rejects() for _ in range(12)) <= 3


def test_samples_taken_on_alternate_days_are_adjusted_for_the_trend(rng):
    day = np.arange(600) // 10
    (x, y), days = split(day % 2 == 1, day / 10 + day % 2 + rng.normal(size=600), day)
    assert conditional(rng, x, y, adjust=days).ordinary().pvalue < 1e-6


@pytest.mark.parametrize("gaps", [False, True])
def test_curves_in_many_covariates_or_in_their_gaps_raise_no_false_alarm(rng, gaps):
    def rejects():
        z = rng.normal(size=(1000, 2 if gaps else 10))
        index = z.sum(axis=1) / np.sqrt(10)
        if gaps:
            z[rng.random(1000) < 0.3, 0] = np.nan
            index = np.where(np.isnan(z[:, 0]), 2, -1) * z[:, 1] / 2
        second = rng.random(1000) < expit(2 * index)
        (x, y), adjust = split(second, index + 0.3 * rng.normal(size=1000), z)
        return conditional(rng, x, y, adjust=adjust).ordinary().reject

    assert sum(rejects() for _ in range(12)) <= 3
