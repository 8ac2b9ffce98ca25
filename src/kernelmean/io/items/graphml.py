"""Graphs in GraphML: one file with any number of graphs, or a folder of such files.

NetworkX's reader gives only a file's first graph, names no lines and invents the nodes of a
mistyped edge, so this one listens to the standard library's XML parser.
"""

import codecs
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

import numpy as np

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.data.items.graphs import StoredGraph
from kernelmean.io.items.collection import Collection
from kernelmean.io.text import extension, read_bytes, read_text

MOST_BYTES = 2**30  # for each file
MOST_DEPTH = 100  # of XML elements

_PARENTS = {"graph": "graphml", "node": "graph", "edge": "graph"}


def graphml_files(folder: Path) -> list[Path]:
    """The .graphml files in a folder, by name."""
    return sorted(file for file in folder.glob("[!.]*") if extension(file) == ".graphml")


def read_graphml(path: Path, encoding: str | None = None) -> Collection:
    """The graphs, with the node attribute `label` and the graph attribute `class`."""
    graphs: list[_Graph] = []
    ids: list[str] = []
    for file in graphml_files(path) if path.is_dir() else [path]:
        found = _Parser(file).parse(encoding)
        names = [graph.name or str(number) for number, graph in enumerate(found, 1)]
        if path.is_dir():
            names = [file.name] if len(found) == 1 else [f"{file.name}:{name}" for name in names]
        graphs += found
        ids += names
    if not graphs:
        raise InputError(f"{path} holds no .graphml files. Check the path.")
    others = set().union(*(graph.node_attributes for graph in graphs))
    if others and "label" not in others:
        warn(
            f"The nodes in {path} have {listing(sorted(others))} but no attribute 'label', so only "
            "the graphs' shapes are compared. Rename an attribute to 'label' to use it."
        )
    if any(graph.weighted for graph in graphs):
        warn(f"{path} has edge weights or parallel edges. They are ignored.")
    classes = [graph.group for graph in graphs if graph.group is not None]
    if 0 < len(classes) < len(graphs):
        warn(f"Only {len(classes):,} of the graphs in {path} have a 'class', so it is not used.")
    items = [graph.stored for graph in graphs if graph.stored is not None]
    return Collection(items, ids, classes if len(classes) == len(graphs) else None)


@dataclass
class _Graph:
    name: str | None
    directed: bool
    group: str | None
    labels: dict[str, str | None] = field(default_factory=dict)  # by node id
    edges: list[tuple[str, str, bool, int]] = field(default_factory=list)  # …, directed, line
    node_attributes: set[str] = field(default_factory=set)
    weighted: bool = False
    stored: StoredGraph | None = None


class _Parser:
    def __init__(self, path: Path) -> None:
        self.path, self.skipped = path, 0
        self.graphs: list[_Graph] = []
        self.keys: dict[str, str] = {}  # each key's attribute name
        self.defaults: dict[tuple[str, str], str] = {}  # by the kind of element and that name
        self.open: list[tuple[str, dict[str, str]]] = []
        self.text: list[str] = []
        self.xml = expat.ParserCreate()
        self.xml.StartElementHandler, self.xml.EndElementHandler = self._start, self._end
        self.xml.CharacterDataHandler = self.text.append
        self.xml.EntityDeclHandler = self._entity

    def parse(self, encoding: str | None) -> list[_Graph]:
        content: str | bytes
        if encoding:
            content = read_text(self.path, encoding, most=MOST_BYTES).removeprefix("\ufeff")
        else:  # XML names its own encoding
            content = read_bytes(self.path, most=MOST_BYTES).removeprefix(codecs.BOM_UTF8)
        body = content.lstrip()
        self.skipped = len((content[: len(content) - len(body) + 1]).splitlines()[:-1])
        try:
            self.xml.Parse(body, True)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            reason = expat.ErrorString(error.code) if hasattr(error, "code") else error
            raise self._error(f"not valid XML ({reason}). Mend it, or give --encoding.") from None
        if not self.graphs:
            raise InputError(f"{self.path} holds no <graph>. Check that it is GraphML.")
        return self.graphs

    def _error(self, problem: str, line: int | None = None) -> InputError:
        line = (line or self.xml.CurrentLineNumber) + self.skipped
        return InputError(f"{self.path}, line {line}: {problem}")

    def _entity(self, *_: object) -> None:
        raise self._error("XML entities are not read. Write out their text, without the DOCTYPE.")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, parent = tag.rpartition(":")[2], self.open[-1][0] if self.open else None
        if len(self.open) >= MOST_DEPTH:
            raise self._error(f"elements nest deeper than the limit of {MOST_DEPTH}.")
        if parent in ("data", "default", "desc", "foreign"):
            tag = "foreign"  # such as a drawing program's shapes
        elif tag == "hyperedge" or (tag == "graph" and parent in ("node", "edge")):
            raise self._error("hyperedges and nested graphs are not read. Flatten the graph.")
        elif parent is None and tag != "graphml":
            raise self._error(f"the file starts with <{tag[:40]}>, not <graphml>. Check its kind.")
        elif _PARENTS.get(tag, parent) != parent or (tag == "graphml" and parent):
            raise self._error(f"<{tag}> cannot stand inside <{parent}>. Move it.")
        else:
            self.text.clear()
        self.open.append((tag, attributes))
        if tag == "key":
            self.keys[self._get("id")] = attributes.get("attr.name", self._get("id")).lower()
        elif tag == "graph":
            directed = attributes.get("edgedefault") == "directed"
            self.graphs.append(_Graph(attributes.get("id"), directed, self._default("class")))
        elif tag == "node":
            if (node := self._get("id")) in self.graphs[-1].labels:
                raise self._error(f"node {node[:60]!r} appears twice. Give each its own id.")
            self.graphs[-1].labels[node] = self._default("label")
        elif tag == "edge":
            graph, given = self.graphs[-1], attributes.get("directed")
            directed = graph.directed if given is None else given in ("true", "1")
            ends = self._get("source"), self._get("target")
            graph.edges.append((*ends, directed, self.xml.CurrentLineNumber))
        elif tag == "data" and self._get("key") not in self.keys:
            raise self._error(f"no <key> above declares {self._get('key')[:60]!r}. Add one.")

    def _get(self, attribute: str) -> str:
        tag, attributes = self.open[-1]
        if attribute not in attributes:
            raise self._error(f"<{tag}> has no {attribute}. Add it.")
        return attributes[attribute]

    def _default(self, name: str) -> str | None:
        return self.defaults.get((self.open[-1][0], name), self.defaults.get(("all", name)))

    def _end(self, _: str) -> None:
        tag, attributes = self.open.pop()
        if tag == "graph":
            self._finish(self.graphs[-1])
        elif tag in ("data", "default"):
            (parent, owner), value = self.open[-1], "".join(self.text).strip()
            if tag == "default" and parent == "key":
                self.defaults[owner.get("for", "all"), self.keys[owner["id"]]] = value
            elif tag == "data" and parent in _PARENTS:
                self._set(parent, owner, self.keys[attributes["key"]], value)

    def _set(self, tag: str, attributes: dict[str, str], name: str, value: str) -> None:
        graph = self.graphs[-1]
        if tag == "node":
            graph.node_attributes.add(name)
        if (tag, name) == ("node", "label"):
            graph.labels[attributes["id"]] = value
        elif (tag, name) == ("graph", "class"):
            graph.group = value
        elif (tag, name) == ("edge", "weight") and value not in ("1", "1.0"):
            graph.weighted = True

    def _finish(self, graph: _Graph) -> None:
        positions = {node: position for position, node in enumerate(graph.labels)}
        edges: list[tuple[int, int]] = []
        arrows: list[tuple[int, int]] = []
        for source, target, directed, line in graph.edges:
            for node in source, target:
                if node not in positions:
                    raise self._error(f"this graph has no node {node[:60]!r}. Add it.", line)
            pair = positions[source], positions[target]
            if directed:
                arrows.append(pair)
            else:
                edges.append((min(pair), max(pair)))
        graph.weighted |= any(len(set(own)) < len(own) for own in (edges, arrows))
        arrays = (np.array(own, np.int64).reshape(-1, 2) for own in (edges, arrows))
        graph.stored = StoredGraph.of(list(graph.labels.values()), *arrays)
        graph.edges, graph.labels = [], {}
