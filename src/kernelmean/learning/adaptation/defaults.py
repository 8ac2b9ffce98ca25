"""The kernels that `kernel=None` stands for. Each function takes samples under their default."""

from dataclasses import replace

from kernelmean.embedding.samples import Samples
from kernelmean.kernels.default import other_defaults
from kernelmean.learning.matching import TableEnergy


def with_every_default(samples: Samples) -> Samples:
    """Use the sum of the domain's default kernels, as each sees other traits of an item.

    For example, one kernel on sequences counts their words, and another compares their positions.
    """
    others = other_defaults(samples.local)
    return samples.with_kernel(sum(others, samples.kernel)) if others else samples


def for_balancing(samples: Samples) -> Samples:
    """Use the kernel of energy balancing for tables and vectors, and every default for items."""
    if samples.columns is None or (table := samples.measures) is None:
        return with_every_default(samples)
    return replace(samples, values=table).with_kernel(TableEnergy(columns=list(table.columns)))
