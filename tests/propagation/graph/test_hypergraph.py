import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import kernelmean as km


def edges_of(graph):
    columns = graph.incidence.toarray().T
    return sorted(sorted(graph.nodes[i] for i in np.flatnonzero(column)) for column in columns)


def test_nodes_are_sorted_if_they_can_be_and_repeats_merge():
    graph = km.Hypergraph([[2, 0, 2], {1}, (), np.array([1, 2])])
    assert graph.nodes == (0, 1, 2)
    assert edges_of(graph) == [[], [0, 2], [1], [1, 2]]
    assert graph.incidence.max() == 1
    assert km.Hypergraph([["b", (1, 2)], [3, "b"]]).nodes == ("b", (1, 2), 3)
    assert km.Hypergraph({"pair": ["", "b"]}, nodes=["z", "b", ""]).nodes == ("z", "b", "")


@pytest.mark.parametrize("convert", [np.array, sparse.coo_matrix, list])
def test_from_incidence(convert):
    graph = km.Hypergraph.from_incidence(convert([[1, 0], [1, 1], [0, 1]]), nodes=["a", "b", "c"])
    assert edges_of(graph) == [["a", "b"], ["b", "c"]]


def test_other_values_of_an_incidence_matrix_count_as_one_with_a_warning():
    matrix = sparse.csc_array([[2.0], [0.5]])
    with pytest.warns(km.KernelMeanWarning, match="counts as 1"):
        assert km.Hypergraph.from_incidence(matrix).incidence.sum() == 2
    assert matrix.sum() == 2.5


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_from_table_keeps_ids_exact_and_skips_missing_cells(library):
    a, b, c, d = ids = [2**60 + i for i in range(4)]
    table = library(
        {
            "id": ids,
            "authors": ["x; y", "y", None, " "],
            "series": ["y", None, "y", None],
            "year": [1.0, float("nan"), float("nan"), 1.0],
            "tags": [["t"], ["t", "u"], [], None],
        }
    )
    columns = ["authors", "series", "year", "tags"]
    graph = km.Hypergraph.from_table(table, columns, id="id", separator=";")
    assert graph.nodes == tuple(ids)
    assert edges_of(graph) == [[a], [a, b], [a, b], [a, c], [a, d], [b]]


def test_from_neighbors():
    graph = km.Hypergraph.from_neighbors([0, 1, 10, 12], 1, nodes=list("abcd"))
    assert edges_of(graph) == [["a", "b"]] * 2 + [["c", "d"]] * 2


@pytest.mark.parametrize(
    "build",
    [
        lambda table: km.Hypergraph.from_table(table, "shop"),
        lambda table: km.Hypergraph.from_incidence(pd.get_dummies(table["shop"])),
        lambda table: km.Hypergraph.from_neighbors(table[["shop"]], 1),
    ],
)
def test_a_pandas_index_names_the_nodes_as_it_does_the_labels(build):
    table = pd.DataFrame({"shop": [0, 0, 9, 9], "kind": ["a", None, "b", None]}, index=[3, 0, 1, 2])
    graph = build(table)
    result = km.propagate(graph, km.Distributions.from_classes(table["kind"].dropna()))
    assert graph.nodes == (3, 0, 1, 2)
    assert result.distributions.mode().tolist() == ["a", "a", "b", "b"]


TABLE = pd.DataFrame({"id": [1, 1], "gap": [1, None], "group": ["a", "a"]})


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: km.Hypergraph(["ab"]), "Each edge must be a collection"),
        (lambda: km.Hypergraph([[[1], 2]]), "hashable"),
        (lambda: km.Hypergraph([[1, float("nan")]]), "missing id"),
        (lambda: km.Hypergraph([[1, pd.NA], [2, pd.NA]]), "missing id"),
        (lambda: km.Hypergraph.from_table(TABLE.set_index("id"), "group"), "index.* repeated id"),
        (lambda: km.Hypergraph([[1, 2]], nodes=[1]), "unknown node: '2'"),
        (lambda: km.Hypergraph([[1]], nodes=[1, 1]), "repeated id: '1'"),
        (lambda: km.Hypergraph([[1], [2]], weights=[1, -2]), "Edge 1 .* not negative"),
        (lambda: km.Hypergraph([[1]], weights=[1, 2]), "for 1 edge"),
        (lambda: km.Hypergraph(TABLE), "from_table"),
        (lambda: km.Hypergraph.from_incidence([[-1]]), "negative"),
        (lambda: km.Hypergraph.from_incidence([1, 0]), "nodes × edges"),
        (lambda: km.Hypergraph.from_incidence([[1]], nodes=[1, 2]), "2 nodes for 1 rows"),
        (lambda: km.Hypergraph.from_table(TABLE, "group", id="id"), "'id' has a repeated id"),
        (lambda: km.Hypergraph.from_table(TABLE, "group", id="gap"), "missing id at position 1"),
        (lambda: km.Hypergraph.from_table(TABLE, "other"), "no column 'other'"),
        (lambda: km.Hypergraph.from_neighbors([1, 2, 3]), "only 3 rows"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(km.InputError, match=message):
        build()
