import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.core.errors import InputError, KernelMeanWarning
from kernelmean.inference.homogeneity.allowance import Allowance
from kernelmean.inference.homogeneity.witness import plan, procedure, split
from tests.level import simulate_level


def robust(x, y, kernel=None, *, contamination=0.01, rng=0, **options):
    return km.two_sample_test(
        x, y, kernel, contamination=contamination, method="witness", rng=rng, **options
    )


def opposite(rng):
    x, y = rng.normal(size=(2, 60, 2))
    x[:6], y[:6] = rng.normal(5, 0.1, size=(6, 2)), rng.normal(-5, 0.1, size=(6, 2))
    return x, y, {"kernel": kernels.Linear()}


def adaptive(rng):
    x, y = rng.normal(size=(2, 30, 2))
    x[:3] += 1000
    y[:3] = 1 + y[:3] / 20
    return x, y, {}


def binary(rng):
    x, y = rng.random((2, 40, 2)) < 0.3
    return x, y, {"kernel": kernels.Gaussian(), "contamination": 0}


def unequal(rng):
    x, y = rng.normal(size=10), rng.normal(size=200)
    x[:1] += 6
    y[:20] -= 6
    return x, y, {"kernel": kernels.Linear()}


def groups(rng):
    x, y = np.repeat(rng.normal(size=(2, 20)), 4, axis=1) + 0.01 * rng.normal(size=(2, 80))
    x[:8] += 5
    return x, y, {"kernel": kernels.Gaussian(0.1), "groups": np.arange(160).reshape(2, -1) // 4}


def groups_of_unlike_length(rng):
    x, y = rng.lognormal(0, 2, size=80), rng.lognormal(0, 2, size=400)
    labels = np.arange(80), 80 + np.arange(400) // 10
    return x, y, {"kernel": kernels.Linear(), "groups": labels, "contamination": 0}


def pairs(rng):
    x, y = rng.normal(size=(2, 60)) + 10 * rng.normal(size=60)
    x[:6] += 5
    y[-6:] -= 5
    return x, y, {"kernel": kernels.Linear(), "paired": True}


@pytest.mark.parametrize(
    "null", [opposite, adaptive, binary, unequal, groups, groups_of_unlike_length, pairs]
)
def test_level_of_the_learned_member(null, rng, monkeypatch):
    monkeypatch.setattr(plan, "_MOST_SHARE", 0)
    monkeypatch.setattr(Allowance, "tolerated", lambda *_: None)  # most of a small test's work
    monkeypatch.setattr(procedure, "_CURVE_POINTS", 0)

    def pvalue():
        x, y, options = null(rng)
        return robust(x, y, **{"contamination": 0.1, **options}, rng=rng).pvalue

    simulate_level(pvalue)


def one_column(x, y):
    y[:, 3] += 0.7
    return x, y


def correlation(x, y):
    y[:, 1] = 0.8 * y[:, 0] + 0.6 * y[:, 1]
    return x, y


def new_cluster(x, y):
    y[:30] = 2 + y[:30] / 10
    return x, y


def small_columns(x, y):
    return x[:, :3] * [1e6, 1, 1], (y[:, :3] + np.array([0, 2, 2])) * [1e6, 1, 1]


def category_rate(x, y):
    kinds = np.where(x[:, 0] > 1, "a", "b"), np.where(y[:, 0] > 0, "a", "b")
    return (pd.DataFrame(s[:, 1:]).assign(kind=k) for s, k in zip((x, y), kinds, strict=True))


def missing_rate(x, y):
    x[:5, 0] = y[:70, 0] = np.nan
    return pd.DataFrame(x), pd.DataFrame(y)


def mostly_zeros(x, y):
    x[15:, 0] = y[90:, 0] = 0
    x[:, 1] = y[:, 1] = 7
    return x, y


@pytest.mark.parametrize(
    "change",
    [
        one_column,
        correlation,
        new_cluster,
        small_columns,
        category_rate,
        missing_rate,
        mostly_zeros,
    ],
)
def test_common_changes_are_found(change, rng):
    assert robust(*change(*rng.normal(size=(2, 300, 12)))).reject


def test_a_shift_is_found_past_bad_rows_that_pull_the_other_way(rng):
    x, y = rng.normal(size=(2, 400, 4))
    y += 0.4
    x[:20], y[:20] = 1.5 + x[:20] / 20, -1.5 + y[:20] / 20
    assert robust(x, y, contamination=0.05).reject


@pytest.mark.parametrize("kernel", [kernels.Linear(), kernels.Exponential(0.1), None])
def test_rows_that_overflow_are_only_bad_rows(kernel, rng):
    x, y = rng.normal(size=(2, 100, 2))
    x[:5], y[:2] = 1e200 * x[:5], [1.7e308, -1.7e308]
    assert robust(x, y + 1.5, kernel, contamination=0.05).reject
    assert not robust(x, y, kernel, contamination=0.05).reject


def test_a_kernel_that_overflows_on_every_row_is_refused(rng):
    x, y = rng.normal(100, 1, size=(2, 50))
    with pytest.raises(InputError, match="overflows"):
        robust(x, y + 5, kernels.Exponential())


def test_pairs_show_a_change_far_below_the_spread_between_them(rng):
    x = rng.normal(size=(100, 3)) * [1e6, 1, 1]
    y = x + rng.normal([0, 0.002, 0], [2000, 0.002, 0.002], size=x.shape)
    y[:3] = 5
    assert robust(x, y, contamination=(0, 0.03), paired=True).reject
    assert not robust(x, y).reject


def test_groups_count_as_units(rng, monkeypatch):
    monkeypatch.setattr(split, "_MOST_LEARNED", 40)  # so that the groups are thinned
    monkeypatch.setattr(plan, "_MOST_SHARE", 0)
    x, y = rng.normal(size=(2, 300, 2))
    result = robust(x, y + 3, groups=np.arange(600).reshape(2, -1) // 15, contamination=0)
    assert result.pvalue == pytest.approx(1 / 184_756)  # C(20, 10): half of the 20 + 20 groups


def test_the_best_of_a_list_of_kernels_is_reported(rng):
    x, y = rng.normal(size=(2, 150, 2))
    result = robust(x, 2.5 * y, [kernels.Linear(), kernels.Gaussian(2.0)])
    assert result.reject
    assert result.kernel == kernels.Gaussian(2.0)


@pytest.mark.parametrize("design", [{}, {"paired": True}])
def test_equal_constant_samples_give_one(design):
    result = robust(np.ones(40), np.ones(40), **design)
    assert (result.pvalue, result.tolerated_contamination) == (1, None)


def test_a_sample_paired_with_itself_gives_one(rng):
    x = rng.normal(size=(101, 30))
    assert robust(x, x, paired=True).pvalue == 1


@pytest.mark.parametrize("factor", [1e-20, 1e20])
def test_the_scale_of_the_kernel_does_not_matter(factor, rng):
    x, y = rng.normal(size=(2, 60, 2))
    for kernel in kernels.Gaussian(1.0), kernels.Linear():
        assert robust(x, y + 2, factor * kernel).pvalue == robust(x, y + 2, kernel).pvalue < 0.05


def test_nan_rows_within_the_allowance_are_as_if_absent(rng):
    x, y = rng.normal(size=(2, 100, 2))
    y += 0.8
    x[:10, 0] = y[:10, 1] = np.nan
    result = robust(x, y, contamination=0.1)
    assert result.pvalue == robust(x[10:], y[10:], contamination=0).pvalue < 0.05
    assert result.tolerated_contamination >= 0.1
    with pytest.raises(InputError, match=r"--contamination 0\.1"):
        robust(x, y)


def test_a_nan_row_takes_its_pair_or_group_with_it(rng, monkeypatch):
    monkeypatch.setattr(plan, "_MOST_SHARE", 0)
    x, y = rng.normal(size=(2, 40))
    x[3], y = np.nan, y + 20
    result = robust(x, y, kernels.Linear(), contamination=(0.025, 0), paired=True)
    assert result.pvalue == pytest.approx(0.5**20)  # of the 39 pairs left
    labels = np.arange(80).reshape(2, -1) // 4
    result = robust(x, y, contamination=(0.1, 0), groups=labels)
    assert result.pvalue == pytest.approx(1 / 252)  # C(10, 5), from 9 + 10 groups


@pytest.mark.parametrize(("shift", "share"), [(0, 0.01), (0.7, 0.013), (0.7, 0.3), (9, 0.499)])
def test_the_tolerated_share_agrees_with_the_verdict_and_the_curve(shift, share, rng):
    x, y = rng.normal(size=(150, 2)), rng.normal(size=(110, 2)) + shift
    result = robust(x, y, kernels.Linear(), contamination=share)
    tolerated, (shares, pvalues) = result.tolerated_contamination, result.robustness.T
    assert 0 < result.smallest_pvalue <= result.pvalue <= 1
    assert (tolerated is None) == (shift == 0)
    tolerated = -1 if tolerated is None else tolerated
    assert result.reject == (share <= tolerated)
    assert shares[0] == 0
    assert tolerated < shares[-1] <= 0.5
    assert np.array_equal((pvalues <= 0.05)[:-1], shares[:-1] <= tolerated)


@pytest.mark.parametrize(("design", "needed"), [({}, 5), ({"paired": True}, 8)])
def test_too_small_samples_are_told_the_size_that_is_enough(design, needed, rng):
    x, y = rng.normal(size=(2, needed))
    for size in 1, needed - 1:
        with pytest.warns(KernelMeanWarning, match=f"too small.*needs {needed} "):
            assert robust(x[:size], y[:size] + 50, **design).smallest_pvalue > 0.05
    assert robust(x, y + 50, **design).reject


def test_column_order_category_names_and_units_do_not_matter(rng):
    x, y = category_rate(*rng.normal(size=(2, 100, 4)))
    changed = (t[t.columns[::-1]].replace({"kind": {"a": "z", "b": "c"}}) for t in (x, y))
    assert robust(*changed).pvalue == robust(x, y).pvalue
    x, y = x[[0, 1]].to_numpy(), y[[0, 1]].to_numpy() + 0.5
    assert robust(1000 * x, 1000 * y).pvalue == robust(x, y).pvalue


def test_large_samples_find_what_their_allowance_cannot_explain(rng, monkeypatch):
    monkeypatch.setattr(split, "_MOST_LEARNED", 500)
    x, y = rng.normal(size=(2, 12_000))
    with km.config(threads=2):
        result = robust(x, y + 0.5)
    # The total variation distance is 0.197: with that share of bad rows, the rest could agree.
    assert 0.15 < result.tolerated_contamination < 0.197
    with km.config(threads=1):
        assert robust(x, y + 0.5).pvalue == result.pvalue


def test_strings_need_nothing_but_their_kernel(rng):
    x, y = (["".join(rng.choice(list(own), 30)) for _ in range(19)] for own in ("acgt", "aaacgt"))
    assert robust(x, y[:18]).reject


def test_real_tables(data):
    red, white = (
        pd.read_csv(data / f"tables/winequality-{name}.csv", sep=";").drop_duplicates()[:400]
        for name in ("red", "white")
    )
    assert robust(red, white).tolerated_contamination > 0.35
    mushrooms = pd.read_csv(data / "hypergraphs/mushroom/table.csv")
    odors = [part[["odor"]][:400] for _, part in mushrooms.groupby(mushrooms.columns[0])]
    assert robust(*odors).reject
