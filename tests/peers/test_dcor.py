"""The energy statistics agree with those of dcor, by the formulas in docs/migrating.md."""

import numba
import numpy as np
import pytest

import kernelmean as km
from kernelmean import kernels


@pytest.fixture
def dcor():
    """Import dcor without compiling its covariances, which takes half a minute.

    Its energy statistics have no compiled code, so they run as they always do.
    """
    with pytest.MonkeyPatch.context() as patch:
        for decorator in "njit", "guvectorize":
            patch.setattr(numba, decorator, lambda *_, **__: lambda function: function)
        return pytest.importorskip("dcor")


@pytest.fixture
def samples():
    rng = np.random.default_rng(1)
    return rng.normal(size=(40, 3)), rng.normal(0.1, 1.2, size=(55, 3))


def test_the_energy_distance_is_twice_the_squared_mmd(dcor, samples):
    biased = dcor.energy_distance(*samples)
    unbiased = dcor.energy_distance(*samples, estimation_stat="u_statistic")
    assert 2 * km.mmd(*samples, kernels.Energy()) ** 2 == pytest.approx(biased)
    assert 2 * km.unbiased_mmd_squared(*samples, kernels.Energy()) == pytest.approx(unbiased)


def test_the_pvalues_agree_within_monte_carlo_error(dcor, samples):
    resamples = 1999
    theirs = dcor.homogeneity.energy_test(*samples, num_resamples=resamples, random_state=0).pvalue
    ours = km.two_sample_test(*samples, kernels.Energy(), n_resamples=resamples, rng=0).pvalue
    assert 0.05 < theirs < 0.95, "a p-value near 0 or 1 would agree with almost any test"
    standard_error = np.sqrt(2 * theirs * (1 - theirs) / resamples)
    assert ours == pytest.approx(theirs, abs=4 * standard_error)
