"""The ranges and thresholds against their definitions, and the level of the whole monitor."""

import numpy as np
import pytest
from scipy import stats

import kernelmean as km
from kernelmean.monitoring.scoring.ranges import DRIFT, Figures, Ranges
from kernelmean.monitoring.scoring.thresholds import thresholds
from tests.level import RUNS, most_rejections

pytestmark = pytest.mark.filterwarnings("ignore:.*reference batches:kernelmean.KernelMeanWarning")


def slow_distance(shares, share, rows):
    """One share's distance, as the manual defines it, among 25 to 49 reference batches."""
    values = np.sort(np.arcsin(np.sqrt(shares)))
    values[0], values[-1] = values[1], values[-2]
    centre, noise, count = values.mean(), 0.25 / rows + DRIFT**2, len(values)
    is_high = np.arcsin(np.sqrt(share)) > centre
    reach = (values[-1 if is_high else 0] - centre) / stats.norm.ppf(
        (count - 1.375) / (count + 0.25)
    )
    variance = max(values.var(ddof=1), reach**2, noise) + max(values.var(ddof=1), noise) / count
    slack = 0.01 + 0.5 / rows
    mended = np.arcsin(np.sqrt(np.clip(share - slack if is_high else share + slack, 0, 1)))
    return max(0, (mended - centre if is_high else centre - mended) / np.sqrt(variance))


def test_distances_match_their_definition(rng):
    shares = rng.beta([1, 30, 300], [20, 30, 100], size=(30, 3))
    new = rng.random((20, 3))
    ranges = Ranges.of(Figures.of_shares(shares, np.full(30, 200), 0.01), np.zeros(30, bool))
    expected = [[slow_distance(shares[:, j], own[j], 200) for j in range(3)] for own in new]
    found = ranges.distances(Figures.of_shares(new, np.full(20, 200), 0.01))
    assert found == pytest.approx(np.array(expected))


def test_thresholds_hold_the_level_on_scores_that_are_far_from_normal(rng):
    alarms = []
    for _ in range(2000):
        scores = rng.lognormal(np.linspace(0, 2, 30), 0.6, size=(60, 30))
        alarms.append(np.any(scores[-1] > thresholds(scores[:-1], 300, 0.05).values))
    assert 0.02 < np.mean(alarms) < 0.065


def test_a_restless_measure_does_not_raise_the_threshold_of_a_steady_one(rng):
    limits = thresholds(np.abs(rng.normal(size=(40, 2))) * [0.5, 20], 100, 0.05)
    assert limits.values[0] == pytest.approx(stats.norm.isf(0.05 / 200))
    assert limits.values[1] > 40


@pytest.mark.parametrize("between", [0, 0.5])
def test_alarms_on_exchangeable_batches_hold_the_level(between, rng):
    def batch():
        return np.round(rng.lognormal(between * rng.normal(size=2), size=(50, 2)), 1)

    monitors = (km.Monitor.learn([batch() for _ in range(20)]) for _ in range(RUNS // 20))
    alarms = sum(monitor.check(batch()).alarm for monitor in monitors for _ in range(20))
    assert alarms <= most_rejections(0.05)


def test_a_smaller_alpha_gives_lower_scores(rng):
    *batches, last = rng.normal(size=(31, 100, 2))
    scores = [km.Monitor.learn(batches, alpha=a).check(last + 1).score for a in (0.2, 0.05, 0.001)]
    assert scores[0] > scores[1] > scores[2]


def test_faulty_reference_batches_are_named_and_do_not_hide_their_faults(rng):
    batches = rng.normal(size=(21, 300, 3))
    batches[3, :90, 0], batches[11, :, 1] = np.nan, 0
    with pytest.warns(km.KernelMeanWarning, match="unlike the others: 'batch 4', 'batch 12'"):
        monitor = km.Monitor.learn(batches[:20])
    batches[20, :30, 0] = np.nan
    assert monitor.check(batches[20]).findings[0].kind == "missing"
    assert monitor.level == pytest.approx(3 / 21)


def test_few_batches_promise_a_weaker_level(rng):
    with pytest.warns(km.KernelMeanWarning, match="up to 10% of ordinary batches"):
        assert km.Monitor.learn(rng.normal(size=(9, 50))[:, :, None]).level == 0.1


def test_bad_rows_within_the_allowance_raise_no_alarm(rng):
    *batches, last = rng.normal(size=(21, 5000, 2))
    last[:200] = 1e6
    assert km.Monitor.learn(batches).check(last).alarm
    assert not km.Monitor.learn(batches, contamination=0.04).check(last).alarm


def test_a_weekly_cycle_is_normal(rng):
    days = [rng.normal(2 * (day % 7 == 6), size=400 - 300 * (day % 7 == 6)) for day in range(42)]
    assert km.Monitor.learn(days[:28]).scan(days[28:]).alarms == ()


def test_a_jump_is_found_among_batches_that_lie_far_apart(rng):
    *batches, last = rng.normal(size=(31, 1)) + 0.05 * rng.normal(size=(31, 200))
    monitor = km.Monitor.learn(batches)
    assert not monitor.check(last).alarm
    assert any("has a median of" in own.message for own in monitor.check(last + 9).findings)
