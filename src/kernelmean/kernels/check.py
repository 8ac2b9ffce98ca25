"""One check that every kernel passes."""

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import Sample, as_sample
from kernelmean.engine.explicit import inner_products
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel, as_kernel

_MOST_ITEMS = 200
_TOLERANCE = 1e-7  # relative to the largest kernel value


def check_kernel(kernel: Kernel, sample: Data) -> None:
    """Check symmetry, positive semidefiniteness, and that all of a kernel's routes agree.

    It fits the kernel if need be, and uses the first 200 items of the sample.

    Raises:
        InputError: The message names the property that failed, and by how much.
    """
    sample = as_sample(sample, "sample")[:_MOST_ITEMS]
    _check(as_kernel(kernel).fit(sample), sample)


def _check(kernel: Kernel, sample: Sample) -> None:
    gram = kernel(sample, sample)
    slack = _TOLERANCE * np.abs(gram).max()

    def require(claim: str, error: Array | float, scale: float = 1.0) -> None:
        if not (worst := np.max(np.abs(error))) <= slack * scale:
            raise InputError(f"{kernel!r} fails the check that {claim}: it is off by {worst:.3g}.")

    require("it is symmetric", gram - gram.T)
    require("it is positive semidefinite", min(np.linalg.eigvalsh(gram)[0], 0), len(gram) ** 0.5)
    if kernel.bounds is not None:
        require("it keeps within its bounds", gram - np.clip(gram, *kernel.bounds))
    require("k(x) is k(x, x)", kernel(sample) - gram)
    require("its diagonal is that of k(x)", kernel.diagonal(sample) - np.diag(gram))
    require("a value ignores the other items", kernel(sample[:1], sample[-2:]) - gram[:1, -2:])
    if type(kernel).evaluate is not Kernel.evaluate and not kernel._by_pairs:
        row = [kernel.evaluate(sample[0], sample[j]) for j in range(len(sample))]
        require("evaluate matches its Gram matrix", np.ravel(row) - gram[0])
    for claim, (found, expected) in _routes(kernel, sample, gram).items():
        require(claim, found - expected, len(gram))


def _routes(kernel: Kernel, sample: Sample, gram: Array) -> dict[str, tuple[Array, Array]]:
    rng, count = np.random.default_rng(0), len(gram)
    items = kernel.prepare(sample)
    dense, labels = rng.uniform(-1, 1, (count, 3)), rng.integers(3, size=count)
    blocks, contrasts = np.eye(3)[labels], dense - dense.mean(axis=0)
    routes = {
        "its block sums match its Gram matrix": (
            kernel_sums(kernel, items, left=Blocks(labels, 3)),
            blocks.T @ gram @ blocks,
        ),
        "its weighted sums match its Gram matrix": (
            kernel_sums(kernel, items, items, right=dense),
            gram @ dense,
        ),
        "centring leaves differences of means as they are": (
            kernel_sums(kernel, kernel.prepare_centred(sample), left=contrasts),
            contrasts.T @ gram @ contrasts,
        ),
    }
    if (features := kernel.features(items)) is not None:
        routes["its features match its tiles"] = inner_products(features, features), gram
    return routes
