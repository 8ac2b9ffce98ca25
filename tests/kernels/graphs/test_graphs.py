import subprocess
import sys
from collections import Counter
from itertools import product

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import kernelmean as km
from kernelmean.core.errors import InputError, KernelMeanWarning
from kernelmean.data.items.graphs import is_graph
from kernelmean.kernels import (
    MultiscaleLaplacian,
    Normalized,
    RandomWalk,
    ShortestPath,
    WeisfeilerLehman,
)
from kernelmean.kernels.graphs import counting, laplacian
from tests.kernels.domains import assert_works_everywhere, gram

KERNELS = [WeisfeilerLehman(), ShortestPath(), RandomWalk(), MultiscaleLaplacian()]


def random_graphs(labels="abc", sizes=(5, 7, 1, 6, 8, 4, 9, 3), directed=False):
    found = []
    for seed, size in enumerate(sizes):
        graph = nx.gnp_random_graph(size, 0.4, seed=seed, directed=directed)
        if labels:
            drawn = np.random.default_rng(seed).choice(list(labels), size).tolist()
            nx.set_node_attributes(graph, dict(enumerate(drawn)), "label")
        found.append(graph)
    return found


def awkward_graphs(labels, directed=False):
    found = random_graphs(labels, directed=directed)
    found[0].add_edge(1, 1)
    found[1].remove_edges_from(list(found[1].edges))
    return [*found, nx.Graph()]


def labels_of(graph):
    return [label for _, label in graph.nodes(data="label")]


def subtree_counts(graph, iterations):
    labels = dict(graph.nodes(data="label"))
    counts = Counter((0, label) for label in labels.values())
    for step in range(1, iterations + 1):
        labels = {v: repr((labels[v], sorted(repr(labels[u]) for u in graph[v]))) for v in graph}
        counts.update((step, label) for label in labels.values())
    return counts


def path_counts(graph):
    labels = dict(graph.nodes(data="label"))
    lengths = nx.all_pairs_shortest_path_length(graph)
    return Counter((labels[u], labels[v], d) for u, row in lengths for v, d in row.items() if d)


def dot(a, b):
    return sum(count * b[key] for key, count in a.items())


def walk_sum(a, b, decay):
    same = np.array([x == y for x, y in product(labels_of(a), labels_of(b))], dtype=bool)
    steps = np.kron(nx.to_numpy_array(a), nx.to_numpy_array(b)) * np.outer(same, same)
    return np.linalg.inv(np.eye(len(steps)) - decay * steps).sum()


def multiscale_gram(found, levels, eta, gamma):
    """The recursive definition, with exact features for all the nodes at every level."""
    union = nx.disjoint_union_all(found)

    def affinities(features, node_sets):
        def covariance(nodes):
            joined = nx.to_numpy_array(union, nodes)
            inverse = np.linalg.inv(np.diag(joined.sum(axis=1) + eta) - joined)
            return features[nodes].T @ inverse @ features[nodes] + gamma * np.eye(len(features))

        def value(s, t):
            mean = np.linalg.inv(np.linalg.inv(s) / 2 + np.linalg.inv(t) / 2)
            return np.linalg.det(mean) ** 0.5 / (np.linalg.det(s) * np.linalg.det(t)) ** 0.25

        return gram(value, [covariance(list(nodes)) for nodes in node_sets])

    def root(matrix):
        values, vectors = np.linalg.eigh(matrix)
        return vectors * np.sqrt(np.maximum(values, 0))

    matrix = gram(lambda a, b: a == b, labels_of(union))
    for radius in range(1, levels + 1):
        matrix = affinities(root(matrix), [nx.ego_graph(union, v, radius) for v in union])
    ends = np.cumsum([len(graph) for graph in found])
    return affinities(root(matrix), np.split(np.arange(ends[-1]), ends[:-1]))


@pytest.mark.parametrize("labels", ["abc", ""])
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_works_everywhere(kernel, labels):
    assert_works_everywhere(kernel, awkward_graphs(labels))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("labels", ["", "ab", "abcdefghijklmnop"])
def test_counting_kernels_match_their_definitions(labels, directed, monkeypatch):
    monkeypatch.setattr(counting, "_PAIRS_AT_ONCE", 20)
    found = awkward_graphs(labels, directed) + random_graphs(labels, range(4, 12), directed)
    for iterations in 0, 1, 3:
        counts = [subtree_counts(graph, iterations) for graph in found]
        np.testing.assert_array_equal(WeisfeilerLehman(iterations)(found), gram(dot, counts))
    np.testing.assert_array_equal(ShortestPath()(found), gram(dot, list(map(path_counts, found))))


@pytest.mark.parametrize("share", [0.01, 0.5, 0.95, 0.9999])
@pytest.mark.parametrize("labels", ["", "ab"])
def test_random_walk_matches_the_inverse(labels, share):
    found = awkward_graphs(labels)
    decay = share * 2 * RandomWalk().fit(found).decay
    expected = gram(lambda a, b: walk_sum(a, b, decay), found)
    np.testing.assert_allclose(RandomWalk(decay)(found), expected, rtol=1e-9)


@pytest.mark.parametrize("decay", [0.1, 1 / 16])
def test_a_decay_that_diverges_is_refused_with_the_bound(decay):
    with pytest.raises(InputError, match="row 1 of y needs less than 1/16"):
        RandomWalk(decay)([nx.path_graph(2)], [nx.complete_graph(4), nx.complete_graph(5)])
    assert RandomWalk(0.0624)([nx.complete_graph(5)]) == pytest.approx(25 / (1 - 16 * 0.0624))


@pytest.mark.parametrize("levels", [0, 1, 2])
def test_multiscale_laplacian_at_full_rank_matches_its_definition(levels, monkeypatch):
    monkeypatch.setattr(laplacian, "_NODES_AT_ONCE", 6)
    monkeypatch.setattr(laplacian, "_CELLS_AT_ONCE", 6)
    found = random_graphs("ab", (5, 4, 1, 6))
    kernel = MultiscaleLaplacian(levels, eta=0.3, gamma=0.2, rank=16).fit(found)
    np.testing.assert_allclose(kernel(found), multiscale_gram(found, levels, 0.3, 0.2), rtol=1e-6)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_every_form_and_numbering_of_a_graph_gives_the_same_values(kernel):
    found = random_graphs(sizes=(2, 5, 6, 6))
    kernel, before = kernel.fit(found), [graph.copy() for graph in found]
    matrices = [(nx.to_numpy_array(graph), labels_of(graph)) for graph in found]
    forms = [
        matrices,
        [(a[::-1, ::-1] > 0, np.array(labels[::-1])) for a, labels in matrices],
        [[a.tolist(), labels] for a, labels in matrices],
        [(sparse.coo_array(a), dict(enumerate(labels))) for a, labels in matrices],
        [(sparse.csr_matrix(a), "".join(labels)) for a, labels in matrices],
        [nx.relabel_nodes(graph, lambda v: ("node", -v)) for graph in found],
        [nx.MultiGraph(graph) for graph in found],
        [matrices[0], *found[1:]],
    ]
    for form in forms:
        assert all(map(is_graph, form))
        np.testing.assert_allclose(kernel(form), kernel(found), rtol=1e-9)
    assert all(map(nx.utils.graphs_equal, found, before))
    twice = kernel([found[1], found[1]])
    np.testing.assert_allclose(twice, kernel.diagonal([found[1]])[0])


def test_bare_matrices_are_unlabelled_graphs():
    found = random_graphs("", (5, 5, 5))
    stacked, expected = np.array(list(map(nx.to_numpy_array, found))), WeisfeilerLehman()(found)
    numbered = [(a, np.zeros(5, int)) for a in stacked]
    for form in stacked, list(map(sparse.csr_array, stacked)), numbered, [(stacked[0], None)]:
        np.testing.assert_array_equal(WeisfeilerLehman()(form)[0], expected[0, : len(form)])
    assert not any(map(is_graph, [stacked[0], "ab", (1, 2), [[0, 1], [1, 0]], ["a", "b"]]))


def test_sparse_input_is_unchanged_and_stored_zeros_are_no_edges():
    matrix = sparse.csr_array(([1.0, 0.0, 1.0], [2, 1, 0], [0, 2, 2, 3]), shape=(3, 3))
    assert ShortestPath()([matrix]) == 4
    assert matrix.indices.tolist() == [2, 1, 0]


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_edgeless_and_empty_graphs_give_no_nan(kernel):
    for found in [nx.empty_graph(3), nx.Graph(), nx.path_graph(3)], [nx.Graph(), nx.Graph()]:
        np.testing.assert_allclose(np.diag(Normalized(kernel).fit(found)(found)), 1)


def test_what_a_kernel_cannot_see_gets_a_warning():
    plain, kernel = nx.path_graph(2), WeisfeilerLehman()
    weighted = nx.Graph([(0, 1, {"weight": 3})])
    for graph in weighted, nx.to_numpy_array(weighted), nx.MultiGraph([(0, 1), (0, 1)]):
        with pytest.warns(KernelMeanWarning, match="row 0 of y has edge weights"):
            assert kernel([plain], [graph]) == kernel([plain])
    with pytest.warns(KernelMeanWarning, match="some in row 0 of y have none"):
        assert kernel(random_graphs()[:1], [plain]) == 0
    partly = [nx.path_graph(2), nx.path_graph(2)]
    nx.set_node_attributes(partly[0], {0: "a"}, "label")
    nx.set_node_attributes(partly[1], {0: "a", 1: float("nan")}, "label")
    with pytest.warns(KernelMeanWarning, match="Label every node"):
        assert (kernel(partly) == 8).all()


@pytest.mark.parametrize(
    ("kernel", "item", "message"),
    [
        (ShortestPath(), "CCO", "row 1 of y is 'CCO'"),
        (ShortestPath(), np.ones((2, 3)), r"row 1 of y has shape \(2, 3\)"),
        (ShortestPath(), [[0, 1], [1]], "row 1 of y is"),
        (ShortestPath(), -np.eye(2), "negative"),
        (ShortestPath(), np.full((2, 2), np.nan), "NaN"),
        (ShortestPath(), sparse.csr_array(np.full((2, 2), np.nan)), "NaN"),
        (ShortestPath(), (np.eye(2), ["a"]), "2 nodes and 1 label"),
        (ShortestPath(), (np.eye(2), {1: "a", 2: "b"}), "not 0 to 1"),
        (ShortestPath(), (np.eye(2), [[1], [2]]), "not hashable"),
        (ShortestPath(), sparse.eye_array(20_001), "up to 20,000 nodes"),
        (RandomWalk(), nx.DiGraph([(0, 1)]), "row 1 of y is directed"),
        (RandomWalk(), sparse.csr_array(np.tri(2)), "is directed"),
        (MultiscaleLaplacian(), np.tri(2), "is directed"),
    ],
)
def test_unsuitable_items_are_named(kernel, item, message):
    with pytest.raises(InputError, match=message):
        km.mmd([nx.path_graph(2)], [nx.path_graph(3), item], kernel)


def test_grakel_agrees():
    grakel = pytest.importorskip("grakel")
    found = [g for g in random_graphs(sizes=range(5, 11)) if min(dict(g.degree).values())]
    assert len(found) > 2
    theirs = [(nx.to_numpy_array(g), dict(enumerate(labels_of(g)))) for g in found]
    plain = [matrix for matrix, _ in theirs]
    for ours, peer, items in [
        (WeisfeilerLehman(3), grakel.WeisfeilerLehman(n_iter=3), found),
        (ShortestPath(), grakel.ShortestPath(), found),
        (RandomWalk(0.02), grakel.RandomWalk(lamda=0.02, method_type="baseline"), plain),
        (RandomWalk(0.02), grakel.RandomWalkLabeled(lamda=0.02, method_type="baseline"), found),
    ]:
        np.testing.assert_allclose(ours(items), peer.fit_transform(theirs), rtol=1e-9)


def test_networkx_is_not_imported():
    code = (
        "import sys, kernelmean.kernels.graphs.counting, kernelmean.data.items.graphs as g;"
        "sys.exit(g.is_graph('a') or 'networkx' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiDiGraph])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda graph: graph.add_node(2, element="C"), "nodes in these graphs have 'element'"),
        (lambda graph: graph.add_edge(2, 0, bond=2), "edges in these graphs have 'bond'"),
        (lambda graph: graph.add_edge(2, 3, weight=2), "edge weights"),
    ],
)
def test_attributes_that_are_not_read_are_named(kind, change, message):
    graphs = [nx.path_graph(3, kind), nx.path_graph(3, kind)]
    change(graphs[1])
    with pytest.warns(KernelMeanWarning, match=message):
        WeisfeilerLehman()(graphs)
