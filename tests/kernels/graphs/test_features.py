import networkx as nx
import numpy as np
import pytest

import kernelmean as km
from kernelmean.data.sample import objects
from kernelmean.kernels import Attributed
from tests.kernels.graphs.molecules import molecules


def features(graphs):
    found = Attributed().fit(graphs)._dictionary(objects(graphs)).features
    assert len({own.name for own in found}) == len(found)
    return {own.name: own for own in found}


def statistics(graph):
    simple = nx.Graph(graph)
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))
    components = nx.number_connected_components(simple)
    return {
        "nodes": len(graph),
        "edges": graph.number_of_edges(),
        "density": nx.density(simple),
        "components": components,
        "triangles": sum(nx.triangles(simple).values()) / 3,
        "maximum degree": max(dict(simple.degree).values(), default=0),
        "self-loops": nx.number_of_selfloops(graph),
        "cycles": len(nx.cycle_basis(simple)) + graph.size() - simple.size(),
    }


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
def test_statistics_match_networkx(kind, rng):
    graphs = [kind(rng.integers(size, size=(2 * size, 2)).tolist()) for size in range(1, 12)]
    graphs += [nx.empty_graph(3, kind), kind()]
    found = features(graphs)
    for name in statistics(graphs[0]):
        np.testing.assert_allclose(
            found[name].values, [statistics(own)[name] for own in graphs], 1e-3
        )
    assert ("reciprocity" in found) == (kind is nx.DiGraph)


def test_degrees_tell_a_directed_graph_from_its_reverse():
    star = nx.DiGraph([(0, 1), (0, 2), (0, 3)])
    found = features([star] * 5 + [star.reverse()] * 5)
    assert found["node of out-degree 3"].values.tolist() == [True] * 5 + [False] * 5
    assert found["node of in-degree 3"].values.tolist() == [False] * 5 + [True] * 5


def test_labelled_parts_and_attributes_match_their_names(rng):
    graphs = molecules(rng, 30)
    found = features(graphs)

    def element(graph, *nodes):
        return sorted(graph.nodes[v]["element"] for v in nodes)

    def charges(graph, only="CN"):
        return [data["charge"] for _, data in graph.nodes.data() if data["element"] in only]

    def bonds(graph, *node):
        return sorted(bond for *_, bond in graph.edges(*node, data="bond"))

    expected = {
        "node of degree 4": lambda g: 4 in dict(g.degree).values(),
        "node element = C": lambda g: 100 * element(g, *g).count("C") / len(g),
        "edge bond = single": lambda g: 100 * bonds(g).count("single") / g.size(),
        "edge N–N (element)": lambda g: any(element(g, *ends) == ["N", "N"] for ends in g.edges),
        "edge C–N (element) with bond = double": lambda g: any(
            element(g, u, v) == ["C", "N"] and bond == "double"
            for u, v, bond in g.edges.data("bond")
        ),
        "node C with neighbours C, N (element)": lambda g: any(
            element(g, v) + element(g, *g[v]) == ["C", "C", "N"] for v in g
        ),
        "node with edges of bond double, single": lambda g: any(
            bonds(g, v) == ["double", "single"] for v in g
        ),
        "mean node charge": lambda g: np.mean(charges(g)),
        "SD of node charge": lambda g: np.std(charges(g)),
        "mean node charge at nodes with element = C": lambda g: np.mean(charges(g, "C")),
        "mean edge weight": lambda g: g.size("weight") / g.size(),
    }
    for name, measure in expected.items():
        values = np.array(list(map(measure, graphs)), float)
        np.testing.assert_allclose(1.0 * found[name].values, values, 1e-3, 1e-5, err_msg=name)


def test_the_order_of_graphs_and_of_nodes_does_not_matter(rng):
    graphs, shuffled = molecules(rng, 30), []
    for graph in reversed(graphs):
        shuffled.append(nx.Graph())
        shuffled[-1].add_nodes_from((v, graph.nodes[v]) for v in rng.permutation(len(graph)))
        shuffled[-1].add_edges_from(graph.edges.data())
    before, after = features(graphs), features(shuffled)
    assert list(before) == list(after)
    for name, own in before.items():
        np.testing.assert_array_equal(own.values, after[name].values[::-1], err_msg=name)


def test_mutag_differs_by_class_in_size_and_cycles(data):
    graphs = km.read(data / "graphs" / "MUTAG")
    active = np.array(graphs.classes) == "1"
    result = km.compare(objects(graphs)[active], objects(graphs)[~active], rng=0)
    assert {"nodes", "cycles"} <= {own.name for own in result.features[:4]}
