"""Converts a landmark to JSON values and back. Rebuilding calls only built-in constructors.

A string, a number, a truth value and None stand for themselves. Anything else is an object with
one key, which names its type.
"""

from collections.abc import Mapping, Set
from dataclasses import fields
from typing import Any

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.data.items.graphs import StoredGraph, is_graph
from kernelmean.data.items.rankings import Ranking
from kernelmean.data.items.trees import Tree, from_preorder, preorder
from kernelmean.kernels.densities import models
from kernelmean.kernels.plain import Json

_MODELS = {
    "normal": models.Normal,
    "gaussian mixture": models.GaussianMixture,
    "hidden markov model": models.HiddenMarkovModel,
    "linear dynamical system": models.LinearDynamicalSystem,
}
_COLLECTIONS = {"list": list, "tuple": tuple, "set": frozenset}


def item_to_plain(item: Any) -> Json:
    item = item.item() if isinstance(item, np.generic) else item
    if item is None or isinstance(item, str | int | float):
        return item
    if isinstance(item, bytes):
        return {"bytes": item.hex()}
    if type(item).__module__ in ("Bio.Seq", "Bio.SeqRecord"):
        return str(getattr(item, "seq", item))
    if is_graph(item):
        return {"graph": _graph_to_plain(StoredGraph.like(item))}
    if isinstance(item, Tree) or callable(getattr(item, "label", None)):
        return {"tree": list(map(_each, preorder(item)))}
    if isinstance(item, Ranking):
        return {"ranking": [_each(item.order), _each(item.alternatives)]}
    if isinstance(item, np.ndarray):
        return {"array": item.tolist()} if item.dtype.kind in "biuf" else {"list": _each(item)}
    if isinstance(item, Mapping):
        return {"mapping": _each(item.items())}
    for name, kind in (("list", list), ("tuple", tuple), ("set", Set)):
        if isinstance(item, kind):
            return {name: _each(item)}
    for name, model in _MODELS.items():
        if type(item) is model:
            return {name: _each(getattr(item, own.name) for own in fields(model))}
    raise InputError(
        f"This monitor cannot be saved, because its items hold a {type(item).__name__}. Convert "
        "them to strings, arrays, lists, sets, graphs, trees or rankings."
    )


def item_from_plain(data: Any) -> Any:
    if not isinstance(data, dict):
        return data
    [(name, value)] = data.items()
    match name:
        case "bytes":
            return bytes.fromhex(value)
        case "array":
            return np.array(value)
        case "graph":
            return _graph_from_plain(*value)
        case "tree":
            return from_preorder(*value)
        case "ranking":
            order, alternatives = (list(map(item_from_plain, own)) for own in value)
            return Ranking(order, alternatives=alternatives)
        case "mapping":
            return dict(map(item_from_plain, value))
    parts = list(map(item_from_plain, value))
    return _MODELS[name](*parts) if name in _MODELS else _COLLECTIONS[name](parts)


def _graph_to_plain(graph: StoredGraph) -> Json:
    plain = [_each(graph.labels), np.frombuffer(graph.arcs, np.int64).tolist(), graph.directed]
    if graph.node_attributes or graph.edge_attributes:
        for attributes in graph.node_attributes, graph.edge_attributes:
            plain.append({own.name: own.tolist() for own in attributes})
    return plain


def _graph_from_plain(
    labels: Any, arcs: Any, directed: Any, of_nodes: Any = (), of_arcs: Any = ()
) -> StoredGraph:
    if not all(0 <= arc < len(labels) ** 2 for arc in arcs):
        raise ValueError("a graph has an edge to a node that it lacks")
    of_nodes, of_arcs = dict(of_nodes), dict(of_arcs)
    for attributes, owners in (of_nodes, labels), (of_arcs, arcs):
        if any(len(values) != len(owners) for values in attributes.values()):
            raise ValueError("an attribute of a graph has too few or too many values")
    pairs = np.column_stack(np.divmod(np.array(arcs, np.int64), len(labels)))
    labels = list(map(item_from_plain, labels))
    return StoredGraph.of(labels, pairs, bool(directed), of_nodes, of_arcs)


def _each(parts: Any) -> Json:
    plain = list(map(item_to_plain, parts))
    return sorted(plain, key=repr) if isinstance(parts, Set) else plain  # the same on every run
