"""The Hilbert–Schmidt independence criterion (HSIC), tested by permutation."""

from dataclasses import dataclass

import numpy as np

from kernelmean.core import checks
from kernelmean.core.compiled.jit import jit_reduction
from kernelmean.core.display import Plottable
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.threads import run_tasks
from kernelmean.core.types import Array, Data, Seed
from kernelmean.data.sample import Sample, as_sample, nonfinite_rows
from kernelmean.data.table.frame import Frame
from kernelmean.design.permutations import permutations
from kernelmean.embedding.covariance import CrossCovariance, cross_covariance
from kernelmean.embedding.nystrom import Features, centre, gram_matrix, nystrom, principal_axes
from kernelmean.embedding.outcomes import missing_rows, require_same_length
from kernelmean.embedding.weight_rows import runs
from kernelmean.inference.dependence.robust import RobustTest, can_reject
from kernelmean.inference.dependence.scores import Variable
from kernelmean.inference.homogeneity.allowance import allowed, unexplained
from kernelmean.inference.resampling import permutation_pvalue
from kernelmean.kernels.base import Kernel, finite

_EXACT_ROWS = 2000
_LANDMARKS = 300
_RANK = 96  # the principal axes that each side keeps
_AXIS_ROWS = 5000  # the rows that find those axes
_NEGLIGIBLE = 1e-8  # an axis with this share of the greatest variance is dropped
_BINS = 32
_TIE = 1e-11  # relative to the size of the terms of the statistic
_CURVE_POINTS = 16


@dataclass(frozen=True, eq=False, repr=False)
class IndependenceResult(Plottable):
    """The result of `independence_test`.

    Attributes:
        statistic: The HSIC, tr(HKH · HLH)/n². For the robust test, the correlation in the 2 × 2
            table with the strongest evidence.
        pvalue: The share of the pairings, the observed one included, whose HSIC is as large. For
            the robust test, a p-value that allows for the bad pairs.
        null_distribution: The HSIC of each other pairing that was tried. It is empty for the
            robust test, which does not resample.
        kernel: The kernel on x, as fitted.
        output_kernel: The kernel on y, as fitted.
        method: "permutation", "nystrom" if low-rank kernels were used, or "witness" for the robust
            test.
        contamination: The share of bad pairs that was allowed.
        robustness: For the robust test, a matrix with a share of bad pairs in its first column,
            and in its second the p-value when that share is allowed. Otherwise None.

    Examples:
        >>> km.independence_test([1, 2, 3, 4], [1, 4, 9, 16]).method
        'permutation'
    """

    statistic: float
    pvalue: float
    null_distribution: Array
    kernel: Kernel
    output_kernel: Kernel
    method: str
    contamination: float = 0.0
    robustness: Array | None = None

    def to_dict(self) -> dict[str, object]:
        """Return the result, without its arrays, as plain values that JSON can hold."""
        return {
            "type": "independence",
            "schema": 1,
            "statistic": float(self.statistic),
            "pvalue": float(self.pvalue),
            "method": self.method,
            "contamination": self.contamination,
            "kernel": repr(self.kernel),
            "output_kernel": repr(self.output_kernel),
        }

    def __repr__(self) -> str:
        return (
            f"IndependenceResult(statistic={self.statistic:.4g}, pvalue={self.pvalue:.3g}, "
            f"method={self.method!r}, kernel={self.kernel!r}, output_kernel={self.output_kernel!r})"
        )


def independence_test(
    x: Data,
    y: Data,
    kernel: Kernel | None = None,
    output_kernel: Kernel | None = None,
    *,
    contamination: float = 0.0,
    n_resamples: int = 999,
    rng: Seed = None,
) -> IndependenceResult:
    """Test whether x and y are independent, from independent pairs (xᵢ, yᵢ).

    The level is exact at any size. Past 2,000 pairs the kernels are replaced by low-rank ones and
    bins of rows are permuted, which takes linear time.

    A few pairs that are outliers in both variables are a dependence, and the HSIC finds it. With
    `contamination`, a robust test asks instead whether there is more dependence than such pairs
    could explain. It also takes linear time.

    Args:
        x: The first item of each pair.
        y: The second item of each pair. It may be of another type than x.
        kernel: The kernel on x. The default is that of `cross_covariance`.
        output_kernel: The kernel on y. The default is that of `cross_covariance`.
        contamination: The share of the pairs that may be bad, and hold any values.
        n_resamples: The number of permutations. If there are no more than that, all are used.
            The robust test needs none.
        rng: A seed or a NumPy Generator.

    Returns:
        The statistic and its p-value.

    Examples:
        >>> x = np.random.default_rng(0).normal(size=100)
        >>> km.independence_test(x, x**2, rng=0).pvalue
        0.001
        >>> y = np.random.default_rng(1).normal(size=100)
        >>> x[:3] = y[:3] = 50
        >>> km.independence_test(x, y, contamination=0.03, rng=0).pvalue > 0.05
        True
    """
    count, generator = checks.whole(n_resamples, "n_resamples"), checks.generator(rng)
    if share := checks.fraction(contamination, "contamination", below=0.5, or_zero=True):
        return _robust_test(x, y, kernel, output_kernel, share, generator)
    pairs = _pairs(x, y, kernel, output_kernel)
    exact = len(pairs.x) <= _EXACT_ROWS
    with np.errstate(all="ignore"):
        values, size = (_by_rows if exact else _by_bins)(pairs, count, generator)
    finite(np.append(values, size), pairs.kernel * pairs.output_kernel)
    values = np.maximum(values, 0.0)
    return IndependenceResult(
        float(values[0]),
        permutation_pvalue(values, values[0], _TIE * size),
        values[1:],
        pairs.kernel,
        pairs.output_kernel,
        "permutation" if exact else "nystrom",
    )


def _pairs(
    x: Data, y: Data, kernel: Kernel | None, output_kernel: Kernel | None
) -> CrossCovariance:
    pairs = cross_covariance(x, y, kernel, output_kernel)
    if len(pairs.x) < 2:
        raise InputError("A test of independence needs at least 2 pairs; x and y have 1 row.")
    return pairs


def _robust_test(
    x: Data,
    y: Data,
    kernel: Kernel | None,
    output_kernel: Kernel | None,
    share: float,
    rng: np.random.Generator,
) -> IndependenceResult:
    """Drop the pairs that are known to be bad, and allow for as many more as `share` leaves."""
    left, right = as_sample(x, "x"), as_sample(y, "y")
    require_same_length(left, right)
    unusable = _unusable(left) | _unusable(right)
    bad = unexplained(unusable, share, "x or y has a missing value or an infinity")
    kept = np.flatnonzero(~unusable)
    pairs = _pairs(left[kept], right[kept], kernel, output_kernel)
    if not can_reject(len(kept), bad, 0.05):
        warn(
            f"With {counted(len(kept), 'pair')}, of which {bad:,} may be bad, the robust test has "
            "almost no power at the 5% level. Allow less contamination, or collect more pairs."
        )
    test = RobustTest.of(
        Variable.of(pairs.x, pairs.kernel, kernel is None, rng),
        Variable.of(pairs.y, pairs.output_kernel, output_kernel is None, rng),
        bad,
        rng,
    )
    shares = np.union1d(np.linspace(0, min(0.5, max(0.15, 3 * share)), _CURVE_POINTS), share)
    counts = [max(0, allowed(own, len(left)) - int(unusable.sum())) for own in shares]
    return IndependenceResult(
        test.statistic(bad),
        test.pvalue(bad),
        np.empty(0),
        pairs.kernel,
        pairs.output_kernel,
        "witness",
        share,
        np.column_stack([shares, list(map(test.pvalue, counts))]),
    )


def _unusable(sample: Sample) -> Array:
    """Which rows are not finite or are None. A missing cell of a dataframe is a usable value."""
    return nonfinite_rows(sample) | (False if isinstance(sample, Frame) else missing_rows(sample))


def _orders(size: int, count: int, rng: np.random.Generator) -> Array:
    """The observed pairing, and then permutations of the rows or bins of y."""
    return permutations(np.arange(size), None, count, rng)[0].astype(np.uint16)


def _by_rows(pairs: CrossCovariance, count: int, rng: np.random.Generator) -> tuple[Array, float]:
    """The HSIC of the observed and the permuted pairings, and a bound on it."""
    left = centre(gram_matrix(pairs.kernel, pairs.x, anchored=True)) / len(pairs.x)
    right = centre(gram_matrix(pairs.output_kernel, pairs.y, anchored=True)) / len(pairs.x)
    orders = _orders(len(left), count, rng)
    parts: list[Array] = []
    run_tasks(
        lambda rows: _permuted_products(left, right, orders[rows]),
        runs(len(orders), left.size // 32),
        parts.append,
        description="Permutations",
    )
    return np.concatenate(parts), float(np.linalg.norm(left) * np.linalg.norm(right))


@jit_reduction
def _permuted_products(left: Array, right: Array, orders: Array) -> Array:
    """Σᵢⱼ left[i, j] right[πᵢ, πⱼ] for each order π, from one triangle."""
    out = np.zeros(len(orders))
    for i in range(len(left)):
        own = left[i]
        for b in range(len(orders)):
            order = orders[b]
            other, total = right[order[i]], 0.0
            for j in range(i):
                total += own[j] * other[order[j]]
            out[b] += 2 * total + own[i] * other[order[i]]
    return out


def _by_bins(pairs: CrossCovariance, count: int, rng: np.random.Generator) -> tuple[Array, float]:
    """As `_by_rows`, for features Φ and Ψ, pairing the rows of bin a of x with those of π(a) of y.

    The HSIC is then ‖Σₐ ΦₐᵀΨ_π(a) / n − φ̄ψ̄ᵀ‖², so one pass serves every permutation. Rows are
    dealt into bins at random, and those left over stay paired.
    """
    left = _leading_features(pairs.kernel, pairs.x, rng)
    right = _leading_features(pairs.output_kernel, pairs.y, rng)
    (n, p), q = left.shape, right.shape[1]
    spare, dealt = np.split(rng.permutation(n), [n % _BINS])
    dealt = dealt.reshape(-1, _BINS)
    a, b = left[spare], right[spare]
    fixed, products = a.T @ b, np.zeros((_BINS * p, _BINS * q))
    sum_a, sum_b, square_a, square_b = a.sum(axis=0), b.sum(axis=0), 0.0, 0.0
    for run in runs(len(dealt), _BINS * max(p, q)):
        a, b = left[dealt[run].ravel()], right[dealt[run].ravel()]
        products += a.reshape(-1, _BINS * p).T @ b.reshape(-1, _BINS * q)
        sum_a, sum_b = sum_a + a.sum(axis=0), sum_b + b.sum(axis=0)
        square_a, square_b = square_a + np.vdot(a, a) / n, square_b + np.vdot(b, b) / n
    fixed -= np.outer(sum_a, sum_b) / n
    blocks, bins = products.reshape(_BINS, p, _BINS, q), np.arange(_BINS)
    covariances = (
        (blocks[bins, :, order].sum(axis=0) + fixed) / n for order in _orders(_BINS, count, rng)
    )
    return np.array([np.vdot(c, c) for c in covariances]), square_a * square_b


def _leading_features(kernel: Kernel, sample: Sample, rng: np.random.Generator) -> Features:
    """Nearly centred Nyström features, along the axes that hold the most variance."""
    features = nystrom(kernel, sample, _LANDMARKS, rng, anchored=True)
    some = sample[rng.choice(len(sample), min(len(sample), _AXIS_ROWS), replace=False)]
    mean, variances, axes = principal_axes(features(some), centred=True)
    rank = np.clip(np.sum(variances > _NEGLIGIBLE * variances[-1]), 1, _RANK)
    return features.moved(-mean).then(axes[:, -rank:])(sample)
