"""Kernels and estimators agree with scikit-learn's, by the formulas in docs/migrating.md."""

import numpy as np
import pytest
from sklearn.metrics import pairwise

import kernelmean as km
from kernelmean import kernels

TWINS = {
    "rbf": (kernels.Gaussian((2 * 0.3) ** -0.5), {"gamma": 0.3}),
    "polynomial": (kernels.Polynomial(3, 2.0), {"degree": 3, "gamma": 1, "coef0": 2.0}),
    "linear": (kernels.Linear(), {}),
}


@pytest.mark.parametrize("metric", TWINS)
def test_the_gram_matrix_and_the_mmd_agree(metric, rng):
    kernel, options = TWINS[metric]
    x, y = rng.normal(size=(40, 3)), rng.normal(0.3, size=(55, 3))
    xx, xy, yy = (
        pairwise.pairwise_kernels(a, b, metric=metric, **options)
        for a, b in [(x, x), (x, y), (y, y)]
    )
    np.testing.assert_allclose(kernel(x, y), xy)
    assert km.mmd(x, y, kernel) ** 2 == pytest.approx(xx.mean() - 2 * xy.mean() + yy.mean())
