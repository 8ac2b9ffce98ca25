from collections import Counter

import numpy as np
import pytest

from kernelmean.data.equality import counts_of_sorted


@pytest.mark.parametrize("size", [0, 1, 2, 7, 200])
def test_sorted_values_are_counted_as_a_counter_counts_them(size):
    ordered = np.sort(np.random.default_rng(size).integers(-4, 5, size) / 2)
    values, counts = counts_of_sorted(ordered)
    assert list(zip(values, counts, strict=True)) == sorted(Counter(ordered).items())
