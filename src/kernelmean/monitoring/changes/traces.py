"""Condenses the columns that changed into a few hundred points each, for the pictures."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column
from kernelmean.monitoring.changes.inputs import OrderedRows
from kernelmean.monitoring.changes.result import Change, Trace
from kernelmean.monitoring.changes.timeline import Timeline, bin_edges

_MOST_TRACES, _UNCHANGED_TRACES = 6, 3
_MOST_POINTS = 600
_FEWEST_AVERAGED = 10  # rows in a point that shows a share


def traces_of(
    rows: OrderedRows,
    timeline: Timeline,
    changes: Sequence[Change],
    wandering: Sequence[str],
    ends: Array,
) -> tuple[Trace, ...]:
    """The columns with the largest changes, or else a few others.

    `ends` bound the segments. If no single column shows some change, a score of the whole rows
    is traced too.
    """
    table = rows.samples.columns
    singles = [[own for own in c.differences if len(own.columns) == 1] for c in changes]
    # The leading column of every change comes before the second column of any.
    ranked = sorted((i, -own.effect, own.columns[0]) for s in singles for i, own in enumerate(s))
    names = list(dict.fromkeys(name for _, _, name in ranked))
    traces = [] if table and all(singles) else [_score_trace(rows, timeline, ends)]
    if table:
        names = names if changes else [*(wandering or table.columns)][:_UNCHANGED_TRACES]
        traces += [_column_trace(rows, n, table[n], ends) for n in names[:_MOST_TRACES]]
    return tuple(traces[:_MOST_TRACES])


def _column_trace(rows: OrderedRows, name: str, column: Column, ends: Array) -> Trace:
    """The medians of a number. Otherwise, the share of the value that varies most by segment."""
    missing = column.missing.astype(float)
    if column.kind == "category":
        return _share_trace(rows, name, ends, column.values + 1, ("missing", *column.levels))
    values = np.where(np.abs(column.values) < 1e300, column.values, np.nan)
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) <= 2:
        codes = np.where(np.isnan(values), 0, 1 + np.searchsorted(distinct, values))
        return _share_trace(rows, name, ends, codes, ("missing", *(f"{v:g}" for v in distinct)))
    ranks = np.where(np.isnan(values), 0.5, np.searchsorted(distinct, values) / len(distinct))
    if np.ptp(_means(missing, ends)) > np.ptp(_means(ranks, ends)):
        return _share_trace(rows, name, ends, missing.astype(int), ("missing",), first=1)
    edges = bin_edges(rows.steps, _MOST_POINTS)
    points, levels = (_medians(values, own) for own in (edges, ends))
    measure = "value" if len(points) == len(values) else "median"
    return Trace(name, measure, column.kind, _places(rows, edges), points, levels)


def _share_trace(
    rows: OrderedRows, name: str, ends: Array, codes: Array, labels: Sequence[str], first: int = 0
) -> Trace:
    counts = [np.bincount(codes[a:b], minlength=first + len(labels)) for a, b in pairwise(ends)]
    shares = np.array(counts)[:, first:] / np.diff(ends)[:, None]
    chosen = int((np.ptp(shares, axis=0) if len(shares) > 1 else shares[0]).argmax())
    most = min(_MOST_POINTS, max(len(codes) // _FEWEST_AVERAGED, _FEWEST_AVERAGED))
    edges = bin_edges(rows.steps, most)
    points = _means(codes == first + chosen, edges)
    return Trace(name, labels[chosen], "share", _places(rows, edges), points, shares[:, chosen])


def _score_trace(rows: OrderedRows, timeline: Timeline, ends: Array) -> Trace:
    """The kernel's features along the direction in which the segments differ most."""
    features = timeline.tracks[0].view[:]
    scores = features[:, 0]
    if len(ends) > 2:
        means = np.array([features[a:b].mean(axis=0) for a, b in pairwise(ends)])
        scores = features @ np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[2][0]
    edges = bin_edges(rows.steps, _MOST_POINTS)
    points, levels = (_means(scores, own) for own in (edges, ends))
    return Trace(None, "score", "number", _places(rows, edges), points, levels)


def _places(rows: OrderedRows, edges: Array) -> Array:
    return rows.places((edges[:-1] + edges[1:] - 1) // 2)


def _means(values: Array, edges: Array) -> Array:
    return np.add.reduceat(values.astype(float), edges[:-1]) / np.diff(edges)


def _medians(values: Array, edges: Array) -> Array:
    parts = (own[~np.isnan(own)] for own in np.split(values, edges[1:-1]))
    return np.array([np.median(own) if len(own) else np.nan for own in parts])
