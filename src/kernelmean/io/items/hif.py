"""Reads the Hypergraph Interchange Format (HIF), a JSON file that lists the nodes in each edge."""

import json
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

from kernelmean.core.errors import InputError, listing, warn
from kernelmean.io.text import read_text


class EdgeList(NamedTuple):
    """The nodes in the file's order, each edge's members, weight and name."""

    nodes: list[Hashable]
    edges: list[list[Hashable]]
    weights: list[float]
    names: list[Hashable]


class _Record(TypedDict):
    """An entry of one of the three lists, which has the ids that its list requires."""

    node: Hashable
    edge: Hashable
    weight: NotRequired[float]
    attrs: NotRequired[dict[str, object]]


# The required and the optional fields of the top level, and of the records in each list.
_TOP_LEVEL = ["incidences"], ["network-type", "metadata", "nodes", "edges"]
_RECORDS = {
    "nodes": (["node"], ["weight", "attrs"]),
    "edges": (["edge"], ["weight", "attrs"]),
    "incidences": (["edge", "node"], ["weight", "attrs", "direction"]),
}
_CHOICES = {"direction": ["head", "tail"], "network-type": ["undirected", "directed", "asc"]}
_TYPES: dict[str, tuple[str, tuple[type, ...]]] = {
    **dict.fromkeys(("node", "edge"), ("a string or an integer", (str, int))),
    **dict.fromkeys(("attrs", "metadata"), ("an object", (dict,))),
    **dict.fromkeys(_RECORDS, ("a list", (list,))),
    "weight": ("a number", (int, float)),
}


def read_hif(path: Path, encoding: str | None = None) -> EdgeList:
    """Read a hypergraph. A file that breaks the standard is an error."""
    text = read_text(path, encoding)
    try:
        content = json.loads(text)
    except ValueError as error:
        raise InputError(f"{path} is not valid HIF, as it is not JSON: {error}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to read. Flatten its attributes.") from None
    if flaw := _flaw(content, *_TOP_LEVEL):
        raise InputError(f"{path} is not valid HIF: the top level {flaw}.")
    for section, fields in _RECORDS.items():
        for number, record in enumerate(content.setdefault(section, [])):
            if flaw := _flaw(record, *fields):
                raise InputError(f"{path} is not valid HIF: {section}[{number}] {flaw}.")
    _note_ignored(content, content.get("network-type") == "directed", path)

    weights = _edge_weights(content["edges"], path)
    nodes = dict.fromkeys(_id(record["node"]) for record in content["nodes"])
    members: dict[Hashable, list[Hashable]] = {record["edge"]: [] for record in content["edges"]}
    for record in content["incidences"]:
        node = _id(record["node"])
        nodes[node] = None
        members.setdefault(record["edge"], []).append(node)
    own = [weights.get(edge, 1.0) for edge in members]
    return EdgeList(list(nodes), list(members.values()), own, list(map(_id, members)))


def _flaw(record: object, required: list[str], optional: list[str]) -> str | None:
    """How a record breaks the standard, or None if it does not."""
    if type(record) is not dict:
        return f"must be an object, not {record!r:.40}"
    for name, value in record.items():
        if name not in required and name not in optional:
            return f"has the unknown field {name!r:.60}; it allows {listing(required + optional)}"
        if name in _CHOICES and value not in _CHOICES[name]:
            return f"has {value!r:.60} as {name!r}, which must be one of {listing(_CHOICES[name])}"
        if name in _TYPES and type(_id(value)) not in _TYPES[name][1]:
            return f"has {value!r:.60} as {name!r}, which must be {_TYPES[name][0]}"
    return next((f"lacks the field {name!r}" for name in required if name not in record), None)


def _id(value: Hashable) -> Hashable:
    """JSON Schema, in which the standard is written, counts 2.0 as an integer."""
    return int(value) if type(value) is float and value.is_integer() else value


def _edge_weights(records: list[_Record], path: Path) -> dict[Hashable, float]:
    weights: dict[Hashable, float] = {}
    for record in records:
        if "weight" not in record:
            continue
        edge, weight = record["edge"], record["weight"]
        where = f"{path}: edge {edge!r:.60} has the weight {weight!r:.30}"
        if not 0 <= weight < 1e308:
            raise InputError(f"{where}. A weight must be finite and not negative.")
        if weights.setdefault(edge, float(weight)) != float(weight):
            raise InputError(f"{where} and also {weights[edge]:g}. Keep one of them.")
    return weights


def _note_ignored(content: dict[str, list[_Record]], directed: bool, path: Path) -> None:
    found = {
        "directions": directed or any("direction" in record for record in content["incidences"]),
        "incidence weights": any(r.get("weight", 1) != 1 for r in content["incidences"]),
        "node weights": any(r.get("weight", 1) != 1 for r in content["nodes"]),
        "weights inside 'attrs'": any(
            "weight" not in r and r.get("attrs", {}).get("weight", 1) != 1 for r in content["edges"]
        ),
    }
    if ignored := [name for name, present in found.items() if present]:
        warn(
            f"Ignored the {' and the '.join(ignored)} of {path.name}: only an edge's members and "
            "its own 'weight' field count."
        )
