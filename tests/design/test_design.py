from dataclasses import replace

import numpy as np
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.design.arguments import design_for
from kernelmean.design.design import Design
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.homogeneity.ordinary import ordinary_test
from kernelmean.inference.homogeneity.witness.procedure import witness_test
from tests.level import simulate_level
from tests.pooling import pool

LINEAR = kernels.Linear()


def zeros(*sizes):
    return Samples.of({str(i): np.zeros(size) for i, size in enumerate(sizes)}, LINEAR)


@pytest.mark.parametrize(("strata", "length"), [(1, 1), (3, 1), (3, 4), (900, 1), (900, 2)])
def test_relabellings_keep_units_whole_and_each_stratums_counts(rng, strata, length):
    samples = zeros(4000, 2400, 1200)
    units = np.arange(len(samples)) // length
    design = Design(units, rng.integers(strata, size=units.max() + 1)[units])
    found = design.relabellings(samples, 20, rng, bins=100)
    labels = found.labels[:, found.bins.labels].astype(int)
    assert np.array_equal(labels[0], samples.labels)
    assert found.sizes == tuple(size // length for size in samples.sizes)
    for own in labels[1:]:
        assert 0.4 < np.mean(own != labels[0]) < 0.7
        assert np.array_equal(own, own[::length].repeat(length))
        assert np.array_equal(*(np.bincount(3 * design.strata + a) for a in (own, labels[0])))


def test_many_pairs_are_swapped_in_a_few_bins(rng):
    samples = zeros(10_007, 10_007)
    found = design_for(samples, paired=True).relabellings(samples, 20, rng)
    x, y = np.split(found.labels[:, found.bins.labels], 2, axis=1)
    assert found.bins.count < 600
    assert np.all(x != y)
    assert x[1:].mean() == pytest.approx(0.5, abs=0.05)


def test_strata_remove_a_difference_that_they_explain(rng):
    strata = np.repeat([0, 1, 0, 1], [24, 6, 8, 22])
    design = Design(np.arange(60), strata)
    options = Options(alpha=0.05, n_resamples=19, contamination=(0, 0), rng=rng)

    def family(shift):
        x, y = np.split(3 * strata + rng.normal(size=60), 2)
        return Family.of(pool(x, y + shift, LINEAR), [LINEAR])

    simulate_level(lambda: ordinary_test(family(0), design, options).pvalue)
    assert ordinary_test(family(2), design, options).reject
    with pytest.raises(km.InputError, match="strata"):
        witness_test(family(0), design, options)


def test_sampling_weights_cannot_be_permuted(rng):
    samples = replace(zeros(3, 3), weights=np.arange(1, 7))
    with pytest.raises(km.InputError, match="weights"):
        Design.of_rows(samples).relabellings(samples, 9, rng)


@pytest.fixture
def spoiled():
    return pool([0, 1, 2, np.nan, 4, 5], [6, 7, 8, 9, 10, 11], LINEAR, drop_nonfinite=True)


def members(samples, units):
    values = np.split(samples.values[units.rows], np.cumsum(units.lengths)[:-1])
    return [tuple(sorted(own.tolist())) for own in values]


def test_a_holdout_splits_the_intact_groups(spoiled, rng):
    design = design_for(spoiled, groups=([0, 1, 0, 1, 2, 2], [3, 3, 3, 4, 4, 5]))
    assert design.population_sizes(spoiled) == (2, 3)
    held, rest = design.holdout(spoiled, [(1, 2)], rng)
    assert sorted(held.populations) == [0, 1, 1]
    found = members(spoiled, held) + members(spoiled, rest)
    assert sorted(found) == [(0, 2), (4, 5), (6, 7, 8), (9, 10), (11,)]


def test_a_holdout_takes_pairs_whole_with_x_first(spoiled, rng):
    held, rest = design_for(spoiled, paired=True).holdout(spoiled, [(3,)], rng)
    assert (len(held), len(rest)) == (3, 2)
    assert held.reduce(spoiled.values[held.rows]).tolist() == [-6] * 3


@pytest.mark.parametrize(("bins", "labels"), [(9, [0, 0, 0, 0, 1, 1]), (2, [0, 0, 1, 1])])
def test_the_bootstrap_deals_whole_units_evenly_into_bins_of_their_sample(rng, bins, labels):
    samples = zeros(8, 4)
    bootstrap = design_for(samples, run_length=2).bootstrap(samples, 4000, rng, bins)
    assert np.array_equal(bootstrap.bins[::2], bootstrap.bins[1::2])
    assert bootstrap.labels.tolist() == labels
    assert np.array_equal(bootstrap.labels[bootstrap.bins], samples.labels)
    assert np.ptp(np.bincount(bootstrap.bins[:8])) == 0
    assert np.cov(bootstrap.multipliers) == pytest.approx(np.eye(len(labels)), abs=0.08)


def test_the_bootstrap_gives_both_rows_of_a_pair_the_same_multipliers(rng):
    samples = zeros(5, 5)
    bootstrap = design_for(samples, paired=True).bootstrap(samples, 20, rng, 8)
    x, y = samples.split(bootstrap.multipliers[bootstrap.bins])
    assert np.array_equal(x, y)
    assert len(np.unique(x, axis=0)) == 5
