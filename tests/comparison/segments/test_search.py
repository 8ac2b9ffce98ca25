"""What the search for segments finds, what it leaves out, and its level."""

import json
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from kernelmean.comparison.records import plain_fields
from kernelmean.comparison.segments.api import changed_segments, check_segments
from kernelmean.comparison.segments.contrast import Rows
from kernelmean.comparison.segments.scores import scores_of
from kernelmean.comparison.segments.search import Rules, Search
from kernelmean.comparison.segments.slices import grids_of
from kernelmean.core.errors import InputError, KernelMeanWarning
from kernelmean.data.table.frame import Column, Frame
from kernelmean.inference.homogeneity.options import Options
from tests.level import simulate_level
from tests.pooling import study_of

c = pl.col
SEGMENTS = ["site", "shift", "age"]
NORTH, NIGHT = c("site") == "north", c("shift") == "night"
HEAVIER = c("weight") + 2


def table(rng, size=2000, sites=(0.25, 0.25, 0.23, 0.23, 0.04)):
    site = rng.choice(5, size, p=sites)
    return pl.DataFrame(
        {
            "site": np.array(["north", "south", "east", "west", "island"])[site],
            "shift": rng.choice(["day", "evening", "night"], size),
            "age": rng.uniform(0, 100, size),
            "weight": rng.normal(10 + site, 0.3 + site / 5),
            "grade": rng.choice(["A", "B", "C"], size),
        }
    )


def changed(frame, where, value=HEAVIER, column="weight"):
    return frame.with_columns(pl.when(where).then(value).otherwise(c(column)).alias(column))


def search(x, y, segments=SEGMENTS, contamination=0.01, **design):
    study = study_of(x, y, segments=segments, **design)
    check_segments(study)
    shares, rng = (contamination, contamination), np.random.default_rng(0)
    options = Options(alpha=0.05, n_resamples=999, contamination=shares, rng=rng)
    return changed_segments(study, options)


def places(segments):
    return [(segment.column, segment.where) for segment in segments]


def test_a_slice_of_two_conditions_is_found_and_described(rng):
    x, y = table(rng), changed(table(rng), NORTH & NIGHT)
    (segment,) = search(x, y)
    sides = [own.filter(NORTH & NIGHT)["weight"] for own in (x, y)]
    assert places([segment]) == [("weight", {"shift": "night", "site": "north"})]
    assert (segment.sizes, segment.rows) == (tuple(map(len, sides)), sum(map(len, sides)))
    assert segment.pvalue < 1e-20
    assert 0.7 < segment.effect_interval[0] < segment.effect <= segment.effect_interval[1]
    assert segment.summary.startswith("weight, where shift is night and site is north: median ")
    assert f"→ {sides[1].median():.3g}" in segment.summary
    assert json.loads(json.dumps(plain_fields(segment)))["where"] == segment.where


def test_the_order_of_the_rows_does_not_matter(rng):
    x, y = table(rng), changed(table(rng), NORTH, c("weight") + 0.3)
    assert search(x, y) == search(x.reverse(), y.sort("age")) != ()


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("weight", c("weight") + 0.3),
        ("weight", 10 + 4 * (c("weight") - 10)),
        ("weight", pl.when(pl.int_range(pl.len()) % 3 > 0).then(c("weight"))),
        ("grade", c("grade").replace("A", "B")),
        ("grade", c("grade").replace("A", "new")),
    ],
    ids=["location", "spread", "missing", "level", "new level"],
)
def test_each_kind_of_change_gives_one_segment_with_one_condition(rng, column, value):
    y = changed(table(rng), NORTH, value, column)
    assert places(search(table(rng), y)) == [(column, {"site": "north"})]


def test_a_slice_of_a_few_percent_is_found(rng):
    y = changed(table(rng), c("site") == "island")
    assert places(search(table(rng), y)) == [("weight", {"site": "island"})]


def test_a_range_has_an_open_end(rng):
    x, y = table(rng), changed(table(rng), c("age") > 70)
    (segment,) = search(x, y)
    assert segment.sizes == tuple((own["age"] >= segment.where["age"][0]).sum() for own in (x, y))
    assert len(str(segment.where["age"][0])) < 8
    assert segment.where == {"age": (pytest.approx(70, abs=2), None)}
    assert "where age is at least" in segment.summary


def test_dates_and_missing_cells_define_slices(rng):
    days = [date(2024, 1, 1) + timedelta(i % 100) for i in range(2000)]
    x, y = (table(rng).with_columns(day=pl.Series(days)) for _ in "xy")
    x, y = (changed(own, NORTH, None, "site") for own in (x, y))
    early = changed(y, c("day") <= date(2024, 1, 21))
    with pytest.warns(KernelMeanWarning, match="day"):
        assert places(search(x, early, ["day"])) == [("weight", {"day": (None, "2024-01-21")})]
    emptied = changed(y, c("site").is_null())
    assert places(search(x.drop("day"), emptied.drop("day"))) == [("weight", {"site": None})]


def test_one_of_thousands_of_levels_is_found(rng):
    shops = [np.where(rng.random(4000) < 0.05, 7, rng.integers(0, 3000, 4000)) for _ in "xy"]
    x, y = rng.normal(size=(2, 4000, 2))
    y[shops[1] == 7, 0] += 2
    (segment,) = search(x, y, segments=shops)
    assert (segment.column, [*segment.where.values()]) == ("0", [7])


def test_two_slices_are_both_found_even_if_they_change_in_opposite_ways(rng):
    y = changed(changed(table(rng), NORTH), c("site") == "east", c("weight") - 0.7)
    assert [own.where for own in search(table(rng), y)] == [{"site": "north"}, {"site": "east"}]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("weight", c("weight") + 0.3),
        ("weight", c("weight") * 1.3),
        ("weight", pl.when(pl.int_range(pl.len()) % 3 > 0).then(c("weight"))),
        ("grade", c("grade").replace("A", "new")),
    ],
)
def test_a_change_of_the_whole_table_is_no_segment(rng, column, value):
    x, y = (changed(table(rng, 4000), NORTH, pl.lit("A"), "grade") for _ in "xy")
    assert search(x, changed(y, True, value, column)) == ()


def test_a_slice_is_found_on_top_of_a_change_of_the_whole_table(rng):
    y = changed(changed(table(rng), NORTH), True, c("weight") + 0.4)
    assert places(search(table(rng), y)) == [("weight", {"site": "north"})]


def test_a_change_of_mix_is_no_segment_and_does_not_enter_a_description(rng):
    x, y = table(rng, 4000), table(rng, 4000, sites=(0.6, 0.1, 0.1, 0.1, 0.1))
    assert search(x, y) == ()
    (segment,) = search(x, changed(y, NIGHT, c("weight") + 1))
    before, after = map(float, segment.change.split(";")[0].removeprefix("median ").split("→"))
    assert after - before == pytest.approx(1, abs=0.2)


def test_wild_rows_make_a_segment_only_if_none_may_be_bad(rng):
    island = c("site") == "island"
    x, y = table(rng), changed(table(rng), island & (island.cum_sum() <= 20), None)
    assert search(x, y) == ()
    assert places(search(x, y, contamination=0)[:1]) == [("weight", {"site": "island"})]


def test_a_slice_holds_both_rows_of_its_pairs(rng):
    x = table(rng)
    y = changed(x, True, c("weight") + pl.Series(rng.normal(0, 0.01, len(x))))
    y = changed(changed(y, NORTH, c("weight") + 0.02), c("age") < 20, pl.lit("south"), "site")
    (segment,) = search(x, y, ["site", "shift"], paired=True)
    assert segment.where == {"site": "north"}
    assert segment.sizes == (len(y.filter(NORTH)),) * 2


def test_groups_that_differ_by_chance_are_no_segment(rng):
    groups = np.arange(2000) // 20
    x, y = (
        table(rng, 100)[groups].with_columns(c("weight") + pl.Series(rng.normal(0, 0.01, 2000)))
        for _ in "xy"
    )
    assert search(x, y, ["shift"], groups=(groups, groups + 100)) == ()
    assert search(x, y, ["shift"], run_length=20) == ()
    assert search(x, y, ["shift"]) != ()


def test_strata_and_weights_remove_a_change_that_they_explain(rng):
    x, y = (table(rng, 4000).drop("age", "grade").with_columns(w=1.0) for _ in "xy")
    thinned = NIGHT & c("site").is_in(["north", "south"])
    y = changed(y, thinned, 5.0, "w").filter(~thinned | pl.Series(rng.random(4000) < 0.2))
    assert ("weight", {"shift": "night"}) in places(search(x.drop("w"), y.drop("w"), ["shift"]))
    for design in {"weights": "w"}, {"strata": "site"}, {"strata": "site", "weights": "w"}:
        assert "weight" not in [own.column for own in search(x, y, ["shift"], **design)]
        found = search(x, changed(y, c("shift") == "day"), ["shift"], **design)
        assert places(found[:1]) == [("weight", {"shift": "day"})]


def test_a_segment_is_found_in_groups_that_span_slices(rng):
    groups = np.arange(2000) // 10
    x, y = (
        changed(table(rng), True, c("weight") + pl.Series(rng.normal(0, 0.3, 200)[groups]))
        for _ in "xy"
    )
    found = search(x, changed(y, NORTH), groups=(groups, groups + 200))
    assert places(found) == [("weight", {"site": "north"})]


def test_copies_of_rows_add_no_evidence(rng):
    x, y = (pl.concat([table(rng, 600)] * 5) for _ in "xy")
    with pytest.warns(KernelMeanWarning, match="duplicate"):
        found = search(x, changed(y, NORTH), contamination=0)
    assert places(found) == [("weight", {"site": "north"})]


def test_empty_constant_and_huge_columns_do_no_harm(rng):
    odd = {"empty": pl.lit(None, pl.Float64), "constant": 1.0, "huge": (c("age") - 50) * 1e306}
    x, y = (own.with_columns(**odd) for own in (table(rng), changed(table(rng), NORTH)))
    for segments in ["site", "age"], ["site", "empty", "constant", "huge"]:
        assert places(search(x, y, segments)) == [("weight", {"site": "north"})]


def test_counts_act_as_repeated_rows():
    x = pl.DataFrame({"site": [*"aabbcc"], "passed": ["yes", "no"] * 3, "n": [100] * 6})
    y = x.with_columns(n=pl.Series([170, 30, 100, 100, 100, 100]))
    (segment,) = search(x, y, ["site"], counts="n")
    assert (segment.where, segment.rows) == ({"site": "a"}, 400)


def test_what_cannot_be_searched_is_refused(rng):
    x, y = table(rng, 50), table(rng, 50)
    with pytest.raises(InputError, match="cannot be combined with adjust"):
        search(x, y, ["site"], adjust="age")
    with pytest.raises(InputError, match="Every compared column is in segments"):
        search(x, y, x.columns)
    with pytest.raises(InputError, match="these items have no columns"):
        search(["ACGT", "AAGT"], ["ACGA", "TTGT"], (["a", "b"], ["a", "b"]))


def test_a_search_that_cannot_find_anything_says_so(rng):
    with pytest.warns(KernelMeanWarning, match="No segment was searched"):
        assert search(table(rng, 12), table(rng, 12), ["site"]) == ()
    with pytest.warns(KernelMeanWarning, match="overlap little"):
        assert search(table(rng), table(rng).with_columns(c("age") + 200)) == ()


@pytest.mark.parametrize("case", ["rare values", "groups", "weights", "bad rows"])
def test_the_level_holds_with_unequal_sizes(rng, case):
    labels, positions = np.repeat([0, 1], [720, 240]), np.arange(960)
    units = positions // 4 if case == "groups" else positions
    sites = rng.integers(0, 4, 960)
    grids = grids_of(Frame({"site": Column("number", 1.0 * sites)}), labels, (10, 10))
    shares, bad = ((0.02, 0.02), (15, 5)) if case == "bad rows" else ((0, 0), (0, 0))

    def pvalue():
        values = rng.normal(size=960) + 3 * rng.normal(size=960)[units]
        weights = rng.lognormal(size=960) ** labels if case == "weights" else np.ones(960)
        if case == "bad rows":
            values[np.flatnonzero((labels == 1) & (sites == 0))[:5]] = 1e9
        column = Column("number", 1.0 * (values > 5) if case == "rare values" else values)
        rows, rules = (
            Rows(positions, labels, weights, sites, units),
            Rules((10, 10), shares, bad, 0.25, 1),
        )
        found = Search(column, scores_of(column, labels), rows, grids, rules).slices()
        return min((np.exp(-own.evidence) for own in found), default=1)

    simulate_level(pvalue)
