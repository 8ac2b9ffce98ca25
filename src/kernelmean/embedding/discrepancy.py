"""The maximum mean discrepancy (MMD): the distance between two mean embeddings."""

from kernelmean.core.errors import InputError
from kernelmean.core.types import Data
from kernelmean.embedding.embedding import require_semidefinite, weighted_norm
from kernelmean.embedding.samples import Samples
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel, finite


def mmd(x: Data, y: Data, kernel: Kernel | None = None) -> float:
    """Estimate the maximum mean discrepancy ‖μₓ − μᵧ‖ between two samples.

    This is the V-statistic, and it is not squared. It is slightly above 0 even when both samples
    come from one distribution. It is exact at any size, and never stores the Gram matrix.

    Args:
        x: The first sample.
        y: The second sample, which may have another size.
        kernel: By default the kernel for their type. Parameters left at None are fitted on both.

    Returns:
        The distance between the mean embeddings of the samples.

    Examples:
        >>> km.mmd([1, 3], [4, 6], kernels.Linear())
        3.0
    """
    return samples_mmd(Samples.of({"x": x, "y": y}, kernel, partitioned=True))


def unbiased_mmd_squared(x: Data, y: Data, kernel: Kernel | None = None) -> float:
    """Estimate the squared MMD without bias, by the U-statistic.

    Args:
        x: The first sample, of at least two rows.
        y: The second sample, of at least two rows.
        kernel: By default the kernel for their type. Parameters left at None are fitted on both.

    Returns:
        The estimate of ‖μₓ − μᵧ‖². It can be negative when the samples are alike.

    Examples:
        >>> km.unbiased_mmd_squared([1, 3], [4, 6], kernels.Linear())
        7.0
    """
    samples = Samples.of({"x": x, "y": y}, kernel, partitioned=True)
    n, m = samples.sizes
    if min(n, m) < 2:
        raise InputError(f"The U-statistic needs 2 rows in each sample; x has {n} and y has {m}.")
    means = finite(samples.sums(Blocks.means(samples.labels, 2)), samples.kernel)
    square = means[0, 0] + means[1, 1] - 2 * means[0, 1]
    require_semidefinite(square, samples.kernel, samples.items, 2.0)
    diagonal = finite(samples.diagonal(), samples.kernel)
    within_x = means[0, 0] + (means[0, 0] - diagonal[:n].mean()) / (n - 1)
    within_y = means[1, 1] + (means[1, 1] - diagonal[n:].mean()) / (m - 1)
    return float(within_x + within_y - 2 * means[0, 1])


def samples_mmd(samples: Samples) -> float:
    """The V-statistic MMD of the rows in use."""
    return weighted_norm(samples.kernel, samples.items, samples.contrast())
