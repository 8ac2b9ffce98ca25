import numpy as np
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.inference.homogeneity.three_way import split_statistics

GAUSSIAN = kernels.Gaussian(1.0)


def split(x, y, kernel=GAUSSIAN, **options):
    return km.two_sample_test(
        x, y, kernel, method="monk", **{"n_resamples": 99, "rng": 0} | options
    )


def test_the_statistic_is_the_monk_mmd_of_the_bins(rng):
    rows, bins = rng.normal(size=90), np.arange(90) % 40
    members, order = np.eye(40)[bins], rng.permutation(40)
    sums = members.T @ GAUSSIAN(rows) @ members
    place = np.argsort(order)[bins]
    in_x = place < 25
    blocks = place[in_x] % 3, (place[~in_x] - 25) % 3
    expected = km.monk_mmd(rows[in_x], rows[~in_x], GAUSSIAN, blocks=blocks).value
    found = split_statistics(sums, members.sum(axis=0), (25, 15), order[None])
    assert found == pytest.approx([expected])


@pytest.mark.parametrize("alpha", [0.01, 0.05, 0.3])
def test_the_fields_agree(rng, alpha):
    for shift in np.linspace(0, 3, 12):
        result = split(rng.normal(size=90), rng.normal(shift, 1, 70), alpha=alpha)
        assert result.reject == (result.statistic > 0) == (result.pvalue <= alpha)
        assert result.pvalue == (1 + np.sum(result.null_distribution >= result.statistic)) / 100
    assert result.reject
    assert result.method == "monk"


@pytest.mark.parametrize("case", ["equal", "unequal", "binary", "groups", "paired"])
def test_the_level_is_roughly_held(rng, case):
    def rejects():
        x, y, options = rng.normal(size=90), rng.normal(size=600 if case == "unequal" else 90), {}
        if case == "binary":
            x, y = x > 0, y > 0
        elif case == "groups":
            groups = np.arange(90).repeat(4)
            x, y = (s.repeat(4) + rng.normal(0, 0.1, 360) for s in (x, y))
            options = {"groups": (groups, groups + 90)}
        elif case == "paired":
            x, y, options = x + y, x + rng.normal(size=90), {"paired": True}
        return split(x, y, rng=rng, **options).reject

    assert np.mean([rejects() for _ in range(120)]) <= 0.13


def test_pairs_find_what_rows_miss(rng):
    x = rng.normal(size=150)
    y = x + rng.normal(0.05, 0.02, 150)
    assert split(x, y, paired=True).reject
    assert not split(x, y).reject


def test_the_first_third_chooses_the_kernel(rng):
    x, y = rng.normal(size=1500), rng.normal(0, 1.6, 1500)
    assert split(x, y, [kernels.Gaussian(100.0), GAUSSIAN]).kernel == GAUSSIAN
    adaptive = split(x, y, None)
    assert adaptive.reject
    assert adaptive.kernel.bandwidth <= kernels.Gaussian().fit(np.r_[x, y]).bandwidth


def test_constant_samples_do_not_differ():
    result = split(np.full(70, 0.1), np.full(100, 0.1))
    assert (result.pvalue, result.statistic) == (1, 0)


def test_small_samples_and_too_few_resamples(rng):
    x, y = rng.normal(size=(2, 40))
    with pytest.warns(km.KernelMeanWarning, match="x has 12 rows"):
        split(x[:12], y)
    with pytest.raises(km.InputError, match="needs 6 rows"):
        split(x[:5], y)
    with pytest.raises(km.InputError, match="n_resamples=19"):
        split(x, y, n_resamples=18)
