"""The axis of scores, which is linear up to the threshold of 1 and logarithmic above it."""

from typing import TypedDict

from kernelmean.report.charts import INK


class _Line(TypedDict):
    color: str
    linewidth: float
    linestyle: str


class _Scale(TypedDict):
    linthresh: float
    linscale: float


THRESHOLD = _Line(color=INK, linewidth=0.9, linestyle="--")
SYMLOG = _Scale(linthresh=1, linscale=0.8)
_TICKS = ((0, 0.5, 1, 2), (0, 0.5, 1, 2, 5), (0, 0.5, 1, 3, 10), (0, 1, 10, 100))


def score_ticks(highest: float) -> tuple[float, ...]:
    """Round scores from 0 to at least `highest`, with the threshold among them."""
    return next((ticks for ticks in _TICKS if highest <= ticks[-1]), _TICKS[-1])
