"""Reads GraphML: a file with any number of graphs, or a folder of such files.

NetworkX reads each graph. It is given checked XML elements rather than the file, because alone it
would expand entities, give no line numbers, and invent the nodes of a mistyped edge.
"""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, TreeBuilder
from xml.parsers import expat

import numpy as np

from kernelmean.core.errors import InputError, warn
from kernelmean.data.items.graphs import StoredGraph, label_text, warn_of_attributes
from kernelmean.io.items.collection import Collection
from kernelmean.io.text import MOST_TEXT_BYTES, File, extension, first_lines, read_text

MOST_DEPTH = 100  # of XML elements

_NAMESPACE = "{http://graphml.graphdrawing.org/xmlns}"
_PARENTS = {"graphml": None, "graph": "graphml", "node": "graph", "edge": "graph"}
_REQUIRED = {"key": ["id"], "node": ["id"], "edge": ["source", "target"], "data": ["key"]}


class _Graph(NamedTuple):
    stored: StoredGraph
    id: str | None
    class_name: str | None
    node_attributes: set[str]
    edge_attributes: set[str]
    weighted: bool


def is_graphml(lines: list[str]) -> bool:
    """Whether a file with these first lines is XML that has a <graphml> element."""
    text = "\n".join(lines)
    return text.startswith("<") and bool(re.search(r"<(\w+:)?graphml\b", text))


def graphml_files(folder: Path) -> list[Path]:
    """The .graphml files in a folder, and the .xml files that hold GraphML, in order of name."""
    return [
        file
        for file in sorted(folder.glob("[!.]*"))
        if extension(file) == ".graphml"
        or (extension(file) == ".xml" and is_graphml(first_lines(file, None)))
    ]


def read_graphml(path: Path, encoding: str | None = None) -> Collection:
    """Read the graphs, with the node attribute `label` and the graph attribute `class`."""
    graphs: list[_Graph] = []
    ids: list[str] = []
    files: list[str] = []
    for file in graphml_files(path) if path.is_dir() else [path]:
        found = _Parser(file).parse(encoding)
        names = [graph.id or str(number) for number, graph in enumerate(found, 1)]
        if path.is_dir():
            names = [file.name] if len(found) == 1 else [f"{file.name}:{name}" for name in names]
        graphs += found
        ids += names
        files += [str(file)] * len(found)
    if not graphs:
        raise InputError(f"{path} holds no .graphml files. Check the path.")
    warn_of_attributes(
        str(path),
        {name for graph in graphs for name in graph.node_attributes},
        {name for graph in graphs for name in graph.edge_attributes},
    )
    if any(graph.weighted for graph in graphs):
        warn(f"{path} has edge weights or parallel edges. They are ignored.")
    classes = [graph.class_name for graph in graphs if graph.class_name is not None]
    if 0 < len(classes) < len(graphs):
        warn(f"Only {len(classes):,} of the graphs in {path} have a 'class', so it is not used.")
    items = [graph.stored for graph in graphs]
    complete = len(classes) == len(graphs)
    return Collection(items, ids, classes if complete else None, files if path.is_dir() else None)


class _Parser:
    """Checks a file's elements as they are parsed, and converts each graph once it is complete."""

    def __init__(self, path: Path) -> None:
        self.path, self.blank_lines = path, 0
        self.graphs: list[_Graph] = []
        self.open: list[str] = []
        self.keys, self.tree = Element("graphml"), TreeBuilder()
        self.xml = expat.ParserCreate()
        self.xml.StartElementHandler, self.xml.EndElementHandler = self._start, self._end
        self.xml.CharacterDataHandler, self.xml.EntityDeclHandler = self.tree.data, self._entity

    def parse(self, encoding: str | None) -> list[_Graph]:
        content: str | bytes
        if encoding:
            content = read_text(self.path, encoding)
        else:  # the XML declaration names the encoding
            with File(self.path, MOST_TEXT_BYTES).binary() as stream:
                content = stream.read().removeprefix(codecs.BOM_UTF8)
        body = content.lstrip()
        self.blank_lines = len((content[: len(content) - len(body) + 1]).splitlines()[:-1])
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

    def _error(self, problem: str, element: Element | None = None) -> InputError:
        line = self.xml.CurrentLineNumber if element is None else int(element.attrib["line"])
        return InputError(f"{self.path}, line {line + self.blank_lines}: {problem}")

    def _entity(self, *_: object) -> None:
        raise self._error("XML entities are not read. Write out their text, without the DOCTYPE.")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, parent = tag.rpartition(":")[2], self.open[-1] if self.open else None
        if len(self.open) >= MOST_DEPTH:
            raise self._error(f"elements nest deeper than the limit of {MOST_DEPTH}.")
        if parent is None and tag != "graphml":
            raise self._error(f"the file starts with <{tag[:40]}>, not <graphml>. Check its kind.")
        if tag in ("desc", "port") or parent in ("data", "default", "skipped"):
            self.open.append("skipped")  # such as a drawing program's shapes
            return
        if tag == "hyperedge" or (tag == "graph" and parent in ("node", "edge")):
            raise self._error("hyperedges and nested graphs are not read. Flatten the graph.")
        if _PARENTS.get(tag, parent) != parent:
            raise self._error(f"<{tag}> cannot stand inside <{parent}>. Move it.")
        if absent := [name for name in _REQUIRED.get(tag, ()) if name not in attributes]:
            raise self._error(f"<{tag}> has no {absent[0]}. Add it.")
        if tag == "data" and all(key.get("id") != attributes["key"] for key in self.keys):
            raise self._error(f"no <key> above declares {attributes['key'][:60]!r}. Add one.")
        if tag == "key":  # read every value as text, under a name that NetworkX has no use for
            name = attributes.get("attr.name", attributes["id"]).lower()
            attributes |= {"attr.name": f"@{name}", "attr.type": "string"}
        for unused in ("yfiles.type", "yfiles.foldertype", "id" if tag == "edge" else ""):
            attributes.pop(unused, None)  # NetworkX would rename, descend or merge by these
        self.tree.start(_NAMESPACE + tag, attributes | {"line": str(self.xml.CurrentLineNumber)})
        self.open.append(tag)

    def _end(self, _: str) -> None:
        if (tag := self.open.pop()) == "skipped":
            return
        element = self.tree.end(_NAMESPACE + tag)
        element.text = (element.text or "").strip()
        if tag == "key":
            self.keys.append(element)
        elif tag == "graph":
            self._check_ids(element)
            self.graphs.append(_convert(element, self.keys))
            element.clear()

    def _check_ids(self, graph: Element) -> None:
        nodes = set()
        for node in graph.iterfind(_NAMESPACE + "node"):
            if (name := node.attrib["id"]) in nodes:
                raise self._error(f"node {name[:60]!r} appears twice. Give each its own id.", node)
            nodes.add(name)
        for edge in graph.iterfind(_NAMESPACE + "edge"):
            for name in edge.attrib["source"], edge.attrib["target"]:
                if name not in nodes:
                    raise self._error(f"this graph has no node {name[:60]!r}. Add it.", edge)


def _convert(element: Element, key_elements: Element) -> _Graph:
    from networkx.readwrite.graphml import GraphMLReader

    _give_edges_one_type(element)
    reader = GraphMLReader(force_multigraph=True)
    keys, defaults = reader.find_graphml_keys(key_elements)
    graph = reader.make_graph(element, keys, defaults)
    default = {(keys[k]["for"] or "all", keys[k]["name"]): value for k, value in defaults.items()}
    label = default.get(("node", "@label"), default.get(("all", "@label")))
    class_name = default.get(("graph", "@class"), default.get(("all", "@class")))
    position = {node: i for i, node in enumerate(graph)}
    pairs = np.array([(position[u], position[v]) for u, v in graph.edges()], int).reshape(-1, 2)
    edges, arrows = (pairs[:0], pairs) if graph.is_directed() else (pairs, pairs[:0])
    weights = {weight for *_, weight in graph.edges(data="@weight", default="1")}
    labels = [own and label_text(own) for _, own in graph.nodes("@label", default=label)]

    def attributes(part: str, owners: Iterable[tuple]) -> set[str]:
        """The names that have a value. A drawing program's shapes have been emptied."""
        given = {name for *_, data in owners for name, value in data.items() if value}
        return {name[1:] for name in given | {name for owner, name in default if owner == part}}

    return _Graph(
        StoredGraph.of(labels, edges, arrows),
        element.get("id"),
        graph.graph.get("@class", class_name),
        attributes("node", graph.nodes(data=True)),
        attributes("edge", graph.edges(data=True)),
        not weights <= {"1", "1.0"} or len(np.unique(pairs, axis=0)) < len(pairs),
    )


def _give_edges_one_type(graph: Element) -> None:
    """NetworkX has no mixed graphs, so in one of those an undirected edge becomes two arrows."""
    usual = "true" if graph.get("edgedefault") == "directed" else "false"
    edges = graph.findall(_NAMESPACE + "edge")
    undirected = [edge for edge in edges if edge.attrib.pop("directed", usual) not in ("true", "1")]
    directed = len(undirected) < len(edges)
    graph.set("edgedefault", "directed" if directed else "undirected")
    for edge in undirected if directed else ():
        if (source := edge.attrib["source"]) != (target := edge.attrib["target"]):
            SubElement(graph, edge.tag, source=target, target=source)
