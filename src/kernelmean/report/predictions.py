"""The pictures of a propagation."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from kernelmean.comparison.explain.histograms import bulk_edges, number_histogram, ordered_histogram
from kernelmean.comparison.records import Histogram
from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.data.ordered import Ordered
from kernelmean.data.table.frame import Frame
from kernelmean.embedding import outcomes
from kernelmean.embedding.distributions import Distributions
from kernelmean.kernels.generic import Delta
from kernelmean.propagation.models.atoms import is_one_outcome_each
from kernelmean.propagation.result import Evaluation, Propagation
from kernelmean.report.charts import Picture, bars, shares_chart
from kernelmean.report.names import isolated
from kernelmean.report.text import label, labels

_MOST_ROWS, _MOST_CELLS = 5000, 4_000_000  # limits on the probabilities that are summarised
_EXAMPLES, _COORDINATES, _BINS = 6, 3, 24
BARS, _LIKELIEST = 11, 6  # of more than 11 classes, only the 6 likeliest are drawn
_AVERAGE = "the average label"


@dataclass(frozen=True)
class Axis:
    """The axis of a picture: the outcomes as classes, or the `values` of one coordinate."""

    name: str
    short: str  # the name, cut to fit under the axis
    labels: Distributions
    values: Array | None = None

    def picture(self, title: str, first: Array, second: Array, names: list[str]) -> Picture:
        """Draw two distributions, each given as a probability for every outcome."""
        if self.values is None:
            histogram = self._likeliest(first, second)
        else:
            histogram = _binned(self.values, first, second)
        return shares_chart(title, histogram, names, share="probability", axis=self.short)

    def distances(self, differences: Array) -> Array:
        """The L1 norm of each row of differences or, for numbers, the relative shift in mean."""
        if self.values is None:
            return np.abs(differences).sum(axis=1)
        return np.abs(differences @ self.values) / (np.ptp(self.values) or 1)

    @property
    def has_classes(self) -> bool:
        return is_one_outcome_each(self.labels)

    def outcome(self, position: int) -> str:
        return str(self.labels.support[position])

    def _likeliest(self, first: Array, second: Array) -> Histogram:
        order = np.argsort(-np.maximum(first, second), kind="stable")
        count = BARS if len(order) <= BARS else _LIKELIEST
        kept, rest = np.sort(order[:count]), order[count:]
        names = (*map(self.outcome, kept.tolist()), *["(other)"] * bool(len(rest)))
        a, b = (np.append(row[kept], row[rest].sum())[: len(names)] for row in (first, second))
        return Histogram(names, (a, b))


@dataclass(frozen=True)
class Predictions:
    """The pictures by section.

    Attributes:
        axes: The axes that are drawn.
        examples: The id of each example, with a picture of it.
        looked_at: How many nodes the pictures summarise. They are unlabelled, unless none is.
        coordinates_left_out: How many coordinates of a vector outcome are not drawn.
    """

    axes: list[Axis]
    evaluation: list[Picture]
    overall: list[Picture]
    examples: list[tuple[object, Picture]]
    looked_at: int
    coordinates_left_out: int

    @classmethod
    def of(cls, result: Propagation) -> "Predictions":
        predicting = not result.labelled.all()
        rows = np.flatnonzero(~result.labelled if predicting else result.labelled)
        shown = _spaced(result.distributions, rows)
        # Unlike `labelled_mean`, this average gives doubtful labels their full weight.
        evenly = np.full((1, len(result.labels)), 1 / len(result.labels))
        shares, average = shown.probabilities(), result.labels.mixed(evenly).probabilities()[0]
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
            (
                shown.index[row],
                axis.picture(
                    f"Item {shown.index[row]}" + f", {axis.name}" * (len(axes) > 1),
                    average,
                    shares[row],
                    [_AVERAGE, "predicted for this item" if predicting else "this item"],
                ),
            )
            for row in order[np.linspace(0, len(order) - 1, count).astype(int)]
            for axis in axes
        ]
        errors = _errors(result.evaluation, axes) if result.evaluation else []
        return cls(axes, errors, overall, examples, len(shown), len(every) - len(axes))

    def all(self) -> list[Picture]:
        return [*self.evaluation, *self.overall, *(picture for _, picture in self.examples)]


def _binned(values: Array, first: Array, second: Array) -> Histogram:
    levels, codes = np.unique(values, return_inverse=True)
    if len(levels) <= BARS:
        texts = tuple(phrases.number(level, 10) for level in levels)
        return Histogram(texts, (np.bincount(codes, first), np.bincount(codes, second)))
    marks = np.quantile(values, np.linspace(0, 1, _BINS**2), method="nearest")
    edges = bulk_edges(*[Ordered(marks).block] * 2)  # √(marks) bins
    return ordered_histogram(Ordered.of(values, first), Ordered.of(values, second), edges)


def _spaced(distributions: Distributions, rows: Array) -> Distributions:
    """As many evenly spaced `rows` as the limits allow."""
    most = np.clip(_MOST_CELLS // len(distributions.support), _EXAMPLES, _MOST_ROWS)
    return distributions[rows[:: math.ceil(len(rows) / most)]]


def _axes(result: Propagation) -> list[Axis]:
    given = result.labels
    values = outcomes.numbers(given.support)
    if values is None or (isinstance(given.kernel, Delta) and is_one_outcome_each(given)):
        return [Axis("", "", given)]
    columns = values.reshape(len(values), -1).T
    own = list(given.support.columns) if isinstance(given.support, Frame) else None
    numbered = [f"value {i + 1}" for i in range(len(columns))] if len(columns) > 1 else ["value"]
    names = own or result.settings.get("values") or numbered
    short = labels(names, 36)
    return [Axis(name, short[name], given, own) for name, own in zip(names, columns, strict=True)]


def _spread(axis: Axis, given: Array, predicted: Array | None) -> Picture:
    """A histogram over items of one summary: the mean, the top probability or one share."""
    names = ["labelled items"] if predicted is None else ["labelled items", "predicted items"]
    shares = given if predicted is None else predicted
    if axis.values is not None:
        title, figure = f"Each item's mean {axis.name}", f"mean {isolated(axis.short)}"
        a, b = given @ axis.values, shares @ axis.values
    elif axis.has_classes:
        title, figure = "How sure is each item's class?", "probability of the likeliest class, %"
        names = names[-1:]
        a = b = 100 * shares.max(axis=1).round(9)
    else:
        varied = int(given.var(axis=0).argmax())
        outcome = axis.outcome(varied)
        title = f"Each item's share of {outcome}"
        figure = f"share of {isolated(label(outcome, 28))}, %"
        a, b = 100 * given[:, varied], 100 * shares[:, varied]
    histogram = number_histogram(a, b)
    return shares_chart(title, histogram, names, share="share of items", axis=figure)


def _errors(found: Evaluation, axes: list[Axis]) -> list[Picture]:
    errors = list(np.array([[found.baseline_error], [found.error]]))
    names = f"always guessing {_AVERAGE}", "predicted"
    unit, show = "squared error (less is better)", partial(phrases.number, digits=4)
    pictures = [bars("Error on hidden labels", [""], errors, names, unit, show)]
    misses = np.array([found.baseline_absolute_error, found.absolute_error]).T
    for axis, miss in zip(axes, misses[:, :, None], strict=False):
        if axis.values is None:
            title, unit = "Probability put on the wrong outcomes", "on average (less is better)"
            pictures.append(bars(title, [""], list(miss), names, unit))
        else:
            title, unit = (
                f"How far off is an item's mean {axis.name}?",
                "on average, in its own units",
            )
            pictures.append(bars(title, [""], list(miss), names, unit, phrases.number))
    if found.scale_error is not None:
        miss = np.array([[found.baseline_scale_error], [found.scale_error]])
        title, unit = "How far off is an item's mean?", "on average, in its own units"
        pictures.append(bars(title, [""], list(miss), names, unit, phrases.number))
    if found.accuracy is not None:
        right = list(np.array([[found.baseline_accuracy], [found.accuracy]]))
        names, unit = ("always guessing the commonest class", "predicted"), "share right"
        pictures.append(
            bars("Accuracy on hidden labels", [""], right, names, unit, "{:.1%}".format)
        )
    return pictures
