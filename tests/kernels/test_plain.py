"""A fitted kernel survives being written as JSON and read again."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelmean as km
from kernelmean import kernels
from kernelmean.kernels.plain import from_plain, to_plain
from tests.kernels.built_in import CASES, IDS


def test_the_cases_cover_every_built_in_kernel():
    exports = {name: getattr(kernels, name) for name in kernels.__all__}
    names = {n for n, v in exports.items() if isinstance(v, type) and issubclass(v, kernels.Kernel)}
    assert names - set(IDS) == {"Kernel", "Function", "Encoded"}


@pytest.mark.parametrize(("kernel", "draw"), CASES, ids=IDS)
@settings(max_examples=5)
@given(seed=st.integers(0, 10**6))
def test_the_round_trip_gives_an_equal_kernel_with_equal_values(kernel, draw, seed):
    rng = np.random.default_rng(seed)
    fitted, unseen = kernel.fit(draw(rng, 6)), draw(rng, 4)
    rebuilt = from_plain(json.loads(json.dumps(to_plain(fitted), allow_nan=False)))
    assert rebuilt == fitted
    np.testing.assert_allclose(rebuilt(unseen), fitted(unseen), rtol=1e-12)
    assert from_plain(to_plain(kernel)) == kernel


class Gaussian(kernels.Gaussian):
    """A user's kernel with the name of a built-in one."""


@pytest.mark.parametrize("kernel", [kernels.Function(min), Gaussian(1.0), 2 * Gaussian(1.0)])
def test_a_kernel_that_holds_code_is_refused(kernel):
    with pytest.raises(km.InputError, match="cannot be stored as plain data"):
        to_plain(kernel)


@pytest.mark.parametrize(
    "data",
    [
        3,
        {"kernel": "check_kernel", "parameters": {}},
        {"kernel": "Tree", "parameters": {"label": "a"}},
        {"kernel": "Gaussian", "parameters": {"bandwidth": -1}},
        {"kernel": "Gaussian", "parameters": {"width": 1}},
        {"kernel": "Function", "parameters": {"f": "print"}},
        {"kernel": "Sum", "parameters": {"parts": [1, 2]}},
    ],
)
def test_damaged_data_is_refused(data):
    with pytest.raises(km.InputError, match="stored kernel is damaged"):
        from_plain(data)
