import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

from kernelmean.core.errors import InputError
from kernelmean.kernels import JensenShannon, JensenTsallis, ProbabilityProduct
from tests.kernels.domains import assert_works_everywhere, gram

KERNELS = [JensenShannon(), JensenTsallis(), JensenTsallis(0), JensenTsallis(0.5)]
KERNELS += [ProbabilityProduct(), ProbabilityProduct(0.5)]


@pytest.fixture
def counts(rng):
    return np.vstack([rng.poisson(1.5, size=(12, 6)), np.eye(6, dtype=int)[:2], np.ones(6, int)])


@pytest.fixture
def shares(counts):
    return counts / counts.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_works_everywhere(kernel, counts, shares):
    before = shares.copy()
    assert_works_everywhere(kernel, counts)
    np.testing.assert_allclose(kernel(shares), kernel(counts), atol=1e-14)
    np.testing.assert_array_equal(shares, before)


def test_jensen_shannon_matches_scipy_and_is_the_limit(counts):
    expected = np.log(2) - gram(jensenshannon, counts) ** 2
    for kernel in JensenShannon(), JensenTsallis(1), JensenTsallis(1 + 1e-12):
        np.testing.assert_allclose(kernel(counts), expected, atol=1e-11)


@pytest.mark.parametrize("q", [0, 0.5, 1.5, 2])
def test_jensen_tsallis_matches_its_definition(q, shares):
    def entropy(p):
        return (1 - np.sum(p[p > 0] ** q)) / (q - 1)

    def value(a, b):
        difference = entropy((a + b) / 2) - (entropy(a) + entropy(b)) / 2**q
        return (2 ** (1 - q) - 1) / (1 - q) - difference

    np.testing.assert_allclose(JensenTsallis(q)(shares), gram(value, shares), atol=1e-12)


@pytest.mark.parametrize("rho", [0.5, 1, 2])
def test_probability_product_matches_its_definition(rho, shares):
    expected = gram(lambda a, b: np.sum((a * b) ** rho), shares)
    np.testing.assert_allclose(ProbabilityProduct(rho)(shares), expected)


@pytest.mark.parametrize("kernel", [JensenShannon(), ProbabilityProduct()], ids=repr)
@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([[1, 1], [1, -1]], "row 1 of y has a negative value"),
        ([[0, 0]], "row 0 of y has only zeros"),
        ([[1, np.nan]], "NaN at row 0"),
        ([[1, 1, 1]], "y has 3 columns"),
    ],
)
def test_unsuitable_rows_are_named(kernel, rows, message):
    with pytest.raises(InputError, match=message):
        kernel([[1, 2]], rows)


def test_q_past_2_is_refused():
    with pytest.raises(InputError, match="from 0 to 2"):
        JensenTsallis(2.5)
