import numpy as np
import polars as pl
import pytest

import kernelmean as km
from kernelmean.comparison.explain.balance import covariate_balance
from kernelmean.comparison.inputs.balancing import Balancing
from kernelmean.data.table.frame import Column, Frame
from tests.comparison.inputs.test_balancing import balancing_of, confounded, gap

LABELS = np.repeat([0, 1], [30, 20])


def balance_of(column, before=None, after=None, labels=LABELS):
    ones = np.ones(len(labels))
    each = (ones if own is None else own for own in (before, after))
    weights = [own / (np.bincount(labels, own) / np.bincount(labels))[labels] for own in each]
    balancing = Balancing(Frame({"z": column}), labels, *weights, ones, fit=None)
    (found,) = covariate_balance(balancing, "ab")
    return found


def smd(values, before, weights):
    variances = [np.cov(values[i == LABELS], aweights=before[i == LABELS], ddof=0) for i in (0, 1)]
    return abs(gap(values, LABELS, weights)) / np.sqrt(np.mean(variances))


@pytest.mark.filterwarnings("ignore:Weighting could not")
def test_numbers_follow_the_definitions(rng):
    values, (before, after) = rng.normal(LABELS).round(1), rng.uniform(0.2, 3, (2, 50))
    found = balance_of(Column("number", values), before, after)
    assert found.smd_before == pytest.approx(smd(values, before, before))
    assert found.smd_after == pytest.approx(smd(values, before, after))
    huge = balance_of(Column("number", values * 1e300), before, after)
    assert huge.smd_after == pytest.approx(found.smd_after)


@pytest.mark.filterwarnings("ignore:Weighting could not")
def test_categories_and_missing_cells_follow_the_definitions(rng):
    codes, (before, after) = rng.integers(-1, 3, 50), rng.uniform(0.2, 3, (2, 50))
    found = balance_of(Column("category", codes, tuple("pqrs")), before, after)
    levels = [codes == code for code in range(-1, 3)]
    assert found.smd_after == pytest.approx(max(smd(own, before, after) for own in levels))
    gappy = balance_of(Column("number", np.where(levels[0], np.nan, 0.1)), before, after)
    assert gappy.smd_after == pytest.approx(smd(levels[0], before, after))


@pytest.mark.parametrize("kind", ["number", "category"])
def test_the_effects_are_the_weighted_differences_in_a_share(kind):
    flags, labels = np.repeat([0, 1, 0, 1], [4000, 1000, 2000, 3000]), np.repeat([0, 1], 5000)
    column = Column(kind, flags if kind == "category" else 1.0 * flags, ("p", "q"))
    found = balance_of(column, after=np.where(flags > labels, 6, 1), labels=labels)
    assert (found.effect_before, found.effect_after) == pytest.approx((0.4, 0), abs=0.005)


@pytest.mark.parametrize(
    "column",
    [
        Column("number", np.full(50, 0.1)),
        Column("number", np.full(50, np.nan)),
        Column("category", np.zeros(50, dtype=int), ("p",)),
    ],
)
def test_a_constant_is_balanced(rng, column):
    found = balance_of(column, *rng.uniform(0.2, 3, (2, 50)))
    assert found.balanced
    assert max(found.smd_before, found.smd_after, found.effect_after) < 1e-6


def test_a_wild_value_hides_imbalance_from_the_means_but_not_from_the_effect(rng):
    labels = np.repeat([0, 1], 500)
    values = np.append(1e12, rng.normal(labels[1:]))
    with pytest.warns(km.KernelMeanWarning, match="could not balance 'z'"):
        found = balance_of(Column("number", values), labels=labels)
    assert found.smd_after < 0.1
    assert found.effect_after > 0.3
    assert not found.balanced


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("covariates", [1, 5])
def test_ordinary_confounding_is_balanced_without_a_warning(rng, covariates):
    z, labels, _ = confounded(rng, 1000, covariates)
    table = np.column_stack([z, rng.normal(size=1000)])
    balancing = balancing_of(table[labels == 0], table[labels == 1], adjust=[*range(covariates)])
    found = covariate_balance(balancing, "ab")
    assert len(found) == covariates
    assert all(own.smd_before > 0.2 and own.smd_after < 0.03 and own.balanced for own in found)


@pytest.mark.filterwarnings("ignore:Merged")
def test_the_survey_overlaps_poorly_with_the_treated(data):
    table = pl.read_csv(data / "tables" / "lalonde.csv.gz")
    x, y = (table.filter(group=name).drop("group") for name in ("survey", "treated"))
    balancing = balancing_of(x, y, adjust=x.columns[:-1])
    with pytest.warns(km.KernelMeanWarning, match=r"about [78]\d% of survey and [\d.]{1,3}% of"):
        found = covariate_balance(balancing, ("survey", "treated"))
    assert found[0].name == "black"
    assert found[0].smd_before == pytest.approx(2.43, abs=0.01)
    assert all(own.balanced for own in found)
