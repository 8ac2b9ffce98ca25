from itertools import combinations

import numpy as np
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.core.errors import InputError
from tests.level import simulate_level

GAUSSIAN = kernels.Gaussian(1.0)
pytestmark = pytest.mark.filterwarnings("ignore:.*(too small|Rows repeat)")


def dc(x, y, contamination, kernel=GAUSSIAN, **options):
    return km.two_sample_test(
        x, y, kernel, method="dc", contamination=contamination, rng=0, **options
    )


@pytest.mark.parametrize(
    ("kernel", "diameter"), [(GAUSSIAN, 2**0.5), (kernels.Normalized(kernels.Linear()), 2)]
)
def test_equals_the_definition(rng, kernel, diameter):
    z = rng.normal(size=(9, 2))
    mmds = [km.mmd(z[list(x)], np.delete(z, x, 0), kernel) for x in combinations(range(9), 4)]
    result = dc(z[:4], z[4:], (0.25, 0), kernel)
    assert result.statistic == pytest.approx(mmds[0])
    assert np.sort(result.null_distribution) == pytest.approx(np.sort(mmds) + 2 * diameter / 4)


def test_bad_rows_raise_no_alarm(rng):
    x, y = rng.normal(size=(2, 300))
    x[:30] = 1000
    assert km.two_sample_test(x, y, kernels.Gaussian(0.3), rng=0).reject
    assert not dc(x, y, (0.1, 0), kernels.Gaussian(0.3)).reject


def test_tolerated_contamination_is_the_last_share_that_rejects(rng):
    x, y = rng.normal(size=200), rng.normal(size=150) + 2
    share = dc(x, y, 0.01).tolerated_contamination
    assert dc(x, y, share).reject
    assert not dc(x, y, share + 1e-6).reject
    assert dc(x, x, 0).tolerated_contamination is None
    assert dc(x, y, 0.3).smallest_pvalue == 1


def test_nonfinite_rows_come_off_the_allowance(rng):
    x, y = rng.normal(size=(2, 100))
    x[:10] = np.nan
    result, expected = dc(x, y + 1, (0.1, 0)), dc(x[10:], y + 1, 0)
    assert result.null_distribution == pytest.approx(expected.null_distribution)
    with pytest.raises(InputError, match=r"contamination=0\.1 "):
        dc(x, y, 0.05)


def test_a_group_or_pair_with_a_nonfinite_row_is_left_out_whole(rng):
    x, y = rng.normal(size=(2, 40))
    x[:4] = np.nan, 9, 9, 9
    group = np.arange(40) // 4
    grouped = dc(x, y, (0.1, 0), groups=(group, group + 10))
    assert grouped.statistic == pytest.approx(km.mmd(x[4:], y, GAUSSIAN))
    assert dc(x, y, 0.1, paired=True).statistic == pytest.approx(km.mmd(x[1:], y[1:], GAUSSIAN))


def test_refusals():
    with pytest.raises(InputError, match="Every group"):
        dc([0, np.nan], [2, 3], 0.1, groups=([0, 0], [1, 2]))
    with pytest.raises(InputError, match="bounded"):
        dc([0, 1], [2, 3], 0.1, kernels.Linear())
    with pytest.raises(InputError, match="one kernel"):
        dc([0, 1], [2, 3], 0.1, [GAUSSIAN, kernels.Laplace()])


@pytest.mark.parametrize("share", [0, 0.1])
def test_level(rng, share):
    def pvalue():
        x, y = rng.normal(size=(2, 30))
        x[: int(30 * share)] = 9
        options = {"method": "dc", "contamination": (share, 0), "n_resamples": 19, "rng": rng}
        return km.two_sample_test(x, y, GAUSSIAN, **options).pvalue

    simulate_level(pvalue)
