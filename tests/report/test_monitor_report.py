import re
from dataclasses import replace

import numpy as np
import pytest

from kernelmean.comparison.records import Finding
from kernelmean.core import phrases
from kernelmean.monitoring.monitor import Monitor
from kernelmean.monitoring.results import Check, ColumnCheck, Scan, Trace, TracedFinding
from kernelmean.report.monitoring import wording
from tests.report.pages import AWKWARD, Page
from tests.report.test_browser import browser  # noqa: F401


def check_of(name, scores):
    """A check in which each column with a score above 1 has a finding."""
    columns = tuple(ColumnCheck(own, score, score > 1, "") for own, score in scores.items())
    found = tuple(Finding("values", (c.name,), f"{c.name} moved.") for c in columns if c.unusual)
    facts = {"rows": 50, "reference": 30, "level": 0.05, "score": max(scores.values())}
    return Check(name=name, alarm=bool(found), findings=found, columns=columns, **facts)


def scan_of(scores):
    """A scan with a row of scores for each batch, and columns named c0, c1 and so on."""
    rows = ({f"c{i}": score for i, score in enumerate(row)} for row in np.array(scores).tolist())
    checks = (check_of(f"day {number}", row) for number, row in enumerate(rows, 1))
    return Scan(checks=tuple(checks), notes=())


def traced(column, value, what="median"):
    trace = Trace(what, value, 0.0, 1.0, np.array([0.0, np.nan, 1.0]))
    return TracedFinding("values", (column,), f"{column} moved.", trace=trace)


def broken_links(page):
    places = {f"#{attributes.get('id')}" for _, attributes in page.tags}
    return {attributes["href"] for tag, attributes in page.tags if tag == "a"} - places


@pytest.fixture(scope="module")
def scan():
    """Batch 2 has a shifted column, batch 3 has few rows, and batch 4 has none."""
    batches = np.random.default_rng(0).normal(size=(34, 200, 2))
    later = [batches[30], batches[31] + [0, 1.5], batches[32, :20], [], batches[33]]
    return Monitor.learn(batches[:30]).scan(later)


def test_a_scan_page_has_the_answer_the_alarms_and_the_notes(scan, tmp_path):
    html = replace(scan, notes=("Mind the gap.",)).to_html(tmp_path / "scan.html")
    page = Page(html)
    assert (tmp_path / "scan.html").read_text(encoding="utf-8") == html
    assert page.text.startswith("3 alarms in 5 batches. Each was checked against the 30 reference")
    assert all(own.message in page.text for check in scan.alarms for own in check.findings)
    assert "Mind the gap." in page.text
    assert not broken_links(page)
    assert "batch 4</th>" in scan._repr_html_()


def test_a_scan_figure_marks_the_alarms_and_maps_their_columns(scan):
    figure = scan.plot()
    timeline, heat = figure.axes
    threshold, alarms = timeline.lines
    assert figure.get_suptitle().startswith(scan.summary)
    assert list(threshold.get_ydata()) == [1, 1]
    assert alarms.get_xydata().tolist() == [[i + 0.5, scan.checks[i].score] for i in (1, 2, 3)]
    rows = [label.get_text() for label in heat.get_yticklabels()]
    assert rows == ["(whole batch)", "Column 1", "Column 0"]
    shades = heat.images[0].get_array()
    assert np.argwhere(shades.filled(0) == 2).tolist() == [[0, 2], [0, 3], [1, 1]]
    assert np.argwhere(shades.mask).tolist() == [[1, 3], [2, 3]]


def test_one_alarm_among_many_batches_keeps_its_mark():
    scores = np.full((5_000, 1), 0.2)
    scores[-1] = 3
    timeline, heat = scan_of(scores).plot().axes
    [[place, score]] = timeline.lines[1].get_xydata()
    assert (place, score) == (pytest.approx(5_000, abs=14), 3)
    assert heat.images[0].get_array()[1, -2:].tolist() == [0, 2]


def test_a_page_of_many_alarms_is_bounded_and_lists_the_highest():
    scores = np.full((10_000, 1), 2.0)
    scores[7_776] = 9
    html = scan_of(scores).to_html()
    page = Page(html)
    assert len(html) < 400_000
    assert "Of the 10,000 alarms, 366 are listed" in page.text
    assert "day 7777 9.00 50 c0 moved." in page.text
    assert "highest of 28" in page.pictures[0]
    assert not broken_links(page)


def test_of_many_columns_the_most_unusual_are_shown():
    scores = np.full((1, 2_000), 0.1)
    scores[0, 1_234] = 0.9
    page = Page(scan_of(scores).to_html())
    assert page.text.startswith("No alarm in 1 batch.")
    assert {"The 20 most unusual of 2,000 columns", "c1234"} <= set(page.pictures[0])
    assert "c1999" not in page.text


def test_a_check_draws_each_trace_beside_the_reference(scan):
    check = scan.checks[2]
    figure = check.plot()
    ranking, rows = figure.axes
    history, batch = rows.lines
    assert figure.get_suptitle() == f"{check.summary}\n1. There are 20 rows; usually 200."
    assert [bar.get_width() for bar in ranking.patches] == [own.score for own in check.columns]
    assert history.get_ydata().tolist() == [200] * 30
    assert list(batch.get_ydata()) == [20]

    page = Page(check.to_html())
    assert page.text.startswith(check.summary)
    for text in "30 reference batches", "level is 5%", "The alarm concerns the batch as a whole":
        assert text in page.text
    assert "usual range" in page.picture("rows")
    assert check.findings[0].message in check._repr_html_()


def test_an_empty_batch_has_a_page_and_a_figure(scan):
    empty = scan.checks[3]
    assert "The batch is empty." in Page(empty.to_html()).text
    assert [bar.get_width() for bar in empty.plot().axes[0].patches] == [100]


def test_a_check_with_many_findings_says_what_it_leaves_out():
    page = Page(check_of("today", {f"c{i}": 3 for i in range(2_000)}).to_html())
    assert "The 20 highest of 2,000 scores" in page.text
    assert "Left out: 1,900 findings." in page.text
    assert not broken_links(page)


def test_an_infinite_figure_is_drawn():
    check = replace(check_of("today", {"x": 100}), findings=(traced("x", np.inf),))
    axes = check.plot().axes[1]
    assert 1 < axes.lines[1].get_ydata()[0] < axes.get_ylim()[1] < np.inf


def test_the_computed_columns_of_items_are_explained(rng):
    def words(letters):
        return ["".join(rng.choice(list(letters), 12)) for _ in range(30)]

    check = Monitor.learn([words("ACGT") for _ in range(20)], rng=0).check(words("ACGT"))
    text = Page(check.to_html()).text
    assert "The batch has 30 items." in text
    assert all(wording.COMPUTED[column.name] in text for column in check.columns)


def test_names_stay_text():
    checks = [check_of(name, dict.fromkeys(AWKWARD, 2)) for name in AWKWARD]
    check = replace(checks[0], findings=(traced(AWKWARD[1], 0.5, "share"), *checks[0].findings))
    for result in check, Scan(checks=tuple(checks), notes=(AWKWARD[0],)):
        html = result.to_html()
        page = Page(html)
        for tag, attributes in page.tags + Page(result._repr_html_()).tags:
            assert tag != "script"
            assert "onclick" not in attributes
        assert not re.search(r"[\x00\x07\x1b]", html)
        assert all(f"{AWKWARD[i]} moved." in page.text for i in (0, 1, 4, 6))
        assert "Long names in full" in page.text
        assert AWKWARD[1] in page.pictures[-1]


@pytest.mark.parametrize(
    ("score", "text"), [(0.0, "0.00"), (0.998, "0.998"), (1.004, "1.004"), (100.0, "100")]
)
def test_a_score_shows_its_side_of_the_threshold(score, text):
    assert phrases.score(score) == text


def test_a_click_on_an_alarm_leads_to_it_and_a_phone_gets_its_own_picture(browser, tmp_path):  # noqa: F811
    scores = np.full((100, 1), 0.2)
    scores[[40, 41, 99]] = 3
    scan = scan_of(scores)
    scan.to_html(tmp_path / "scan.html")
    page = browser.new_page(viewport={"width": 1200, "height": 900}, offline=True)
    page.goto((tmp_path / "scan.html").as_uri())
    axes = scan.plot().axes[0].get_position()
    for batch in 41, 42, 100:
        page.evaluate("scrollTo(0, 0)")
        box = page.locator("img").bounding_box()
        across = axes.x0 + axes.width * (batch - 0.5) / 100
        page.mouse.click(box["x"] + across * box["width"], box["y"] + 100)
        assert page.inner_text(":target").startswith(f"day {batch}")

    page.set_viewport_size({"width": 320, "height": 640})
    page.reload()
    assert page.eval_on_selector("img", "image => image.naturalWidth") == 336
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
