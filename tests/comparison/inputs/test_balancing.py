import numpy as np
import polars as pl
import pytest
from scipy.special import expit

import kernelmean as km
from kernelmean.comparison.inputs.balancing import Balancing, balancing_weights
from kernelmean.data.table.frame import Frame
from tests.pooling import study_of


def balancing_of(x, y, **roles):
    study = study_of(x, y, **roles)
    return Balancing.of(study.described, study.unmerged_design, study.conditions.covariates)


def confounded(rng, rows=1000, covariates=2):
    """Covariates, labels, and the true probability of the second sample."""
    z = rng.normal(size=(rows, covariates))
    chances = expit(z.sum(axis=1) / np.sqrt(covariates))
    return z, (rng.random(rows) < chances).astype(int), chances


def gap(values, labels, weights):
    return np.diff(np.bincount(labels, weights * values) / np.bincount(labels, weights))[0]


@pytest.mark.parametrize("model", ["right", "wrong"])
def test_a_curved_function_of_the_covariates_is_balanced(rng, model):
    z, labels, chances = confounded(rng)
    chances = chances if model == "right" else expit(-z[:, 0] / 4)
    weights = balancing_weights(Frame.of_matrix(z), labels, chances)
    np.testing.assert_allclose(np.bincount(labels, weights), np.bincount(labels))
    assert abs(gap(z.sum(axis=1) + np.sin(2 * z[:, 0]), labels, weights)) < 0.03
    assert weights.min() >= 0
    assert weights.sum() ** 2 / (weights @ weights) > 650


def test_one_flag_gets_the_overlap_weights_of_the_definition():
    flag, labels = np.repeat([0, 1, 0, 1], [30, 10, 20, 60]), np.repeat([0, 1], [40, 80])
    chances = np.where(flag, 60 / 70, 20 / 50)
    expected = np.abs(labels - chances)
    expected *= (np.bincount(labels) / np.bincount(labels, expected))[labels]
    found = balancing_weights(Frame.of_matrix(flag), labels, chances)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_strata_are_balanced_exactly_and_those_of_one_sample_get_nothing(rng):
    z, labels, chances = confounded(rng, 400)
    strata = rng.integers(60, size=400)
    strata[np.flatnonzero(labels)[:5]] = 60
    weights = balancing_weights(Frame.of_matrix(z), labels, chances, strata=strata)
    a, b = (np.bincount(strata, weights * (labels == i)) / np.sum(labels == i) for i in (0, 1))
    np.testing.assert_allclose(a, b, atol=1e-12)
    assert b[60] == 0
    assert abs(gap(z.sum(axis=1), labels, weights)) < 0.05


def test_sampling_weights_that_depend_on_the_outcome_are_not_undone(rng):
    z, labels, chances = confounded(rng, 1200, 5)
    outcome = 1.0 * (rng.random(1200) < np.where(labels, 0.8, 0.5))
    sampling = np.where(labels & (outcome == 0), 4.0, 1.0)  # restores a share of 0.5
    weights = balancing_weights(Frame.of_matrix(z), labels, chances, weights=sampling)
    assert gap(outcome, labels, weights) == pytest.approx(gap(outcome, labels, sampling), abs=0.04)


def test_the_order_of_the_rows_does_not_matter(rng):
    z, labels, _ = confounded(rng, 400)
    table = np.column_stack([z, rng.normal(size=400)])
    x, y = table[labels == 0], table[labels == 1]
    first = balancing_of(x, y, adjust=[0, 1])
    second = balancing_of(x[::-1], rng.permutation(y), adjust=[0, 1])
    np.testing.assert_allclose(first.after, second.after, atol=1e-6)


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ([1.5, 2.5, 3.5], [4.5, 5.5, None], "all its values in one sample are below"),
        (["p", "q", "r"], ["s", "t", "t"], "share none of its categories"),
        ([1.5, 2.5, 3.5], [None] * 3, "missing in all of one sample"),
    ],
)
def test_a_covariate_that_separates_the_samples_is_refused(rng, first, second, reason):
    x, y = (pl.DataFrame({"z": own * 10, "u": rng.normal(size=30)}) for own in (first, second))
    with pytest.raises(km.InputError, match=f"Cannot adjust for 'z', because .*{reason}"):
        balancing_of(x, y, adjust="z")


@pytest.mark.parametrize("boundary", ["plane", "ring"])
def test_covariates_that_separate_them_only_together_are_refused(rng, boundary):
    table = rng.normal(size=(600, 4))
    radii = np.linalg.norm(table[:, :3], axis=1)
    second = table[:, :3].sum(axis=1) > 0
    x, y = (~second, second) if boundary == "plane" else (radii < 1, radii > 2)
    with pytest.raises(km.InputError, match="do not overlap in '0', '1', '2'"):
        balancing_of(table[x], table[y], adjust=[0, 1, 2])
