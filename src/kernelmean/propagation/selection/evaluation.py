"""The error to expect at the unlabelled nodes, estimated from hidden labels."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from kernelmean.core.phrases import number, percent
from kernelmean.propagation.selection.outer_folds import OuterFolds

_BIASES = {"optimistic": ("nearer to", "smaller"), "pessimistic": ("further from", "larger")}


@dataclass(frozen=True)
class Evaluation:
    """The error on hidden labels, which are chosen and weighted to resemble the unlabelled nodes.

    Each `baseline_` field is the same measure for the mean of the labels that were not hidden.

    Attributes:
        folds: The number of folds.
        error: The mean squared distance to the hidden label, under the labels' kernel. For
            classes and histograms, that is the squared error summed over the outcomes.
        standard_error: The standard error of the difference between `error` and `baseline_error`.
            It allows for dependence among labels that were hidden together.
        accuracy: The share of classes predicted correctly, or None unless each label is a class.
        absolute_error: The mean absolute error in the labels' own units. For numeric outcomes it is
            that of a node's mean, with an entry for each coordinate. For other histograms its one
            entry is the share of probability on wrong outcomes. Otherwise it is empty.
        scale_error: The mean absolute error of a node's mean, if the outcomes are names that
            differ only by a number, such as `stars_1` to `stars_5`. Otherwise None.
        in_blocks: Whether whole groups of labels were hidden together.
        reweighted: Whether the hidden labels were reweighted.
        unreachable_share: The share of the unlabelled nodes that can only get the labelled mean.
            The errors count them at the baseline's error.
        bias: "optimistic" or "pessimistic" if the hidden labels could not be made to resemble the
            unlabelled nodes, and otherwise None.
    """

    folds: int
    error: float
    baseline_error: float
    standard_error: float
    accuracy: float | None = None
    baseline_accuracy: float | None = None
    absolute_error: tuple[float, ...] = ()
    baseline_absolute_error: tuple[float, ...] = ()
    scale_error: float | None = None
    baseline_scale_error: float | None = None
    in_blocks: bool = False
    reweighted: bool = False
    unreachable_share: float = 0.0
    bias: str | None = None
    _is_numeric: bool | None = None  # whether `absolute_error` is that of a mean, if that is known
    _free_gain: float = 1e-6

    @classmethod
    def of(cls, outer: OuterFolds, *, is_numeric: bool) -> Evaluation:
        hiding, shares = outer.hiding, outer.hiding.shares()
        found: dict[str, Any] = {}
        for name, scores in outer.scores.items():
            means = np.tensordot(shares, scores, 2), shares.sum(axis=0) @ scores[1]
            own, baseline = (tuple(m.tolist()) if m.ndim else float(m) for m in means)
            found |= {name: own, f"baseline_{name}": baseline}
        gains = outer.scores["error"][1] - outer.scores["error"][0]
        centre = shares[0] @ gains / (shares[0].sum() or 1)
        parts = np.bincount(hiding.blocks, shares[0] * (gains - centre))
        return cls(
            folds=outer.count,
            standard_error=float(np.sqrt(parts @ parts * len(parts) / (len(parts) - 1))),
            in_blocks=hiding.has_blocks,
            reweighted=hiding.has_weights,
            unreachable_share=hiding.unreachable_share,
            bias=hiding.bias,
            _is_numeric=is_numeric,
            _free_gain=outer.count / (outer.count - 1) / len(gains),
            **found,
        )

    @property
    def improvement(self) -> float:
        """The share of the baseline's error that propagation removed. It can be negative."""
        return 1 - self.error / self.baseline_error if self.baseline_error > 0 else 0.0

    @property
    def informative(self) -> bool:
        """Whether the gain over the baseline exceeds two standard errors.

        It must also exceed 1/n, which shrinking the mean of n labels can gain without any groups.
        """
        return self.improvement > self._free_gain and self.baseline_error - self.error > (
            2 * self.standard_error
        )

    @property
    def _worse(self) -> bool:
        """Whether the loss against the baseline exceeds two standard errors, or 5% of its error."""
        loss = self.error - self.baseline_error
        return self.improvement < -1e-3 and loss > min(
            2 * self.standard_error, 0.05 * self.baseline_error
        )

    def to_dict(self) -> dict[str, object]:
        """Return the fields, `improvement` and `informative`, in a form that JSON can hold."""
        fields = {name: own for name, own in asdict(self).items() if not name.startswith("_")}
        plain = {name: list(own) if isinstance(own, tuple) else own for name, own in fields.items()}
        return plain | {"improvement": self.improvement, "informative": self.informative}

    def __str__(self) -> str:
        return " ".join(self._sentences())

    def _sentences(self) -> list[str]:
        return [self._comparison(), *self._in_own_units(), *self._method()]

    def _comparison(self) -> str:
        change = f"{abs(self.improvement):.1%} {'lower' if self.improvement > -5e-4 else 'higher'}"
        text = (
            f"On hidden labels the squared error is {self.error:.4g}, against "
            f"{self.baseline_error:.4g} for the labelled mean: {change}"
        )
        if self._worse:
            text += ", which is worse than guessing"
        elif not self.informative:
            text += ", which is no clear sign that the groups help"
        return text + "."

    def _in_own_units(self) -> list[str]:
        found, means = [], (self.absolute_error, self.baseline_absolute_error)
        if self.accuracy is not None:
            found.append(
                f"Accuracy is {self.accuracy:.1%}, against {self.baseline_accuracy:.1%} for the "
                "commonest class."
            )
        if self.absolute_error and self._is_numeric is False:
            own, baseline = (f"{100 * shares[0]:.1f}" for shares in means)
            found.append(
                f"On average {own} percentage points of probability are on the wrong outcomes, "
                f"against {baseline}."
            )
        if self.scale_error is not None and self.baseline_scale_error is not None:
            means = (self.scale_error,), (self.baseline_scale_error,)
        elif not self._is_numeric or not 0 < len(self.absolute_error) <= 5:
            return found
        own, baseline = (" / ".join(map(number, errors)) for errors in means)
        return [*found, f"An item's mean is off by {own} on average, against {baseline}."]

    def _method(self) -> list[str]:
        found = []
        if self.in_blocks:
            found.append("Labels were hidden in whole groups, as the unlabelled items lack them.")
        if self.reweighted:
            found.append("Hidden items count by how much they resemble the unlabelled ones.")
        if self.unreachable_share:
            found.append(
                f"These figures allow for the {percent(self.unreachable_share)} of unlabelled "
                "items that no label reaches."
            )
        if self.bias:
            place, gain = _BIASES[self.bias]
            found.append(
                f"The hidden items were {place} the other labels than the unlabelled ones are, "
                f"so the real gain may be {gain}."
            )
        return found
