import numpy as np
from scipy import stats

from kernelmean.design.design import Design
from kernelmean.design.tiers import tiered_relabellings
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.many.contrasts import Contrasts
from kernelmean.inference.homogeneity.many.counts import RankTests
from kernelmean.inference.homogeneity.many.omnibus import Omnibus, Spread
from kernelmean.kernels import Gaussian
from tests.level import simulate_level


def prepared(data, rng, kernel=None):
    samples = Samples.of({str(i): own for i, own in enumerate(data)}, kernel)
    design = Design.of_rows(samples)
    units, _ = design.holdout(samples, [samples.sizes], rng)
    return Family.of(samples, kernel and [kernel]), design, units


def test_the_spread_is_the_kruskal_wallis_statistic_on_ranks(rng):
    data = [rng.normal(size=n) for n in (7, 20, 12)]
    relabellings = tiered_relabellings(prepared(data, rng)[2], 5, rng)
    ranks = stats.rankdata(np.concatenate(data))
    sums = np.bincount(relabellings.bins.labels, ranks, relabellings.bins.count)[:, None]
    total, largest = Spread(relabellings).squares(sums, np.eye(1))
    for i, labels in enumerate(relabellings.labels[:, relabellings.bins.labels]):
        each = [stats.kruskal(ranks[labels == j], ranks[labels != j]).statistic for j in range(3)]
        np.testing.assert_allclose([total[i, 0], largest[i, 0]], [sum(each), max(each)])


def test_the_level_of_the_omnibus_test_with_bins_in_several_tiers(rng, monkeypatch):
    monkeypatch.setattr("kernelmean.design.tiers._MOST_BINS", 10)

    def pvalue():
        family, _, units = prepared(
            [rng.exponential(size=n) for n in (3, 20, 35)], rng, Gaussian(1.0)
        )
        return Omnibus.of(family, tiered_relabellings(units, 19, rng), rng).pvalue

    simulate_level(pvalue)


def test_the_level_of_a_contrast_with_bad_rows_beside_a_sample_that_differs(rng):
    tests = RankTests(np.array([0]), np.array([1]), np.array([[0, 0, 0], [1, 2, 1]]))

    def pvalue():
        x, y, z = rng.normal(size=14), rng.normal(size=30), rng.normal(2, 3, 10)
        x[:1], y[:2] = 9, -9
        family, design, units = prepared([x, y, z], rng, Gaussian(1.0))
        return Contrasts.of(family, design, units, tests, rng).pvalues[1, 0]

    simulate_level(pvalue)
