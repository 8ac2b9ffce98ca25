"""Recognises the domain of a sample, and gives the kernel that `kernel=None` stands for."""

import pkgutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from kernelmean import kernels
from kernelmean.core.errors import InputError
from kernelmean.data.missing import is_missing
from kernelmean.data.sample import AnySample, Sample, head, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.kernels.base import Kernel, as_kernel

_LOOKED_AT = 200  # items that vote on the domain; the kernel then checks every item

CHOICES = (
    "Choose one from kernelmean.kernels: GlobalAlignment() for time series, MeanMap(Gaussian()) "
    "for sets of points, Spectrum() or Subsequence() for tokens, Kendall() or Mallows() for "
    "rankings, Delta() for labels, or Function(f) for anything else."
)


@dataclass(frozen=True, eq=False)
class Domain:
    """A kind of item. Each domain's folder has a `defaults.py` that defines one as `DOMAIN`.

    No two domains may recognise the same item. Every `defaults.py` is imported to find a sample's
    domain, so it should get its kernels from `kernelmean.kernels`, which loads them on demand.

    Attributes:
        default: Gives the kernel for `kernel=None`, which must be bounded, with 1 on its diagonal.
        others: Gives the bounded kernels that the adaptive tests try beside the default.
        is_item: Whether an item belongs to the domain. Every domain is asked this first.
        is_list: Whether a plain list, tuple or array with these elements belongs to the domain.
    """

    default: Callable[[Sample], Kernel]
    others: Callable[[Sample], list[Kernel]] = lambda sample: []
    is_item: Callable[[object], bool] = lambda item: False
    is_list: Callable[[Sequence[object]], bool] = lambda parts: False


def is_row(item: object) -> bool:
    """Whether the item is a list, a tuple or an array."""
    return isinstance(item, list | tuple) or getattr(item, "ndim", 0) > 0


def resolve_kernel(kernel: object, sample: AnySample, name: str = "kernel") -> Kernel:
    """The kernel that the user gave, or the default for this sample. It may need fitting."""
    return default_kernel(sample) if kernel is None else as_kernel(kernel, name)


def default_kernel(sample: AnySample) -> Kernel:
    """Return the domain's default kernel, which is bounded and has 1 on its diagonal."""
    sample = head(sample)
    return _domain(sample).default(sample)


def other_defaults(sample: Sample) -> list[Kernel]:
    """Return the unfitted kernels that the adaptive tests try beside the default.

    They can depend on the sizes of the items, so pass the pooled sample.
    """
    return _domain(head(sample)).others(sample)


def _domain(sample: Sample) -> Domain:
    """Choose the domain by majority, so that malformed items get that domain's own error."""
    vectors = import_module(f"{kernels.__name__}.vectors.defaults").DOMAIN
    if isinstance(sample, Frame) or (is_numeric(sample) and sample.ndim != 3):
        return vectors
    voters = sample[:1] if is_numeric(sample) else sample[:: len(sample) // _LOOKED_AT + 1]
    items = [item for item in voters if not is_missing(item)]
    items = [item for item in items if _parts(item) != []] or items  # an empty list says little
    found = list(map(_item_domain, items))
    votes = Counter(found)
    domain = max(votes, key=lambda own: (votes[own], own is vectors), default=vectors)
    if domain is None:
        kind = type(items[found.index(None)]).__name__
        raise InputError(f"There is no default kernel for {kind} items. {CHOICES}")
    return domain


def _item_domain(item: object) -> Domain | None:
    found = [domain for domain in _domains() if domain.is_item(item)]
    if not found and (parts := _parts(item)) is not None:
        found = [domain for domain in _domains() if domain.is_list(parts)]
    return found[0] if found else None


def _parts(item: object) -> list[object] | None:
    """List the elements of a list, tuple or array, except None. Other items give None."""
    if hasattr(item, "__array__") and getattr(item, "ndim", 0) in (1, 2):
        item = np.asarray(item)[:_LOOKED_AT].tolist()
    return [part for part in item if part is not None] if isinstance(item, list | tuple) else None


@cache
def _domains() -> list[Domain]:
    """The `DOMAIN` of each folder that has a `defaults.py`."""
    folders = (found.name for found in pkgutil.iter_modules(kernels.__path__) if found.ispkg)
    modules = (f"{kernels.__name__}.{folder}.defaults" for folder in folders)
    return [import_module(name).DOMAIN for name in modules if find_spec(name)]
