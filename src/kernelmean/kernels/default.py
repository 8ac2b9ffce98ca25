"""The kernel that `kernel=None` stands for, by the domain of the data."""

import pkgutil
from collections import Counter
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from kernelmean import kernels
from kernelmean.core.errors import InputError
from kernelmean.data.missing import is_missing
from kernelmean.data.sample import Sample, head, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.kernels.base import Kernel, as_kernel
from kernelmean.kernels.domain import CHOICES, Domain
from kernelmean.kernels.vectors.defaults import DOMAIN as VECTORS

_LOOKED_AT = 200  # items that vote on the domain; the kernel then checks every item


def resolve_kernel(kernel: object, sample: Sample, name: str = "kernel") -> Kernel:
    """The kernel that the user gave, or the default for this sample. It may need fitting."""
    return default_kernel(sample) if kernel is None else as_kernel(kernel, name)


def default_kernel(sample: Sample) -> Kernel:
    """A bounded kernel with 1 on its diagonal. Any two samples of one domain give the same one."""
    sample = head(sample)
    return _domain(sample).default(sample)


def other_defaults(sample: Sample) -> list[Kernel]:
    """The kernels, not yet fitted, that the adaptive tests try beside the default one.

    They also depend on the items' sizes, so pass the pooled sample.
    """
    return _domain(head(sample)).others(sample)


def _domain(sample: Sample) -> Domain:
    """The domain of most items, so that a few malformed ones get that domain's own error."""
    if isinstance(sample, Frame) or (is_numeric(sample) and sample.ndim != 3):
        return VECTORS
    voters = sample[:1] if is_numeric(sample) else sample[:: len(sample) // _LOOKED_AT + 1]
    items = [item for item in voters if not is_missing(item)]
    items = [item for item in items if _parts(item) != []] or items  # an empty list says little
    found = list(map(_item_domain, items))
    votes = Counter(found)
    domain = max(votes, key=lambda own: (votes[own], own is VECTORS), default=VECTORS)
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
    """The parts of a list, a tuple or an array that are not None. Any other item has none."""
    if hasattr(item, "__array__") and getattr(item, "ndim", 0) in (1, 2):
        item = np.asarray(item)[:_LOOKED_AT].tolist()
    return [part for part in item if part is not None] if isinstance(item, list | tuple) else None


@cache
def _domains() -> list[Domain]:
    """The `DOMAIN` of each folder that has a `defaults.py`."""
    folders = (found.name for found in pkgutil.iter_modules(kernels.__path__) if found.ispkg)
    modules = (f"{kernels.__name__}.{folder}.defaults" for folder in folders)
    return [import_module(name).DOMAIN for name in modules if find_spec(name)]
