"""Reads the files of `kernelmean propagate` into a hypergraph, labels and features."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column, Frame
from kernelmean.embedding.distributions import Distributions
from kernelmean.io.items.edges import read_hypergraph
from kernelmean.io.places import Places
from kernelmean.io.tables.reader import ReadOptions, find_column, read_tables
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.generic import Delta
from kernelmean.kernels.vectors.table import Table
from kernelmean.propagation.graph.hypergraph import Hypergraph
from kernelmean.propagation.graph.limits import require_size
from kernelmean.propagation.graph.table_edges import incidence_of


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """The command's options that name files and columns."""

    table: Path
    id: str
    edges: list[str]
    separator: str | None
    hypergraph: Path | None
    classes: str | None
    counts: list[str]
    ratings: Path | None
    values: list[str]
    features: list[str]

    def __post_init__(self) -> None:
        if sum(map(bool, (self.classes, self.counts, self.ratings))) != 1:
            raise InputError(
                "Say where the labels are, with one of --classes, --counts, --ratings."
            )
        if bool(self.ratings) != bool(self.values):
            raise InputError("--ratings FILE and --values COL go together. Give both.")
        if len(self.counts) == 1:
            raise InputError("--counts needs a column for each outcome, so at least two.")
        if not self.edges and not self.hypergraph:
            raise InputError("Say what groups the rows share, with --edges or --hypergraph.")
        if self.separator is not None and not self.edges:
            raise InputError("--separator splits the cells of --edges. Give --edges too.")
        if self.separator == "":
            raise InputError("--separator must be some text, such as ', '.")


@dataclass(frozen=True)
class PropagationInputs:
    """The arguments of `propagate`, and the names of the id and of numeric ratings (`measures`).

    The first nodes of the graph are the rows of the table, and `places` says where those are.
    """

    graph: Hypergraph
    labels: Distributions
    id: str
    measures: tuple[str, ...]
    has_counts: bool
    places: Places
    features: Frame | None = None
    kernel: Kernel | None = None


def read_inputs(options: FileOptions, reading: ReadOptions) -> PropagationInputs:
    classes = [options.classes] if options.classes else []
    text, only = [options.id, *options.edges, *classes], [*options.counts, *options.features]
    (frame,) = read_tables([options.table], reading, text=text, only=only)
    require_size(nodes=len(frame))
    source = str(options.table)
    (id_name,), edges, label_names, features = (
        _find(frame, names, source)
        for names in ([options.id], options.edges, classes + options.counts, options.features)
    )
    if both := [name for name in label_names if name in (id_name, *edges, *features)]:
        raise InputError(f"{listing(both)} holds labels, so it cannot be an id, edge or feature.")
    ids = _ids(frame[id_name], f"Column {id_name!r} of {source}", distinct=True)
    graph = _graph(frame, ids, edges, options, reading)
    if features and len(graph.nodes) > len(ids):
        raise InputError(f"--features needs a row in {source} for each node of --hypergraph.")
    measures: tuple[str, ...] = ()
    if options.ratings:
        labels, measures = _ratings(options.ratings, options, reading, graph)
    elif classes:
        labels = _classes(frame[label_names[0]], ids, label_names[0])
    else:
        labels = _counts(frame.select(label_names), ids, source)
    loaded = PropagationInputs(graph, labels, id_name, measures, bool(options.counts), frame.places)
    if not features:
        return loaded
    _require_finite(frame.select(features), source)
    return replace(loaded, features=frame.select(features), kernel=Table(columns=features))


def _find(frame: Frame, names: list[str], source: str) -> list[str]:
    found = [find_column(frame, name, source) for name in names]
    if len(set(found)) < len(found):
        raise InputError(f"A column is named twice in {listing(names)}. Name each once.")
    return found


def _ids(column: Column, where: str, *, distinct: bool) -> Array:
    if column.missing.any():
        raise InputError(f"{where} has no id in row {column.missing.argmax() + 1}. Fill it in.")
    ids = column.texts()
    if distinct and (times := np.bincount(column.values)).max() > 1:
        first, second = np.flatnonzero(column.values == times.argmax())[:2]
        raise InputError(
            f"{where} has a repeated id: {ids[first]!r:.60}, in rows {first + 1} and {second + 1}. "
            "The table needs one row for each item; several ratings of one go in --ratings."
        )
    return ids


def _graph(
    frame: Frame, ids: Array, edges: list[str], options: FileOptions, reading: ReadOptions
) -> Hypergraph:
    nodes, parts, names = list(ids), [], list[Hashable]()
    if options.hypergraph:
        own, groups, weights, names = read_hypergraph(options.hypergraph, reading.encoding)
        known, named = set(nodes), list(dict.fromkeys(map(str, own)))
        if len(named) < len(own):
            raise InputError(f"{options.hypergraph} has one id as both a number and text. Use one.")
        extra = [node for node in named if node not in known]
        if len(extra) == len(named):
            raise InputError(
                f"No node of {options.hypergraph} ({listing(named, 3)}) is an id in "
                f"{options.table} ({listing(ids, 3)}). Check --id."
            )
        if extra:
            warn(
                f"Added {counted(len(extra), 'node')} of {options.hypergraph} that the table "
                f"lacks: {listing(extra, 3)}."
            )
        nodes += extra
        graph = Hypergraph([map(str, group) for group in groups], nodes=nodes, weights=weights)
        parts.append((graph.incidence, graph.weights))
    for name in edges:
        matrix, values = incidence_of(name, frame[name].texts(), options.separator)
        names += values
        if matrix.sum(axis=0).max(initial=0) < 2:
            warn(
                f"No two rows share a value in column {name!r}. If a cell holds several values, "
                "give the exact text between them as --separator."
            )
        matrix.resize(len(nodes), matrix.shape[1])
        parts.append((matrix, np.ones(matrix.shape[1])))
    matrices, edge_weights = zip(*parts, strict=True)
    return Hypergraph.from_incidence(
        sparse.hstack(matrices), nodes=nodes, weights=np.hstack(edge_weights)
    )._named(names)


def _require_labels(labelled: Array, where: str) -> None:
    if not labelled.any():
        raise InputError(f"No row has a label: {where}. Label at least one row.")


def _levels(column: Column, name: str) -> Array:
    """The cells of a column of classes, as integers if they all are, so that 2 sorts before 10.

    2.0 counts as an integer, because pandas writes 2 that way in a column with an empty cell.
    """
    whole = [level.removesuffix(".0") for level in column.levels]
    if all(re.fullmatch("0|-?[1-9][0-9]{0,14}", level) for level in whole):
        return np.array(whole).astype(np.int64)[column.values]
    spellings: dict[str, str] = {}
    for level in column.levels:
        if (other := spellings.setdefault(level.casefold(), level)) != level:
            warn(
                f"Column {name!r} has both {listing([other, level])}, which count as two classes. "
                "If they are one, spell them alike."
            )
            break
    return column.texts()


def _classes(column: Column, ids: Array, name: str) -> Distributions:
    labelled = ~column.missing
    _require_labels(labelled, f"column {name!r} is empty")
    return Distributions.from_classes(_levels(column, name)[labelled], index=ids[labelled])


def _require_finite(frame: Frame, source: str) -> None:
    for name, column in frame.columns.items():
        if (infinite := np.isinf(column.values)).any():
            raise InputError(
                f"Column {name!r} of {source} is infinite in row {infinite.argmax() + 1}. "
                "Mend the cell, or empty it."
            )


def _numbers(frame: Frame, source: str) -> Array:
    """The columns side by side, with NaN for missing."""
    for name, column in frame.columns.items():
        if column.kind != "number" and not column.missing.all():
            words = [level for level in column.levels if re.search("[^0-9.]", level)] or ["dates"]
            raise InputError(
                f"Column {name!r} of {source} must hold numbers, but it has {listing(words, 3)}."
            )
    _require_finite(frame, source)
    return np.column_stack([np.where(c.missing, np.nan, c.values) for c in frame.columns.values()])


def _counts(frame: Frame, ids: Array, source: str) -> Distributions:
    counts, names = _numbers(frame, source), list(frame.columns)
    if (counts < 0).any():
        row, column = np.argwhere(counts < 0)[0]
        raise InputError(
            f"{source} has a negative count, {counts[row, column]:g}, in row {row + 1} "
            f"(id {ids[row]!r:.60}), column {names[column]!r}. Counts must be 0 or more."
        )
    empty, labelled = np.isnan(counts), np.nansum(counts, axis=1) > 0
    _require_labels(labelled, f"the columns {listing(names)} are empty or 0")
    if partial := int((empty.any(axis=1) & labelled).sum()):
        warn(f"Empty cells beside counts are read as 0, in {counted(partial, 'row')}.")
    if zeros := int((~empty.all(axis=1) & ~labelled).sum()):
        warn(f"Counts that are all 0 are read as no label, in {counted(zeros, 'row')}.")
    counts = np.nan_to_num(counts[labelled])
    return Distributions.from_counts(counts, support=names, index=ids[labelled])


def _ratings(
    path: Path, options: FileOptions, reading: ReadOptions, graph: Hypergraph
) -> tuple[Distributions, tuple[str, ...]]:
    (frame,) = read_tables([path], reading, text=[options.id], only=options.values)
    id_name, *names = _find(frame, [options.id, *options.values], str(path))
    complete = np.logical_and.reduce([~frame[name].missing for name in names])
    _require_labels(complete, f"no row of {path} has a value in {listing(names)}")
    if not complete.all():
        warn(f"Left out {counted(int((~complete).sum()), 'row')} of {path} with an empty value.")
    ids = _ids(frame[id_name], f"Column {id_name!r} of {path}", distinct=False)
    nodes = graph.positions(ids[complete].tolist(), f"A label in {path}")
    votes = len(names) == 1 and frame[names[0]].kind == "category"
    values = (
        _levels(frame[names[0]], names[0]) if votes else _numbers(frame.select(names), str(path))
    )
    values = values[:, 0] if len(names) == 1 and not votes else values
    order = np.argsort(nodes, kind="stable")
    rated, starts = np.unique(nodes[order], return_index=True)
    bags = np.split(values[complete][order], starts[1:])
    index = [graph.nodes[node] for node in rated]
    labels = Distributions.from_samples(bags, Delta() if votes else None, index=index)
    return labels, () if votes else tuple(names)
