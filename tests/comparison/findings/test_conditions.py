"""Findings under counts, weights and strata."""

import numpy as np
import polars as pl
import pytest

from kernelmean.comparison.findings.aspects import aspects_of
from kernelmean.comparison.findings.repeats import (
    duplicates_findings,
    repeated_contents,
    shared_findings,
)
from kernelmean.comparison.findings.schema import size_findings
from tests.pooling import study_of


def described(study, kind):
    """The findings of one kind that the aspects would give if they had all changed."""
    found = (finding for aspect in aspects_of(study, (0, 0), {}) for finding in aspect.findings())
    return [finding for finding in found if finding.kind == kind]


def test_a_level_is_new_only_if_its_stratum_makes_that_unlikely():
    common = ["p", "q"] * 200
    x = pl.DataFrame({"site": [0] * 400 + [1] * 4, "kind": common + common[:4]})
    y = pl.DataFrame(
        {"site": [0] * 100 + [1] * 400, "kind": common[:100] + common[:370] + ["r"] * 30}
    )
    assert described(study_of(x.drop("site"), y.drop("site")), "levels")
    assert not described(study_of(x, y, strata="site"), "levels")
    assert not described(study_of(x, y, adjust="site"), "levels")
    (finding,) = described(
        study_of(x, y.with_columns(y["kind"].reverse()), strata="site"), "levels"
    )
    assert finding.effect == pytest.approx(0.3 * 500 / 904)


def test_missing_shares_are_weighted_and_do_not_cancel():
    rows, values = np.arange(400), np.random.default_rng(0).normal(size=400)
    x, y = (pl.DataFrame({"u": np.where(rows % 4 == own, np.nan, values)}) for own in (0, 1))
    (finding,) = described(
        study_of(x, y, weights=(1 + 2 * (rows % 4 == 0), 1 + 0 * rows)), "missing"
    )
    assert finding.message == "Missing cells in 'u': 50% → 25%."
    (finding,) = described(study_of(x, y, strata=(rows % 2, rows % 2)), "missing")
    assert finding.effect == pytest.approx(0.5, abs=0.01)
    assert "within the strata" in finding.message


def test_the_sizes_of_groups_are_weighted():
    x, y = np.random.default_rng(0).normal(size=(2, 60, 1))
    groups = np.repeat(np.arange(20), [1, 5] * 10), 20 + np.arange(60) // 3
    weights = np.where(groups[0] % 2, 1, 3), np.ones(60)
    (finding,) = described(study_of(x, y, groups=groups, weights=weights), "rows")
    assert "mean 2 → 3" in finding.message


def test_repeats_are_not_judged_where_the_design_makes_them():
    x = np.random.default_rng(0).normal(size=(200, 2))
    amounts = np.ones(200, int), 1 + np.arange(200) % 5
    for roles in {"counts": amounts}, {"weights": amounts}, {"strata": [np.arange(200) % 2] * 2}:
        study = study_of(x, x, **roles)
        assert not [*duplicates_findings(study, set(), (0, 0))]
        assert not [*shared_findings(study, repeated_contents(study), set(), 0)]


def test_sizes_are_those_before_strata_were_left_out():
    x, y = np.random.default_rng(0).normal(size=(2, 100, 1))
    with pytest.warns(match="hold only one sample"):
        study = study_of(x, y, strata=(np.arange(100) // 10, np.arange(100) % 2))
    assert [len(source.sample) for source in study.sources] == [20, 100]
    assert not [*size_findings(study.sources, study.conditions.sampling.sizes)]
