import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax

import kernelmean as km
from kernelmean import kernels
from kernelmean.core.errors import withheld
from kernelmean.embedding.samples import Samples
from kernelmean.learning.adaptation.mixture_fit import Mixture, mixture_pvalue
from kernelmean.learning.adaptation.unmixing import mixture_shares, share_intervals
from tests.level import RUNS, most_rejections, simulate_level


def normal_classes(rng, labelled, unlabelled, gap, shares=(0.7, 0.3, 0)):
    classes, hidden = np.arange(labelled) % 3, rng.choice(len(shares), unlabelled, p=shares)
    x, target = (rng.normal(gap * np.eye(4)[own]) for own in (classes, hidden))
    return x, classes, target


def test_separate_classes_are_counted_on_any_domain():
    words = {"a": "AAAAAAAA", "c": "CCCCCCCC", "g": "GGGGGGGG"}
    classes, target = list("gca") * 10, [words["a"]] * 30 + [words["g"]] * 10
    result = km.class_shares([words[own] for own in classes], classes, target, rng=0)
    np.testing.assert_allclose(result.shares, [0.75, 0, 0.25], atol=1e-3)
    plain = json.loads(json.dumps(result.to_dict()))
    assert (plain["type"], plain["classes"], plain["fits"]) == ("class_shares", list("acg"), True)
    assert "a  0.750  (0." in repr(result)


def test_sequences_that_differ_only_in_the_order_of_their_words_are_told_apart():
    first, second = "AAAACAAAAGAAAA", "AAAAGAAAACAAAA"
    result = km.class_shares([first, second] * 10, [0, 1] * 10, [first] * 8 + [second] * 2, rng=0)
    np.testing.assert_allclose(result.shares, [0.8, 0.2], atol=1e-3)


def test_a_share_that_may_belong_to_an_identical_class_is_left_open(rng):
    codes, hidden = np.arange(150) % 3, rng.random(150) < 0.4
    for _ in range(20):
        x, target = (
            softmax(rng.normal(np.outer(own, [4, 0, 0])), 1) for own in (codes == 0, hidden)
        )
        low, high = share_intervals(x - target.mean(axis=0), codes, 150, 0.001).T
        assert np.all((low <= [0.4, 0.05, 0.55]) & (high >= [0.4, 0.05, 0.55]))


def test_overlapping_classes_in_a_table_are_unmixed(rng):
    x, classes, target = normal_classes(rng, 150, 200, 2.5)
    given = pd.DataFrame(x), pd.Series(classes), pd.DataFrame(target)
    result = km.class_shares(*given, rng=0)
    np.testing.assert_allclose(result.shares, [0.7, 0.3, 0], atol=0.07)
    assert np.all((result.intervals.T - result.shares) * [[-1], [1]] >= 0)
    np.testing.assert_array_equal(km.class_shares(*given, rng=0).intervals, result.intervals)


def test_two_classes_give_the_adjusted_count():
    codes, positive = np.repeat([0, 1], 100), np.repeat([0, 1, 0, 1], [90, 10, 20, 80])
    found = mixture_shares(np.eye(2)[positive] - [0.6, 0.4], codes)
    assert found[1] == pytest.approx((0.4 - 0.1) / (0.8 - 0.1))


def test_a_perfect_classifier_gives_wilsons_intervals():
    codes, counts = np.arange(30_000) % 3, np.array([35, 15, 0])
    found = share_intervals(np.eye(3)[codes] - counts / 50, codes, 50, 0.1)
    expected = [stats.binomtest(count, 50).proportion_ci(0.9, "wilson") for count in counts]
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize(("labelled", "unlabelled"), [(60, 600), (600, 40)])
def test_the_intervals_allow_for_the_noise_of_either_sample(rng, labelled, unlabelled):
    shares, misses = np.array([0.6, 0.3, 0.1]), np.zeros(3)
    for _ in range(RUNS):
        x, codes, target = normal_classes(rng, labelled, unlabelled, 2, shares)
        contrasts = softmax(x[:, :3], axis=1) - softmax(target[:, :3], axis=1).mean(axis=0)
        low, high = share_intervals(contrasts, codes, unlabelled, 0.05).T
        misses += (shares < low) | (shares > high)
    assert np.all((misses > 0) & (misses <= most_rejections(0.05)))


def test_classes_that_cannot_be_told_apart_get_no_confident_share(rng):
    noise, classes = rng.normal(size=(2, 60)), np.arange(60) % 2
    for x, target in noise, np.ones((2, 60)):
        with pytest.warns(km.KernelMeanWarning, match="almost nothing about the shares"):
            result = km.class_shares(x, classes, target, rng=0)
        assert result.intervals.tolist() == [[0, 1]] * 2


def test_the_test_of_fit_holds_its_level(rng):
    def pvalue():
        x, codes, target = normal_classes(rng, 30, 20, 3, rng.dirichlet(np.ones(3)))
        samples = Samples.of({"x": x, "target": target}, kernels.Gaussian(3))
        return mixture_pvalue(samples, codes, rng)

    simulate_level(pvalue)


def test_three_moments_stand_in_for_the_wild_bootstrap(rng):
    features = rng.normal(size=(80, 6))
    features[40:] += 0.3
    mixture = Mixture.nearest(features, np.zeros(40, dtype=int))
    contributions = (features - mixture.means[mixture.groups]) / np.sqrt(40 * 37)
    drawn = np.sum((rng.choice([-1, 1], (20_000, 80)) @ contributions) ** 2, axis=1)
    expected = np.mean(drawn >= np.sum(np.diff(mixture.means, axis=0) ** 2))
    assert mixture.distance_pvalue() == pytest.approx(expected, abs=0.01)


def test_a_new_class_or_a_changed_one_does_not_fit(rng):
    x, classes, target = normal_classes(rng, 150, 150, 5, (0.5, 0.2, 0.15, 0.15))
    for changed in target, 0.7 * x:
        with withheld() as messages:
            result = km.class_shares(x, classes, changed, rng=0)
        assert not result.fits
        assert "No mixture of the classes fits" in messages[0]


@pytest.mark.parametrize(
    ("classes", "rows", "message"),
    [
        ([0, 1] * 9, 20, "one class for each of the 20 rows"),
        ([0] * 20, 20, "1 distinct value"),
        ([0] * 17 + [1] * 3, 20, "there are fewer of '1'"),
        (["a", None] * 10, 20, "missing value"),
        ([0, 1] * 10, 3, "target has 3 rows"),
    ],
)
def test_bad_input_is_refused(classes, rows, message):
    with pytest.raises(km.InputError, match=message):
        km.class_shares(np.arange(20.0), classes, np.arange(rows))
