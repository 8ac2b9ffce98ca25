import itertools
import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import kernelmean as km
from kernelmean import kernels
from kernelmean.embedding import weight_rows
from kernelmean.inference.dependence import hsic as independence
from tests.level import simulate_level


def hsic(left, right):
    h = np.eye(len(left)) - 1 / len(left)
    return np.trace(left @ h @ right @ h) / len(left) ** 2


@pytest.fixture(params=["permutation", "nystrom"])
def method(request, monkeypatch):
    if request.param == "nystrom":
        monkeypatch.setattr(independence, "_EXACT_ROWS", 10)
    return request.param


def test_the_operator_gives_covariances(rng, monkeypatch):
    monkeypatch.setattr(weight_rows, "CHUNK_CELLS", 200)
    x = rng.normal(size=(40, 2))
    y = x[:, 0] ** 2 + rng.normal(size=40)
    operator = km.cross_covariance(x, y)
    f, g = km.embed(x[:3], operator.kernel), km.embed([0.0, 2.0], operator.output_kernel)
    expected = np.cov(f(x), g(y), ddof=0)[0, 1]
    assert operator.inner(f, g) == pytest.approx(expected)
    assert f.inner(operator(g)) == pytest.approx(expected)
    assert operator.adjoint()(f).inner(g) == pytest.approx(expected)
    assert operator.inner(lambda v: v[1], y) == pytest.approx(np.cov(x[:, 1], y, ddof=0)[0, 1])
    assert operator.norm() ** 2 == pytest.approx(
        hsic(operator.kernel(x), operator.output_kernel(y))
    )
    with pytest.raises(km.InputError, match="output_kernel"):
        operator(km.embed(y, kernels.Linear()))


def test_the_statistic_is_the_hsic(rng, method):
    x = rng.normal(size=150)
    y = x**2 + 0.5 * rng.normal(size=150)
    result = km.independence_test(x, y, n_resamples=99, rng=0)
    expected = hsic(result.kernel(x), result.output_kernel(y))
    assert result.statistic == pytest.approx(expected, rel=1e-5)
    assert (result.method, result.pvalue, len(result.null_distribution)) == (method, 0.01, 99)


def test_linear_kernels_give_the_squared_covariance_at_any_offset(rng, method):
    x, y, linear = rng.normal(size=70), rng.normal(size=70), kernels.Linear()
    expected = np.cov(x, y, ddof=0)[0, 1] ** 2
    found = km.independence_test(x + 1e8, y - 1e8, linear, linear, n_resamples=9).statistic
    assert found == pytest.approx(expected, rel=1e-5)
    assert km.cross_covariance(x + 1e8, y, linear, linear).norm() ** 2 == pytest.approx(
        expected, 1e-5
    )


def test_small_samples_are_enumerated_with_ties():
    x = np.arange(4.0)
    result = km.independence_test(x, x)
    gram = result.kernel(x)
    values = [hsic(gram, gram[np.ix_(p, p)]) for p in itertools.permutations(range(4))]
    assert_allclose(np.sort(result.null_distribution), np.sort(values[1:]))
    assert result.pvalue == 2 / 24  # the order and its reverse


def test_nothing_depends_on_a_constant_or_on_one_odd_row(rng, method):
    assert km.independence_test(np.full(64, 0.1), rng.normal(size=64), n_resamples=19).pvalue == 1
    assert km.independence_test(np.arange(64) == 3, ["a", "b"] * 32, rng=0).pvalue == 1


@pytest.mark.parametrize("discrete", [False, True])
def test_the_level_holds(rng, method, discrete):
    def pvalue():
        x, y = rng.integers(2, size=(2, 70)) if discrete else rng.standard_t(2, size=(2, 70))
        return km.independence_test(np.sort(x), y, n_resamples=19, rng=rng).pvalue

    assert np.mean(simulate_level(pvalue) <= 0.25) > (0.1 if discrete else 0.19)


def test_threads_do_not_change_the_answer(rng):
    x, y = rng.normal(size=(2, 400))
    results = []
    for threads in (1, 3):
        with km.config(threads=threads):
            results.append(km.independence_test(x, y, rng=5).null_distribution)
    assert_array_equal(*results)


def test_bad_input_is_named():
    with pytest.raises(km.InputError, match="3 rows but y has 2"):
        km.independence_test([1, 2, 3], [1, 2])
    with pytest.raises(km.InputError, match="at least 2"):
        km.independence_test([1], [1])
    with pytest.raises(km.InputError, match="overflows"):
        km.independence_test([0, 1e150], [0, 1e150], kernels.Linear(), kernels.Linear())


def test_scikit_learn_is_not_imported():
    code = (
        "import sys, kernelmean as km; km.independence_test, km.kernels.MeanMap, km.Distributions;"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_result_as_plain_values():
    result = km.independence_test([1, 2, 3, 4], [1, 4, 9, 16])
    found = json.loads(json.dumps(result.to_dict()))
    assert (found["type"], found["pvalue"]) == ("independence", result.pvalue)
