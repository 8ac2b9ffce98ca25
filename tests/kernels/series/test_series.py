import math
from functools import cache

import numpy as np
import pytest

import kernelmean as km
from kernelmean.engine.sums import kernel_sums
from kernelmean.kernels import GlobalAlignment, check_kernel
from kernelmean.kernels.series.kernels import SeriesSummary


@cache
def alignments(n, m):
    if n < 1 or m < 1:
        return [[]] if n == m == 0 else []
    earlier = alignments(n - 1, m) + alignments(n, m - 1) + alignments(n - 1, m - 1)
    return [[*path, (n - 1, m - 1)] for path in earlier]


def enumerated(x, y, bandwidth, band):
    offsets = np.abs(np.subtract.outer(range(len(x)), range(len(y))))
    e = np.exp(-((x[:, None] - y) ** 2).sum(axis=2) / (2 * bandwidth**2))
    e *= np.maximum(0, 1 - offsets / (band or np.inf))
    local = e / (2 - e)
    return sum(math.prod(local[cell] for cell in path) for path in alignments(len(x), len(y)))


def in_logs(x, y, bandwidth, band=np.inf):
    """The recurrence in logarithms, one antidiagonal at a time."""
    older, old = np.full((2, len(x) + 1), -np.inf)
    older[0] = 0
    for total in range(len(x) + len(y) - 1):
        i = np.arange(max(0, total - len(y) + 1), min(total + 1, len(x)))
        i = i[np.abs(2 * i - total) < band]
        log_e = (
            np.log1p(-np.abs(2 * i - total) / band) - ((x[i] - y[total - i]) / bandwidth) ** 2 / 2
        )
        new = np.full(len(x) + 1, -np.inf)
        new[i + 1] = np.logaddexp(np.logaddexp(old[i], old[i + 1]), older[i])
        new[i + 1] += log_e - np.log(2 - np.exp(log_e))
        older, old = old, new
    return old[-1]


@pytest.mark.parametrize(("channels", "band"), [(1, None), (3, None), (2, 1), (1, 2), (1, 9)])
def test_it_equals_enumeration(rng, channels, band):
    sample = [rng.normal(size=(rng.integers(1, 6), channels)) for _ in range(12)]
    sums = np.array([[enumerated(x, y, 1.5, band) for y in sample] for x in sample])
    expected = sums / np.sqrt(np.outer(np.diag(sums), np.diag(sums)))
    np.testing.assert_allclose(GlobalAlignment(1.5, band)(sample), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("steps", "bandwidth", "band"), [(3000, 30.0, None), (900, 1e-3, None), (900, 0.01, 20)]
)
def test_long_series_equal_the_recurrence_in_logarithms(rng, steps, bandwidth, band):
    x = np.sin(np.arange(steps) / 20) + rng.normal(size=steps)
    y = x + rng.normal(size=steps) * min(bandwidth / 5, 1)
    xy, xx, yy = (in_logs(a, b, bandwidth, band or np.inf) for a, b in [(x, y), (x, x), (y, y)])
    value = GlobalAlignment(bandwidth, band).evaluate(x, y)
    assert 0 < value < 0.99
    assert math.log(value) == pytest.approx(xy - (xx + yy) / 2, abs=1e-8)


@pytest.mark.parametrize("steps", [500, 3000])
def test_a_long_sine_against_itself_is_one(steps):
    sine = [np.sin(np.linspace(0, 20, steps))]
    assert GlobalAlignment().fit(sine)(sine, sine) == 1


def test_constant_series():
    sample = [[1, 1, 1], [2, 2, 2], [1, 1, 1]]
    gram = GlobalAlignment().fit(sample)(sample)
    assert gram[0, 2] == 1
    assert 0 < gram[0, 1] < 1
    assert GlobalAlignment().fit([[5, 5]])([[5, 5]]) == 1


def test_it_equals_tslearn(rng):
    metrics = pytest.importorskip("tslearn.metrics")
    sample = rng.normal(size=(4, 30, 2))
    np.testing.assert_allclose(GlobalAlignment(3.0)(sample), metrics.cdist_gak(sample, sigma=3.0))


@pytest.mark.parametrize("kernel", [GlobalAlignment(), GlobalAlignment(band=4), SeriesSummary()])
def test_it_passes_the_check(rng, kernel):
    check_kernel(kernel, [rng.normal(size=(rng.integers(1, 15), 2)) for _ in range(40)])


def test_the_summary_sees_roughness_but_not_rounding(rng):
    noise = rng.normal(size=(30, 50))
    noise = (noise - noise.mean(axis=1, keepdims=True)) / noise.std(axis=1, keepdims=True)
    assert km.mmd(noise, noise.astype(np.float32), SeriesSummary()) < 1e-3
    assert km.mmd(noise, np.sort(noise), SeriesSummary()) > 0.5


def test_a_wild_series_is_like_no_other(rng):
    sample = rng.normal(size=(6, 20))
    sample[0, 3] = 1e308
    np.testing.assert_array_equal(GlobalAlignment().fit(sample)(sample)[0], np.eye(6)[0])


def test_one_channel_may_be_written_in_any_way(rng):
    sample, kernel = rng.normal(size=(4, 7)), GlobalAlignment(2.0)
    for form in [sample.tolist(), sample[:, :, None], np.asfortranarray(sample)]:
        np.testing.assert_array_equal(kernel(sample, form), kernel(sample, sample))


def test_the_bandwidth_ignores_order_and_follows_scale(rng):
    spikes = np.zeros((40, 2000))
    spikes[:3, 5] = 2, 3, 4
    for sample in [rng.normal(size=(60, 50)).cumsum(axis=1), spikes]:
        bandwidth = GlobalAlignment().fit(sample).bandwidth
        assert GlobalAlignment().fit(rng.permutation(sample)).bandwidth == bandwidth
        assert GlobalAlignment().fit(1e3 * sample).bandwidth == pytest.approx(1e3 * bandwidth)


def test_the_default_gram_matrix_is_far_from_the_identity(rng):
    sample = rng.normal(size=(20, 200)).cumsum(axis=1)
    assert 0.1 < np.median(GlobalAlignment().fit(sample)(sample)) < 0.95


def test_resolution_averages_long_series_only(rng):
    long, short = rng.normal(size=(3, 12, 2)), rng.normal(size=(3, 3, 2))
    expected = GlobalAlignment(2.0)(long.reshape(3, 4, 3, 2).mean(axis=2), short)
    np.testing.assert_allclose(GlobalAlignment(2.0, resolution=4)(long, short), expected)


def test_a_series_past_the_limit_is_refused():
    with pytest.raises(km.InputError, match="over 100,000 steps"):
        GlobalAlignment(1.0)(np.zeros((1, 100_001)))


def test_rescaled_kernels_share_prepared_items(rng):
    sample, kernel = rng.normal(size=(5, 9)), GlobalAlignment(2.0, 5)
    items = kernel.prepare(sample)
    for factor in (1, 0.25):
        expected = GlobalAlignment(2 * factor, 5)(sample)
        np.testing.assert_array_equal(kernel_sums(kernel.rescaled(factor), items), expected)


@pytest.mark.parametrize(
    "item", [[], "abc", None, 3.0, [1, None], [[1, 2], [3]], [[1, 2]], [np.nan]]
)
def test_an_unsuitable_item_is_named(item):
    with pytest.raises(km.InputError, match=r"row 1 of y|y has .* at row 1"):
        km.mmd([[1.0, 2.0]], [[1.0, 2.0, 3.0], item], GlobalAlignment())


def test_robust_mmd_trims_wild_series_and_no_others(rng):
    x, y = rng.normal(size=(2, 40, 6, 1))
    y = (y - y.min(axis=1, keepdims=True)) * (1 / np.ptp(y, axis=1, keepdims=True))
    x[3], x[7, 2] = x[3] + 1e4, 500
    found = km.robust_mmd(x, y, rng=0)
    assert (found.outliers_x.tolist(), found.outliers_y.tolist()) == ([3, 7], [])
    assert found.value == pytest.approx(km.mmd(np.delete(x, [3, 7], axis=0), y, found.kernel))
