"""Graph kernels against GraKeL: whole Gram matrices, counting the conversion from NetworkX."""

import harness
import networkx as nx
import numpy as np

from kernelmean import kernels
from kernelmean.data.items.graphs import Graphs
from kernelmean.io.items.tu import read_tu


def networkx_graphs(folder, *, labelled=True):
    """The graphs of a TU folder, as a user of either library would hold them."""
    found = []
    for stored in read_tu(folder).items:
        graph = nx.from_edgelist(np.transpose(Graphs.of([stored]).adjacency().nonzero()).tolist())
        graph.add_nodes_from(range(len(stored.labels)))
        if labelled:
            nx.set_node_attributes(graph, dict(enumerate(map(int, stored.labels))), "label")
        found.append(graph)
    return found


def row(work, kernel, peer, graphs, target, *, tag="label", tolerance=0):
    """`peer` makes GraKeL's kernel from the module."""
    import grakel

    def theirs(graphs):
        converted = grakel.graph_from_networkx(graphs, node_labels_tag=tag)
        return peer(grakel).fit_transform(converted)

    our_time, found = harness.best_time(lambda: kernel(graphs))
    their_time, expected = harness.best_time(
        lambda: theirs(graphs), warm_up=lambda: theirs(graphs[:10])
    )
    np.testing.assert_allclose(found, expected, rtol=tolerance)
    return harness.Row(work, "GraKeL", our_time, their_time, target)


def weisfeiler_lehman(data):
    graphs = networkx_graphs(data / "graphs" / "ENZYMES")
    kernel, peer = kernels.WeisfeilerLehman(3), lambda grakel: grakel.WeisfeilerLehman(n_iter=3)
    return row("`WeisfeilerLehman`, ENZYMES", kernel, peer, graphs, 3)


def shortest_path(data):
    graphs = networkx_graphs(data / "graphs" / "ENZYMES")
    kernel, peer = kernels.ShortestPath(), lambda grakel: grakel.ShortestPath()
    return row("`ShortestPath`, ENZYMES", kernel, peer, graphs, 3)


def random_walk(data):
    graphs = networkx_graphs(data / "graphs" / "MUTAG", labelled=False)
    kernel, peer = kernels.RandomWalk(0.1), lambda grakel: grakel.RandomWalk(lamda=0.1)
    # GraKeL stops its iteration early, so it agrees to fewer digits.
    return row(
        "`RandomWalk`, unlabelled, MUTAG", kernel, peer, graphs, 50, tag=None, tolerance=1e-4
    )


ROWS = [weisfeiler_lehman, shortest_path, random_walk]
