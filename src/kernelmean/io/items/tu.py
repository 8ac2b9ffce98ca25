"""Reads graphs in the TU format: a folder of text files whose lines are edges, nodes or graphs."""

import io
import re
from pathlib import Path

import numpy as np

from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array
from kernelmean.data.items.graphs import StoredGraph, label_text
from kernelmean.io.items.collection import Collection
from kernelmean.io.text import numbered_lines, read_text

_ROLES = "a|graph_indicator|(?:graph|node|edge)_(?:labels|attributes)"
_FILE = re.compile(rf"(.+)_({_ROLES})\.txt(?:\.b?gz)?", re.IGNORECASE)
_UNREAD = ("node_attributes", "edge_labels", "edge_attributes")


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
    if unread := [files[role].name for role in _UNREAD if role in files]:
        warn(
            f"Ignored {listing(unread)} in {files['a'].parent}: graphs are compared by their edges "
            "and node labels, so a difference in edge labels or in attributes is not seen."
        )

    members, positions = _grouped(owners, count), np.empty(len(owners), np.int64)
    for nodes in members:
        positions[nodes] = np.arange(len(nodes))
    graphs = [
        StoredGraph.of(labels[nodes].tolist(), positions[edges[own]], edges[:0])
        for nodes, own in zip(members, _grouped(owners[edges[:, 0]], count), strict=True)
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
