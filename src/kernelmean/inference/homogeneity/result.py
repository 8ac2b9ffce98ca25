"""The result of a two-sample test."""

from dataclasses import dataclass, field

from kernelmean.core.display import Plottable
from kernelmean.core.types import Array
from kernelmean.kernels.base import Kernel


@dataclass(frozen=True, eq=False, kw_only=True)
class TwoSampleResult(Plottable):
    """The outcome of `two_sample_test`.

    Attributes:
        statistic: The test statistic. It grows with the difference, on a scale that depends on
            the method.
        pvalue: The p-value, which is never 0.
        reject: Whether the test rejects at level `alpha`.
        method: The method that ran, which is never "auto".
        kernel: The fitted kernel. If several were used, the one with the strongest evidence.
        null_distribution: The statistic on each resample, or None if `robustness` is given.
        tolerated_contamination: The largest share of bad rows in each sample at which a robust
            test still rejects. It is None for other tests, and if the test does not reject at 0.
        alpha: The significance level.
        smallest_pvalue: The smallest p-value that samples of these sizes could give. If it is
            above `alpha`, the samples are too small for the test ever to reject.
        robustness: For a robust test, a matrix with a share of bad rows in its first column, and
            in its second the p-value when that share is allowed.
        exact: Whether the level holds at every sample size. Otherwise it is asymptotic.
        effective_sizes: With sampling weights, the number of equally weighted rows that would be
            as precise as each sample. Otherwise None.

    Examples:
        >>> result = km.two_sample_test([0, 1, 2, 3], [10, 11, 12, 13], kernels.Gaussian(1.0))
        >>> result.reject, result.method
        (True, 'permutation')
    """

    statistic: float
    pvalue: float
    reject: bool
    method: str
    kernel: Kernel
    null_distribution: Array | None = field(default=None, repr=False)
    tolerated_contamination: float | None = None
    alpha: float
    smallest_pvalue: float = field(repr=False)
    robustness: Array | None = field(default=None, repr=False)
    exact: bool = field(default=True, repr=False)
    effective_sizes: tuple[float, ...] | None = field(default=None, repr=False)
