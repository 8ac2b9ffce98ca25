"""A kernel's cost follows the work that it does, and not its tile size."""

import numpy as np
import pytest

from kernelmean import kernels
from kernelmean.data.sample import as_sample
from kernelmean.kernels.cost import pair_cost


def cost(kernel, data):
    sample = as_sample(data, "x")
    kernel = kernel.fit(sample)
    return pair_cost(kernel, kernel.prepare(sample))


class SmallTiles(kernels.Gaussian):
    def tile_size(self, items):
        return 2


def test_the_gaussian_kernel_is_the_unit_whatever_its_tile_size(rng):
    x = rng.normal(size=(20, 30))
    assert cost(kernels.Gaussian(), x) == cost(SmallTiles(), x) == 1
    assert cost(kernels.Normalized(2 * SmallTiles()), x) == 1
    assert cost(kernels.MeanMap(SmallTiles()), x) == cost(kernels.MeanMap(kernels.Gaussian()), x)


def test_a_python_function_is_slow_and_so_is_a_sum_with_it():
    slow = kernels.Function(min)
    assert cost(slow, [1, 2]) == cost(slow + kernels.Gaussian(), [1, 2]) == 64


def test_alignments_cost_the_square_of_the_length_however_many_there_are(rng):
    kernel = kernels.GlobalAlignment(1.0)
    short = cost(kernel, rng.normal(size=(3, 200, 1)))
    assert cost(kernel, rng.normal(size=(500, 200, 1))) == pytest.approx(short)
    assert cost(kernel, np.ones((3, 400, 1))) == pytest.approx(4 * short, rel=0.05)
