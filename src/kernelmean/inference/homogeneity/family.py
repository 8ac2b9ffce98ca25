"""The kernels that a test uses, each with the rows prepared for it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from kernelmean.core.errors import InputError
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.features import Features
from kernelmean.kernels.base import Kernel, as_kernel
from kernelmean.kernels.default import other_defaults
from kernelmean.kernels.vectors.kernels import VectorKernel


class Defaults(list[Kernel]):
    """Kernels chosen for the user, such as that of an encoder. The tests stay adaptive."""


@dataclass(frozen=True, eq=False)
class Family:
    """The same rows under one or more kernels.

    Attributes:
        members: A `Samples` for each kernel.
        adaptive: Whether the user left the choice of kernel to the test. The members are then the
            default kernels of the data's domain, and a test may add other statistics to them.
        features: The named features of items such as strings and graphs.
    """

    members: list[Samples]
    adaptive: bool
    features: Features

    @classmethod
    def of(cls, samples: Samples, kernels: Sequence[Kernel] | None) -> Family:
        """Add the other kernels to `samples`, which is prepared for the first or the default."""
        others = other_defaults(samples.local) if kernels is None else kernels[1:]
        members = [samples, *map(samples.with_kernel, others)]
        adaptive = kernels is None or isinstance(kernels, Defaults)
        return cls(members, adaptive, Features(samples))

    @property
    def samples(self) -> Samples:
        """The rows under the first kernel."""
        return self.members[0]

    @property
    def tested_columns(self) -> Frame | None:
        """The columns to test one by one, or None unless the rows are vectors or a table's."""
        samples = self.samples
        by_kernel = self.adaptive and isinstance(samples.kernel, VectorKernel)
        return samples.measures if by_kernel else samples.columns

    @cached_property
    def tested_features(self) -> Frame | None:
        """The named features as columns, or None if the items have none."""
        return self.features.frame(self.samples.rows)

    def on_rows_of(self, samples: Samples) -> Family:
        """Give every member the rows of `samples`, a selection from the first, in their order."""
        others = (other.at(samples.rows) for other in self.members[1:])
        return replace(self, members=[samples, *others])

    def remembering(self) -> Family:
        """The same family, in which no value of a slow kernel is computed twice."""
        return replace(self, members=[member.remembering() for member in self.members])


def kernel_list(kernel: Kernel | Sequence[Kernel] | None) -> list[Kernel] | None:
    """Check the `kernel` argument of a test, and return it as a list unless it is None."""
    if kernel is None or isinstance(kernel, Defaults):
        return kernel
    kernels = list(kernel) if isinstance(kernel, list | tuple) else [kernel]
    if not kernels:
        raise InputError("kernel is an empty list. Give at least one kernel, or None.")
    return [as_kernel(member) for member in kernels]
