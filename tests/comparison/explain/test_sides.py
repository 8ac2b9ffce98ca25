"""Effects and descriptions under weights and within strata."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from kernelmean.comparison.explain.columns import column_changes
from kernelmean.comparison.explain.distance import WitnessValues, distances
from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.explain.pairs import JointTables, _joint_change
from kernelmean.comparison.explain.sides import Sides
from kernelmean.data.table.frame import Column
from tests.pooling import study_of


def changes(x, y, pvalue=0.0, **design):
    study = study_of(x, y, **design)
    found = column_changes(study, dict.fromkeys(study.cells.columns, pvalue), 0.05)
    return {change.name: change for change in found}


def joint_change(study):
    return _joint_change(study, ("u", "v"), 0.0, JointTables(study, {}, 0.0))


def table(rng, size, shift=0.0):
    u = np.where(rng.random(size) < 0.1, np.nan, rng.normal(shift, 1, size))
    kinds = rng.choice(["p", "q", "r"], size, p=[0.3 + shift / 2, 0.6 - shift / 2, 0.1])
    return pl.DataFrame({"u": u, "v": np.nan_to_num(u) + rng.normal(size=size), "kind": kinds})


@pytest.mark.parametrize("paired", [False, True])
def test_whole_weights_describe_the_same_population_as_repeated_rows(paired):
    rng = np.random.default_rng(0)
    x, y = table(rng, 200), table(rng, 200 if paired else 120, 0.8)
    first = rng.integers(1, 6, len(x))
    amounts = first, first if paired else rng.integers(1, 6, len(y))
    weighted, repeated = (
        changes(x, y, paired=paired, **{k: amounts}) for k in ("weights", "counts")
    )
    for name, change in weighted.items():
        for field in "median", "missing", "difference", "paired_effect":
            close = 0.01 if paired and field == "difference" else 1e-6  # Walsh averages with i = j
            expected = repeated[name][field]
            assert change[field] == (expected and pytest.approx(expected, abs=close))
        assert change.effect <= repeated[name].effect  # the weighted rows are fewer, and noisier
    assert np.allclose(weighted["kind"].histogram.shares, repeated["kind"].histogram.shares)
    edges, known = weighted["v"].histogram.bins, np.repeat(x["v"].to_numpy(), first)
    assert np.allclose(
        weighted["v"].histogram.shares[0], np.histogram(known, edges)[0] / len(known)
    )
    quartiles = np.quantile(known, [0.25, 0.75], method="averaged_inverted_cdf")
    assert weighted["v"].spread[0] == pytest.approx(quartiles[1] - quartiles[0])
    one, other = (study_of(x, y, paired=paired, **{k: amounts}) for k in ("weights", "counts"))
    for name in weighted:
        first, second = (Sides.of(study, study.cells[name]).counts for study in (one, other))
        assert first.raw_distance == pytest.approx(second.raw_distance, abs=0.005)
    assert joint_change(one).correlation == pytest.approx(joint_change(other).correlation)


def test_weights_that_undo_a_biased_sample_leave_no_effect():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(1500, 1)), rng.normal(0.7, 1, (2500, 1))
    weights = np.ones(1500), np.exp(-0.7 * y[:, 0])
    assert changes(x, y)["0"].effect > 0.2
    assert changes(x, y, 1.0, weights=weights)["0"].effect < 0.03
    study = study_of(x, y, weights=weights)
    witness = WitnessValues.of(study.weighted(study.tested), study.design, rng)
    assert witness.effect() < 0.05
    assert np.abs(np.subtract(*witness.histogram().shares)).sum() < 0.2


@pytest.mark.parametrize("levels", [0, 5, 300])
def test_weighted_noise_is_the_distance_between_samples_of_one_population(levels):
    rng = np.random.default_rng(0)

    def counts():
        weights = rng.lognormal(size=200), np.ones(600)
        if levels:
            return Counts.of_codes(
                *np.split(rng.integers(levels, size=800), [200]), levels, weights
            )
        return Counts.of_columns(*(Column("number", rng.random(n)) for n in (200, 600)), weights)

    drawn = [counts() for _ in range(60)]
    noise = np.mean([own.noise(0.5) for own in drawn])
    assert noise == pytest.approx(np.median([own.raw_distance for own in drawn]), rel=0.12)


def test_a_clump_is_reported_with_its_weighted_share():
    rng = np.random.default_rng(1)
    x, y = rng.normal(size=(2, 1000, 1))
    y[:100] = 99
    weights = np.ones(1000), np.where(y[:, 0] == 99, 9 / 19, 1)
    change = changes(x, y, weights=weights)["0"]
    assert change.summary == "the value 99: 0% → 5% of rows"
    assert change.effect == pytest.approx(0.05)


def test_the_robust_mmd_is_that_of_the_weighted_rows_that_are_kept():
    rng = np.random.default_rng(0)
    samples = study_of(rng.normal(size=(30, 2)), rng.normal(1, 1, (50, 2))).tested
    samples = replace(samples, weights=rng.lognormal(size=80) * (np.arange(80) % 9 > 0))
    trimmed = np.arange(80) % 7 == 0
    _, robust, *_ = distances(samples, trimmed, samples.labels, rng)
    kept = samples.take(~trimmed)
    gram = kept.kernel(kept.values, kept.values)
    assert robust == pytest.approx(np.sqrt(kept.contrast() @ gram @ kept.contrast()))


@pytest.mark.parametrize("name", ["u", "kind"])
def test_the_distance_within_strata_is_the_mean_of_their_own_distances(name):
    rng = np.random.default_rng(0)
    x, y = (
        own.with_columns(pl.col("u").round(1)) for own in (table(rng, 150), table(rng, 90, 0.5))
    )
    strata = rng.integers(25, size=150), rng.integers(25, size=90) % 20
    with pytest.warns(match="hold only one sample"):
        study = study_of(x, y, strata=strata, weights=(rng.lognormal(size=150), np.ones(90)))
    sides = Sides.of(study, study.cells[name])
    for own in sides, sides.known():
        within = own.layout.within
        each = [own.stratum(number).counts.raw_distance for number in within.numbers]
        assert within.mean_distances(own.a, own.b)[0] == pytest.approx(within.shares @ each, 1e-5)


def sites(rng, size, shifts, shares=None):
    site = rng.choice(len(shifts), size, p=shares)
    noise = rng.normal(size=(2, size)) + np.array(shifts)[site]
    return pl.DataFrame({"site": site, "u": 3 * site + noise[0], "flag": noise[1] > 0})


def test_opposite_changes_do_not_cancel_and_are_named():
    rng = np.random.default_rng(0)
    found = changes(sites(rng, 900, [0, 0]), sites(rng, 1500, [1, -1]), strata="site")
    assert found["u"].effect == pytest.approx(2 * stats.norm.cdf(0.5) - 1, abs=0.05)
    assert found["flag"].effect == pytest.approx(stats.norm.cdf(1) - 0.5, abs=0.05)
    for change in found.values():
        assert change.summary.startswith("opposite changes in the strata of 'site': in '0', ")
        assert ", but in '1', " in change.summary


def test_a_change_that_the_offsets_of_strata_dilute_keeps_its_size():
    rng = np.random.default_rng(0)
    change = changes(sites(rng, 2000, [0] * 10), sites(rng, 3000, [1] * 10), strata="site")["u"]
    assert change.effect == pytest.approx(0.38, abs=0.05)
    assert "pooling them mostly hides" in change.summary
    assert change.difference == pytest.approx(1, abs=0.1)
    assert np.ptp(change.difference_interval) < 0.13  # as for one stratum of this size


def test_confounded_strata_leave_no_effect():
    rng = np.random.default_rng(0)
    x, y = sites(rng, 1000, [1, -1], [0.9, 0.1]), sites(rng, 2000, [1, -1], [0.2, 0.8])
    assert all(own.effect < 0.05 for own in changes(x, y, 1.0, strata="site").values())


def test_thousands_of_matched_sets_fall_back_on_the_pooled_rows():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2000, 2)), rng.normal([0, 1], 1, (4000, 2))
    x[0] = np.nan  # its stratum loses all of one sample
    study = study_of(x, y, strata=(np.arange(2000), np.arange(4000) // 2))
    moved, still = column_changes(study, {"0": 1.0, "1": 0.0}, 0.05)
    assert moved.effect == pytest.approx(0.38, abs=0.04)
    assert still.effect < 0.03
    assert moved.summary.startswith("median")
    assert WitnessValues.of(study.weighted(study.tested), study.design, rng).effect() > 0.3


def test_groups_are_permuted_whole_within_strata():
    rng = np.random.default_rng(0)
    groups = np.arange(1200) // 20
    x, y = (rng.normal(size=(60, 1))[groups] + rng.normal(0, 0.3, (1200, 1)) for _ in range(2))
    study = study_of(x, y, groups=(groups, groups + 60), strata=(groups // 3, groups // 3))
    assert Sides.of(study, study.cells["0"]).effect_within(changed=False) == 0


def test_opposite_correlations_in_two_strata_do_not_cancel():
    rng = np.random.default_rng(0)
    site, (u, v) = np.arange(2000) % 2, rng.normal(size=(2, 2000))
    x = pl.DataFrame({"site": site, "u": u, "v": v})
    y = x.with_columns(u=v + 0.01, v=(2 * site - 1) * 0.7 * v + 0.7 * u)
    change = joint_change(study_of(x, y, strata="site"))
    assert change.effect > 0.15
    assert change.summary.endswith("within the strata of 'site'")


def test_the_order_of_the_rows_changes_nothing():
    rng = np.random.default_rng(0)
    x, y = (
        sites(rng, size, shifts).with_columns(w=rng.lognormal(size=size))
        for size, shifts in ((300, [0, 0, 0]), (200, [1, -1, 0]))
    )
    roles = {"strata": "site", "weights": "w"}
    assert changes(x, y, **roles) == changes(x.reverse(), y.reverse(), **roles)


def test_departments_explain_most_of_the_gap_in_admissions(data):
    rows = pl.read_csv(data / "tables" / "UCBAdmissions.csv")
    x, y = (rows.filter(Gender=own).select("Admit", "Dept", "Freq") for own in ("Male", "Female"))
    assert changes(x, y, counts="Freq")["Admit"].effect == pytest.approx(0.14, abs=0.005)
    assert changes(x, y, counts="Freq", strata="Dept")["Admit"].effect < 0.07
