"""What the tests of many samples found, as arrays, and its conversion to a result's records."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from kernelmean.comparison.many.decisions import Decisions, standing_out
from kernelmean.comparison.many.result import ColumnSpread, Contrast
from kernelmean.comparison.records import Interval
from kernelmean.core.types import Array
from kernelmean.inference.resampling import benjamini_hochberg

_SUMMARISED = 100  # contrasts; a summary takes about a millisecond
_SEARCHED = 3  # contrasts; the search for a changed pair of columns is a whole `compare`


@dataclass(frozen=True, eq=False)
class Pairs:
    """The contrasts: the labels of the `first` and the `second` sample of each."""

    names: Sequence[str]
    first: Array
    second: Array
    with_control: bool

    def __len__(self) -> int:
        return len(self.first)

    def labels(self, pair: int) -> tuple[int, int]:
        return self.first[pair], self.second[pair]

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
        describe_jointly: Gives the change in how two columns go together in a contrast, or "".
        obstacles: For each contrast that could not be tested, the reason.
    """

    pairs: Pairs
    decisions: Decisions
    effects: Array
    columns: Sequence[ColumnEvidence]
    describe: Callable[[str, int], str]
    describe_jointly: Callable[[int], str]
    exact_level: bool = True
    obstacles: Mapping[int, str] = field(default_factory=dict)

    @property
    def too_small(self) -> Array:
        """The contrasts that were tested, but on too few rows to tell."""
        tested = ~np.isin(np.arange(len(self.pairs)), list(self.obstacles))
        return self.decisions.too_small & tested

    def contrast_records(self, spreads: Sequence[ColumnSpread]) -> tuple[Contrast, ...]:
        """The contrasts: the different ones first, then those where either test rejects.

        Among many contrasts some column differs by chance, so one is named only if it has changed
        according to the `spreads` too, or is the only one.
        """
        changed = {own.name for own in spreads if own.changed or len(spreads) == 1}
        columns = [own for own in self.columns if own.name in changed]
        decisions, words = self.decisions, self.decisions.words
        effects, low, high = self.effects.tolist()
        ranking = [np.where(own.changed, own.effects, -2.0) for own in columns]
        leaders = np.argmax([*ranking, np.full(len(self.pairs), -1.0)], axis=0)
        titles = [columns[i].name if i < len(columns) else None for i in leaders]
        keys = decisions.robust, -self.effects[0], ~decisions.either_rejects, ~decisions.different
        order, too_small = np.lexsort(keys).tolist(), self.too_small
        summaries = self._summaries({pair: titles[pair] for pair in order})
        return tuple(
            Contrast(
                names=self.pairs.named(pair),
                verdict=words[pair],
                too_small=bool(too_small[pair]),
                obstacle=self.obstacles.get(pair),
                pvalue=float(decisions.ordinary[pair]),
                robust_pvalue=float(decisions.robust[pair]),
                effect=effects[pair],
                effect_interval=(low[pair], high[pair]),
                column=titles[pair],
                summary=summaries.get(pair, ""),
            )
            for pair in order
        )

    def _summaries(self, leaders: Mapping[int, str | None]) -> dict[int, str]:
        """What changed in the first contrasts, given the column that changed most in each."""
        found = np.flatnonzero(self.decisions.either_rejects & (len(self.columns) > 0))
        summaries, searched = {}, 0
        for pair, name in islice(leaders.items(), _SUMMARISED):
            if name is not None:
                summaries[pair] = self.describe(name, pair)
            elif pair in found:
                searched += 1
                joint = self.describe_jointly(pair) if searched <= _SEARCHED else ""
                summaries[pair] = joint or "no single column stands out"
        return summaries

    def column_records(self, correction: str) -> tuple[ColumnSpread, ...]:
        """The columns: the changed ones first, and then by effect."""
        pvalues = [own.pvalue for own in self.columns]
        if correction == "fdr" and pvalues:
            pvalues = benjamini_hochberg([own.raw_pvalue for own in self.columns]).tolist()
        records = map(self._column_record, self.columns, pvalues)
        return tuple(sorted(records, key=lambda c: (not c.changed, -c.effect, c.pvalue, c.name)))

    def _column_record(self, column: ColumnEvidence, pvalue: float) -> ColumnSpread:
        """A column is tested on all the samples, so it can change though no contrast shows it."""
        changed = pvalue <= self.decisions.alpha
        located = changed and self.decisions.either_rejects[column.largest]
        summary = self.describe(column.name, column.largest) if located else ""
        return ColumnSpread(
            name=column.name,
            kind=column.kind,
            pvalue=pvalue,
            raw_pvalue=column.raw_pvalue,
            changed=changed,
            effect=column.effect,
            effect_interval=column.effect_interval,
            between=self.pairs.named(column.largest) if summary else None,
            summary=summary,
            stand_out=self.pairs.standing_out(column.changed & changed),
        )
