"""Adds a table's columns of text and of vectors to the tests.

The table itself holds such a column as categories, which says only which cells are equal. So the
column also becomes a sample of its own, with the kernels and the named features of its domain.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from kernelmean.core.errors import counted, warn
from kernelmean.core.types import Array
from kernelmean.data.sample import objects
from kernelmean.data.table.frame import Column, Frame
from kernelmean.data.table.vectors import vectors_of
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.features import Features
from kernelmean.kernels.default import default_kernel
from kernelmean.kernels.shared.clusters import cluster_features
from kernelmean.kernels.shared.dictionary import FEWEST_ITEMS, Dictionary, Feature


def with_item_columns(family: Family, kinds: Mapping[str, str]) -> Family:
    """Add the columns whose kind is "text" or "vector" to the family of a table."""
    samples, table = family.samples, family.samples.values
    if not kinds or not isinstance(table, Frame):
        return family
    items = {
        name: objects(table[name].texts("")) if kind == "text" else vectors_of(name, table[name])
        for name, kind in sorted(kinds.items())
        if not table[name].missing.all()
    }
    members = [_member(samples, name, own) for name, own in items.items() if own.size]

    def dictionary() -> Dictionary:
        found = ((name, feature) for name, own in items.items() for feature in _features(own))
        return Dictionary([replace(feature, owner=name) for name, feature in found])

    return replace(family, members=family.members + members, features=Features(samples, dictionary))


def with_rare_cells_alike(column: Column) -> Column:
    """A column of text or of vectors in which the cells that seldom repeat are one category.

    Two samples of distinct cells never overlap, however alike they are, so an effect must be
    measured on this column.
    """
    counts = np.bincount(column.values[~column.missing], minlength=len(column.levels))
    each = zip(column.levels, counts >= FEWEST_ITEMS, strict=True)
    return column.renamed(level if is_common else "" for level, is_common in each)


def _member(samples: Samples, name: str, items: Array) -> Samples:
    """The same rows, as the items of one column. A missing number is put at the median."""
    if items.dtype != object:
        lost = ~np.isfinite(items)
        if partly := int(np.sum(lost.any(axis=1) & ~np.isnan(items).all(axis=1))):
            warn(
                f"Took a NaN or an infinity as missing in {counted(partly, 'vector')} of {name!r}."
            )
        middle = np.ma.median(np.ma.masked_array(items, lost), axis=0).filled(0.0)
        items = np.where(lost, middle, items)
    return replace(samples, values=items).with_kernel(default_kernel(items))


def _features(items: Array) -> Iterator[Feature]:
    if items.dtype == object:
        from kernelmean.kernels.strings.features import string_dictionary  # it loads the compiler

        yield from string_dictionary(items).features
        return
    clusters = cluster_features(items, [""] * len(items)) if items.size else []
    for number, cluster in enumerate(clusters, 1):
        yield replace(cluster, name=f"cluster {number}", remark="")
