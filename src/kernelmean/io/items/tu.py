"""Reads graphs in the TU format: a folder of text files whose lines are edges, nodes or graphs."""

import io
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array
from kernelmean.data.equality import row_codes
from kernelmean.data.items.graphs import StoredGraph, label_text
from kernelmean.io.items.collection import Collection
from kernelmean.io.text import numbered_lines, read_text

_ROLES = "a|graph_indicator|(?:graph|node|edge)_(?:labels|attributes)"
_FILE = re.compile(rf"(.+)_({_ROLES})\.txt(?:\.b?gz)?", re.IGNORECASE)


def is_tu(path: Path) -> bool:
    """Whether this is a folder of a TU data set, or one of its files."""
    return bool(_data_sets(path))


def read_tu(path: Path, encoding: str | None = None) -> Collection:
    """Read the undirected graphs of a data set, given its folder or one of its files."""
    files = _files(path)
    owners = _owners(_Lines(files["graph_indicator"], encoding))
    edges = _edges(_Lines(files["a"], encoding), owners)
    count = int(owners.max()) + 1
    _check_whole(files["a"], owners[edges[:, 0]], count)
    labels, classes = np.full(len(owners), None), None
    if "node_labels" in files:
        words = _Lines(files["node_labels"], encoding).words(len(owners), "node")
        labels[:] = list(map(label_text, words))
    if "graph_labels" in files:
        classes = _Lines(files["graph_labels"], encoding).words(count, "graph")
    if "graph_attributes" in files:
        warn(f"Ignored {files['graph_attributes']}: only nodes and edges are compared.")
    of_nodes, of_edges = {}, {}
    if "node_attributes" in files:
        lines = _Lines(files["node_attributes"], encoding)
        of_nodes["attribute"] = lines.vectors(len(owners), "node")
    if "edge_attributes" in files:
        lines = _Lines(files["edge_attributes"], encoding)
        of_edges["attribute"] = lines.vectors(len(edges), "edge")
    if "edge_labels" in files:
        words = _Lines(files["edge_labels"], encoding).words(len(edges), "edge")
        of_edges["label"] = np.array(words, dtype=object)
    arcs, listed = _arcs(edges, of_edges.values())

    members, positions = _grouped(owners, count), np.empty(len(owners), np.int64)
    for nodes in members:
        positions[nodes] = np.arange(len(nodes))
    graphs = [
        StoredGraph.of(
            labels[nodes].tolist(),
            positions[arcs[own]],
            directed=False,
            of_nodes={name: values[nodes] for name, values in of_nodes.items()},
            of_arcs={name: values[listed[own]] for name, values in of_edges.items()},
        )
        for nodes, own in zip(members, _grouped(owners[arcs[:, 0]], count), strict=True)
    ]
    return Collection(graphs, [str(number + 1) for number in range(count)], classes)


class _Lines:
    """One file of a data set, in which commas count as spaces."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.text = read_text(path, encoding, may_be_empty=True).replace(",", " ")

    def rows(self) -> list[str]:
        return [" ".join(line.split()) for _, line in numbered_lines(self.text)]

    def error(self, row: int, problem: str) -> InputError:
        number, _ = numbered_lines(self.text)[row]
        return InputError(f"{self.path}, line {number}: {problem}")

    def numbers(self, width: int, wanted: str) -> Array:
        """A matrix with `width` integers from each line, less 1 so that they count from 0."""
        if not self.text.strip():
            return np.empty((0, width), np.int64)
        try:
            table = np.loadtxt(io.StringIO(self.text), np.int64, comments=None, ndmin=2)
            if table.shape[1] == width:
                return table - 1
        except ValueError:
            pass
        shape = re.compile(" ".join([r"[+-]?[0-9]{1,18}"] * width))
        texts = enumerate(self.rows())
        row, text = next(((i, t) for i, t in texts if not shape.fullmatch(t)), (0, ""))
        raise self.error(row, f"expected {wanted}, but found {text[:60]!r}. Mend that line.")

    def words(self, count: int, noun: str) -> list[str]:
        if len(found := self.rows()) != count:
            raise InputError(
                f"{self.path} has {counted(len(found), 'line')}, but the data set has "
                f"{counted(count, noun)}. It needs one line for each {noun}."
            )
        return found

    def vectors(self, count: int, noun: str) -> Array:
        """A matrix with the numbers of each line."""
        rows = self.words(count, noun)
        with suppress(ValueError):
            return np.loadtxt(rows, comments=None, ndmin=2) if rows else np.empty((0, 1))
        width = len(rows[0].split())
        row = next((i for i, text in enumerate(rows) if not _are_numbers(text, width)), 0)
        wanted = counted(width, "number")
        raise self.error(row, f"expected {wanted}, but found {rows[row][:60]!r}. Mend that line.")


def _are_numbers(text: str, count: int) -> bool:
    try:
        return np.loadtxt([text], comments=None, ndmin=1).size == count
    except ValueError:
        return False


def _data_sets(path: Path) -> dict[str, dict[str, Path]]:
    """For each data set at this path, its files by role, such as 'graph_labels'."""
    named = None if path.is_dir() else _FILE.fullmatch(path.name)
    if not named and not path.is_dir():
        return {}
    found: dict[str, dict[str, Path]] = {}
    for file in sorted((path.parent if named else path).glob("[!.]*")):
        if (match := _FILE.fullmatch(file.name)) and (not named or match[1] == named[1]):
            found.setdefault(match[1], {}).setdefault(match[2].lower(), file)
    # A lone file, such as group_A.txt, is more likely to be something else.
    return {name: files for name, files in found.items() if len(files) > 1}


def _files(path: Path) -> dict[str, Path]:
    found = _data_sets(path)
    if len(found) > 1:
        raise InputError(f"{path} holds the data sets {listing(found)}. Name one's _A.txt file.")
    name, files = next(iter(found.items()), ("NAME", {}))
    if not {"a", "graph_indicator"} <= files.keys():
        raise InputError(
            f"{path} is not a TU data set: that is a folder with both {name}_A.txt and "
            f"{name}_graph_indicator.txt. Check the path."
        )
    return files


def _owners(lines: _Lines) -> Array:
    owners = lines.numbers(1, "the number of this node's graph").ravel()
    if not len(owners):
        raise InputError(f"{lines.path} is empty. It needs a line for each node.")
    numbers, codes = np.unique(owners, return_inverse=True)
    if (wrong := numbers != np.arange(len(numbers))).any():
        raise lines.error(
            int(np.argmax(codes == wrong.argmax())),
            f"graph {numbers[wrong][0] + 1} stands where graph {wrong.argmax() + 1} should. "
            "Number the graphs from 1, without gaps.",
        )
    return owners


def _edges(lines: _Lines, owners: Array) -> Array:
    edges = lines.numbers(2, "the numbers of two nodes, as in '1, 2'")
    if (unknown := (edges < 0) | (edges >= len(owners))).any():
        raise lines.error(
            int(unknown.any(axis=1).argmax()),
            f"there is no node {edges[unknown][0] + 1}. The graph indicator numbers the nodes "
            f"from 1 to {len(owners)}.",
        )
    if (across := owners[edges[:, 0]] != owners[edges[:, 1]]).any():
        first, second = owners[edges[across][0]] + 1
        raise lines.error(
            int(across.argmax()),
            f"this edge joins graph {first} to graph {second}. Check it and the graph indicator.",
        )
    return edges


def _arcs(edges: Array, attributes: Iterable[Array]) -> tuple[Array, Array]:
    """Both directions of every edge, and for each of these arcs the line that describes it.

    A line that repeats another, with the same attributes, is not a parallel edge: public data sets
    list some edges twice.
    """
    columns = [column for own in attributes for column in np.column_stack([own]).T]
    lines = np.unique(row_codes([*edges.T, *columns], len(edges)), return_index=True)[1]
    forward, backward = (edges[lines] @ way for way in ([2**32, 1], [1, 2**32]))
    one_way = lines[~np.isin(backward, forward)]
    return np.concatenate([edges[lines], edges[one_way, ::-1]]), np.concatenate([lines, one_way])


def _check_whole(path: Path, edge_owners: Array, count: int) -> None:
    """Warn if only the last graphs have no edges, which suggests a truncated file."""
    joined = np.unique(edge_owners)
    if not len(joined):
        warn(f"{path} is empty, so no graph has an edge. Check that the file is whole.")
    elif 5 <= len(joined) == joined[-1] + 1 < count:
        warn(
            f"{path} has edges for every graph up to {len(joined):,} of {count:,}, and for none "
            "after it. Check that the file is whole."
        )


def _grouped(owners: Array, count: int) -> list[Array]:
    """For each graph, the positions in `owners` that hold its number."""
    ends = np.cumsum(np.bincount(owners, minlength=count))
    return np.split(np.argsort(owners, kind="stable"), ends[:-1])
