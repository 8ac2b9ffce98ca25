"""The MONK theorem (Lerasle, Szabó, Mathieu and Lecué, 2019): its count of blocks and its bound.

With N rows in each sample, N_c of them bad, and Q = 72 ln(1/η)/δ² blocks such that
N_c/(½ − δ) < Q < N/2, the error of the MONK MMD is, with probability 1 − η, at most

    (12/δ) · max(√((‖Σₓ‖ + ‖Σᵧ‖) ln(1/η) / (δN)), 2√((Tr Σₓ + Tr Σᵧ) / N)).
"""

import math

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Data, Seed
from kernelmean.embedding.nystrom import centre
from kernelmean.embedding.samples import Samples
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel, finite
from kernelmean.robust.centre import centre_distances
from kernelmean.robust.trimming import recentred

_SPECTRUM_ROWS = 1000


def monk_blocks(rows: int, *, bad_rows: int = 0, eta: float = 0.05) -> int:
    """Find the number of blocks at which the error bound of `monk_mmd` holds.

    Args:
        rows: The size N of the smaller sample.
        bad_rows: The largest number N_c of bad rows in the two samples together.
        eta: The probability η with which the bound may fail.

    Returns:
        The smallest odd number of blocks that meets the conditions of the MONK theorem.

    Raises:
        InputError: There are too few rows. The message gives the number needed.

    Examples:
        >>> km.monk_blocks(10_000, bad_rows=5)
        883
    """
    return _conditions(checks.whole(rows, "rows"), bad_rows, eta)[0]


def monk_bound(
    x: Data,
    y: Data,
    kernel: Kernel | None = None,
    *,
    bad_rows: int = 0,
    eta: float = 0.05,
    rng: Seed = None,
) -> float:
    """Compute the MONK theorem's bound on the error of `monk_mmd` at `monk_blocks` blocks.

    The bound depends on each sample's covariance operator. That is estimated without the sample's
    `bad_rows` furthest rows, and its norm is estimated from 1,000 of the remaining rows.

    Args:
        x: The first sample.
        y: The second sample.
        kernel: By default the kernel for their type.
        bad_rows: The largest number of bad rows in the two samples together.
        eta: The probability with which the bound may fail.
        rng: A seed or a NumPy generator, for the rows that are sampled.

    Returns:
        A bound on the absolute error that holds with probability 1 − `eta`.

    Examples:
        >>> x = np.linspace(0, 1, 100_000)
        >>> round(km.monk_bound(x, x + 1, kernels.Linear(), rng=0), 2)
        0.07
    """
    rng = checks.generator(rng)
    samples = Samples.of({"x": x, "y": y}, kernel, drop_nonfinite=True)
    rows = min(samples.sizes)
    _, delta = _conditions(rows, bad_rows, eta)
    norm = trace = 0.0
    for sample in map(recentred, samples.each):
        distances = centre_distances(sample.kernel, sample.items, rng)
        kept = sample.take(np.sort(np.argsort(distances)[: len(sample) - bad_rows]))
        chosen = kept.take(np.sort(rng.permutation(len(kept))[:_SPECTRUM_ROWS]))
        gram = finite(chosen.sums(None), kept.kernel)
        norm += max(np.linalg.eigvalsh(centre(gram))[-1], 0.0) / len(gram)
        mean = Blocks.column(np.full(len(kept), 1 / len(kept)))
        trace += max(kept.diagonal().mean() - finite(kept.sums(mean), kept.kernel).item(), 0.0)
    deviation = math.sqrt(norm * math.log(1 / eta) / (delta * rows))
    return 12 / delta * max(deviation, 2 * math.sqrt(trace / rows))


def _conditions(rows: int, bad_rows: int, eta: float) -> tuple[int, float]:
    """Find Q and δ. With δ = √(c/Q), the condition N_c < Q(½ − δ) is a quadratic in √Q."""
    bad_rows = checks.whole(bad_rows, "bad_rows", least=0)
    c = 72 * math.log(1 / checks.fraction(eta, "eta"))
    count = (math.floor((math.sqrt(c) + math.sqrt(c + 2 * bad_rows)) ** 2) + 1) | 1
    if rows <= 2 * count:
        raise InputError(
            f"The theorem does not hold here: with eta={eta:g} and {counted(bad_rows, 'bad row')} "
            f"it needs {count:,} blocks, and so {2 * count + 1:,} rows in each sample, not "
            f"{rows:,}. monk_mmd with blocks='auto', and robust_mmd, work on smaller samples."
        )
    return count, math.sqrt(c / count)
