import numpy as np
import pytest

from kernelmean import kernels
from kernelmean.comparison.intervals.mmd import MMDInterval
from kernelmean.design.arguments import design_for
from kernelmean.engine.weights import Blocks
from tests.level import RUNS, most_rejections
from tests.pooling import pool


def interval(x, y, kernel, rng, **study):
    samples = pool(x, y, kernel)
    own = MMDInterval(samples, design_for(samples, **study), 0.05, rng)
    gram = samples.sums(Blocks(own.bins, own.bins.max() + 1, samples.mean_weights()))
    mmd = np.sqrt(max(samples.sums(Blocks.column(samples.contrast())).item(), 0))
    return own.around(mmd, gram)


@pytest.mark.parametrize(("shift", "length"), [(0, 1), (1, 1), (0, 5)])
def test_the_interval_covers(rng, shift, length):
    truth, misses = np.sqrt(2 / np.sqrt(3) * (1 - np.exp(-(shift**2) / 6))), 0
    for _ in range(RUNS):
        x, y = (np.repeat(rng.normal(size=count), length) for count in (15, 30))
        low, high = interval(x, y + shift, kernels.Gaussian(1.0), rng, run_length=length)
        misses += not low <= truth <= high
    assert misses <= most_rejections(0.05)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_under_the_linear_kernel_it_is_the_normal_interval_for_two_means(rng, scale):
    x, y = rng.normal(size=3000), rng.normal(1, 2, size=2000)
    low, high = np.divide(interval(scale * x, scale * y, kernels.Linear(), rng), scale)
    assert (low + high) / 2 == pytest.approx(y.mean() - x.mean(), abs=0.01)
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(1 / 3000 + 4 / 2000), rel=0.25)


def test_constant_samples_do_not_give_a_point(rng):
    low, high = interval(np.zeros(30), np.zeros(30), kernels.Gaussian(1.0), rng)
    assert (low, high) == pytest.approx((0, np.sqrt(2) * np.log(20) / 30))
