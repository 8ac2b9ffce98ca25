"""The data behind the search box of a propagation's report: every item, and why it got its result.

`templates/lookup.js` shows it. Lists of pairs are flattened and shares are whole thousandths,
which keeps the page small.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy import sparse

from kernelmean.core import phrases
from kernelmean.core.types import Array
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.outcomes import scale_in_names
from kernelmean.embedding.weight_rows import WeightRows, dense, runs
from kernelmean.propagation.result import Propagation
from kernelmean.propagation.uncertainty.attribution import MEAN
from kernelmean.report.predictions import BARS, Axis
from kernelmean.report.text import shortened

_GROUPS, _MEMBERS = 4, 3  # listed for each item, and for each group
_LONGEST = 300  # characters of a name


def lookup_data(result: Propagation, axes: list[Axis]) -> dict[str, object]:
    """The items, their distributions along each axis, and their groups."""
    fitted, nodes = result._fitted, np.arange(result.node_count)
    groups, used = _strongest(fitted.attribution.edge_weights(nodes), _GROUPS), dict[int, int]()
    for pairs in groups:
        pairs[::2] = [used.setdefault(edge, len(used)) for edge in pairs[::2]]
    places = result._places
    return {
        "ids": [shortened(node, _LONGEST) for node in result.distributions.index],
        "file": shortened(result.files[0], _LONGEST) if result.files else "",
        "places": [places.of(row) for row in range(len(places.numbers))] if places else [],
        "labelled": result.labelled.astype(int).tolist(),
        "evidence": _rounded(result.evidence, 2),
        "sources": _thousandths(fitted.attribution.shares(nodes)[:, :MEAN]).tolist(),
        "axes": [_distributions(result, axis) for axis in axes],
        "groupsOf": groups,
        "groups": _groups(result, axes, np.array(list(used), dtype=int)),
    }


def _distributions(result: Propagation, axis: Axis) -> dict[str, object]:
    """The names of an axis's bars, each item's likeliest bars, and each item's mean."""
    evenly = np.full((1, len(result.labels)), 1 / len(result.labels))
    average, values = result.labels.mixed(evenly), _values(axis)
    if axis.values is None:
        names = [shortened(axis.outcome(i), _LONGEST) for i in range(len(average.support))]
        bins = sparse.eye_array(len(names), format="csr")
    else:
        names, codes = _bins(axis.values)
        bins = sparse.csr_array(np.eye(len(names))[codes])
    bars = [row for part in _shares(result.distributions, bins) for row in _strongest(part, BARS)]
    return {
        "name": shortened(axis.name, _LONGEST),
        "outcomes": names,
        "average": _thousandths(next(_shares(average, bins)).toarray()[0]).tolist(),
        "bars": bars,
        "means": [] if values is None else _rounded(result.distributions.expect(values), 4),
    }


def _bins(values: Array) -> tuple[list[str], Array]:
    """Names for a few ranges of the values, and the range of each value."""
    levels, codes = np.unique(values, return_inverse=True)
    if len(levels) <= BARS:
        return [phrases.number(level, 10) for level in levels], codes
    # The ranges hold about equally many values, and their ends have as few digits as will do.
    exact = np.unique(np.quantile(levels, np.arange(1, BARS - 1) / (BARS - 1)))
    for digits in range(2, 18):
        cuts = np.array([float(f"{cut:.{digits}g}") for cut in exact])
        if np.all(np.diff(cuts) > 0):
            break
    ends = [phrases.number(cut, digits) for cut in cuts]
    inner = [f"{low} to {high}" for low, high in pairwise(ends)]
    return [f"below {ends[0]}", *inner, f"{ends[-1]} or more"], cuts.searchsorted(values, "right")


def _shares(distributions: Distributions, bins: sparse.csr_array) -> Iterator[sparse.csr_array]:
    """Yield runs of the distributions' shares of each bin, without those that round to 0."""
    rows = WeightRows(distributions._rows.basis @ bins, distributions._rows.mixing)
    for run in runs(len(rows), bins.shape[1]):
        part = dense(rows.matrix(run))
        yield sparse.csr_array(np.where(part >= 5e-4, part, 0))


def _groups(result: Propagation, axes: list[Axis], edges: Array) -> list[list[object]]:
    """For each edge: its name, size, number of labels, a few of those, and what they say."""
    fitted = result._fitted
    graph, counts = fitted.graph, fitted.labels_in_edges[edges]
    members = sparse.csr_array(graph.laplacian.by_node[graph.rows][:, edges].T * graph.weights)
    heaviest = [graph.rows[pairs[::2]].tolist() for pairs in _strongest(members, _MEMBERS)]
    summaries, known = np.full(len(edges), "", dtype=object), np.flatnonzero(counts)
    if len(known):
        means = members[known] / members[known].sum(axis=1)[:, None]
        summaries[known] = _summaries(fitted.labels.mixed(means), axes)
    names = (fitted.edge_name(edge) for edge in edges.tolist())
    texts = [shortened(f"group {own}" if type(own) is int else own, _LONGEST) for own in names]
    columns = texts, graph.laplacian.sizes[edges].tolist(), counts.tolist(), heaviest, summaries
    return [list(row) for row in zip(*columns, strict=True)]


def _summaries(distributions: Distributions, axes: list[Axis]) -> list[object]:
    """The means of each distribution, as text, or else its likeliest outcome and that share."""
    scales = [values for axis in axes if (values := _values(axis)) is not None]
    if not scales:
        shares = _shares(distributions, sparse.eye_array(len(distributions.support), format="csr"))
        return [row for part in shares for row in _strongest(part, 1)]
    means = zip(*(_rounded(distributions.expect(values), 4) for values in scales), strict=True)
    return [" / ".join(own) for own in means]


def _values(axis: Axis) -> Array | None:
    """The numbers from which an item's mean is taken, if it has one."""
    if axis.values is not None or axis.has_classes:
        return axis.values
    return scale_in_names(axis.labels.support)


def _strongest(matrix: sparse.csr_array, count: int) -> list[list[int]]:
    """For each row, the column and the thousandths of its largest entries in size, flattened."""
    cells = matrix.tocoo()
    order = np.lexsort([-np.abs(cells.data), cells.row])
    kept = order[np.arange(len(order)) - matrix.indptr[cells.row] < count]
    flat = np.column_stack([cells.col[kept], _thousandths(cells.data[kept])]).ravel().tolist()
    ends = np.cumsum(2 * np.minimum(np.diff(matrix.indptr), count)).tolist()
    return [flat[start:end] for start, end in pairwise([0, *ends])]


def _thousandths(shares: Array) -> Array:
    return np.rint(1000 * shares).astype(int)


def _rounded(values: Array, digits: int) -> list[str]:
    return [phrases.number(value, digits) for value in values.tolist()]
