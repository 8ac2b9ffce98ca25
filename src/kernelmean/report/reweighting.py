"""The report of `kernelmean reweight`."""

from pathlib import Path

import numpy as np

from kernelmean.comparison.reweighting import Reweighting
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.learning.matching import TableEnergy
from kernelmean.report import canvas, settings
from kernelmean.report.balance import love_plot
from kernelmean.report.charts import Picture, bars
from kernelmean.report.markup import render, saved
from kernelmean.report.names import Names

_EDGES = 0, 0.5, 2, 5, 20
_RANGES = "0", "up to 0.5", "0.5 to 2", "2 to 5", "5 to 20", "over 20"


def page(result: Reweighting, path: Path | None) -> str:
    """Return the report as one self-contained page, and write it to `path` if that is given."""
    pictures = {"weights": _weights_picture(result.weights)}
    if result.balance:
        pictures["balance"] = love_plot(result.balance)
    is_energy = isinstance(result.kernel, TableEnergy)
    measure = "the energy distance" if is_energy else settings.kernel_words(result.kernel)
    limit = "none" if result.max_weight is None else phrases.number(result.max_weight)
    html = render(
        "reweighting.html",
        Names([*result.names, *(own.name for own in result.balance)]),
        result=result,
        headline=result.summary,
        pictures=pictures,
        facts=[("Limit on the weights", limit), ("Measure of similarity", measure)],
        data_uri=canvas.data_uri,
    )
    return saved(html, path)


def _weights_picture(weights: Array) -> Picture:
    """The share of the rows, and of the total weight, in each range of weights."""
    ranges = np.searchsorted(_EDGES, weights)
    shares = [np.bincount(ranges, own) / len(weights) for own in (None, weights)]
    names = ["of the rows", "of the total weight"]
    return bars("Rows by their weight", _RANGES[: len(shares[0])], shares, names, "share")
