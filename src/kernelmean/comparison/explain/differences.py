"""A column's difference b − a in its own units, with a confidence interval and in words."""

from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.explain.plain_shifts import plain_shifts
from kernelmean.comparison.explain.proportions import change_in_share
from kernelmean.comparison.explain.sides import Sides
from kernelmean.comparison.records import Interval
from kernelmean.core import phrases
from kernelmean.core.errors import listing
from kernelmean.data.scaling import LARGEST
from kernelmean.data.table.frame import Column


@dataclass(frozen=True)
class Difference:
    """A difference and its interval. In words, both are divided by `unit` and end in `suffix`."""

    value: float
    interval: Interval
    unit: float = 1
    suffix: str = ""

    def text(self, alpha: float) -> str:
        """The difference in words, as in '+2.5 days (95% CI +1 to +4)'."""
        value, (low, high) = self.value / self.unit, (end / self.unit for end in self.interval)
        # The ends get enough digits to differ from each other, and the value gets as many.
        for digits in *range(3, 15), 3:
            first, last = _signed(low, digits), _signed(high, digits)
            if first != last or low == high:
                break
        level = f"{100 * (1 - alpha):.10g}%"
        return f"{_signed(value, digits)}{self.suffix} ({level} CI {first} to {last})"


def difference_of(sides: Sides, alpha: float) -> Difference | None:
    """The change in the share or mean of a column of two values, or else the shift of its numbers.

    Missing cells are left out. There is none for other categories, or if no cells can be compared.
    """
    column, values = sides.a, _two_values(sides)
    if (column.kind == "category" and not values) or (known := sides.known()).is_empty:
        return None
    if not values:
        return Difference(*_shift(known, alpha), *unit_of(column))
    a, b = (Column("number", 1.0 * (own == values[1])) for own in known.values)
    share, (low, high) = change_in_share(Sides(a, b, known.layout), alpha)
    if column.kind == "category" or (values == [0, 1] and not column.notation.clock):
        name = listing([column.levels[int(values[1])]]) if column.levels else "the value 1"
        return Difference(share, (low, high), 0.01, f" percentage points of {name}")
    gap, (unit, suffix) = values[1] - values[0], unit_of(column)
    return Difference(gap * share, (gap * low, gap * high), unit, f"{suffix} in the mean")


def _shift(known: Sides, alpha: float) -> tuple[float, Interval]:
    if known.layout.is_plain:
        return plain_shifts(known.ordered[0].block, known.ordered[1].block, alpha)[0]
    from kernelmean.comparison.explain.shifts import shift  # it loads the compiler

    return shift(known, alpha)


def unit_of(column: Column) -> tuple[int, str]:
    """The size and the name of the unit in which differences are reported."""
    if column.notation.clock:
        return 60, " minutes"
    return (86400, " days") if column.kind == "date" else (1, "")


def _two_values(sides: Sides) -> list[float] | None:
    """The codes or the finite numbers that a column holds, in order, if there are exactly two."""
    counts = sides.counts
    used = np.flatnonzero((counts.a + counts.b)[:-1])
    if len(used) != 2 or sides.a.kind == "date":
        return None
    if counts.edges is None:
        return used.astype(float).tolist()
    return counts.edges.tolist() if np.abs(counts.edges).max() < LARGEST / 2 else None


def _signed(value: float, digits: int) -> str:
    return "+" * (value > 0) + phrases.number(value, digits)
