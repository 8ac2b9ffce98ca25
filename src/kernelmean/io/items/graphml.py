"""Reads GraphML: a file with any number of graphs, or a folder of such files.

NetworkX reads each graph. It is given checked XML elements rather than the file, because alone it
would expand entities, give no line numbers, and invent the nodes of a mistyped edge.
"""

import codecs
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, TreeBuilder
from xml.parsers import expat

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.data.items.graphs import StoredGraph, label_text
from kernelmean.io.items.collection import Collection
from kernelmean.io.text import MOST_TEXT_BYTES, File, extension, first_lines, read_text

MOST_DEPTH = 100  # of XML elements

_NAMESPACE = "{http://graphml.graphdrawing.org/xmlns}"
_PARENTS = {"graphml": None, "graph": "graphml", "node": "graph", "edge": "graph"}
_REQUIRED = {"key": ["id"], "node": ["id"], "edge": ["source", "target"], "data": ["key"]}
# What takes the default of a key that is for "all". Other defaults go to both nodes and edges.
_OWNERS = {"@class": ["graph"], "@label": ["node"], "@weight": ["edge"]}


class _Graph(NamedTuple):
    stored: StoredGraph
    id: str | None
    class_name: str | None
    unread: set[str]  # the names of its other attributes as a whole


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
    """Read the graphs, the attributes of their nodes and edges, and the attribute `class`."""
    graphs: list[_Graph] = []
    ids: list[str] = []
    files: list[str] = []
    has_drawings = False
    for file in graphml_files(path) if path.is_dir() else [path]:
        parser = _Parser(file)
        found = parser.parse(encoding)
        has_drawings |= parser.has_drawings
        names = [graph.id or str(number) for number, graph in enumerate(found, 1)]
        if path.is_dir():
            names = [file.name] if len(found) == 1 else [f"{file.name}:{name}" for name in names]
        graphs += found
        ids += names
        files += [str(file)] * len(found)
    if not graphs:
        raise InputError(f"{path} holds no .graphml files. Check the path.")
    if unread := listing(sorted({name for graph in graphs for name in graph.unread})):
        warn(f"Ignored {unread} of the graphs in {path}: only nodes and edges are compared.")
    if has_drawings:
        warn(f"Ignored the drawings in {path}, and any text that is written only in them.")
    classes = [graph.class_name for graph in graphs if graph.class_name is not None]
    if 0 < len(classes) < len(graphs):
        warn(f"Only {len(classes):,} of the graphs in {path} have a 'class', so it is not used.")
    items = [graph.stored for graph in graphs]
    complete = len(classes) == len(graphs)
    return Collection(items, ids, classes if complete else None, files if path.is_dir() else None)


class _Parser:
    """Checks a file's elements as they are parsed, and converts each graph once it is complete."""

    def __init__(self, path: Path) -> None:
        self.path, self.blank_lines, self.has_drawings = path, 0, False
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
            self.has_drawings |= parent == "data"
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
            name = attributes.get("attr.name", attributes["id"])
            name = name.lower() if name.lower() in ("label", "class", "weight") else name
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
    usual: dict[str, dict[str, str]] = defaultdict(dict)  # the defaults of nodes, edges and graphs
    for key, value in defaults.items():
        name, owner = keys[key]["name"], keys[key]["for"] or "all"
        for part in _OWNERS.get(name, ["node", "edge"]) if owner == "all" else [owner]:
            usual[part][name] = value

    def given(part: str, data: dict[str, str]) -> dict[str, str]:
        """The attributes with a value or a default. A drawing program's shapes are empty."""
        found = (usual[part] | data).items()
        return {name[1:]: value for name, value in found if name[0] == "@" and value}

    for part, owners in ("node", graph.nodes.data()), ("edge", graph.edges.data()):
        for *_, data in owners:
            values = given(part, data)
            data.clear()
            data.update(values)
    stored, whole = StoredGraph.like(graph), given("graph", graph.graph)
    labels = tuple(label and label_text(str(label)) for label in stored.labels)
    stored = replace(stored, labels=labels, directed=graph.is_directed())
    return _Graph(stored, element.get("id"), whole.get("class"), whole.keys() - {"class"})


def _give_edges_one_type(graph: Element) -> None:
    """NetworkX has no mixed graphs, so in one of those an undirected edge becomes two arrows."""
    usual = "true" if graph.get("edgedefault") == "directed" else "false"
    edges = graph.findall(_NAMESPACE + "edge")
    undirected = [edge for edge in edges if edge.attrib.pop("directed", usual) not in ("true", "1")]
    directed = len(undirected) < len(edges)
    graph.set("edgedefault", "directed" if directed else "undirected")
    for edge in undirected if directed else ():
        if (source := edge.attrib["source"]) != (target := edge.attrib["target"]):
            SubElement(graph, edge.tag, source=target, target=source).extend(edge)
