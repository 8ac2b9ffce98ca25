"""Labels are hidden in the way that the unlabelled nodes lack them."""

import numpy as np
import pytest

import kernelmean as km
from kernelmean.propagation.graph.company import company, company_outside
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.selection.hiding import Hiding
from kernelmean.propagation.selection.planning import plan_hiding
from tests.propagation.problems import catalogue, random_problem


def plan(graph, rows):
    return plan_hiding(Laplacian(graph), np.asarray(rows), by_paths=True)


def test_company_follows_its_definition(rng):
    laplacian, rows, blocks = Laplacian(random_problem(rng)[0]), np.arange(12), np.arange(12) // 3
    members, weights = laplacian.incidence.toarray(), laplacian.weights / laplacian.weights.mean()

    def slow(node, labels):
        others = members[labels].sum(axis=0)
        return members[node] @ (weights * others / (others + 1))

    every = [slow(node, rows[rows != node]) for node in range(30)]
    np.testing.assert_allclose(company(laplacian, rows), every)
    outside = [slow(node, rows[blocks != blocks[node]]) for node in rows]
    np.testing.assert_allclose(company_outside(laplacian, rows, blocks), outside)


def test_random_labels_are_seldom_corrected(rng):
    graph = catalogue(rng, authors=30)[0]
    plans = [plan(graph, rng.permutation(180)[:40]) for _ in range(60)]
    assert sum(own.has_blocks or own.has_weights for own in plans) <= 3


@pytest.mark.parametrize("new", [1, 30])
def test_whole_authors_are_hidden_and_genres_are_not(rng, new):
    graph, _, author = catalogue(rng)
    found = plan(graph, np.flatnonzero(author >= new))
    assert len({*zip(found.blocks, author[author >= new], strict=True)}) == found.blocks.max() + 1
    assert np.mean(np.bincount(found.blocks)[found.blocks] == 6) > 0.9


def test_authors_are_hidden_whole_if_the_unlabelled_books_have_none(rng):
    genre = rng.integers(5, size=400)
    authors = np.arange(200).reshape(20, 10).tolist()
    found = plan(
        km.Hypergraph(authors + [np.flatnonzero(genre == g) for g in range(5)]), range(200)
    )
    assert found.bias is None
    assert np.average(np.bincount(found.blocks)[found.blocks] == 10, weights=found.weights) > 0.9


def test_labelled_hubs_count_less_than_the_few_labels_that_resemble_the_rest():
    hubs = [[hub, other] for hub in range(30) for other in range(hub)]
    graph = km.Hypergraph([*hubs, *([leaf, leaf % 30] for leaf in range(30, 200))])
    found = plan(graph, range(50))
    assert found.weights[30:].sum() > 0.9 * found.weights.sum()


@pytest.mark.parametrize(
    ("edges", "rows", "bias"),
    [
        ([range(g, 100, 20) for g in range(20)], range(20), "pessimistic"),
        ([[i, i + 1] for i in range(300)], range(40), "optimistic"),
        (
            [*np.arange(400).reshape(40, 10), *([i, i + 200] for i in range(0, 200, 10))],
            range(200),
            "optimistic",
        ),
    ],
)
def test_a_match_that_is_impossible_is_reported(edges, rows, bias):
    assert plan(km.Hypergraph(edges), rows).bias == bias


def test_folds_keep_blocks_whole_and_leave_something_to_learn_from(rng):
    for _ in range(50):
        blocks = np.unique(np.append(rng.geometric(0.4, 20), 0), return_inverse=True)[1]
        folds = Hiding(blocks, np.ones(21)).folds(np.arange(21), 5, rng)
        assert 2 <= len(folds) <= 5
        assert sorted(np.concatenate(folds)) == list(range(21))
        assert sum(len(set(blocks[fold])) for fold in folds) == blocks.max() + 1


def test_a_sample_takes_small_blocks_whole_and_spreads_over_large_ones(rng):
    small, large = np.arange(1000) // 5, np.arange(1000) // 250
    for blocks, expected in (small, [5] * 40), (large, [32, 40, 64, 64]):
        counts = np.bincount(blocks[Hiding(blocks, np.ones(1000)).sample(200, rng)])
        assert sorted(counts[counts > 0]) == expected
