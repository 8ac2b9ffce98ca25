"""The random draws of a multiplier bootstrap."""

from dataclasses import dataclass

from kernelmean.core.types import Array


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """Units dealt at random into bins, and standard normal multipliers for the bins.

    The error of a weighted mean is a sum of independent terms, one for each unit. A replicate of it
    is the sum over the bins of a multiplier times the bin's weighted deviations from the mean.
    Multiplying bins in place of units makes the cost independent of the number of rows.

    Attributes:
        bins: The bin of each given row, or −1 if the row is not in use.
        labels: The sample that each bin belongs to.
        multipliers: A row for each bin, and a column for each replicate.
    """

    bins: Array
    labels: Array
    multipliers: Array
