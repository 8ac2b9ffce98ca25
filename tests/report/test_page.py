import re
import warnings
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import kernelmean as km
from kernelmean.cli.app import app
from kernelmean.comparison.records import Finding, JointChange
from kernelmean.report import words as page_words
from kernelmean.report.settings import kernel_words
from tests.report.pages import AWKWARD, Page


def test_the_verdict_comes_first_and_the_seed_last(orders):
    page = Page(orders.to_html())
    assert page.text.startswith(orders.summary)
    parts = ["3 of 4 columns changed", "What changed", "price 999", orders.advice[0], "Seed0"]
    places = [page.text.index(part) for part in parts]
    assert places == sorted(places)
    assert "No change found in weight" in page.text
    assert "missing" in page.picture("price")
    assert {"south", "x", "y"} <= set(page.picture("north"))
    assert "share of rows" in page.picture("2024-01")
    assert len(page.images) == 6
    assert all(len(image["alt"]) > 40 for image in page.images)


def test_the_file_is_the_page_whatever_the_users_settings(orders, tmp_path):
    html = orders.to_html(str(tmp_path / "a.html"))
    with mpl.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        before = dict(mpl.rcParams.copy())
        orders.to_html(tmp_path / "b.html")
        assert dict(mpl.rcParams.copy()) == before
    assert (tmp_path / "a.html").read_bytes() == (tmp_path / "b.html").read_bytes() == html.encode()


def test_a_path_that_cannot_be_written(classes, tmp_path):
    with pytest.raises(km.InputError, match="Cannot write"):
        classes.to_html(tmp_path / "absent" / "a.html")
    with pytest.raises(km.InputError, match="file's name"):
        classes.to_html(3)


def test_users_text_stays_text(awkward):
    result = replace(awkward, names=(AWKWARD[2], AWKWARD[0]), notes=(AWKWARD[6], "\ud800"))
    with warnings.catch_warnings(action="error"):
        html = result.to_html()
    page = Page(html)
    assert not any(tag == "script" or "onclick" in attributes for tag, attributes in page.tags)
    assert html.replace("\n", "").isprintable()
    for name in (*AWKWARD[:3], AWKWARD[4], AWKWARD[6], r"bell\x07\x1b[31m\x00"):
        assert name in page.text
        assert {"_hidden", AWKWARD[0]} <= set(page.picture(name))
    assert len(page.text) < 15_000


def test_a_wide_table_with_many_outliers_stays_small_and_says_so(orders):
    changed, same = orders.columns[0], orders.columns[-1]
    columns = [replace(changed if i < 400 else same, name=f"c{i}") for i in range(500)]
    result = replace(orders, columns=tuple(columns), outliers=orders.outliers[:1] * 20_000)
    html = result.to_html()
    assert len(html.encode()) < 400_000
    for part in ("388 more changed", "288 columns", "50 more columns", "19,985 less distant"):
        assert part in Page(html).text


def test_a_changed_pair(compare, rng):
    x, y = (pd.DataFrame(rng.normal(size=(300, 2)), columns=["u", "v"]) for _ in range(2))
    x["v"], y["v"] = x["u"] + x["v"] / 3, y["v"] / 3 - y["u"]
    result = compare(x, y)
    page = Page(result.to_html())
    assert "u and v go together differently" in page.text
    assert page.picture(f"{result.pairs[0].correlation[0]:+.2f}")


@pytest.mark.parametrize(
    ("x", "y", "options", "words"),
    [
        (np.arange(60.0) % 7, np.arange(60.0) % 7, {}, "Not detected"),
        (np.ones(40), np.ones(40), {"contamination": 0}, "the ordinary test decides"),
        ([1.0, 2.0], [3.0, 5.0], {"contamination": (0.01, 0.1)}, "too few rows"),
        (np.r_[np.nan, np.linspace(0, 1e150, 60)], np.linspace(0, 1e-200, 60), {}, "unusable"),
        ([f"AC{'G' * i}" for i in range(40)], [f"T{'A' * i}" for i in range(40)], {}, "one item"),
    ],
    ids=["same", "constant", "tiny", "extreme", "sequences"],
)
def test_every_outcome_has_a_page(compare, x, y, options, words):
    result = compare(x, y, **options)
    page = Page(result.to_html())
    assert page.text.startswith(result.summary)
    assert words in page.text
    assert page.pictures


def test_propagation_of_classes(classes):
    page = Page(classes.to_html())
    assert page.text.startswith("Better than guessing")
    assert str(classes.evaluation) in page.text
    assert "nothing about 2 items" in page.text
    assert f"{classes.evaluation.accuracy:.1%}" in page.picture("share right")
    assert AWKWARD[1] in page.picture("predicted for this item")
    assert [own.get("id") for tag, own in page.tags if tag == "script"] == ["lookup-data", None]


@pytest.mark.parametrize(("shape", "words"), [((), "mean value"), ((5,), "2 further values")])
def test_propagation_of_bags(graph, rng, shape, words):
    known = range(0, 120, 4)
    bags = [rng.normal(i // 10, 1, (4, *shape)) for i in known]
    labels = km.Distributions.from_samples(bags, index=known)
    page = Page(km.propagate(graph, labels, model="transductive", rng=0).to_html())
    assert page.text.startswith("Predicted, not checked: a distribution for 92 unlabelled items")
    assert words in page.text


def test_a_solver_that_failed_heads_the_page(classes):
    assert classes.converged
    assert "<strong>Unreliable" in replace(classes, converged=False).to_html()


def test_findings_are_straight_under_the_verdict(orders):
    findings = [Finding("schema", (f"c{i}",), f"Column c{i} was dropped.") for i in range(12)]
    result = replace(orders, verdict="not-detected", findings=tuple(findings))
    text = Page(result.to_html()).text
    assert text.startswith(f"{result.summary} Column c0 was dropped. Column c1")
    assert "Column c9 was dropped. 2 more findings." in text
    assert "More findings Column c10 was dropped. Column c11" in text
    assert Page(result._repr_html_()).text.startswith(f"{result.summary} • Column c0 was dropped.")
    assert "Column c0 was dropped." in result.plot().get_suptitle()


def test_a_page_shows_places_tails_and_every_kind_of_effect(orders):
    result = replace(
        orders,
        files=("sales.csv", "sales.csv"),
        outliers=(replace(orders.outliers[0], place="line 1,207"),),
        tail_rows=1234,
        paired_effect=0.97,
        columns=tuple(
            replace(orders.columns[0], name=f"c{i}", paired_effect=0.8 + i / 100) for i in range(13)
        ),
        pairs=(JointChange(("c1", "c2"), 3e-7, None, "they go together differently", 0.44),),
    )
    text = Page(result.to_html()).text
    for part in ("200 rows from sales.csv", "find it in sales.csv", "line 1,207", "1,234 far rows"):
        assert part in text
    for effect in ("0.80", "0.92", "0.97"):  # in a card, in the table after them, and overall
        assert f"within pairs {effect}" in text
    assert "(effect 0.44 (0.00–1.00), p = 3 × 10⁻⁷)" in text


def test_long_names_that_differ_in_the_middle(compare, rng):
    columns, levels, samples = (
        [f"{word * repeats} {middle} {word * repeats}" for middle in ("north", "south")]
        for word, repeats in (("column", 20), ("level", 6), ("sample", 6))
    )
    x, y = (
        pd.DataFrame({name: rng.choice(levels, 100, p=[p, 1 - p]) for name in columns})
        for p in (0.1, 0.9)
    )
    result = replace(compare(x, y), names=tuple(samples))
    page = Page(result.to_html())
    assert all(name in page.text for name in columns + levels + samples)
    for middle in ("north", "south"):  # each names one bar and one entry of the legend
        assert sum(middle in text for text in page.pictures[0]) == 2
        assert sum(middle in axes.get_title("left") for axes in result.plot().axes) == 1


def test_values_off_the_scale_are_labelled(compare, rng):
    x, y = rng.normal(50, 8, (2, 400))
    y[:20], y[20:24] = 9999, [-900, -800, -700, -600]
    page = Page(compare(x, y).to_html())
    assert "Off the scale, at 9999: 0% (x) and 5% (y)." in page.text
    assert "Off the scale, at -900 to -600: 0% (x) and 1% (y)." in page.text
    assert page.picture("9999").count("off the") == 2


def test_infinities_do_not_stretch_the_scale(compare, rng):
    x, y = rng.normal(50, 8, (2, 200))
    x[:10] = y[:80] = np.inf
    page = Page(compare(pd.DataFrame({"v": x}), pd.DataFrame({"v": y})).to_html())
    assert "Off the scale, at infinity: 5% (x) and 40% (y)." in page.text
    assert "50" in page.picture("infinity")


def test_pages_hold_no_python_and_no_long_numbers(compare, graph, rng):
    x = pd.DataFrame({"id": range(60), "v": np.r_[1e3 / 7, rng.normal(size=59)]})
    few = compare(x[:6], x[:6].assign(v=x["v"] + 9), contamination=0.3)
    assert "contamination=0" in " ".join(few.advice)
    labels = km.Distributions.from_samples(rng.normal(size=(20, 3)), index=range(0, 120, 6))
    features = pd.DataFrame({"Price(USD)": rng.normal(size=122)})
    spread = km.propagate(graph, labels, features=features, rng=0)
    for result in (few, compare(x, x.assign(v=x["v"] / 3)), spread):
        text = Page(result.to_html()).text
        assert not re.findall(r"\w=|\w\(|[a-z]_[a-z]|[{}\[\]]|\d{8}|None|transductive", text)
    assert "Similarity of featuresthe Table kernel Seed" in text


def test_options_and_kernels_in_plain_words():
    note = "Name it in columns= (--columns), or give --kind table (kind='table' in km.read)."
    assert page_words.without_python(note) == "Name it in --columns, or give --kind table."
    assert kernel_words(2 * km.kernels.Gaussian(bandwidth=2**0.5) + km.kernels.Delta()) == (
        "the sum of 2 times the Gaussian kernel (bandwidth 1.41) and the Delta kernel"
    )


@pytest.mark.parametrize(
    ("error", "standard_error", "start"),
    [
        (1.3, 0.5, "Worse than guessing: predictions have 30.0% more error"),
        (1.02, 0.001, "Worse than guessing: predictions have 2.0% more error"),
        (1.02, 0.05, "No clear gain"),
    ],
)
def test_worse_than_guessing_is_called_worse(classes, error, standard_error, start):
    found = replace(
        classes.evaluation, error=error, baseline_error=1.0, standard_error=standard_error
    )
    assert Page(replace(classes, evaluation=found)._repr_html_()).text.startswith(start)
    assert ("worse than guessing" in str(found)) == start.startswith("Worse")


def test_the_average_label_is_not_reweighted_and_errors_are_in_own_units(graph):
    ratings = [[5, 5, 5] if i % 10 == 0 else [1, 1, 1 + i % 4 // 2] for i in range(0, 60, 2)]
    labels = km.Distributions.from_samples(ratings, index=range(0, 60, 2))
    result = km.propagate(graph, labels, model="transductive", robust=True, evaluate=True, rng=0)
    assert result.labelled_mean.probabilities()[0, -1] < 0.15
    page = Page(result.to_html())
    assert "20%" in page.picture("the average prediction")
    (miss,) = result.evaluation.absolute_error
    assert f"{miss:.3g}" in page.picture("on average, in its own units")


def run(*words):
    result = CliRunner().invoke(app, [*words, "--report", "page.html"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    with open("page.html", encoding="utf-8") as file:
        return result.stdout, Page(file.read())


def test_both_commands_write_the_page(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    team = rng.integers(0, 8, 120)
    table = {"id": range(120), "team": team, "arm": team % 2, "v": rng.normal(3 * (team % 2))}
    table["v"][6] = 99
    pd.DataFrame(table | {"yes": 1 + team, "no": 9 - team}).to_csv("t.csv", index=False)

    printed, page = run("compare", "t.csv", "--by", "arm", "--columns", "v", "--seed", "5")
    assert page.text.startswith(" ".join(printed.split("\n\n")[0].split()))
    assert "Seed5" in page.text
    assert re.search(r"find it in t\.csv\..* line 8 [\d.]+ v 99 ", page.text)
    assert "arm=0" in page.picture("v")

    _, page = run("propagate", "t.csv", "--id", "id", "--edges", "team", "--counts", "yes,no")
    assert page.text.startswith("Nothing to predict")
    assert "no" in page.picture("yes")
    assert "The items come from t.csv." in page.text


def test_a_propagation_gives_the_lines_of_its_items(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"b{i},{i // 6},{'0,9' if i == 3 else f'9,{i % 2}'}" for i in range(12)]
    lines = ["# votes", "id,team,yes,no", *rows, "", "new,1,,"]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    (tmp_path / "more.txt").write_text("b0 extra\n")
    options = "--id id --edges team --hypergraph more.txt --counts yes,no --robust"
    _, page = run("propagate", "t.csv", *options.split())
    assert "The items come from t.csv, with more.txt." in page.text
    assert "Item new line 16 in t.csv" in page.text
    assert "b3line 6 in t.csv" in page.text
    assert re.search("Item extra (?!line)", page.text)


def test_a_propagation_without_its_fitted_model_still_has_a_page(classes):
    bare = replace(classes, _fit=None)
    assert "script" not in dict(Page(bare.to_html()).tags)
    with pytest.raises(km.InputError, match="Run propagate again"):
        bare.explain(1)
