import numpy as np
import pytest

import kernelmean as km
from kernelmean.design.design import Design
from kernelmean.inference.homogeneity.api import METHODS
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.options import Options
from tests.pooling import pool


def stratified(method, x, y, strata, rng):
    options = Options(alpha=0.05, n_resamples=199, contamination=(0.0, 0.0), rng=rng)
    design = Design(np.arange(len(strata)), strata)
    return METHODS[method].run(Family.of(pool(x, y, None), None), design, options)


@pytest.fixture
def confounded(rng):
    """Two samples that differ only in their shares of two strata."""
    strata = np.repeat([0, 1, 0, 1], [80, 20, 20, 80])
    return *np.split(rng.normal(size=200) + 5 * strata, 2), strata


@pytest.mark.parametrize("method", ["auto", "nystrom", "dc"])
def test_permutation_tests_follow_the_strata_of_a_design(rng, confounded, method):
    x, y, strata = confounded
    assert stratified(method, x, y, 0 * strata, rng).pvalue == 0.005
    assert not stratified(method, x, y, strata, rng).reject


@pytest.mark.parametrize("method", ["witness", "monk"])
def test_tests_that_split_the_data_refuse_strata(rng, confounded, method):
    with pytest.raises(km.InputError, match="cannot compare within strata"):
        stratified(method, *confounded, rng)
