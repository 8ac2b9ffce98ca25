import numpy as np
import pytest
from scipy.special import expit

from kernelmean.inference.homogeneity.conditional.deletion import Deletion
from kernelmean.inference.homogeneity.conditional.fit import Fit
from tests.pooling import study_of


def fit_of(rng, rows=120, *, grouped=False, slope=1.0):
    z, stratum = rng.normal(size=(rows, 2)), np.arange(rows) // 3 % 4
    second = np.repeat(rng.random(rows // 3) < 0.4, 3)
    second = second if grouped else rng.random(rows) < expit(slope * z[:, 0])
    columns = {"adjust": z, "strata": stratum, "weights": rng.lognormal(0, 0.5, rows)}
    columns |= {"groups": np.arange(rows) // 3} if grouped else {}
    values = rng.normal(size=rows)
    arguments = {name: (own[~second], own[second]) for name, own in columns.items()}
    study = study_of(values[~second], values[second], **arguments)
    return study, Fit.of(study.tested, study.design, study.conditions.covariates, rng)


def hat_matrix(fit):
    strata = fit.covariates.strata
    terms = np.hstack([np.eye(strata.max() + 1)[strata], fit.covariates.terms])
    root = np.sqrt(fit.weights)
    return terms @ np.linalg.pinv(root[:, None] * terms) * root


def test_residuals_are_those_of_weighted_least_squares(rng):
    _, fit = fit_of(rng)
    features = rng.normal(size=(len(fit.labels), 3))
    for own in fit, fit.without(rng.random(len(features)) < 0.1):
        expected = features - hat_matrix(own) @ features
        np.testing.assert_allclose(own.residuals(features), expected, atol=2e-3)


@pytest.mark.parametrize("grouped", [False, True])
def test_leverage_is_the_mean_of_a_units_block_of_the_hat_matrix(rng, grouped):
    _, fit = fit_of(rng, grouped=grouped)
    hat, blocks = hat_matrix(fit), np.eye(fit.units.max() + 1)[fit.units] > 0
    leverages = [np.average(hat[u][:, u].sum(axis=1), weights=fit.weights[u]) for u in blocks.T]
    np.testing.assert_allclose(1 - fit.inflation**-2, leverages, atol=1e-3)


def test_with_weights_alone_the_sum_is_a_difference_of_weighted_means(rng):
    x, y, weights = rng.normal(size=30), rng.normal(size=50), (rng.random(30), rng.random(50))
    study = study_of(x, y, weights=weights)
    fit = Fit.of(study.tested, study.design, None, rng)
    total = fit.z_score(study.tested.values)[1].sum()
    difference = np.average(y, weights=weights[1]) - np.average(x, weights=weights[0])
    assert total == pytest.approx(difference * 30 * 50 / 80, rel=1e-5)


def test_a_rare_value_that_the_small_sample_lacks_is_no_evidence(rng):
    x, y = np.zeros(50), 1.0 * (np.arange(5000) < 100)
    study = study_of(x, y, weights=(rng.uniform(1, 1.1, 50), np.ones(5000)))
    z, _ = Fit.of(study.tested, study.design, None, rng).z_score(study.tested.values)
    assert z == pytest.approx(1, abs=0.1)  # one is expected among 50, with a deviation of 1


def test_propensities_are_near_the_true_ones(rng):
    study, fit = fit_of(rng, 6000, slope=2.0)
    z = study.conditions.covariates["adjust 0"].values[study.tested.rows]
    assert np.abs(fit.propensities - expit(2 * z)).mean() < 0.06


def test_deletion_matches_fitting_again_without_the_largest_products(rng):
    _, fit = fit_of(rng)
    feature = fit.labels + rng.normal(size=len(fit.labels))
    deletion = Deletion.along(feature[:, None], np.ones(1), fit)
    products = deletion.products[fit.units]
    cuts = [np.sort(products[fit.labels == label])[-count] for label, count in enumerate((2, 3))]
    z = fit.without(products >= np.array(cuts)[fit.labels]).z_score(feature)[0]
    assert list(deletion.path([(0, 0), (2, 3)])) == pytest.approx([1, z / deletion.z])
    assert 0 < z < deletion.z
