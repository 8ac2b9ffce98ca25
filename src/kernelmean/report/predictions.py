"""The pictures of a propagation."""

import math
from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.explain.histograms import number_histogram
from kernelmean.comparison.result import Histogram
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Frame
from kernelmean.embedding import outcomes
from kernelmean.embedding.distributions import Distributions
from kernelmean.kernels.generic import Delta
from kernelmean.propagation.result import Evaluation, Propagation
from kernelmean.report.charts import Picture, bars, shares_chart
from kernelmean.report.text import label

_MOST_ROWS, _MOST_CELLS = 5000, 4_000_000  # limits on the probabilities that are summarised
_EXAMPLES, _COORDINATES, _BINS = 6, 3, 24
_BARS, _LIKELIEST = 11, 6  # of more than 11 classes, only the 6 likeliest are drawn
_AVERAGE = "the average label"


@dataclass(frozen=True)
class _Axis:
    """The axis of a picture: the outcomes as classes, or the `values` of one coordinate."""

    name: str
    labels: Distributions
    values: Array | None = None

    def picture(self, title: str, first: Array, second: Array, names: list[str]) -> Picture:
        """Draw two distributions, each given as a probability for every outcome."""
        if self.values is None:
            histogram = self._likeliest(first, second)
        else:
            histogram = _binned(self.values, first, second)
        return shares_chart(title, histogram, names, share="probability", axis=self.name)

    def distances(self, differences: Array) -> Array:
        """The L1 norm of each row of differences or, for numbers, the relative shift in mean."""
        if self.values is None:
            return np.abs(differences).sum(axis=1)
        return np.abs(differences @ self.values) / (np.ptp(self.values) or 1)

    def outcome(self, position: int) -> str:
        return str(self.labels.support[position])

    def _likeliest(self, first: Array, second: Array) -> Histogram:
        order = np.argsort(-np.maximum(first, second), kind="stable")
        count = _BARS if len(order) <= _BARS else _LIKELIEST
        kept, rest = np.sort(order[:count]), order[count:]
        names = (*map(self.outcome, kept.tolist()), *["(other)"] * bool(len(rest)))
        a, b = (np.append(row[kept], row[rest].sum())[: len(names)] for row in (first, second))
        return Histogram(names, (a, b))


@dataclass(frozen=True)
class Predictions:
    """The pictures by section.

    Attributes:
        looked_at: How many nodes the pictures summarise. They are unlabelled, unless none is.
        coordinates_left_out: How many coordinates of a vector outcome are not drawn.
    """

    evaluation: list[Picture]
    overall: list[Picture]
    examples: list[Picture]
    looked_at: int
    coordinates_left_out: int

    @classmethod
    def of(cls, result: Propagation) -> "Predictions":
        predicting = not result.labelled.all()
        rows = np.flatnonzero(~result.labelled if predicting else result.labelled)
        shown = _spaced(result.distributions, rows)
        shares, average = shown.probabilities(), result.labelled_mean.probabilities()[0]
        given = _spaced(result.labels, np.arange(len(result.labels))).probabilities()
        every = _axes(result)
        axes, predicted = every[:_COORDINATES], shares if predicting else None

        overall = [_spread(axis, given, predicted) for axis in axes]
        if len(axes) == 1:
            names = [_AVERAGE, "the average prediction"][: 1 + predicting]
            together = axes[0].picture("All items together", average, shares.mean(axis=0), names)
            overall.insert(0, together)

        # Keep one row for each distinct distance, since all unreachable nodes share one.
        distances = sum(axis.distances(shares - average) for axis in axes)
        order = np.unique(-np.round(distances, 6), return_index=True)[1]
        count = min(len(order), _EXAMPLES if len(axes) == 1 else _COORDINATES)
        examples = [
            axis.picture(
                f"Item {label(shown.index[row], 60)}" + f", {axis.name}" * (len(axes) > 1),
                average,
                shares[row],
                [_AVERAGE, "predicted for this item" if predicting else "this item"],
            )
            for row in order[np.linspace(0, len(order) - 1, count).astype(int)]
            for axis in axes
        ]
        errors = _errors(result.evaluation) if result.evaluation else []
        return cls(errors, overall, examples, len(shown), len(every) - len(axes))

    def all(self) -> list[Picture]:
        return [*self.evaluation, *self.overall, *self.examples]


def _binned(values: Array, first: Array, second: Array) -> Histogram:
    levels, codes = np.unique(values, return_inverse=True)
    bins: Array | tuple[str, ...]
    if len(levels) <= _BARS:
        bins, size = tuple(phrases.number(level, 10) for level in levels), len(levels)
    else:
        marks = np.quantile(values, np.linspace(0, 1, _BINS**2), method="nearest")
        bins = np.asarray(number_histogram(marks, marks).bins)  # √(marks) bins over the bulk
        codes, size = np.searchsorted(bins[1:-1], values, side="right"), len(bins) - 1
    return Histogram(bins, (np.bincount(codes, first, size), np.bincount(codes, second, size)))


def _spaced(distributions: Distributions, rows: Array) -> Distributions:
    """As many evenly spaced `rows` as the limits allow."""
    most = np.clip(_MOST_CELLS // len(distributions.support), _EXAMPLES, _MOST_ROWS)
    return distributions[rows[:: math.ceil(len(rows) / most)]]


def _axes(result: Propagation) -> list[_Axis]:
    labels = result.labels
    values = outcomes.numbers(labels.support)
    if values is None or (isinstance(labels.kernel, Delta) and _are_classes(labels)):
        return [_Axis("", labels)]
    columns = values.reshape(len(values), -1).T
    own = list(labels.support.columns) if isinstance(labels.support, Frame) else None
    numbered = [f"value {i + 1}" for i in range(len(columns))] if len(columns) > 1 else ["value"]
    names = own or result.settings.get("values") or numbered
    return [_Axis(name, labels, column) for name, column in zip(names, columns, strict=True)]


def _are_classes(labels: Distributions) -> bool:
    return bool((labels.weights != 0).sum() == len(labels))


def _spread(axis: _Axis, given: Array, predicted: Array | None) -> Picture:
    """A histogram over items of one summary: the mean, the top probability or one share."""
    names = ["labelled items"] if predicted is None else ["labelled items", "predicted items"]
    shares = given if predicted is None else predicted
    if axis.values is not None:
        title, figure = f"Each item's mean {axis.name}", f"mean {axis.name}"
        a, b = given @ axis.values, shares @ axis.values
    elif _are_classes(axis.labels):
        title, figure = "How sure is each item's class?", "probability of the likeliest class, %"
        names = names[-1:]
        a = b = 100 * shares.max(axis=1).round(9)
    else:
        varied = int(given.var(axis=0).argmax())
        outcome = label(axis.outcome(varied), 20)
        title, figure = f"Each item's share of {outcome}", f"share of {outcome}, %"
        a, b = 100 * given[:, varied], 100 * shares[:, varied]
    histogram = number_histogram(a, b)
    return shares_chart(title, histogram, names, share="share of items", axis=figure)


def _errors(found: Evaluation) -> list[Picture]:
    errors = list(np.array([[found.baseline_error], [found.error]]))
    names = f"always guessing {_AVERAGE}", "predicted"
    axis = "squared error (less is better)"
    pictures = [bars("Error on hidden labels", [""], errors, names, axis, "{:.4g}".format)]
    if found.accuracy is not None:
        right = list(np.array([[found.baseline_accuracy], [found.accuracy]]))
        names, axis = ("always guessing the commonest class", "predicted"), "share right"
        pictures.append(
            bars("Accuracy on hidden labels", [""], right, names, axis, "{:.1%}".format)
        )
    return pictures
