"""The part of `Attributed` that compares attributes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Matrix
from kernelmean.data.equality import row_codes
from kernelmean.engine.items import Bundle
from kernelmean.kernels.graphs.multisets import multiset_keys
from kernelmean.kernels.graphs.scales import Scale
from kernelmean.kernels.graphs.table import GraphTable
from kernelmean.kernels.normalized import inverse_roots, unit_rows
from kernelmean.kernels.shared.counts import ProductKernel, count_matrix, feature_items


@dataclass(frozen=True, eq=False)
class AttributeFrequencies(ProductKernel):
    """The mean Bhattacharyya coefficient between two graphs' histograms of their attributes.

    Every attribute has the same weight, which the numbers in a vector share.
    """

    scales: tuple[Scale, ...]

    def prepare(self, sample: Array) -> Bundle:
        table = GraphTable.of(sample)
        codes = {scale: scale.codes(table) for scale in self.scales}
        types = _node_types(table, {own: codes[own] for own in codes if own.cuts is None})
        widths = Counter((key.part, key.name) for key, _ in self.scales)
        blocks = []
        for scale in self.scales:
            part, name, _ = scale.key
            histograms = list(_histograms(table, part, codes[scale], types))
            share = 1 / (len(widths) * widths[part, name] * len(histograms))
            blocks += [own * np.sqrt(share) for own in histograms]
        return feature_items(sparse.hstack(blocks, format="csr"))

    @property
    def bounds(self) -> tuple[float, float]:
        return 0.0, 1.0


def _node_types(table: GraphTable, categories: dict[Scale, Array]) -> Array:
    """Number the nodes by their degree, their categories and those of their edges."""
    of_nodes = [codes for scale, codes in categories.items() if scale.key.part == "node"]
    of_arcs = [codes for scale, codes in categories.items() if scale.key.part == "edge"]
    edges = multiset_keys(row_codes(of_arcs, len(table.sources)), table.pointers)
    return row_codes([edges, *of_nodes], len(edges))


def _histograms(table: GraphTable, part: str, codes: Array, types: Array) -> Iterator[Matrix]:
    """Of the values alone; with the types of their nodes; and of the values that an edge joins."""
    yield _root_shares(table, part, [codes])
    if part == "node":
        yield _root_shares(table, "node", [codes, types])
        yield _root_shares(table, "edge", [codes[table.sources], codes[table.targets]])
    else:
        yield _root_shares(table, "edge", [codes, types[table.sources]])


def _root_shares(table: GraphTable, part: str, columns: list[Array]) -> Matrix:
    """For each graph, the root of the share of its nodes or arcs with each row of the columns."""
    cells, totals = row_codes(columns, len(columns[0])), table.totals(part)
    counts = count_matrix(cells, cells.max(initial=0) + 1, totals)
    return unit_rows(counts.sqrt(), inverse_roots(totals.astype(float)))
