"""The tests of many columns at once, against the same tests of one column at a time."""

import numpy as np
import pytest

from kernelmean import kernels
from kernelmean.data.table.frame import Frame
from kernelmean.design.arguments import design_for
from kernelmean.inference.homogeneity.columns import pairs
from kernelmean.inference.homogeneity.columns.evidence import ColumnTests, column_evidence
from kernelmean.inference.resampling import step_down_pvalues
from tests.columns import awkward_columns
from tests.pooling import pool


@pytest.fixture
def tests(rng):
    samples = pool(np.zeros(120), np.zeros(220), kernels.Linear())
    relabellings = design_for(samples).relabellings(samples, 199, rng, 384)
    values = awkward_columns(rng, 340)
    values[:4, :120] += 1
    return ColumnTests(Frame.of_matrix(values.T), relabellings, rng)


def test_a_column_gets_the_same_evidence_alone(tests, rng):
    raw = tests.raw_pvalues()
    for j, name in enumerate(tests.scores):
        alone = ColumnTests(tests.frame.select([name]), tests.relabellings, rng)
        assert alone.evidence[:, 0] == pytest.approx(tests.evidence[:, j])
        assert alone.raw_pvalues()[name] == pytest.approx(
            raw[name], abs=1 / 200 * (raw[name] > 0.005), rel=1e-6
        )


def test_joint_scores_are_orthonormal(tests):
    for own in tests.scores.values():
        scores = own.scores[own.cells][:, own.joint > 0]
        assert scores.mean(axis=0) == pytest.approx(0, abs=1e-9)
        assert scores.T @ scores / len(scores) == pytest.approx(np.eye(scores.shape[1]), abs=1e-6)


def test_allowing_for_bad_rows_needs_only_the_observed_labels(tests):
    names = list(tests.scores)[::2]
    afresh, _ = column_evidence([tests.scores[own] for own in names], tests.relabellings, (3, 9))
    kept, evidence = tests.allowing(names, (3, 9), 0.05)
    expected, found = step_down_pvalues(afresh), np.ones(len(names))
    found[kept] = step_down_pvalues(evidence)[:-1]
    assert 0 < np.sum(expected <= 0.05) <= len(kept) < len(names)
    assert np.array_equal(found.clip(max=0.051), expected.clip(max=0.051))


def test_the_most_dependent_scores_are_found_across_tiles(rng, monkeypatch):
    monkeypatch.setattr(pairs, "_TILE", 7)
    sample, owners = rng.normal(size=(40, 30)), np.arange(40) // 3
    sample[[7, 13]] = sample[[6, 14]]  # scores of one column do not count
    sample /= np.linalg.norm(sample, axis=1, keepdims=True)
    strongest = (np.abs(sample @ sample.T) * (owners[:, None] != owners)).max(axis=1)
    kept = pairs.most_dependent(sample, owners, 10)
    assert len(kept) == 10
    assert strongest[kept].min() > np.delete(strongest, kept).max() - 1e-3
