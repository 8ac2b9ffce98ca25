"""Which columns changed and, if none did, which pairs of columns."""

from kernelmean.comparison.explain.columns import column_change, joint_change
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.result import ColumnChange, JointChange
from kernelmean.comparison.verdict import Verdict
from kernelmean.inference.homogeneity.columns.pairs import pair_pvalues
from kernelmean.inference.homogeneity.options import Options


def find_changes(
    study: Study, verdict: Verdict, options: Options
) -> tuple[tuple[ColumnChange, ...], tuple[JointChange, ...]]:
    """Every column, largest effect first, and the pairs that explain a difference in no column."""
    if study.cells is None or verdict.columns is None:
        return (), ()
    tested, described = (
        [frame for sample in samples.each if (frame := sample.columns) is not None]
        for samples in (study.tested, study.described)
    )
    changes = [
        column_change(
            name,
            [frame[name] for frame in tested],
            [frame[name] for frame in described],
            pvalue,
            options.alpha,
            paired=study.design.paired,
        )
        for name, pvalue in verdict.columns.pvalues().items()
    ]
    changes.sort(key=lambda change: (-change.effect, change.pvalue, change.name))
    if not verdict.either_rejects or any(change.changed for change in changes):
        return tuple(changes), ()
    found = pair_pvalues(verdict.columns.scores, study.tested, study.design, options)
    pairs = (joint_change(tested, (a, b), p) for a, b, p in found if p <= options.alpha)
    return tuple(changes), tuple(pairs)
