"""A check of the properties that every kernel must have."""

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import as_sample
from kernelmean.engine.explicit import inner_products
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel, as_kernel

_MOST_ITEMS = 200
_TOLERANCE = 1e-7  # relative to the largest kernel value


def check_kernel(kernel: Kernel, sample: Data) -> None:
    """Check that a kernel is symmetric, positive semidefinite and consistent on a sample.

    It is consistent if its pairs, tiles, diagonal, features and bounds all agree.

    Args:
        kernel: The kernel to check. It is fitted to the sample if necessary.
        sample: Items that the kernel takes. The first 200 are used.

    Raises:
        InputError: A check failed. The message says which, and by how much.

    Examples:
        >>> kernels.check_kernel(kernels.Function(min), [1, 2, 3])
    """
    sample = as_sample(sample, "sample")[:_MOST_ITEMS]
    kernel = as_kernel(kernel).fit(sample)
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

    rng, count, items = np.random.default_rng(0), len(gram), kernel.prepare(sample)
    dense, labels = rng.uniform(-1, 1, (count, 3)), rng.integers(3, size=count)
    blocks, contrasts = np.eye(3)[labels], dense - dense.mean(axis=0)
    sums = kernel_sums(kernel, items, left=Blocks(labels, 3))
    require("its block sums match its Gram matrix", sums - blocks.T @ gram @ blocks, count)
    sums = kernel_sums(kernel, items, items, right=dense)
    require("its weighted sums match its Gram matrix", sums - gram @ dense, count)
    sums = kernel_sums(kernel, kernel.prepare_centred(sample), left=contrasts)
    require("centring keeps differences of means", sums - contrasts.T @ gram @ contrasts, count)
    if (features := kernel.features(items)) is not None:
        require("its features match its tiles", inner_products(features, features) - gram, count)
