"""Every built-in kernel, with a way to draw random batches of its items.

Batches differ in their words, labels and categories, so that each holds some that others lack.
"""

import networkx as nx
import numpy as np
import polars as pl

from kernelmean import kernels as k


def letters(rng):
    return list(rng.choice(list("abcdé字"), rng.integers(1, 4), replace=False))


def vectors(rng, n, width=3):
    return rng.normal(rng.normal(), size=(n, width))


def table(rng, n):
    numbers = [None if rng.random() < 0.2 and i else rng.normal() for i in range(n)]
    return pl.DataFrame({"u": numbers, "c": rng.choice(letters(rng), n)})


def strings(rng, n):
    alphabet = letters(rng)
    found = ["".join(rng.choice(alphabet, rng.integers(8))) for _ in range(n)]
    return found if rng.random() < 0.5 else list(map(list, found))


def tokens(rng, n):
    kind = [int, float, np.int8][rng.integers(3)]
    return [[None, *map(kind, rng.integers(4, size=rng.integers(5)))] for _ in range(n)]


def trees(rng, n):
    labels = letters(rng)

    def tree(depth):
        return k.Tree(rng.choice(labels), [tree(depth - 1) for _ in range(rng.integers(depth))])

    return [tree(4) for _ in range(n)]


def graphs(rng, n):
    labels = letters(rng)
    found = [nx.gnp_random_graph(rng.integers(1, 6), 0.5, seed=rng) for _ in range(n)]
    return [(nx.to_numpy_array(graph), rng.choice(labels, len(graph))) for graph in found]


def weighted_graphs(rng, n):
    return [(rng.uniform(1, 2, (3, 3)), rng.choice(letters(rng), 3)) for _ in range(n)]


def series(rng, n):
    return [vectors(rng, rng.integers(3, 7), 2) for _ in range(n)]


def rankings(rng, n):
    return [k.Ranking(rng.permutation(4)[:2], alternatives=range(4)) for _ in range(n)]


def degrees(rng, n):
    return [{name: rng.uniform(0.1, 1) for name in letters(rng)} for _ in range(n)]


def diagrams(rng, n):
    return [np.sort(rng.random((rng.integers(3), 2))) for _ in range(n)]


CASES = [
    *((kind(), vectors) for kind in (k.Gaussian, k.Laplace, k.Matern, k.InverseMultiquadric)),
    *((kind(), vectors) for kind in (k.Energy, k.Linear, k.Polynomial, k.Exponential)),
    (k.Gaussian(), lambda rng, n: vectors(rng, n, 40)),
    (2 * k.Gaussian() + k.Normalized(k.Linear()) * k.Laplace(), vectors),
    (k.Precomputed(np.eye(5) + 1), lambda rng, n: rng.integers(5, size=n)),
    (k.Table(), table),
    (k.Delta(), lambda rng, n: list(rng.choice(letters(rng), n))),
    *((kind(), strings) for kind in (k.Spectrum, k.Subsequence, k.WordFrequencies, k.SameLetters)),
    (k.Mismatch(3, 1, alphabet=6), strings),
    (k.Normalized(k.Normalized(k.Spectrum(5))), strings),
    (k.WordFrequencies([2, 1]), tokens),
    (k.SameLetters(), tokens),
    *((kind(), trees) for kind in (k.SubsetTree, k.LabelledTree, k.SubtreeFrequencies)),
    *((kind(), graphs) for kind in (k.WeisfeilerLehman, k.ShortestPath, k.MultiscaleLaplacian)),
    (k.RandomWalk(0.01), graphs),
    (k.Attributed(), weighted_graphs),
    (k.Normalized(k.WeisfeilerLehman()), graphs),
    (k.Normalized(k.ShortestPath()), graphs),
    *((kind(), series) for kind in (k.GlobalAlignment, k.SeriesSummary)),
    (k.InverseGeneralizedVariance(), series),
    (k.MeanMap(k.Spectrum(2)), lambda rng, n: [strings(rng, 3) for _ in range(n)]),
    (k.GaussianMeanMap(k.Gaussian()), series),
    *((kind(), rankings) for kind in (k.Kendall, k.Mallows)),
    *((kind(), degrees) for kind in (k.JensenShannon, k.JensenTsallis, k.ProbabilityProduct)),
    (k.ProbabilityProduct(), lambda rng, n: [k.Normal(row, 1) for row in vectors(rng, n)]),
    (k.FuzzyCrossProduct(), degrees),
    (k.PersistenceWeighted(), diagrams),
]
IDS = [type(kernel).__name__ for kernel, _ in CASES]
