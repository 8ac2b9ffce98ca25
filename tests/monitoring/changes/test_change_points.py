"""`change_points` on sequences whose changes are known."""

import json
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import kernelmean as km
from kernelmean.monitoring.changes import timeline


def search(x, kernel=None, **options):
    return km.change_points(x, kernel, **{"rng": 0} | options)


def levels(rng, means, lengths):
    steps = np.repeat(means, lengths, axis=0)
    return steps + rng.normal(size=steps.shape)


def autoregression(rng, count, phi):
    return lfilter([np.sqrt(1 - phi**2)], [1, -phi], rng.normal(size=count + 200))[200:]


def test_the_switches_of_a_column_that_holds_its_values_get_a_warning(rng):
    states = rng.choice(list("abcd"), 300)[np.cumsum(rng.random(300) < 0.1)]
    switches = np.sum(states[1:] != states[:-1])
    with pytest.warns(km.KernelMeanWarning, match=f"'state' keeps a value .* {switches} times"):
        search(pl.DataFrame({"state": states}))


@pytest.mark.parametrize("seed", [2, 3])
def test_a_column_that_wanders_does_not_displace_a_step_in_another(seed):
    x = np.random.default_rng(seed).normal(size=(600, 3))
    x[:, 0] = x[:, 0].cumsum()
    x[300:, 1] += 2
    [change] = search(x).changes
    assert abs(change.position - 300) <= 3
    assert change.columns[0] == "1"


@settings(max_examples=5)
@given(st.lists(st.integers(10, 30), min_size=2, max_size=4), st.sampled_from([1e-9, 1, 1e9]))
def test_steps_without_noise_are_placed_exactly(lengths, scale):
    result = search(scale * np.repeat(np.arange(len(lengths)) % 2, lengths))
    assert result.positions == tuple(np.cumsum(lengths)[:-1])
    assert np.bincount(result.labels).tolist() == lengths
    assert max(result.pvalues) <= result.alpha


@pytest.mark.parametrize(
    ("means", "lengths"),
    [
        ([0, 20], [5, 5]),
        ([0, 20], [95, 5]),
        ([0, 20, 0], [70, 10, 70]),
        ([0, 20, 40], [20, 20, 20]),
        ([0, 10] * 8, [10] * 16),
    ],
    ids=["short", "at the end", "brief", "stairs", "frequent"],
)
def test_large_shifts_are_found_and_their_column_is_named(means, lengths, rng):
    result = search(levels(rng, means, lengths))
    assert result.positions == tuple(np.cumsum(lengths)[:-1])
    assert {change.columns for change in result.changes} == {("0",)}


def test_small_steps_that_many_columns_share_are_not_taken_for_autocorrelation(rng):
    result = search(levels(rng, 0.7 * rng.normal(size=(9, 12)), 30))
    assert result.positions == pytest.approx(range(30, 270, 30), abs=3)


def test_a_change_inside_a_bin_is_placed_exactly_and_once(rng, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_BINS", 200)
    result = search(levels(rng, [0, 8, 0], [605, 800, 595]), contamination=0)
    assert result.positions == (605, 1405)


def test_a_change_of_correlation_names_the_pair(rng):
    x = rng.normal(size=(300, 3))
    x[150:, 2] = 0.95 * x[150:, 0] + 0.31 * x[150:, 2]
    [change] = search(x).changes
    assert change.position == pytest.approx(150, abs=8)
    assert "column 0 with column 2: rank correlation" in change.summary


def test_categories_and_missing_cells(rng):
    table = pl.DataFrame(
        {
            "shop": ["north"] * 40 + ["south"] * 80,
            "price": [*rng.normal(size=80), *[None] * 40],
            "weight": rng.normal(size=120),
        }
    )
    first, second = search(table).changes
    assert (first.position, first.columns) == (40, ("shop",))
    assert (second.position, second.summary) == (80, "price: missing 0% → 100%")
    assert search(table, ignore="shop").positions == (80,)


def test_noise_has_no_change_and_a_seed_repeats_the_answer(rng):
    x = rng.normal(size=(60, 2))
    assert search(x).summary == "No change: none was found in the 60 rows of x."
    x[30:] += 2
    assert search(x).to_dict() == search(x).to_dict()


def test_constant_rows_get_a_warning():
    with pytest.warns(km.KernelMeanWarning, match="are alike"):
        assert search(np.ones(30)).positions == ()


def test_min_length_bounds_the_segments(rng):
    result = search(levels(rng, [0, 9, 0], [50, 10, 50]), min_length=20)
    assert np.bincount(result.labels).min() >= 20


def test_a_burst_of_bad_rows_is_doubtful_unless_rows_are_trusted(rng):
    x = levels(rng, [0, 50, 0], [90, 10, 100])
    result = search(x, contamination=0.05)
    assert (result.positions, result.doubtful) == ((), (90, 100))
    assert result.summary.startswith("Inconclusive")
    assert "contamination=0" in result.advice[0]
    assert search(x, contamination=0).positions == (90, 100)


def test_a_change_is_found_among_bad_rows(rng):
    x = levels(rng, [0, 4], [100, 100])
    x[30:36] = 1e6
    assert search(x, contamination=0.03).positions == (100,)


def test_rows_that_are_left_out_still_count_in_positions():
    x = np.repeat([0.0, 9], 50)
    x[3] = np.nan
    with pytest.warns(km.KernelMeanWarning, match="Left out 1 row"):
        result = search(x)
    assert (result.positions, len(result.labels)) == ((50,), 100)


def test_autocorrelation_is_rarely_a_change(rng):
    """A test that took the rows for independent would report changes in nearly every run."""
    results = [search(autoregression(rng, 150, 0.8), contamination=0) for _ in range(15)]
    assert sum(bool(own.changes) for own in results) <= 3
    assert np.median([own.correlation_time for own in results]) > 5


def test_a_shift_stands_out_from_autocorrelation(rng):
    x = autoregression(rng, 400, 0.6)
    assert "none stands out from the autocorrelation" in search(x).summary
    assert search(x + np.repeat([0, 4], 200)).positions == pytest.approx([200], abs=2)


def test_a_random_walk_is_inconclusive(rng):
    assert search(rng.normal(size=200).cumsum()).summary.startswith("Inconclusive: x drifts")


def test_times_sort_the_rows_and_labels_follow_the_given_order():
    days = [date(2024, 1, 1) + timedelta(i) for i in range(50)]
    table = pl.DataFrame({"day": days, "y": np.repeat([0.5, 9], [20, 30])}).reverse()
    with pytest.warns(km.KernelMeanWarning, match="so they were sorted"):
        result = search(table, time="day")
    [change] = result.changes
    assert (change.position, change.row, change.time) == (20, 30, datetime(2024, 1, 21))
    assert result.labels.tolist() == [1] * 30 + [0] * 20
    assert json.loads(json.dumps(result.to_dict()))["changes"][0]["time"] == "2024-01-21T00:00:00"


def test_rows_that_share_a_time_are_one_observation(rng):
    day = np.repeat(np.arange(40), rng.integers(10, 30, 40))
    x = rng.normal(size=40)[day] + rng.normal(size=len(day))
    assert search(x, time=day, contamination=0).positions == ()
    [change] = search(x + 8 * (day >= 25), time=day).changes
    assert (change.position, change.time) == (np.sum(day < 25), 25)


def test_a_column_that_the_rows_are_sorted_by_is_left_out(rng):
    table = pl.DataFrame({"elapsed": rng.random(60).cumsum(), "y": rng.normal(size=60)})
    with pytest.warns(km.KernelMeanWarning, match="Left out 'elapsed'"):
        assert search(table).positions == ()


def ring_or_star(rng, later):
    networkx = pytest.importorskip("networkx")
    return (networkx.star_graph if later else networkx.cycle_graph)(int(rng.integers(5, 9)))


def tree(rng, later):
    a, b, c = rng.choice(list("xyz"), 3)
    return f"(S (V {a}) (P {b} {c}))" if later else f"(S (N {a} {b}) (A {c}))"


DOMAINS = {
    "strings": (lambda rng, later: "".join(rng.choice(list("GC" if later else "AT"), 20)), None),
    "series": (lambda rng, later: rng.normal(4 * later, 1, (rng.integers(8, 12), 2)), None),
    "graphs": (ring_or_star, None),
    "trees": (lambda rng, later: km.kernels.Tree.parse(tree(rng, later)), None),
    "rankings": (
        lambda rng, later: np.argsort(rng.random(5) + np.arange(5) * (-0.6 if later else 0.6)),
        km.kernels.Mallows(),
    ),
}


@pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")
@pytest.mark.parametrize("domain", DOMAINS)
def test_items_without_columns_have_typical_items(domain, rng):
    draw, kernel = DOMAINS[domain]
    [change] = search([draw(rng, i >= 15) for i in range(30)], kernel).changes
    assert change.position == 15
    assert change.typical[0] < 15 <= change.typical[1]
    assert change.summary.startswith("from items like row")


def test_a_kernel_of_the_users_own_still_names_the_column(rng):
    result = search(levels(rng, [[0, 0], [0, 8]], 30), km.kernels.Gaussian())
    assert [(own.position, own.columns) for own in result.changes] == [(30, ("1",))]
    assert result.to_dict()["kernel"].startswith("Gaussian")


def test_the_keys_of_the_json(rng):
    found = search(levels(rng, [0, 9], 15)).to_dict()
    assert " ".join(found) == (
        "type schema summary advice positions pvalues changes doubtful name size time "
        "correlation_time alpha contamination min_length kernel notes seed"
    )
    [change] = found["changes"]
    assert " ".join(change) == "position row time place pvalue summary columns differences typical"
    assert " ".join(change["differences"][0]) == "columns effect summary"


NUMBERS = np.sin(np.arange(30.0) ** 2)
TABLE = pl.DataFrame({"t": range(30), "y": NUMBERS, "shop": ["a", "b"] * 15})


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (NUMBERS[:9], {}, "9 usable rows"),
        (NUMBERS, {"min_length": 16}, "Lower min_length"),
        (NUMBERS, {"min_length": 0}, "min_length"),
        (NUMBERS, {"alpha": 1}, "alpha"),
        (NUMBERS, {"contamination": 0.5}, "contamination"),
        (np.append(NUMBERS, [np.nan] * 5), {}, "NaN or an infinity in 5 of its 35 rows"),
        (NUMBERS, {"time": np.arange(30) // 10}, "3 distinct values"),
        (NUMBERS, {"time": np.arange(29)}, "29"),
        (TABLE, {"time": "when"}, "which x lacks"),
        (TABLE, {"time": "shop"}, "must hold numbers or dates"),
        (TABLE, {"time": "t", "columns": ["t", "y"]}, "leave it out of columns"),
        (["ab", "cd"] * 15, {"time": "t"}, "has no columns"),
    ],
)
def test_bad_input_is_explained(x, options, message):
    with pytest.raises(km.InputError, match=message):
        search(x, **options)


def test_the_nile_changes_once(data):
    [change] = search(data / "tables" / "Nile.csv", time="year").changes
    assert (change.time, change.columns) == (1899, ("flow",))
