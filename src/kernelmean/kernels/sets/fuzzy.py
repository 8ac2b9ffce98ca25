"""The cross product kernel on fuzzy sets, of Guevara, Hirata and Canu."""

from collections.abc import Hashable, Mapping, Set
from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, array_of, as_sample, is_numeric, require_finite
from kernelmean.engine.items import Bundle
from kernelmean.kernels.base import Kernel, as_kernel
from kernelmean.kernels.generic import Delta
from kernelmean.kernels.sets.weighted_sets import Sets, WeightedSum
from kernelmean.kernels.shared.validation import each_array
from kernelmean.kernels.vectors.kernels import Linear


@dataclass(frozen=True, eq=False)
class FuzzyCrossProduct(WeightedSum[Array]):
    """The cross product kernel on fuzzy sets (Guevara, Hirata and Canu 2017).

    It is Σ k₁(x, y) k₂(X(x), Y(y)) over the elements x and y whose degrees of membership X(x) and
    Y(y) are above 0. A fuzzy set is a dictionary from elements to degrees between 0 and 1, a row of
    degrees whose elements are the column numbers, or a Python set, whose degrees are 1.

    Args:
        base: The kernel k₁ on elements.
        membership: The kernel k₂ on degrees.

    Examples:
        >>> kernels.FuzzyCrossProduct()([{"mild": 1.0, "warm": 0.5}], [{"warm": 0.6, "hot": 1.0}])
        array([[0.3]])
    """

    base: Kernel = Delta()  # noqa: RUF009 (kernels are immutable)
    membership: Kernel = Linear()  # noqa: RUF009

    def __post_init__(self) -> None:
        as_kernel(self.base, "base")
        as_kernel(self.membership, "membership")

    def validate(self, samples: Mapping[str, Sample]) -> None:
        for where, item in each_array(self, samples):
            if not isinstance(item, Mapping | Set | np.ndarray) or getattr(item, "ndim", 1) != 1:
                raise InputError(
                    f"FuzzyCrossProduct needs fuzzy sets, but {where} is {item!r:.60}. Pass "
                    "dictionaries from elements to degrees, or rows of degrees of one length."
                )
            for element, degree in _degrees(item).items():
                if isinstance(item, np.ndarray) and is_numeric(item) and not np.isfinite(degree):
                    continue  # a bad row, as in any array
                if not isinstance(degree, Real) or not 0 <= float(degree) <= 1:
                    raise InputError(
                        f"In {where}, {element!r:.60} has the membership {degree!r:.60}. It must "
                        "be a number from 0 to 1."
                    )
        if len(widths := {s.shape[1] for s in samples.values() if is_numeric(s)}) > 1:
            raise InputError(f"Rows of degrees must have one length; found {sorted(widths)}.")
        supports = {f"the elements of {name}": _support(s) for name, s in samples.items()}
        elements = {name: found[0] for name, found in supports.items() if len(found[1])}
        if elements:
            self.base.validate(elements)
            self.membership.validate({"the degrees": np.ones(1)})
        for name, sample in elements.items():
            require_finite(sample, name, "Remove that element.")

    @property
    def fitted(self) -> bool:
        return self.base.fitted and self.membership.fitted

    def choose(self, sample: Array) -> Self:
        elements, degrees, _ = _support(sample)
        if not len(degrees):
            if self.fitted:
                return self
            raise InputError("Every fuzzy set is empty, so there is nothing to fit the kernel to.")
        base, membership = self.base.choose(elements), self.membership.choose(degrees)
        return replace(self, base=base, membership=membership)

    @property
    def _inner(self) -> Kernel:
        return self.base if self.membership == Linear() else self.base * self.membership

    def prepare(self, sample: Array) -> Sets:
        elements, degrees, sizes = _support(sample)
        points = self.base.prepare(elements) if len(degrees) else None
        if points is None or self._inner is self.base:
            return self._items(points, degrees, sizes)
        points = Bundle(points, self.membership.prepare(degrees))
        return self._items(points, np.ones(len(degrees)), sizes)


def _degrees(item: Array | Set[Hashable] | Mapping[Hashable, float]) -> Mapping[Hashable, float]:
    if isinstance(item, np.ndarray):
        return dict(enumerate(item.tolist()))
    return dict.fromkeys(sorted(item, key=repr), 1.0) if isinstance(item, Set) else item


def _support(sample: Sample) -> tuple[Sample, Array, list[int]]:
    """Return the elements with degrees above 0, those degrees, and their number in each set."""
    sets = [{e: d for e, d in _degrees(item).items() if d > 0} for item in array_of(sample)]
    elements = [element for own in sets for element in own]
    degrees = np.array([degree for own in sets for degree in own.values()], dtype=float)
    support = as_sample(elements, "elements") if elements else np.empty(0)
    return support, degrees, list(map(len, sets))
