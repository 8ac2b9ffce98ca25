import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_info

import kernelmean as km
from kernelmean.propagation.graph import limits

HUGE = 10**12


@pytest.mark.parametrize(
    ("build", "noun"),
    [
        (lambda: km.Hypergraph([[0, 1]], nodes=range(HUGE)), "nodes"),
        (lambda: km.Hypergraph([range(HUGE)]), "memberships"),
        (lambda: km.Hypergraph.from_incidence(sparse.coo_array((HUGE, 2))), "nodes"),
        (lambda: km.Hypergraph.from_incidence(sparse.coo_matrix((2, HUGE))), "edges"),
        (lambda: km.Hypergraph.from_neighbors(np.arange(50_000.0), 40_000), "memberships"),
    ],
)
def test_a_huge_hypergraph_is_refused_before_it_is_built(build, noun):
    with pytest.raises(km.InputError, match=f"would have .* {noun}.*, and the limit is"):
        build()


def test_a_long_table_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MOST_NODES", 2)
    with pytest.raises(km.InputError, match="3 nodes, and the limit is 2"):
        km.Hypergraph.from_table(pl.DataFrame({"shop": list("aab")}), "shop")


def test_too_many_classes_are_refused_but_ratings_are_not(monkeypatch):
    monkeypatch.setattr(limits, "MOST_WORK", 16)
    graph = km.Hypergraph([range(4)])
    km.propagate(graph, km.Distributions.from_samples([[1.0], [2.0], [3.0]]), rng=0)
    with pytest.raises(km.InputError, match=r"3 classes, and the limit .* is 2"):
        km.propagate(graph, km.Distributions.from_classes(list("abc")))


def test_the_search_for_neighbours_obeys_threads(rng, monkeypatch):
    def openmp_threads():
        return [own["num_threads"] for own in threadpool_info() if own["user_api"] == "openmp"]

    def search(*arguments, **options):
        seen.append(max(openmp_threads(), default=1))
        return plain(*arguments, **options)

    seen, plain, before = [], NearestNeighbors.kneighbors, openmp_threads()
    monkeypatch.setattr(NearestNeighbors, "kneighbors", search)
    x = rng.normal(size=(20, 2))
    with km.config(threads=1):
        km.DistributionPropagation(n_neighbors=3).fit(x, [0, 1] + [-1] * 18).predict(x)
    assert seen == [1, 1]
    assert openmp_threads() == before
