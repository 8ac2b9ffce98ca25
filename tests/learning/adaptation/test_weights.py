import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kernelmean as km
from kernelmean import kernels
from kernelmean.core.errors import withheld
from kernelmean.embedding.samples import Samples
from kernelmean.learning.adaptation.weights import Match


def warnings_of(*samples, **options):
    with withheld() as messages:
        km.match_weights(*samples, **options)
    return " ".join(messages)


def test_categories_get_the_ratios_of_their_shares():
    source = pd.DataFrame({"kind": ["p"] * 150 + ["q"] * 50})
    target = pd.DataFrame({"kind": ["p"] * 40 + ["q"] * 60})
    expected = [0.4 / 0.75] * 150 + [0.6 / 0.25] * 50
    np.testing.assert_allclose(km.match_weights(source, target), expected, rtol=0.005)
    words = (own["kind"].str.repeat(6).tolist() for own in (source, target))
    np.testing.assert_allclose(km.match_weights(*words), expected, rtol=0.005)


def test_an_array_is_matched_like_a_table_whatever_its_units(rng):
    source, target = rng.normal(size=(150, 2)), rng.normal(0.4, 0.8, size=(100, 2))
    weights = km.match_weights(source, target)
    np.testing.assert_allclose(weights @ source / 150, target.mean(axis=0), atol=0.02)
    tables = (pd.DataFrame(own * [1e6, 1], columns=["u", "v"]) for own in (source, target))
    np.testing.assert_allclose(km.match_weights(*tables), weights, atol=0.01)


def test_the_reported_distances_are_the_mmds(rng):
    source, target, kernel = rng.normal(size=60), rng.normal(0.5, 0.7, 40), kernels.Gaussian(1)
    with withheld():
        match = Match.of(Samples.of({"source": source, "target": target}, kernel), 1.3)
    gram = kernel(np.append(source, target))
    for found, weights in zip(match.mmd, (np.ones(60), match.weights), strict=True):
        contrast = np.append(weights / 60, np.full(40, -1 / 40))
        assert found == pytest.approx(np.sqrt(contrast @ gram @ contrast), rel=1e-3)


@settings(max_examples=15)
@given(*[st.lists(st.integers(-5, 5), min_size=1, max_size=25)] * 2, st.floats(1, 4))
def test_weights_have_a_mean_of_one_and_keep_the_limit(source, target, limit):
    with withheld():
        weights = km.match_weights(source, target, max_weight=limit)
    assert weights.shape == (len(source),)
    assert weights.mean() == pytest.approx(1)
    assert 0 <= weights.min() <= weights.max() <= limit


@pytest.mark.parametrize("sizes", [(8, 8), (40, 200), (200, 15)])
def test_samples_of_one_distribution_get_no_warning(rng, sizes):
    assert not warnings_of(*(rng.normal(size=(size, 3)) for size in sizes))


def test_a_column_that_does_not_overlap_is_named(rng):
    source, target = (pd.DataFrame({"x": rng.normal(size=100), "site": "old"}) for _ in range(2))
    target.loc[:29, "site"] = "new"
    assert "overlap poorly: in 'site', 30% of the rows of target" in warnings_of(source, target)
    target = source.assign(x=source["x"].mask(source.index < 40))
    assert "overlap poorly: in 'x', 40% of the rows of target" in warnings_of(source, target)


def test_poor_overlap_is_found_when_every_column_overlaps(rng):
    source, target = (rng.normal(size=(150, 1)) * [1, sign] for sign in (1, -1))
    assert "of target have no similar row in source" in warnings_of(source, target)


def test_a_narrow_target_within_the_source_overlaps_it(rng):
    assert "overlap" not in warnings_of(rng.normal(size=200), rng.normal(0.9, 0.05, 200))


def test_a_collapse_and_a_tight_limit_are_reported(rng):
    source, target = rng.normal(size=200), rng.normal(1.8, 0.1, 200)
    assert "effective sample size has collapsed" in warnings_of(source, target)
    assert "Raise max_weight" in warnings_of(source, target / 2, max_weight=1.2)
