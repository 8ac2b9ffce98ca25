"""What the tests of many samples found, as arrays, and its conversion to a result's records."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.comparison.many.decisions import Decisions, standing_out
from kernelmean.comparison.many.result import ColumnSpread, Contrast
from kernelmean.comparison.records import Interval
from kernelmean.core.types import Array
from kernelmean.inference.resampling import benjamini_hochberg

_SUMMARISED = 100  # contrasts; a summary takes about a millisecond


@dataclass(frozen=True, eq=False)
class Pairs:
    """The contrasts: the labels of the `first` and the `second` sample of each."""

    names: Sequence[str]
    first: Array
    second: Array
    with_control: bool

    def __len__(self) -> int:
        return len(self.first)

    def named(self, pair: int) -> tuple[str, str]:
        return self.names[self.first[pair]], self.names[self.second[pair]]

    def standing_out(self, differ: Array) -> tuple[str, ...]:
        labels = standing_out(self.first, self.second, differ, self.with_control)
        return tuple(self.names[label] for label in labels)


@dataclass(frozen=True, eq=False)
class ColumnEvidence:
    """One column's results over all the samples, and in each contrast.

    Attributes:
        pvalue, raw_pvalue: With and without control of the family-wise error rate over columns.
        changed: For each contrast, whether the column is one in which its samples differ.
        effects: For each contrast, the column's effect.
        largest: The contrast with the largest effect.
        effect, effect_interval: That effect, allowing for its being the largest of many.
    """

    name: str
    kind: str
    pvalue: float
    raw_pvalue: float
    changed: Array
    effects: Array
    largest: int
    effect: float
    effect_interval: Interval


@dataclass(frozen=True, eq=False)
class Evidence:
    """The results of all the tests.

    Attributes:
        effects: For each contrast, the effect and the two ends of its interval, as three rows.
        describe: Gives the change of a named column in a contrast, in the column's own units.
    """

    pairs: Pairs
    decisions: Decisions
    effects: Array
    columns: Sequence[ColumnEvidence]
    describe: Callable[[str, int], str]
    exact_level: bool = True

    def contrast_records(self) -> tuple[Contrast, ...]:
        """The contrasts: the different ones first, then those where either test rejects."""
        decisions, words = self.decisions, self.decisions.words
        effects, low, high = self.effects.tolist()
        ranking = [np.where(own.changed, own.effects, -2.0) for own in self.columns]
        leaders = np.argmax([*ranking, np.full(len(self.pairs), -1.0)], axis=0)
        titles = [*(own.name for own in self.columns), None]
        keys = decisions.robust, -self.effects[0], ~decisions.either_rejects, ~decisions.different
        return tuple(
            Contrast(
                names=self.pairs.named(pair),
                verdict=words[pair],
                too_small=bool(decisions.too_small[pair]),
                pvalue=float(decisions.ordinary[pair]),
                robust_pvalue=float(decisions.robust[pair]),
                effect=effects[pair],
                effect_interval=(low[pair], high[pair]),
                column=(name := titles[leaders[pair]]),
                summary="" if name is None or place >= _SUMMARISED else self.describe(name, pair),
            )
            for place, pair in enumerate(np.lexsort(keys).tolist())
        )

    def column_records(self, correction: str) -> tuple[ColumnSpread, ...]:
        """The columns: the changed ones first, and then by effect."""
        pvalues = [own.pvalue for own in self.columns]
        if correction == "fdr" and pvalues:
            pvalues = benjamini_hochberg([own.raw_pvalue for own in self.columns]).tolist()
        records = [
            ColumnSpread(
                name=own.name,
                kind=own.kind,
                pvalue=pvalue,
                raw_pvalue=own.raw_pvalue,
                changed=(changed := pvalue <= self.decisions.alpha),
                effect=own.effect,
                effect_interval=own.effect_interval,
                between=self.pairs.named(own.largest),
                summary=self.describe(own.name, own.largest) if changed else "",
                stand_out=self.pairs.standing_out(own.changed & changed),
            )
            for own, pvalue in zip(self.columns, pvalues, strict=True)
        ]
        return tuple(sorted(records, key=lambda c: (not c.changed, -c.effect, c.pvalue, c.name)))
