"""Decides, from pooled graphs, which attributes are compared and on what scale."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.digits import nearest_float32
from kernelmean.data.equality import row_codes
from kernelmean.data.table.declared import NO_TYPES
from kernelmean.data.table.frame import Column
from kernelmean.data.table.identifiers import is_id_name, reason_to_leave_out
from kernelmean.kernels.graphs.table import LABEL, GraphTable, Key, as_categories, as_numbers

_QUANTILES = (0.01, *np.arange(1, 8) / 8, 0.99)  # at which numbers are cut into bins
_FEW_VALUES = 20  # so few whole numbers are categories, such as atomic numbers
_MOSTLY = 0.9  # the share of an attribute's values that decides what it is
_NAME = re.compile(r"(?i)(.*[\W_])?name")


class Scale(NamedTuple):
    """How a column is read: as categories if `cuts` is None, and otherwise as numbers in bins."""

    key: Key
    cuts: tuple[float, ...] | None = None

    @classmethod
    def of(cls, table: GraphTable, key: Key) -> Scale:
        column = _typed(table.column(key))
        if column.kind == "category":
            return cls(key)
        values = column.values[np.isfinite(column.values)]
        is_whole = np.all(values == np.round(values))
        if is_whole and (key.name == "label" or len(np.unique(values)) <= _FEW_VALUES):
            return cls(key)
        cuts = np.quantile(nearest_float32(values), _QUANTILES)
        return cls(key, tuple(np.unique(cuts).tolist()))

    def numbers(self, table: GraphTable) -> Array:
        """The values, rounded so that a copy in single precision equals its original."""
        return nearest_float32(as_numbers(table.column(self.key)))

    def codes(self, table: GraphTable) -> Array:
        """The category or bin of each value, from 1, with 0 for missing.

        A value that equals a cut has its own bin, so a common value is apart from its neighbours.
        """
        if self.cuts is None:
            return as_categories(table.column(self.key)).values.astype(np.int64) + 1
        values = self.numbers(table)
        bins = np.searchsorted(self.cuts, values) + np.searchsorted(self.cuts, values, "right")
        return np.where(np.isnan(values), 0, bins + 1)


def left_out(table: GraphTable) -> dict[Key, str]:
    """The columns that are not compared by default, each with its reason."""
    names = {key.name.lower() for key in table.columns if key.part == "node"}
    reasons = {key: _reason(table, key, names) for key in table.columns}
    return {key: reason for key, reason in reasons.items() if reason}


def _reason(table: GraphTable, key: Key, of_nodes: Container[str]) -> str | None:
    column, name = _typed(table.columns[key]), key.name.lower()
    if key == LABEL:
        return "ids" if Scale.of(table, key).cuts is None and _hardly_repeats(column) else None
    is_axis = name in ("x", "y", "z") and "x" in of_nodes and "y" in of_nodes
    if key.part == "node" and (is_axis or name == "pos") and column.kind == "number":
        return "coordinates"
    if (is_id_name(name) or _NAME.fullmatch(name)) and _names_each(table, key):
        return "ids"
    if key.part == "edge" and not table.directed:  # so that each edge counts once
        column = Column(column.kind, column.values[table.sources <= table.targets], column.levels)
    return reason_to_leave_out(key.name, column, NO_TYPES)


def _typed(column: Column) -> Column:
    """A few words among many different numbers, such as "n.d.", count as missing numbers."""
    if column.kind == "category" and len(column.levels) > _FEW_VALUES:
        numbers = as_numbers(column)
        if np.isfinite(numbers[~column.missing]).mean() > _MOSTLY:
            return Column("number", numbers)
    return column


def _hardly_repeats(column: Column) -> bool:
    """Whether nearly all values occur once, or twice, as when both samples use the same ids."""
    counts = np.unique(column.values[~column.missing], return_counts=True)[1]
    return len(counts) > 5 * _FEW_VALUES and counts[counts <= 2].sum() > _MOSTLY * counts.sum()


def _names_each(table: GraphTable, key: Key) -> bool:
    """Whether no two nodes or edges of one graph have the same value."""
    column, owners = table.columns[key], table.owners(key.part)
    known = ~column.missing
    if key.part == "edge" and not table.directed:
        known &= table.sources <= table.targets
    codes = row_codes([owners[known], column.values[known]], int(known.sum()))
    return bool(codes.max(initial=-1) + 1 == len(codes))
