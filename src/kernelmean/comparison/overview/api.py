"""Chooses the overview that suits a study's items."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kernelmean.comparison.explain.features import ChangedFeature
from kernelmean.comparison.explain.sides import rows_and_layout
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.overview.records import OUTLIERS_KEPT, Overview, Pool
from kernelmean.comparison.records import Row
from kernelmean.data.sample import array_of
from kernelmean.kernels.base import Composite, Kernel

_CLUSTERS_KEPT = 10


def overview_of(
    study: Study,
    features: Sequence[ChangedFeature],
    typical: Sequence[Row],
    outliers: Sequence[Row],
) -> Overview:
    """The summaries of the samples, and excerpts of the rows that the result lists."""
    units = tuple(own.feature.remark for own in features)
    if study.cells is not None:
        return Overview(units=units)
    members = (row for own in features[:_CLUSTERS_KEPT] for row in own.change.typical)
    pool = _pool(study, features, [*typical, *outliers[:OUTLIERS_KEPT], *members])
    return replace(_of_domain(pool, study.usable.kernel), units=units)


def _of_domain(pool: Pool, whole: Kernel) -> Overview:
    # These are imported here, so that comparing tables does not load the kernels of every domain.
    from kernelmean.comparison.overview import rankings, sequences, series, texts, trees
    from kernelmean.kernels.rankings.kernels import RankingKernel
    from kernelmean.kernels.series.kernels import GlobalAlignment, SeriesSummary
    from kernelmean.kernels.strings.features import is_text
    from kernelmean.kernels.strings.kernels import StringKernel
    from kernelmean.kernels.trees.kernels import TreeKernel

    for kernel in _parts(whole):
        if isinstance(kernel, StringKernel) and not is_text(pool.items):
            return sequences.sequence_overview(pool)
        if isinstance(kernel, GlobalAlignment | SeriesSummary):
            return series.series_overview(pool)
        if isinstance(kernel, TreeKernel):
            return trees.tree_overview(pool)
        if isinstance(kernel, RankingKernel):
            return rankings.ranking_overview(pool, kernel)
    if all(isinstance(item, str) for item in pool.items):
        return texts.text_overview(pool)
    return Overview()


def _parts(kernel: Kernel) -> Iterator[Kernel]:
    yield kernel
    for part in kernel.parts if isinstance(kernel, Composite) else ():
        yield from _parts(part)


def _pool(study: Study, features: Sequence[ChangedFeature], rows: Sequence[Row]) -> Pool:
    usable = study.usable
    positions = np.full(sum(usable.given_sizes), -1)
    positions[usable.rows] = np.arange(len(usable))
    (a, b), layout = rows_and_layout(study)
    first, second = (
        np.full(len(own), 1 / len(own)) if weights is None else weights / weights.sum()
        for own, weights in zip((a, b), layout.weights, strict=True)
    )
    listed = {(row.sample, row.row): int(positions[_given_row(study, row)]) for row in rows}
    return Pool(
        items=array_of(usable.values),
        rows=usable.rows,
        sides=(positions[a], positions[b]),
        weights=(first, second),
        features=features,
        listed={key: position for key, position in listed.items() if position >= 0},
    )


def _given_row(study: Study, row: Row) -> int:
    """The position of a listed row in the samples laid end to end."""
    label = "ab".index(row.sample)
    numbers = study.sources[label].rows
    position = row.row - 1 if numbers is None else int(np.argmax(numbers == row.row - 1))
    return label * study.usable.given_sizes[0] + position
