"""Gathers a study's items, weights and listed rows, from which an overview is made."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kernelmean.comparison.explain.features import ChangedFeature
from kernelmean.comparison.explain.sides import rows_and_layout
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.overview.passages import Passage
from kernelmean.comparison.overview.records import CLUSTERS_KEPT, OUTLIERS_KEPT, Overview, Pool
from kernelmean.comparison.records import Row
from kernelmean.core.types import Array
from kernelmean.data.sample import array_of, objects
from kernelmean.data.table.frame import Frame


def overview_of(
    study: Study,
    features: Sequence[ChangedFeature],
    typical: Sequence[Row],
    outliers: Sequence[Row],
) -> Overview:
    """The summaries of the samples, and excerpts of the rows that the result lists."""
    units = tuple(own.feature.remark for own in features)
    if study.cells is not None:
        examples = _examples_in_table(study, study.cells, features)
        item_columns = tuple(study.item_kinds)
        return Overview(examples=examples, units=units, item_columns=item_columns)
    # This loads the kernels of every domain, which a comparison of tables does not need.
    from kernelmean.comparison.overview.domains import domain_overview

    clusters = [own.change for own in features if own.change.typical][:CLUSTERS_KEPT]
    rows = [*typical, *outliers[:OUTLIERS_KEPT], *(row for own in clusters for row in own.typical)]
    pool = _pool(study, array_of(study.usable.values), features, rows)
    return replace(domain_overview(pool, study.usable.kernel), units=units)


def _examples_in_table(
    study: Study, table: Frame, features: Sequence[ChangedFeature]
) -> dict[int, Passage]:
    examples: dict[int, Passage] = {}
    owners = (own.feature.owner for own in features if own.feature.kind in ("word", "phrase"))
    for name in dict.fromkeys(filter(None, owners)):
        from kernelmean.comparison.overview.texts import word_examples  # it loads the compiler

        texts = objects(table[name].take(study.usable.rows).texts(""))
        examples |= word_examples(_pool(study, texts, features, ()), name)
    return examples


def _pool(
    study: Study, items: Array, features: Sequence[ChangedFeature], rows: Sequence[Row]
) -> Pool:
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
        items=items,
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
