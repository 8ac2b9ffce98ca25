"""The effect of a whole comparison, which a second fault can raise but never hide."""

from collections.abc import Sequence

from kernelmean.comparison.explain.distance import WitnessValues
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import ColumnChange, FeatureChange, JointChange
from kernelmean.comparison.verdict import Verdict


def overall_effect(
    study: Study,
    verdict: Verdict,
    columns: Sequence[ColumnChange],
    others: Sequence[JointChange | FeatureChange],
    witness: WitnessValues | None,
) -> float:
    """The largest effect of any column, pair of columns or feature, or of the whole rows."""
    effects = [change.effect for change in columns] + [change.effect for change in others]
    if verdict.either_rejects and not (len(columns) == 1 and columns[0].changed):
        effects.append(witness.effect() if witness else 0.0)
        # A difference that survives a share of bad rows is at least as large as that share.
        # That does not follow if the rows count differently in the test and in the effects.
        if not study.design.paired and not study.has_merged_copies and study.weights is None:
            effects.append(verdict.tolerated_contamination or 0.0)
    return max(effects, default=0.0)


def overall_paired_effect(
    columns: Sequence[ColumnChange], witness: WitnessValues | None
) -> float | None:
    """The largest paired effect of a column or, for items without columns, that of the witness."""
    if columns:
        return max(change.paired_effect or 0.0 for change in columns)
    return witness.paired_effect() if witness else None
