"""Reads edge lists: an edge on each line, with tabs, commas, semicolons or spaces between ids."""

import csv
import re
from collections.abc import Hashable
from pathlib import Path

from kernelmean.core.errors import InputError, listing
from kernelmean.io.items.hif import EdgeList, read_hif
from kernelmean.io.text import extension, read_text

_EDGE_COLUMN = re.compile(r"(?i)((hyper)?edge|group)s?[ _]?(id)?")


def read_hypergraph(path: Path, encoding: str | None = None) -> EdgeList:
    """Read a .json or .hif file as HIF, and any other as an edge list whose ids are text."""
    if extension(path) in (".json", ".hif"):
        return read_hif(path, encoding)
    rows = read_text(path, encoding, may_be_empty=True).split("\n")
    rows = ["" if row.startswith("# ") else row.strip() for row in rows]
    delimiter = next((mark for mark in "\t,;" if any(mark in row for row in rows)), " ")
    lines = csv.reader(rows, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        edges: list[list[Hashable]] = [[c.strip() for c in line if c.strip()] for line in lines]
    except csv.Error as error:
        raise InputError(f"{path}, line {lines.line_num}: {error}. Check its quotes.") from None
    names: list[Hashable] = [f"line {i} of {path.name}" for i, own in enumerate(edges, 1) if own]
    edges = [edge for edge in edges if edge]
    if all(len(edge) < 2 for edge in edges):
        raise InputError(
            f"No line of {path} has two ids. Write one edge a line, with commas between its ids."
        )
    if len(set(map(len, edges))) == 1 and any(_EDGE_COLUMN.fullmatch(str(c)) for c in edges[0]):
        raise InputError(
            f"{path} seems to be a table of memberships, headed {listing(edges[0], 3)}. Write one "
            "edge a line, with the ids of its nodes and nothing else."
        )
    nodes = dict.fromkeys(node for edge in edges for node in edge)
    return EdgeList(list(nodes), edges, [1.0] * len(edges), names)
