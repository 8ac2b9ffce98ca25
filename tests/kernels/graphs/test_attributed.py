import warnings
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import kernelmean as km
from kernelmean.cli.kernel_spec import parse_kernel
from kernelmean.core.errors import InputError, KernelMeanWarning
from kernelmean.data.digests import digests
from kernelmean.data.equality import equality_codes
from kernelmean.data.items.graphs import StoredGraph
from kernelmean.data.sample import objects
from kernelmean.kernels import Attributed, Gaussian, Normalized, WeisfeilerLehman
from tests.kernels.domains import assert_works_everywhere, gram
from tests.kernels.graphs.molecules import molecules

SHAPES = Normalized(WeisfeilerLehman())


def fitted_gram(graphs, **options):
    return Attributed(**options).fit(graphs)(graphs)


def with_nodes(graphs, name, value):
    """Copies in which node v of graph i has the attribute `value(i, v)`."""
    copies = [graph.copy() for graph in graphs]
    for i, graph in enumerate(copies):
        nx.set_node_attributes(graph, {v: value(i, v) for v in graph}, name)
    return copies


def histograms(graph, cuts):
    """The histograms of each attribute, from the definition in the manual."""

    def read(data, name):
        value = data.get(name)
        if name not in cuts or value is None:
            return value
        return tuple(np.sign(float(np.float32(value)) - cuts[name]))

    arcs = list(graph.to_directed().edges.data())
    types = {
        v: (data["element"], *sorted(own["bond"] for own in graph[v].values()))
        for v, data in graph.nodes.data()
    }
    for name in "element", "charge":
        at = {v: read(data, name) for v, data in graph.nodes.data()}
        yield [at.values(), [(at[v], types[v]) for v in at], [(at[u], at[v]) for u, v, _ in arcs]]
    for name in "bond", "weight":
        values = [(read(data, name), types[u]) for u, _, data in arcs]
        yield [[value for value, _ in values], values]


def overlap(a, b):
    if not (len(a) and len(b)):
        return len(a) == len(b)
    first, second = Counter(a), Counter(b)
    return sum(np.sqrt(first[cell] * second[cell] / len(a) / len(b)) for cell in first)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_it_matches_its_definition(kind, rng):
    graphs = [kind(graph.edges.data()) for graph in molecules(rng, 7)]
    graphs = with_nodes(graphs, "element", lambda i, v: rng.choice(["C", "N"]))
    graphs = with_nodes(graphs, "charge", lambda i, v: rng.normal() if v else None)
    graphs[0].remove_edges_from(list(graphs[0].edges))
    graphs[1].add_edge(1, 1, bond="single", weight=0.5)
    graphs.append(kind())
    kernel = Attributed(weight=0.3).fit(graphs)
    cuts = {key.name: np.array(own) for key, own in kernel._scales if own}

    def attributes(a, b):
        pairs = zip(histograms(a, cuts), histograms(b, cuts), strict=True)
        return np.mean([np.mean(list(map(overlap, *pair))) for pair in pairs])

    with pytest.warns(KernelMeanWarning, match="wrap this one in Attributed"):
        expected = 0.7 * SHAPES(graphs) + 0.3 * gram(attributes, graphs)
    np.testing.assert_allclose(kernel(graphs), expected)


def test_works_everywhere(rng):
    assert_works_everywhere(Attributed(), [*molecules(rng, 7), nx.Graph()])


def test_graphs_without_attributes_get_the_plain_kernel():
    plain = [nx.path_graph(3), nx.from_numpy_array(1 - np.eye(3))]  # whose weights are all 1
    for graphs in plain, with_nodes(plain, "label", lambda i, v: v):
        assert Attributed().fit(graphs) == SHAPES


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"nitrogen": 0.7}, "element"),
        ({"double": 0.7}, "bond"),
        ({"charge": 1.0}, "mean node charge"),
        ({"weight": 2.0}, "mean edge weight"),
    ],
)
def test_compare_finds_and_names_a_change_in_one_attribute(change, name, rng):
    result = km.compare(molecules(rng, 25), molecules(rng, 25, **change), rng=0)
    assert result.verdict == "different"
    assert name in result.features[0].name


def test_an_attribute_that_only_the_second_sample_has_is_seen():
    plain = [nx.path_graph(3)] * 2
    charged = with_nodes(plain, "charge", lambda i, v: 0.5)
    assert km.mmd(plain, charged) == pytest.approx(km.mmd(charged, plain)) == pytest.approx(1)


def test_every_form_of_weights_gives_the_same_values(rng):
    matrices = [np.triu(rng.uniform(1, 3, (4, 4)), 1) * (rng.random((4, 4)) < 0.7) for _ in "abcde"]
    matrices = [matrix + matrix.T for matrix in matrices]
    graphs = list(map(nx.from_numpy_array, matrices))
    expected = fitted_gram(matrices)
    assert not np.allclose(expected, SHAPES([matrix > 0 for matrix in matrices]))
    for form in (
        [sparse.csr_array(matrix.astype(np.float32)) for matrix in matrices],
        [(matrix[::-1, ::-1], None) for matrix in matrices],
        graphs,
        list(map(nx.MultiGraph, graphs)),
        list(map(StoredGraph.like, graphs)),
    ):
        np.testing.assert_allclose(fitted_gram(form), expected)


def test_parallel_edges_are_seen():
    graphs = [nx.MultiGraph([(0, 1), (1, 2)] + [(0, 1)] * extra) for extra in (0, 1, 2, 2)]
    values = fitted_gram(graphs)
    assert max(values[0, 1], values[1, 2]) < 0.9
    assert values[2, 3] == pytest.approx(1)


@pytest.mark.parametrize(
    "values",
    [
        [1, 1.0, "1", "1.0", True, "true", np.int8(1)],
        [None, float("nan"), "", "NA"],
        [0.3, 0.1 + 0.2, np.float32(0.3), "0.3"],
    ],
)
@pytest.mark.parametrize("other", [7, "word"])
def test_a_value_may_be_written_in_several_ways(values, other):
    values = values[:1] + values[3:] if values[0] == 0.3 and other == "word" else values
    graphs = with_nodes([nx.path_graph(2)] * len(values), "a", lambda i, v: [values[i], other][v])
    np.testing.assert_allclose(fitted_gram(graphs), 1)


def test_a_word_among_measurements_is_a_missing_value(rng):
    graphs = molecules(rng, 8)
    graphs[0].nodes[0]["charge"] = None
    expected = fitted_gram(graphs)
    graphs[0].nodes[0]["charge"] = "n.d."
    np.testing.assert_allclose(fitted_gram(graphs), expected)


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("id", lambda i, v: v, "ids"),
        ("name", lambda i, v: f"atom {v}", "ids"),
        ("serial", lambda i, v: f"m{i}a{v}", "ids"),
        ("label", lambda i, v: f"m{i}a{v}", "ids"),
        ("pos", lambda i, v: (i / 3, v / 3), "coordinates"),
    ],
)
def test_ids_and_coordinates_are_left_out_unless_named(name, value, reason, rng):
    graphs = molecules(rng, 20)
    marked = with_nodes(graphs, name, value)
    with pytest.warns(KernelMeanWarning, match=rf"node '{name}' \({reason}\)"):
        np.testing.assert_allclose(fitted_gram(marked), fitted_gram(graphs))
    assert np.ptp(fitted_gram(marked, attributes=[name, "bond"], weight=1)) > 0.1


def test_labels_that_are_measurements_do_not_hide_the_shapes(rng):
    graphs = with_nodes([nx.path_graph(4)] * 6, "label", lambda i, v: rng.normal())
    np.testing.assert_allclose(fitted_gram(graphs, weight=0), 1)
    assert fitted_gram(graphs, weight=1).min() < 0.5


def test_whatever_else_is_unused_is_named(rng):
    graphs = molecules(rng, 3)
    kernel = Attributed().fit(graphs)
    with pytest.warns(KernelMeanWarning, match="Ignored 'spin', since the kernel was fitted"):
        kernel(with_nodes(graphs, "spin", lambda i, v: 1))
    with pytest.warns(KernelMeanWarning, match="first 100 numbers of 'wide'"):
        Attributed().fit(with_nodes(graphs, "wide", lambda i, v: rng.random(150)))
    graphs[0].graph["energy"] = 1.5
    with pytest.warns(KernelMeanWarning, match="'energy' of the graphs as a whole"):
        kernel(graphs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attributes": ["Bond"]}, "No node or edge has 'Bond'.*'bond', 'charge'"),
        ({"attributes": 3}, "list of names"),
        ({"weight": 2}, "from 0 to 1"),
        ({"kernel": Gaussian()}, "needs a graph kernel"),
    ],
)
def test_bad_arguments(options, message, rng):
    with pytest.raises(InputError, match=message):
        Attributed(**options).fit(molecules(rng, 2))


def test_the_command_can_name_attributes():
    assert parse_kernel("attributed(attributes=['x', 'p-k'])") == Attributed(
        attributes=["x", "p-k"]
    )
    for text in "attributed(attributes=[x])", "attributed(attributes=['x'] * 9)", "gaussian(['x'])":
        with pytest.raises(InputError):
            parse_kernel(text)


def test_odd_values_give_finite_answers(rng):
    odd = [np.inf, -np.inf, 1e308, 10**400, [1.5, 2.5, 3], [], {"a": 1}, (1, "b"), 1j, b"x"]
    for value in odd:
        graphs = molecules(rng, 6)
        graphs[0].nodes[0]["charge"] = graphs[1].edges[0, 1]["weight"] = value
        with warnings.catch_warnings(action="ignore", category=KernelMeanWarning):
            kernel = Attributed(weight=1).fit(graphs)
        np.testing.assert_allclose(kernel.diagonal(graphs), 1)
        assert np.isfinite(kernel.coordinates(objects(graphs))).all()


def test_copies_and_digests_see_attributes(rng):
    graphs = molecules(rng, 1) * 2
    graphs += [graphs[0].copy(), graphs[0].copy()]
    graphs[2].nodes[0]["charge"], graphs[3].edges[0, 1]["bond"] = 9.5, "triple"
    stored = objects(map(StoredGraph.like, graphs))
    assert equality_codes(stored).tolist() == [0, 0, 1, 2]
    assert len(set(digests(stored))) == len(set(digests(graphs))) == 3
