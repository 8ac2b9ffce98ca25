"""Small problems, and slow solutions that follow the definitions."""

import numpy as np

import kernelmean as km

MODELS = ["auto", "transductive", "operator", "smoothed", "incidence"]
TALK = {"model": "transductive", "prior": 0, "calibrate": False}


def random_problem(rng, nodes=30, labelled=10, outcomes=3):
    """A connected, weighted hypergraph with histograms at its first nodes."""
    edges = [[i, i + 1] for i in range(nodes - 1)]
    edges += [rng.choice(nodes, rng.integers(1, 7)).tolist() for _ in range(nodes // 2)]
    graph = km.Hypergraph(edges, weights=rng.uniform(0.2, 3, len(edges)))
    return graph, km.Distributions.from_counts(rng.dirichlet(np.ones(outcomes), labelled))


def planted(rng, nodes=300, classes=3, purity=0.9):
    """A hypergraph whose edges mostly stay inside a class, and the classes."""
    truth = np.arange(nodes) % classes
    edges = []
    for _ in range(2 * nodes):
        pool = np.flatnonzero(truth == rng.integers(classes)) if rng.random() < purity else nodes
        edges.append(rng.choice(pool, 4))
    return km.Hypergraph(edges, nodes=range(nodes)), truth


def smoothness_rows(graph):
    """The rows √β (μₓ − μ_R) of the objective, one for each member of each edge."""
    rows, unit = [], np.eye(len(graph.nodes))
    for column, weight in zip(graph.incidence.toarray().T, graph.weights, strict=True):
        rows += [
            np.sqrt(weight) * (unit[x] - column / column.sum()) for x in np.flatnonzero(column)
        ]
    return np.array(rows)


def least_squares(graph, labels, gamma, ridge=0.0, features=None):
    """μ̄ + ΦW for the W that minimises the objective plus ridge·‖W‖². Φ defaults to I."""
    features = np.eye(len(graph.nodes)) if features is None else features
    known = labels.probabilities()
    design = np.vstack(
        [
            features[graph.positions(labels.index)],
            np.sqrt(gamma) * smoothness_rows(graph) @ features,
            np.sqrt(ridge) * np.eye(features.shape[1]),
        ]
    )
    wanted = np.zeros((len(design), known.shape[1]))
    wanted[: len(known)] = known - known.mean(axis=0)
    return known.mean(axis=0) + features @ np.linalg.lstsq(design, wanted)[0]


def centred_ridge(gram, rows, known, ridge):
    """Centred kernel ridge regression from the nodes at `rows` to every node."""
    centring, own = np.eye(len(rows)) - 1 / len(rows), gram[np.ix_(rows, rows)]
    system = centring @ own @ centring + ridge * np.eye(len(rows))
    weights = np.linalg.solve(system, centring @ (gram[rows] - own.mean(axis=1, keepdims=True)))
    return (weights + 1 / len(rows)).T @ known


def catalogue(rng, authors=60, books=6):
    """Books by author and genre: the hypergraph, their shares of 3 ratings, and their authors."""
    author, genre = np.repeat(np.arange(authors), books), rng.integers(4, size=authors * books)
    scores = rng.normal(0, 1, (authors, 3))[author] + rng.normal(0, 0.4, (4, 3))[genre]
    edges = {f"author {a}": np.flatnonzero(author == a) for a in range(authors)}
    edges |= {f"genre {g}": np.flatnonzero(genre == g) for g in range(4)}
    return km.Hypergraph(edges), np.exp(scores) / np.exp(scores).sum(axis=1)[:, None], author


def labels_at(known, shares):
    return km.Distributions.from_counts(shares[known], index=np.arange(len(shares))[known])
