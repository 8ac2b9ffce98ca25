"""Conformal sets of classes."""

import pickle

import numpy as np
import pytest

import kernelmean as km
from tests.propagation.problems import catalogue, labels_at, planted


@pytest.mark.parametrize("coverage", [0.8, 0.95])
def test_sets_cover_and_are_small(rng, coverage):
    graph, truth = planted(rng, 1500, classes=5, purity=0.4)
    labels = km.Distributions.from_classes(truth[:500])
    result = km.propagate(graph, labels, model="incidence", rng=0)
    sets = result.sets(coverage)
    assert sets[:500] == [{own} for own in truth[:500]]
    covered = np.mean([own in found for own, found in zip(truth[500:], sets[500:], strict=True)])
    assert coverage - 0.025 < covered < coverage + 0.08
    assert all(top in own for top, own in zip(result.distributions.mode(), sets, strict=True))


def test_sets_of_histograms_cover_their_observations_for_new_authors(rng):
    graph, truth, author = catalogue(rng, authors=200, books=4)
    result = km.propagate(graph, labels_at(author < 100, truth), model="transductive", rng=0)
    held = np.array([[rating in own for rating in range(3)] for own in result.sets(0.7)])
    assert (held * truth)[author >= 100].sum(axis=1).mean() == pytest.approx(0.7, abs=0.06)


def test_answers_do_not_depend_on_earlier_calls_or_on_pickling(rng):
    graph, truth = planted(rng, 90, purity=0.5)
    labels = km.Distributions.from_classes(truth[:40])
    first, second = (km.propagate(graph, labels, evaluate=own, rng=0) for own in (False, True))
    first = pickle.loads(pickle.dumps(first))
    assert first.label_next(3) == second.label_next(3) == first.label_next(3)
    assert first.sets() == second.sets()
    assert first.explain(50) == second.explain(50)


@pytest.mark.parametrize("count", [1, 4])
def test_too_few_labels_rule_out_nothing(count):
    labels = km.Distributions.from_counts(np.eye(2)[np.arange(count) % 2], support=["a", "b"])
    result = km.propagate(km.Hypergraph([range(0, 8, 2), range(1, 8, 2)]), labels, rng=0)
    with pytest.warns(km.KernelMeanWarning, match="too few"):
        assert result.sets()[4:] == [{"a", "b"}] * 4


def test_numbers_and_a_bad_coverage_are_refused():
    result = km.propagate(km.Hypergraph([range(3)]), km.Distributions.from_samples([[1.5], [2.5]]))
    with pytest.raises(km.InputError, match="interval"):
        result.sets()
    with pytest.raises(km.InputError, match="coverage must be"):
        result.sets(1)
