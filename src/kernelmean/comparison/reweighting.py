"""The result of `kernelmean reweight`: the weights of `match_weights`, and the balance reached."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from kernelmean.comparison.explain.balance import Balance, column_balance
from kernelmean.comparison.records import NOT_IN_JSON, Pair, plain_fields
from kernelmean.core import phrases
from kernelmean.core.errors import collected_notes, counted, listing, warn
from kernelmean.core.types import Array
from kernelmean.data.ordered import effective_size
from kernelmean.embedding.samples import Samples
from kernelmean.kernels.base import Kernel
from kernelmean.learning.adaptation.weights import Match


@dataclass(frozen=True, eq=False, kw_only=True)
class Reweighting:
    """A source that was weighted to look like a target.

    Attributes:
        matched: Whether the samples overlap, and no distance or imbalance to speak of is left.
        collapsed: Whether a few rows carry most of the weight.
        effective_size: The number of equally weighted rows whose mean would be as precise.
        largest_weight, zero_weights: The largest weight, and the number of weights that are 0.
        mmd: The approximate MMD between the samples, before and after weighting.
        balance: That of each column in use, the worst before weighting first.
        names, sizes: The names of the source and the target, and their numbers of rows.
        weight_column: The name of the weights in the output file.
    """

    matched: bool
    collapsed: bool
    effective_size: float
    largest_weight: float
    zero_weights: int
    mmd: Pair
    balance: tuple[Balance, ...]
    names: tuple[str, ...]
    sizes: tuple[int, ...]
    weight_column: str
    max_weight: float | None
    kernel: Kernel
    notes: tuple[str, ...]
    weights: Array = field(metadata=NOT_IN_JSON)

    @classmethod
    def of(cls, samples: Samples, max_weight: float | None, weight_column: str) -> Reweighting:
        with collected_notes() as notes:
            match = Match.of(samples, max_weight)
            weights, balance = match.weights, _balance(samples, match.weights)
        return cls(
            matched=match.close and all(own.balanced for own in balance),
            collapsed=match.collapsed,
            effective_size=effective_size(weights),
            largest_weight=float(weights.max()),
            zero_weights=int(np.sum(weights == 0)),
            mmd=match.mmd,
            balance=balance,
            names=samples.names,
            sizes=samples.sizes,
            weight_column=weight_column,
            max_weight=max_weight,
            kernel=samples.kernel,
            notes=tuple(notes),
            weights=weights,
        )

    @property
    def summary(self) -> str:
        """The answer in a plain sentence."""
        source, target = f"the weighted {self.names[0]}", self.names[1]
        rows = counted(self.sizes[0], "row")
        size = f"effective sample size is {self.effective_size:,.0f} of {rows}"
        if not self.matched:
            return f"Not matched: {source} still differs from {target}. Its {size}."
        if self.collapsed:
            return f"Matched on few rows: {source} looks like {target}, but its {size}."
        return f"Matched: {source} looks like {target}. Its {size}."

    @property
    def figures(self) -> list[tuple[str, str]]:
        """The main figures, each with its label."""
        found = []
        if self.balance:
            before, after = np.max([(b.smd_before, b.smd_after) for b in self.balance], axis=0)
            found.append(("Largest standardised difference", f"{before:.2f} → {after:.2f}"))
        before, after = (phrases.number(round(own, 6), 2) for own in self.mmd)
        return [
            *found,
            ("Distance (MMD)", f"{before} → {after}"),
            ("Largest weight", f"{phrases.number(self.largest_weight)}, where the mean is 1"),
            ("Rows with a weight of 0", f"{self.zero_weights:,}"),
        ]

    def to_dict(self) -> dict[str, object]:
        """The result as plain values, as `--json` prints it. The weights are only in the file."""
        return {"type": "reweighting", "schema": 1, "summary": self.summary} | plain_fields(self)


def _balance(samples: Samples, weights: Array) -> tuple[Balance, ...]:
    if samples.columns is None or samples.measures is None:
        return ()
    after = np.append(weights, np.ones(samples.sizes[1]))
    balance = column_balance(samples.measures, samples.labels, np.ones(len(samples)), after)
    if left := [own.name for own in balance if not own.balanced]:
        warn(
            f"Weighting could not balance {listing(left, 5)}, so weighted estimates may be biased. "
            "Match on fewer columns, or raise any --max-weight."
        )
    return balance
