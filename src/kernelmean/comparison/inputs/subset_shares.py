"""Converts shares of bad rows between a whole sample and a random subset of it.

A subset may hold more than its share of the bad rows. Their number has a hypergeometric
distribution, and the tests allow for all but its far tail.
"""

from bisect import bisect_left
from typing import NamedTuple

from kernelmean.core.types import Array
from kernelmean.inference.homogeneity.allowance import allowed

CHANCE = 1e-6  # that a subset holds more bad rows than are allowed for


class Subset(NamedTuple):
    """The `rows` that were drawn from a sample of `size` rows. A unit is a row or a run of rows."""

    rows: Array
    size: int
    units: int
    drawn_units: int

    def share_within(self, share: float) -> float:
        """The share of the drawn units that may be bad, if this share of all the units is."""
        bad, counts = allowed(share, self.units), range(self.drawn_units + 1)
        most = bisect_left(counts, True, key=lambda count: self._covers(count, bad))
        return most / self.drawn_units

    def share_of_whole(self, share: float) -> float:
        """The inverse: the largest share of all the units that this share of the drawn covers."""
        count, bad = allowed(share, self.drawn_units), range(1, self.units + 1)
        return bisect_left(bad, True, key=lambda own: not self._covers(count, own)) / self.units

    def _covers(self, count: int, bad: int) -> bool:
        """Whether, of these `bad` units, the subset is all but sure to hold at most `count`."""
        from scipy.stats import hypergeom  # slow to import

        return bool(hypergeom.sf(count, self.units, bad, self.drawn_units) <= CHANCE)
