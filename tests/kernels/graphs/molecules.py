"""Random graphs with attributes, each of which can be changed alone."""

import networkx as nx
import numpy as np


def molecules(rng, count, *, nitrogen=0.2, double=0.2, charge=0.0, weight=1.0):
    found = []
    for size in rng.integers(5, 10, count).tolist():
        graph = nx.Graph((node, int(rng.integers(node))) for node in range(1, size))
        graph.add_edge(0, size - 1)
        for _, data in graph.nodes.data():
            data["element"] = "N" if rng.random() < nitrogen else "C"
            data["charge"] = round(rng.normal(charge), 2)
        for *_, data in graph.edges.data():
            data["bond"] = "double" if rng.random() < double else "single"
            data["weight"] = round(weight * np.exp(rng.normal() / 2), 2)
        found.append(graph)
    return found
