"""How a folder of kernels describes its kind of item."""

from collections.abc import Sequence

from kernelmean.data.sample import Sample
from kernelmean.kernels.base import Kernel

CHOICES = (
    "Choose one from kernelmean.kernels: GlobalAlignment() for time series, MeanMap(Gaussian()) "
    "for sets of points, Spectrum() or Subsequence() for tokens, Kendall() or Mallows() for "
    "rankings, Delta() for labels, or Function(f) for anything else."
)


class Domain:
    """A kind of item. A folder's `defaults.py` holds one instance of a subclass, named `DOMAIN`.

    No two domains may recognise the same item. Every `defaults.py` is imported to find a sample's
    domain, so it should reach its kernels through `kernelmean.kernels`, which loads them on demand.
    """

    def is_item(self, item: object) -> bool:
        """Whether the item belongs to this domain. Every domain is asked this before `is_list`."""
        return False

    def is_list(self, parts: Sequence[object]) -> bool:
        """Whether a plain list, tuple or array of these parts is an item of this domain."""
        return False

    def default(self, sample: Sample) -> Kernel:
        """The kernel for `kernel=None`. It must be bounded, with 1 on its diagonal."""
        raise NotImplementedError

    def others(self, sample: Sample) -> list[Kernel]:
        """The bounded kernels that the adaptive tests try beside the default."""
        return []


def is_row(item: object) -> bool:
    """Whether the item is a list, a tuple or an array."""
    return isinstance(item, list | tuple) or getattr(item, "ndim", 0) > 0
