"""The result of a two-sample test."""

from dataclasses import dataclass, field

from kernelmean.core.display import Plottable
from kernelmean.core.types import Array
from kernelmean.kernels.base import Kernel


@dataclass(frozen=True, eq=False, kw_only=True)
class TwoSampleResult(Plottable):
    """The outcome of `two_sample_test`.

    Attributes:
        statistic: Larger means more different. Its scale depends on the method.
        pvalue: Never 0.
        reject: Whether the test rejects at level `alpha`.
        method: The method that ran; never "auto".
        kernel: The fitted kernel. Of several, the one that showed the difference best.
        null_distribution: The statistic on each resample; None for the witness test.
        tolerated_contamination: The largest share of bad rows in each sample at which a robust
            test still rejects. None if it does not reject even at 0, and for other tests.
        alpha: The level.
        smallest_pvalue: The least p-value that samples of these sizes could give. Above `alpha`,
            the samples are too small ever to reject.
        robustness: For the witness test, rows of (share of bad rows allowed, p-value).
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

    _view = "kernelmean.report.views.hypothesis_test"
