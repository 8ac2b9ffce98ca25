import numpy as np
import pytest

from kernelmean import kernels
from kernelmean.data.table.frame import Column
from kernelmean.design.design import Design
from kernelmean.inference.homogeneity.columns.bad_rows import surviving_share
from kernelmean.inference.homogeneity.columns.evidence import column_evidence
from kernelmean.inference.homogeneity.columns.pairs import PairTests
from kernelmean.inference.homogeneity.columns.scores import score_known
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.resampling import step_down_pvalues
from tests.level import simulate_level
from tests.pooling import pool


def z_score(a, b):
    pooled = np.concatenate([a, b])
    return (a.mean() - b.mean()) / (pooled.std() * np.sqrt(1 / len(a) + 1 / len(b)))


@pytest.mark.parametrize("bad", [(0, 0), (3, 0), (2, 5), (30, 30)])
def test_the_surviving_share_is_that_of_deleting_the_extreme_rows(rng, bad):
    scores = np.sort(rng.normal(size=(8, 1)), axis=0)
    a, b = rng.integers(2, 8, 60), rng.integers(0, 6, 90)
    counts = np.array([np.bincount(own, minlength=8) for own in (a, b)])
    a, b = np.sort(scores[a, 0]), np.sort(scores[b, 0])
    expected = max(0, z_score(a[: 60 - bad[0]], b[bad[1] :]) / z_score(a, b))
    assert surviving_share(np.hstack([scores, -scores]), counts, bad) == pytest.approx(expected)


def test_columns_and_pairs_keep_their_level_when_a_tenth_of_one_sample_is_bad(rng):
    samples = pool(np.zeros(100), np.zeros(150), kernels.Delta())
    design = Design.of_rows(samples)
    options = Options(alpha=0.05, n_resamples=99, contamination=(0, 0.1), rng=rng)
    levels = tuple(map(str, range(81)))

    def pvalues():
        u, v, gaps = rng.normal(size=(3, 250))
        codes, gaps = rng.integers(0, 80, 250), 1.0 * (gaps > 1.5)
        u[-15:], v[-15:], gaps[-15:], codes[-15:] = 9, 9, 1, 80
        columns = [Column("number", own) for own in (u, v, gaps)]
        scores = [score_known(own, rng) for own in [*columns, Column("category", codes, levels)]]
        pairs = PairTests(dict(zip("uv", scores, strict=False)), samples, design, options)
        evidence, _ = column_evidence(scores, pairs.relabellings, (0, 15))
        return step_down_pvalues(evidence).min(), pairs.pvalue(("u", "v"), (0, 15))

    simulate_level(pvalues)


def test_the_test_of_many_levels_keeps_its_level_with_missing_cells(rng):
    samples = pool(np.zeros(60), np.zeros(240), kernels.Delta())
    levels = tuple(map(str, range(100)))

    def pvalue():
        codes = rng.integers(0, 100, 300)
        codes[-120:] = -1  # only the cells that are not missing are compared
        scores = score_known(Column("category", codes, levels), rng)
        assert scores.codes is not None
        relabellings = Design.of_rows(samples).relabellings(samples, 99, rng)
        return step_down_pvalues(column_evidence([scores], relabellings)[0])[0]

    simulate_level(pvalue)
