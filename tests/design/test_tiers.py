import numpy as np

from kernelmean.design.tiers import tiered_relabellings
from kernelmean.design.units import Units


def single_rows(sizes, rng):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    rows = rng.permutation(len(labels))
    return Units(rows, np.ones(len(rows), dtype=int), labels[rows], False), labels


def test_bins_swap_only_with_bins_of_their_size(rng):
    sizes = [30, 700, 50_000, 123_457]
    units, labels = single_rows(sizes, rng)
    found = tiered_relabellings(units, 20, rng)
    assert found.bins.count < 6100
    np.testing.assert_array_equal(found.labels[0][found.bins.labels], labels)
    np.testing.assert_array_equal(found.counts[found.moves], 2**found.bin_strata)
    for arranged in found.labels:
        np.testing.assert_array_equal(np.bincount(arranged, found.counts), sizes)
    moving = np.bincount(labels[found.movable_rows()])
    assert np.all(moving >= 0.99 * np.array(sizes))
    assert np.mean(found.labels[1:] != found.labels[0]) > 0.3


def test_few_units_are_permuted_one_by_one_and_a_group_weighs_one(rng):
    units = Units(
        np.array([3, 4, 0, 5, 1, 2]), np.array([2, 1, 1, 2]), np.array([1, 0, 2, 0]), False
    )
    found = tiered_relabellings(units, 999, rng)
    assert found.enumerated
    assert len(found) == 12
    np.testing.assert_array_equal(found.labels[0][found.bins.labels], [0, 0, 0, 1, 1, 2])
    np.testing.assert_allclose(found.bins.weights, [1, 0.5, 0.5, 0.5, 0.5, 1])
