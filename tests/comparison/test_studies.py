"""`compare` with strata, covariates, weights and counts, as a user calls it."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import kernelmean as km
from kernelmean.cli.app import app


@pytest.fixture
def trial():
    """The arms differ in site and in age, which decide the score. The weights undo both."""
    rng = np.random.default_rng(1)
    site, age = rng.random(1200) < 0.5, rng.normal(50, 10, 1200).round(1)
    chance = 1 / (1 + np.exp(1 - 2 * site - (age - 50) / 15))
    treated = rng.random(1200) < chance
    columns = {
        "arm": np.where(treated, "treated", "control"),
        "site": np.where(site, "north", "south"),
        "age": age,
        "w": 1 / np.where(treated, chance, 1 - chance),
        "dose": rng.normal(3 * site, 1),
        "score": rng.normal(3 * site + age / 10, 1),
    }
    return pl.DataFrame(columns)


def arms(table):
    return [table.filter(pl.col("arm") == arm).drop("arm") for arm in ("control", "treated")]


DESIGNS = {
    "strata": {"strata": "site", "columns": "dose"},
    "adjust": {"adjust": ["site", "age"], "ignore": "w"},
    "both": {"strata": ["site"], "adjust": "age", "ignore": "w"},
    "weights": {"weights": "w"},
}


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_a_design_removes_confounding_and_keeps_a_real_change(trial, design):
    x, y = arms(trial)
    same = km.compare(x, y, **design, rng=0)
    assert (same.verdict, same.findings) == ("not-detected", ())
    assert same.effect < 0.1
    moved = km.compare(x, y.with_columns(pl.col("dose") + 1), **design, rng=0)
    assert moved.verdict == "different"
    (change,) = [column for column in moved.columns if column.changed]
    assert (change.name, change.difference) == ("dose", pytest.approx(1, abs=0.25))
    assert [(own.kind, own.columns) for own in moved.findings] == [("values", ("dose",))]
    assert not moved.exact_level


def test_only_missing_cells_changed_within_strata(trial):
    x, y = arms(trial)
    y = y.with_columns(pl.when(pl.int_range(pl.len()) % 2 == 0).then("dose"))
    result = km.compare(x, y, strata="site", columns="dose", rng=0)
    assert [finding.kind for finding in result.findings] == ["missing"]


def test_names_arrays_files_and_the_command_agree(trial, tmp_path):
    x, y = arms(trial.select("arm", "site", "w", "dose"))
    expected = km.compare(x, y, strata="site", weights="w", rng=0)
    arrays = {"strata": (x["site"], y["site"]), "weights": (x["w"], y["w"].to_list())}
    paths = tmp_path / "x.csv", tmp_path / "y.csv"
    for table, path in zip((x, y), paths, strict=True):
        table.reverse().write_csv(path, separator=";", decimal_comma=True)
    flags = ["--strata", "SITE", "--weights", "w", "--columns", "dose", "--json"]
    printed = json.loads(CliRunner().invoke(app, ["compare", *map(str, paths), *flags]).stdout)
    for result in (
        km.compare(x.select("dose"), y.select("dose"), **arrays, rng=0).to_dict(),
        km.compare(*paths, strata="site", weights="w", ignore="w", rng=0).to_dict(),
        printed,
    ):
        assert (result["pvalue"], result["effect"]) == pytest.approx(
            (expected.pvalue, expected.effect)
        )
    assert (printed["strata"], printed["weights"], printed["adjust"]) == (["site"], "w", [])
    assert "within strata of 'site' and after weighting" in printed["summary"]


def test_counts_give_the_answer_of_repeated_rows():
    values = {"stars": [1, 2, 3, 4, 5, 99]}
    x, y = (
        pl.DataFrame({**values, "n": n}) for n in ([9, 20, 60, 80, 31, 0], [40, 50, 60, 30, 18, 2])
    )
    found = km.compare(x, y, counts="n", rng=0)
    repeated = (t.select("stars")[np.repeat(np.arange(6), t["n"])] for t in (x, y))
    expected = km.compare(*repeated, rng=0)
    for field in "pvalue", "robust_pvalue", "effect", "effect_interval", "mmd", "sizes", "columns":
        assert getattr(found, field) == getattr(expected, field)
    assert (found.outliers_y.tolist(), [row.row for row in found.outliers]) == ([5], [6])


def test_outliers_keep_their_positions_when_rows_are_left_out(rng):
    x, y = rng.normal(size=(2, 100))
    y[50] = 99
    weights = np.arange(100) % 3
    assert km.compare(x, y, weights=(weights, weights), rng=0).outliers_y.tolist() == [50]


def test_rows_that_a_join_doubled_are_merged_within_strata(trial):
    x, y = (pl.concat([own] * 3) for own in arms(trial.select("arm", "site", "dose")))
    with pytest.warns(km.KernelMeanWarning, match="Merged 2,400 duplicate rows"):
        assert km.compare(x, y, strata="site", rng=0).verdict == "not-detected"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"strata": "clinic"}, "strata names 'clinic', which x lacks"),
        ({"strata": "site", "adjust": "site"}, "'site' is in both strata and adjust"),
        ({"adjust": "age", "columns": ["age", "dose"]}, "cannot be compared as well"),
        ({"adjust": "age", "paired": True}, "paired cannot be combined with adjust"),
        ({"counts": "w", "run_length": 5}, "run_length cannot be combined with counts"),
        ({"weights": "site"}, "weights must be numbers, but 'site' holds"),
        ({"adjust": ([0] * 50, [1] * 50)}, "No rows are alike"),
        ({"adjust": np.random.default_rng(0).normal(size=(2, 50, 40))}, "Adjust for fewer"),
    ],
)
def test_what_has_no_valid_method_is_refused(trial, arguments, message):
    with pytest.raises(km.InputError, match=message):
        km.compare(*(own.head(50) for own in arms(trial)), **arguments)


def test_the_berkeley_admissions(data):
    table = km.read(Path(data, "tables", "UCBAdmissions.csv"))
    men, women = (table.filter(pl.col("Gender") == own) for own in ("Male", "Female"))
    shared = {"columns": "Admit", "counts": "Freq", "rng": 0}
    assert km.compare(men, women, **shared).effect == pytest.approx(0.14, abs=0.005)
    assert km.compare(men, women, strata="Dept", **shared).effect < 0.07


@pytest.mark.parametrize(
    ("rows", "shift", "status", "verdict"),
    [(3000, 0.15, 0, "Different"), (3000, 0.6, 1, "Different"), (50, 0, 1, "Not detected")],
)
def test_with_a_margin_the_check_passes_only_on_equivalence(
    rng, tmp_path, rows, shift, status, verdict
):
    values = np.append(rng.normal(size=rows), rng.normal(shift, size=rows))
    pl.DataFrame({"arm": np.repeat(["a", "b"], rows), "v": values}).write_csv(tmp_path / "t.csv")
    flags = ["--by", "arm", "--margin", "0.2", "--check", "--report", str(tmp_path / "t.html")]
    done = CliRunner().invoke(app, ["compare", str(tmp_path / "t.csv"), *flags])
    assert (done.exit_code, done.stdout.split(":")[0]) == (status, verdict)
    sentence = "to within 0.2 is not shown" if status else "are equivalent to within 0.2"
    assert sentence in done.stdout
    assert sentence in (tmp_path / "t.html").read_text()


@pytest.mark.parametrize("kind", ["flag", "category", "number", "grouped"])
def test_opposite_changes_along_a_covariate_are_neither_hidden_nor_equivalent(rng, kind):
    z = rng.normal(size=(2, 1000))
    x, y = rng.normal(size=(2, 1000))
    y += 2 * np.sign(z[1])
    adjust = {"flag": z > 0, "category": np.where(z > 0, "up", "down")}.get(kind, z)
    groups = np.arange(2000).reshape(2, -1) // 5 if kind == "grouped" else None
    result = km.compare(x, y, adjust=adjust, groups=groups, margin=0.3, rng=0)
    assert result.effect == pytest.approx(0.68, abs=0.06)  # that of a shift by two deviations
    assert result.effect_interval[0] > 0.4
    assert (result.equivalent, result.strata) == (False, ())
    assert "opposite changes" in result.columns[0].summary


def test_an_adjusted_difference_is_as_precise_as_an_analysis_of_covariance(rng):
    z = rng.normal([[0], [0.5]], size=(2, 300))
    x, y = z + 0.1 * rng.normal(size=(2, 300))
    y[0] = 1e9
    low, high = km.compare(x, y + 0.1, adjust=z, rng=0).columns[0].difference_interval
    assert 0.07 < low < 0.1 < high < 0.13


def test_one_huge_weight_is_named_and_leaves_too_few_rows(rng):
    (x, y), weights = rng.normal(size=(2, 200)), rng.uniform(0.5, 2, (2, 200))
    weights[1, 7] = 9999
    with pytest.warns(km.KernelMeanWarning, match=r"In y, row 8 .* holds 98% of the weight"):
        result = km.compare(x, y + 3, weights=weights, rng=0)
    assert (result.verdict, result.too_small) == ("inconclusive", True)


def test_equivalence_says_which_rows_it_leaves_out(rng):
    x, y = rng.normal(size=(2, 2000))
    strata = np.arange(2000) % 3, np.arange(2000) % 2
    with pytest.warns(km.KernelMeanWarning, match="Left out 666 rows"):
        result = km.compare(x, y, strata=strata, margin=0.25, rng=0)
    assert "0.25 in the strata that they share, which leave out 666 rows" in repr(result)
    assert "Rows used: 1,334 and 2,000" in repr(result)


@pytest.mark.filterwarnings("ignore:The covariates")
@pytest.mark.parametrize("role", ["strata", "weights", "adjust"])
def test_a_changed_pair_has_an_interval_under_weights(rng, role):
    x, y = rng.normal(size=(2, 1000, 2))
    x[:, 1] = x[:, 0] + 0.1 * x[:, 1]
    z = rng.normal([[-1], [1]], size=(2, 1000))
    z[0, :20] = -30  # these get a balancing weight of 0
    given = {"strata": z > 0, "weights": rng.uniform(1, 3, (2, 1000)), "adjust": z}[role]
    (pair,) = km.compare(x, y, **{role: given}, rng=0).pairs
    assert 0.4 < pair.effect_interval[0] < pair.effect < pair.effect_interval[1] < 0.95


def test_a_difference_that_the_spread_between_sites_dwarfs_is_not_equivalence(rng):
    site = rng.permutation(600) // 10
    x, y = 10 * rng.normal(size=60)[site] + rng.normal(size=(2, 600))
    result = km.compare(x, y + 2, adjust=[site.astype(str)] * 2, margin=0.2, rng=0)
    assert result.effect < 0.2 < result.equivalence.smallest_margin
    assert result.equivalence.outcome == "too-large"
