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
from kernelmean.engine.items import Items
from kernelmean.engine.sums import kernel_diagonal, kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel, finite
from kernelmean.robust.centre import centre_distances
from kernelmean.robust.trimming import recentred

_SPECTRUM_ROWS = 1000


def monk_blocks(rows: int, *, bad_rows: int = 0, eta: float = 0.05) -> int:
    """The smallest odd number of blocks for which the theorem holds.

    Args:
        rows: N, the size of the smaller sample.
        bad_rows: N_c, the most bad rows in the two samples together.
        eta: η, the probability with which the bound may fail.

    Raises:
        InputError: There are too few rows. The message gives the number needed.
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
    """The theorem's bound on the error of `monk_mmd` at `monk_blocks` blocks.

    The covariances Σ are estimated from each sample without its `bad_rows` furthest rows, and
    their norms from 1,000 random rows of those. The other arguments are as for `monk_blocks`.
    """
    rng = checks.generator(rng)
    samples = Samples.of({"x": x, "y": y}, kernel, drop_nonfinite=True)
    rows = min(samples.sizes)
    _, delta = _conditions(rows, bad_rows, eta)
    norm = trace = 0.0
    for items in (recentred(sample).items for sample in samples.each):
        own = centre_distances(samples.kernel, items, rng)
        nearest = np.sort(np.argsort(own)[: len(own) - bad_rows])
        norm += _covariance_norm(samples.kernel, items[nearest], rng)
        trace += _covariance_trace(samples.kernel, items[nearest])
    deviation = math.sqrt(norm * math.log(1 / eta) / (delta * rows))
    return 12 / delta * max(deviation, 2 * math.sqrt(trace / rows))


def _conditions(rows: int, bad_rows: int, eta: float) -> tuple[int, float]:
    """Q and δ. With δ = √(c/Q), the condition N_c < Q(½ − δ) is a quadratic in √Q."""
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


def _covariance_trace(kernel: Kernel, items: Items) -> float:
    mean = Blocks.column(np.full(len(items), 1 / len(items)))
    square = finite(kernel_sums(kernel, items, left=mean), kernel).item()
    return max(float(kernel_diagonal(kernel, items).mean()) - square, 0.0)


def _covariance_norm(kernel: Kernel, items: Items, rng: np.random.Generator) -> float:
    chosen = np.sort(rng.permutation(len(items))[:_SPECTRUM_ROWS])
    gram = finite(kernel_sums(kernel, items[chosen]), kernel)
    return max(float(np.linalg.eigvalsh(centre(gram))[-1]), 0.0) / len(gram)
