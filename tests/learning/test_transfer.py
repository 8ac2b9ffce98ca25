import pickle

import numpy as np
import polars as pl
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.utils.estimator_checks import check_estimator

import kernelmean as km
from kernelmean import MarginalTransferClassifier, MarginalTransferRegressor, kernels
from kernelmean.learning import transfer


def shifted(rng, sizes):
    """Tasks with their own centres. The target is a row's offset from its task's centre."""
    tasks = np.repeat(np.arange(len(sizes)), sizes)
    offsets = rng.uniform(-1, 1, len(tasks))
    return offsets + np.linspace(-2, 2, len(sizes))[tasks], offsets, tasks


def test_it_is_weighted_ridge_regression_with_the_product_kernel(rng):
    x, y, tasks = shifted(rng, rng.integers(8, 16, 8))
    kernel, new = kernels.Laplace(2.0), rng.uniform(-1, 1, 9)
    model = MarginalTransferRegressor(kernel).fit(x, y, groups=tasks)
    assert model.kernel_ == kernel
    assert model.task_bandwidth_ < np.inf

    weights = 1 / np.bincount(tasks)[tasks] / 8
    bags, mean = [x[tasks == task] for task in range(8)], weights @ y
    # A new task is embedded in the span of the training rows.
    projected = np.linalg.solve(kernel(x), kernel(x, new).mean(axis=1))
    embeddings = [*(km.embed(bag, kernel) for bag in bags), km.embed(x, kernel, weights=projected)]
    distances = np.array([[(a - b).norm() for b in embeddings[:8]] for a in embeddings])
    between = np.exp(-0.5 * (distances / model.task_bandwidth_) ** 2)[:, tasks]
    slow = KernelRidge(alpha=model.ridge_, kernel="precomputed")
    slow.fit(kernel(x) * between[tasks], y - mean, sample_weight=weights)
    assert_allclose(model.predict(new), mean + slow.predict(kernel(new, x) * between[8]), atol=1e-6)


def test_the_error_is_that_of_refitting_without_each_fold(rng):
    x, y, tasks = shifted(rng, [6] * 5)
    kernel, embeddings = kernels.Laplace(1.0), rng.normal(size=(5, 1))
    rows = transfer._Rows(x, y[:, None], tasks, np.ones(30), tasks)
    error, ridge, _ = transfer._solve(rows, 30, kernel, embeddings)
    gram, slow = kernel(x) * kernels.Gaussian(1.0)(embeddings[tasks]), np.empty(30)
    for held in tasks == np.arange(5)[:, None]:
        slopes = np.linalg.solve(gram[~held][:, ~held] + 30 * ridge * np.eye(24), y[~held])
        slow[held] = gram[held][:, ~held] @ slopes
    assert error == pytest.approx(np.mean((y - slow) ** 2 - y**2))


def test_it_beats_pooling_on_a_table_with_named_tasks(rng):
    x, y, tasks = shifted(rng, [50] * 12)
    table = pl.DataFrame({"size": x, "kind": rng.choice(["a", "b"], len(x))})
    labels, seen = np.where(y > 0, "high", "low"), tasks != 9
    names = [f"site {task}" for task in tasks[seen]]
    model, new = MarginalTransferClassifier(n_landmarks=60), (table.filter(~seen), labels[~seen])
    pooled = model.fit(table.filter(seen), labels[seen]).score(*new)
    assert model.task_bandwidth_ == np.inf
    model = pickle.loads(pickle.dumps(model.fit(table.filter(seen), labels[seen], names)))
    assert model.score(*new) >= max(0.8, pooled + 0.1)
    assert_allclose(model.predict_proba(new[0]).sum(axis=1), 1)
    with pytest.raises(km.InputError, match="lacks the training data's column 'kind'"):
        model.predict(table.select("size"))


def test_a_label_that_only_the_task_reveals_is_learned_from_strings(rng):
    def task(letters):
        return ["".join(rng.choice(list(letters), 20)) for _ in range(5)] + ["GTGTGTGTGTGTGT"]

    x = [text for letters in ["AC", "AG"] * 4 for text in task(letters)]
    model = MarginalTransferClassifier().fit(x, np.arange(48) // 6 % 2, np.arange(48) // 6)
    assert [model.predict(task(letters))[-1] for letters in ("AC", "AG")] == [0, 1]


def test_an_unfamiliar_task_is_flagged_and_groups_are_routed(rng):
    x, y, tasks = shifted(rng, [15] * 10)
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            MarginalTransferRegressor(n_landmarks=40),
            x[:, None],
            y,
            cv=GroupKFold(2),
            params={"groups": tasks},
            return_estimator=True,
        )
    with pytest.warns(km.KernelMeanWarning, match="unlike every training task"):
        found["estimator"][0].predict(x[:15] + 50)


@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [
        ([1, 2, 3], [0, 1], "one value for each of its 3 rows"),
        ([1, 2, 3], [0, None, 1], "missing at row 1"),
        ([1, 2, np.inf], None, "infinity at row 2"),
        (list("abc"), None, "use MarginalTransferClassifier"),
    ],
)
def test_bad_input_is_named(y, groups, message):
    with pytest.raises(km.InputError, match=message):
        MarginalTransferRegressor().fit([1, 2, 3], y, groups)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [MarginalTransferRegressor, MarginalTransferClassifier])
def test_scikit_learn_accepts_it(estimator):
    check_estimator(estimator(kernels.Gaussian(5.0), n_landmarks=30))
