import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import kernelmean as km
from kernelmean import kernels
from kernelmean.kernels import Gaussian, Laplace, Linear, MeanMap, Normalized

ESTIMATORS = km.ConditionalEmbedding, km.DistributionRegressor, km.DistributionClassifier


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_inputs_may_be_called_x_in_either_case(estimator, rng):
    x, y = rng.normal(size=(12, 3)), np.arange(12) % 2
    model, released = estimator().fit(X=x, y=y), estimator().fit(x=x, y=y)
    assert_array_equal(model.predict(X=x), released.predict(x=x))
    assert model.score(X=x, y=y) == released.score(x, y)
    with pytest.raises(TypeError, match="multiple values"):
        model.predict(x=x, X=x)


@pytest.mark.parametrize("estimator", [*ESTIMATORS, km.DistributionPropagation])
def test_a_kernel_s_parameter_is_set_on_a_copy(estimator):
    kernel = Gaussian()
    model = estimator(kernel=kernel).set_params(kernel__bandwidth=2)
    assert clone(model).get_params()["kernel__bandwidth"] == 2
    assert kernel.bandwidth is None
    assert model.set_params(kernel__bandwidth=3, kernel=Laplace()).kernel == Laplace(3)


def test_parameters_are_reached_inside_combined_kernels():
    model = km.DistributionRegressor(2 * MeanMap(Gaussian()) + Normalized(Laplace() * Linear()))
    model.set_params(
        kernel__k1__factor=3.0,
        kernel__k1__kernel__base__bandwidth=4,
        kernel__k2__kernel__k1__bandwidth=5,
    )
    assert model.kernel == 3 * MeanMap(Gaussian(4)) + Normalized(Laplace(5) * Linear())


def test_every_kernel_survives_having_its_own_parameters_set():
    given = {"Function": [min], "Encoded": [list], "Precomputed": [np.eye(2)]}
    given |= {name: [Gaussian()] for name in ("MeanMap", "GaussianMeanMap", "Normalized")}
    for name in kernels.__all__:
        if isinstance(kind := getattr(kernels, name), type) and issubclass(kind, kernels.Kernel):
            kernel = kind(*given.get(name, []))
            model = km.ConditionalEmbedding(kernel)
            assert model.set_params(**model.get_params()).kernel == kernel


def test_a_grid_search_finds_the_bandwidth(rng):
    x = rng.uniform(-3, 3, (60, 1))
    pipeline = make_pipeline(StandardScaler(), km.ConditionalEmbedding(Gaussian(), ridge=1e-4))
    grid = {"conditionalembedding__kernel__bandwidth": [1e-3, 0.3, 1e3]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(x, np.sin(3 * x[:, 0]))
    assert search.best_estimator_[-1].kernel_ == Gaussian(0.3)


@pytest.mark.parametrize(
    ("kernel", "change", "message"),
    [
        (None, {"kernel__bandwidth": 1}, "Give it a kernel first"),
        (Gaussian(), {"kernel__gamma": 1}, "Invalid parameter 'gamma'.*which has 'bandwidth'"),
        (Gaussian(), {"kernel__bandwidth": -1}, "above 0"),
    ],
)
def test_a_bad_parameter_is_named(kernel, change, message):
    with pytest.raises(km.InputError, match=message):
        km.ConditionalEmbedding(kernel).set_params(**change)
