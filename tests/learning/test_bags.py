import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import kernelmean as km
from kernelmean import DistributionClassifier, DistributionRegressor, kernels


@pytest.fixture
def spreads(rng):
    scales = rng.uniform(0.5, 3, 90)
    return [scale * rng.normal(size=rng.integers(30, 50)) for scale in scales], scales


@pytest.mark.parametrize("kernel", [kernels.Linear(), kernels.MeanMap(kernels.Linear())])
def test_a_linear_kernel_is_ridge_regression_on_the_means(rng, kernel):
    bags, y = rng.normal(size=(20, 5, 3)), rng.normal(size=(20, 2))
    peer = Ridge(alpha=0.1 * 20).fit(bags.mean(axis=1), y)
    query = rng.normal(size=(4, 9, 3))
    found = DistributionRegressor(kernel, 0.1).fit(bags, y).predict(query)
    assert_allclose(found, peer.predict(query.mean(axis=1)))


@pytest.mark.parametrize("landmarks", [None, 20])
def test_the_spread_of_a_bag_is_learned(spreads, landmarks):
    bags, scales = spreads
    model = DistributionRegressor(n_landmarks=landmarks).fit(bags[:60], scales[:60])
    assert pickle.loads(pickle.dumps(model)).score(bags[60:], scales[60:]) > 0.75


def test_ragged_bags_are_classified_in_a_search(spreads):
    bags, classes = spreads[0], np.where(spreads[1] > 1.5, "wide", "narrow")
    grid = {"distributionclassifier__kernel": [kernels.Linear(), None]}
    search = GridSearchCV(make_pipeline(DistributionClassifier()), grid, cv=2).fit(bags, classes)
    assert search.best_index_ == 1
    assert search.best_score_ > 0.8
    probabilities = search.predict_proba(bags[:9])
    assert probabilities.min() >= 0
    assert_allclose(probabilities.sum(axis=1), 1)


def test_bags_of_words():
    bags = [["up", "up", "flat"], ["up"], ["down", "flat"], ["down", "down"]]
    model = DistributionClassifier().fit(bags, [1, 1, 0, 0])
    assert list(model.predict([["down", "new"], ["new", "up"]])) == [0, 1]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [DistributionRegressor, DistributionClassifier])
def test_scikit_learn_accepts_it(estimator):
    check_estimator(estimator())


def test_a_matrix_keeps_its_width_but_a_list_of_bags_need_not(rng):
    model, other = DistributionRegressor(), rng.normal(size=(3, 7))
    model.fit(rng.normal(size=(9, 4)), np.arange(9))
    with pytest.raises(km.InputError, match="pass a list of bags"):
        model.predict(other)
    found = model.predict(list(other))
    assert_allclose(found, model.predict(other[:, :, None]))
    assert not hasattr(model.fit([[1], [2, 3]], [1, 2]), "n_features_in_")


def test_bad_input_is_named():
    with pytest.raises(km.InputError, match="DistributionClassifier"):
        DistributionRegressor().fit([[1], [2]], ["a", "b"])
    with pytest.raises(km.InputError, match="missing"):
        DistributionClassifier().fit([[1], [2]], ["a", np.nan])
    with pytest.raises(km.InputError, match="bag 1 of x is empty"):
        DistributionRegressor().fit([[1], []], [1, 2])
