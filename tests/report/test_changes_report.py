"""The page, the figure and the notebook's display of `change_points`."""

import numpy as np
import polars as pl
import pytest

import kernelmean as km
from tests.report.pages import AWKWARD, Page


@pytest.fixture(scope="module")
def result():
    """The price rises in 1930, and is once wild."""
    price = np.random.default_rng(0).normal(np.repeat([10, 20], [30, 80]))
    price[70] = 9999
    table = pl.DataFrame({"year": range(1900, 2010), "price": price})
    return km.change_points(table, time="year", rng=0)


def test_the_page_has_the_answer_the_chart_and_the_change(result, tmp_path):
    html = result.to_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text("utf-8") == html
    page = Page(html)
    for text in "1 change:", "year 1930", "price: median", "far off the scale":
        assert text in page.text
    assert {"change", "year"} <= set(page.picture("level of each segment"))


def test_the_figure_marks_the_change(result):
    [axes] = [own for own in result.plot().axes if own.lines]
    [[start, stop]] = axes.collections[0].get_segments()
    assert start[0] == stop[0] == 1930
    assert axes.get_ylim()[1] < 100


def test_the_notebook_and_the_console_show_the_change(result):
    for text in Page(result._repr_html_()).text, repr(result):
        assert "At year 1930" in text
        assert "price: median" in text


def test_doubtful_changes_are_drawn_and_explained(rng):
    x = rng.normal(np.repeat([0, 50, 0], [45, 10, 45]))
    page = Page(km.change_points(x, contamination=0.1, rng=0).to_html())
    assert "Inconclusive:" in page.text
    assert "--contamination 0" in page.text
    assert page.picture("change that bad rows could explain")


@pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")
@pytest.mark.parametrize("form", ["table", "strings"])
def test_the_users_text_stays_text(form, rng):
    x = [AWKWARD[0]] * 15 + [AWKWARD[1]] * 15
    options = {}
    if form == "table":
        columns = {AWKWARD[6]: x, AWKWARD[3]: rng.normal(np.repeat([0, 9], 15))}
        x, options = pl.DataFrame(columns | {AWKWARD[1]: range(30)}), {"time": AWKWARD[1]}
    result = km.change_points(x, rng=0, **options)
    for page in map(Page, [result.to_html(), result._repr_html_()]):
        assert "<script>alert" in page.text
        assert not [tag for tag, own in page.tags if tag == "script" or "onclick" in own]
    assert "\x1b" not in repr(result)
    result.plot().draw_without_rendering()
