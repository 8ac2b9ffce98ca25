"""Chooses the changed features of strings, graphs and other items to list, and describes them.

One difference usually changes many features: a motif changes all its pieces, and a bump in a series
changes every step under it. Pieces are joined, and a feature is left out if an overlapping one that
is listed accounts for most of its change.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelmean.comparison.explain.columns import measured_change
from kernelmean.comparison.explain.pairs import centred_ranks
from kernelmean.comparison.explain.rows import typical_row
from kernelmean.comparison.explain.sides import Sides, rows_and_layout
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.records import ColumnChange, FeatureChange
from kernelmean.comparison.verdict import Evidence
from kernelmean.core.errors import listing
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column
from kernelmean.kernels.shared.dictionary import Feature

MOST_LISTED = 50
_IN_SUMMARY = 3  # features in the summary of a column
_ACCOUNTED = 0.5  # the share of a feature's shift that others must account for, to leave it out
_SHIFTED = 2  # standard errors; a feature that moved by less changed in spread or shape


@dataclass(frozen=True, eq=False)
class ChangedFeature:
    """A feature to list, its values at every given row, and its record."""

    feature: Feature
    column: Column
    change: FeatureChange


def changed_features(
    study: Study, evidence: Evidence, correction: str, alpha: float
) -> list[ChangedFeature]:
    """The features whose adjusted p-value is at most `alpha`, the most significant first."""
    features, observed = study.family.features, evidence.observed()
    ranks = {
        features.by_key[key]: (pvalue, -observed[key])
        for key, pvalue in evidence.pvalues(correction).items()
        if pvalue <= alpha
    }
    if not ranks:
        return []
    shifts = _Shifts(study)
    directions = {
        feature: shifts.direction(feature) for feature in sorted(ranks, key=ranks.__getitem__)
    }
    joined = {
        feature: min(ranks[piece] for piece in pieces)
        for way in (1, -1, 0)
        for feature, pieces in features.dictionary.join(
            [f for f, own in directions.items() if own == way]
        )
    }
    listed = _distinct(sorted(joined, key=joined.__getitem__), shifts)
    return [_described(study, feature, joined[feature][0], alpha) for feature in listed]


class _Shifts:
    """Measures how far a feature's ranks move from the first sample to the second."""

    def __init__(self, study: Study) -> None:
        (a, b), layout = rows_and_layout(study)
        self.features, self.rows = study.family.features, np.concatenate([a, b])
        first, second = (
            np.ones(len(rows)) if weights is None else weights
            for rows, weights in zip((a, b), layout.weights, strict=True)
        )
        contrast = np.concatenate([-first / first.sum(), second / second.sum()])
        self.contrast = contrast / np.linalg.norm(contrast)

    def scores(self, feature: Feature) -> Array:
        """The standardised ranks. Their product with `contrast` is about a z-score."""
        values = self.features.column(feature).values[self.rows]
        is_flag = feature.values.dtype == bool
        ranks = values.astype(float) if is_flag else centred_ranks(values, np.ones(len(values)))
        return (ranks - ranks.mean()) / (ranks.std() or 1.0)

    def direction(self, feature: Feature) -> int:
        z = self.scores(feature) @ self.contrast
        return int(np.sign(z)) * (abs(z) > _SHIFTED)


def _distinct(ranked: list[Feature], shifts: _Shifts) -> Iterator[Feature]:
    listed: dict[Feature, Array] = {}
    for feature in ranked:
        scores = shifts.scores(feature)
        if others := [
            own for own in listed if own.owner == feature.owner and feature.overlaps(own)
        ]:
            basis = np.column_stack([listed[own] for own in others])
            rest = scores - basis @ np.linalg.lstsq(basis, scores)[0]
            whole, left = scores @ shifts.contrast, rest @ shifts.contrast
            if left * whole <= (1 - _ACCOUNTED) * whole**2:
                continue
        listed[feature] = scores
        yield feature
        if len(listed) == MOST_LISTED:
            return


def _described(study: Study, feature: Feature, pvalue: float, alpha: float) -> ChangedFeature:
    column = study.family.features.column(feature)
    sides = Sides.of(study, column)
    change = measured_change(study, feature.name, column, sides, pvalue, alpha)
    nearest = study.family.features.typical_rows(feature).items()
    typical, remark = tuple(typical_row(study, *own, ()) for own in nearest), feature.remark
    if typical and not remark:
        remark = f"rows like row {typical[0].row:,} of {study.names['ab'.index(typical[0].sample)]}"
    record = FeatureChange(
        name=feature.name,
        kind=feature.kind,
        column=feature.owner,
        pvalue=pvalue,
        effect=change.effect,
        values=sides.means(*sides.values),
        difference=change.difference,
        difference_interval=change.difference_interval,
        paired_effect=change.paired_effect,
        summary=f"{remark}: " * bool(remark) + change.summary,
        typical=typical,
        histogram=change.histogram,
    )
    return ChangedFeature(feature, column, record)


def with_features(
    columns: Sequence[ColumnChange], features: Sequence[FeatureChange]
) -> tuple[ColumnChange, ...]:
    """Describe each column of text or of vectors by its changed features, if it has any."""
    described = []
    for column in columns:
        if own := [feature for feature in features if feature.column == column.name]:
            best = max(own, key=lambda feature: feature.effect)
            largest = best if best.effect > column.effect else column
            column = replace(
                column,
                pvalue=min(column.pvalue, own[0].pvalue),
                raw_pvalue=min(column.raw_pvalue, own[0].pvalue),
                effect=largest.effect,
                effect_interval=largest.effect_interval,
                changed=True,
                summary="; ".join(
                    [*map(clause, own[:_IN_SUMMARY]), *filter(None, [column.summary])]
                ),
            )
        described.append(column)
    return tuple(sorted(described, key=lambda own: (-own.effect, own.pvalue, own.name)))


def clause(feature: FeatureChange) -> str:
    """A feature's change in a few words, such as "'refund', present in 1% → 9% of rows"."""
    return f"{listing([feature.name])}, {feature.summary}"
