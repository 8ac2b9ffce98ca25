"""Finds the columns that changed and, if none did, the pairs of columns that did."""

import numpy as np

from kernelmean.comparison.explain.columns import column_change
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.result import ColumnChange, JointChange
from kernelmean.comparison.verdict import Verdict
from kernelmean.data.table.frame import Frame
from kernelmean.inference.homogeneity.columns.pairs import pair_pvalues
from kernelmean.inference.homogeneity.options import Options


def find_changes(
    study: Study, verdict: Verdict, options: Options
) -> tuple[tuple[ColumnChange, ...], tuple[JointChange, ...]]:
    """Describe every column, largest effect first, and any pairs whose dependence changed."""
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
    pairs = (_joint_change(tested, (a, b), float(p)) for a, b, p in found if p <= options.alpha)
    return tuple(changes), tuple(pairs)


def _joint_change(frames: list[Frame], names: tuple[str, str], pvalue: float) -> JointChange:
    if any(frames[0][name].kind == "category" for name in names):
        return JointChange(names, pvalue, None, "they go together differently")
    a, b = (_rank_correlation(frame.select(names)) for frame in frames)
    return JointChange(names, pvalue, (a, b), f"rank correlation {a:.2f} → {b:.2f}")


def _rank_correlation(pair: Frame) -> float:
    """Spearman's correlation over the complete rows, or 0 if a column is constant."""
    values, ranks = pair.matrix(), []
    for column in values[~np.isnan(values).any(axis=1)].T:  # scipy.stats is too slow to import
        _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks.append((np.cumsum(counts) - counts / 2)[inverse] - len(column) / 2)
    scale = np.linalg.norm(ranks[0]) * np.linalg.norm(ranks[1])
    return float(ranks[0] @ ranks[1] / scale) if scale else 0.0
