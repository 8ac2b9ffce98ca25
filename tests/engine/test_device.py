"""The PyTorch back end, on PyTorch's CPU device and on a GPU where there is one."""

import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.engine.sums import kernel_sums
from tests.engine.plain import KINDS, gaussian_gram, weights_of

torch = pytest.importorskip("torch")
DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
pytestmark = pytest.mark.parametrize("device", DEVICES)


@pytest.mark.parametrize("width", [1, 3, 30])
@pytest.mark.parametrize(
    "kernel",
    [
        kernels.Gaussian(),
        kernels.Laplace(),
        kernels.Matern(),
        kernels.Matern(nu=2.5),
        kernels.InverseMultiquadric(),
        kernels.Energy(),
        kernels.Linear(),
        kernels.Polynomial(3),
        kernels.Exponential(0.1),
        kernels.Normalized(kernels.Linear()) * kernels.Gaussian() + 2 * kernels.Laplace(),
    ],
    ids=repr,
)
def test_vector_kernels_agree_with_the_cpu(kernel, width, device, rng, monkeypatch):
    z = rng.normal(size=(40, width))
    z[1], z[2] = z[0], 0
    kernel = kernel.fit(z)
    expected = kernel(z)
    monkeypatch.setattr(type(kernel), "tile", None)
    with km.config(device=device):
        np.testing.assert_allclose(kernel(z), expected, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("columns", [["a", "b"], ["b"]])
def test_tables_agree_with_the_cpu(columns, device, rng):
    table = pd.DataFrame({"a": rng.normal(size=50), "b": rng.choice(["u", "v", None], 50)})
    table.loc[::7, "a"] = np.nan
    kernel = kernels.Table(columns=columns).fit(table)
    with km.config(device=device):
        found = kernel(table)
    np.testing.assert_allclose(found, kernel(table), rtol=1e-12)


@pytest.mark.parametrize("memory", [2**28, 2**13], ids=["resident", "streamed"])
@pytest.mark.parametrize("kind", KINDS)
def test_sums_equal_the_definition(kind, memory, device, rng, monkeypatch):
    monkeypatch.setattr("kernelmean.engine.device._UNKNOWN_MEMORY", memory)
    z, kernel = rng.normal(size=(70, 4)), kernels.Gaussian(1.0)
    weights, matrix = weights_of(kind, 70, rng)
    expected = matrix.T @ gaussian_gram(z) @ matrix
    with km.config(device=device):
        found = kernel_sums(kernel, kernel.prepare(z), left=weights)
    np.testing.assert_allclose(found, expected, atol=1e-11)


def test_large_offsets_and_wild_rows_lose_nothing(device):
    with km.config(device=device):
        gram = kernels.Gaussian(1.0)([0, 0.5, 1, 1.7e9, 1.7e9 + 1, 1e300, -1e300])
    assert gram[3, 4] == pytest.approx(np.exp(-0.5), rel=1e-12)
    np.testing.assert_array_equal(gram[5], np.eye(7)[5])


def test_tensors_are_samples(device, rng):
    x, y = rng.normal(size=(2, 60, 3))
    with km.config(device=device):
        found = km.mmd(torch.tensor(x, device=device, requires_grad=True), torch.tensor(y))
    assert found == pytest.approx(km.mmd(x, y))


def test_a_kernel_without_a_route_says_so(device):
    with km.config(device=device), pytest.warns(km.KernelMeanWarning, match="no route"):
        assert km.mmd(["a"], ["b"], kernels.Delta()) == pytest.approx(2**0.5)


@pytest.mark.parametrize("absent", ["cuda:99", "abacus", "meta"])
def test_an_absent_device_is_an_error(absent, device):
    with pytest.raises(km.InputError, match="not available"), km.config(device=absent):
        pass


def test_running_out_of_device_memory_is_explained(device, monkeypatch):
    def exhausted(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")

    monkeypatch.setattr(kernels.Gaussian, "device_tile", exhausted)
    with km.config(device=device), pytest.raises(km.InputError, match="ran out of memory") as found:
        km.mmd([0, 1], [2, 3])
    assert found.value.__context__ is None  # which would hold on to the tensors


def test_the_median_that_deterministic_cuda_refuses_is_not_used(device, monkeypatch):
    expected = km.mmd([0, 1], [2, 3])
    monkeypatch.setattr(torch.Tensor, "median", None)
    with km.config(device=device):
        assert km.mmd([0, 1], [2, 3]) == pytest.approx(expected)
