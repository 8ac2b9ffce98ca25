import io
import subprocess
import sys
import warnings

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import kernelmean as km
from kernelmean.report.text import label, width
from kernelmean.report.ticks import date_ticks, number_ticks
from tests.report.pages import AWKWARD, Page


def titled(figure, title):
    return next(axes for axes in figure.axes if axes.get_title("left") == title)


def test_a_comparison_draws_its_own_numbers(orders):
    figure = orders.plot()
    assert isinstance(figure, Figure)
    price = next(column for column in orders.columns if column.name == "price")
    first, second, *beside = titled(figure, "price").patches
    wild = 1 / 200  # the price of 999, which moves from the last bin to a bar of its own
    expected = np.array(price.histogram.shares)
    expected[0, -1] -= wild
    np.testing.assert_allclose([first.get_data().values, second.get_data().values], expected)
    assert [bar.get_height() for bar in beside] == pytest.approx([wild, 0, *price.missing])
    assert first.get_hatch() != second.get_hatch()
    assert titled(figure, "Could it be chance?").lines[0].get_xdata()[0] == (
        orders.ordinary_test.statistic
    )


def test_the_title_gives_equivalence_and_segments(rng):
    x, y = (pd.DataFrame({"v": rng.normal(size=300), "shop": [*"abc"] * 100}) for _ in "xy")
    y.loc[y.shop == "b", "v"] += 3
    result = km.compare(x, y, margin=0.1, segments="shop", rng=0)
    title = " ".join(result.plot().get_suptitle().split())
    assert "Equivalence to within 0.1 is not shown" in title
    assert f"v, where {result.segments[0].place}" in title


def test_a_propagation_draws_its_own_numbers(classes):
    axes = next(a for a in classes.plot().axes if a.get_title("left").startswith("Item "))
    node = int(axes.get_title("left").removeprefix("Item "))
    assert not classes.labelled[node]
    drawn = [bar.get_width() for bar in axes.containers[1]]
    np.testing.assert_allclose(drawn, classes.distributions.probabilities()[node])


def test_awkward_text_saves(awkward):
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # no font for a script
        figure = awkward.plot()
        figure.savefig(io.BytesIO(), format="raw", dpi=30)
    assert titled(figure, AWKWARD[1])


@pytest.mark.parametrize(
    ("options", "title"),
    [
        ({}, "Could it be chance?"),
        ({"contamination": 0.02}, "Could it be bad rows?"),
        ({"contamination": 0.02, "method": "dc"}, "Could it be chance?"),
        ({"method": "monk"}, "Could it be chance?"),
    ],
)
def test_two_sample_tests(rng, options, title):
    result = km.two_sample_test(rng.normal(size=200), rng.normal(3, size=200), rng=0, **options)
    assert titled(result.plot(), title)
    assert result.method in Page(result._repr_html_()).text


def test_the_users_settings_do_not_reach_a_figure(rng):
    result = km.independence_test(*rng.normal(size=(2, 30)), rng=0)
    plain = result.plot()._repr_png_()
    assert plain.startswith(b"\x89PNG")
    with mpl.rc_context({"text.usetex": True, "font.size": 30, "axes.grid": True}):
        assert result.plot()._repr_png_() == plain
    assert Page(result._repr_html_()).text.startswith("Test of independence")


def test_a_notebook_gets_a_light_fragment(orders, awkward, classes):
    for result in (orders, awkward, classes):
        html = result._repr_html_()
        assert len(html) < 15_000
        assert {tag for tag, _ in Page(html).tags} <= {
            *("div", "p", "strong", "table", "tr", "th", "td", "bdi")
        }
    assert orders.columns[0].summary in Page(orders._repr_html_()).text
    assert AWKWARD[0] in Page(awkward._repr_html_()).text
    assert str(classes.evaluation) in Page(classes._repr_html_()).text


def test_only_a_drawing_of_graphs_imports_networkx():
    code = "import sys, kernelmean.report.differences; assert 'networkx' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_matplotlib_is_imported_late_and_pyplot_never():
    code = """
import sys, numpy
from kernelmean import IndependenceResult
result = IndependenceResult(1.0, 0.5, numpy.arange(9.0), None, None, "permutation")
result._repr_html_()
assert "matplotlib" not in sys.modules
result.plot()
assert "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("low", [-3.0, 0.0, 1.7e9])
@pytest.mark.parametrize("span", [1e-3, 1.0, 90.0, 4e4, 3e6, 1e8, 1e11])
def test_ticks_are_in_range_and_differ(low, span):
    for ticks_of in [number_ticks] + [date_ticks] * (span >= 1):
        ticks, texts = ticks_of(low, low + span)
        assert len(set(texts)) == len(ticks) >= 1
        assert low <= min(ticks) <= max(ticks) <= low + span


def test_ticks_say_where_they_are():
    places, texts = number_ticks(0.9901, 1.0, room=20)
    assert texts == ["0.992", "0.996", "1"]
    assert places == pytest.approx([0.992, 0.996, 1])
    assert date_ticks(0, 70 * 86400)[1] == ["1970-01", "1970-02", "1970-03"]


def test_a_long_label_keeps_both_ends():
    assert label("exports/2024/" * 9 + "march.csv", 20) == "exports/20…march.csv"
    assert width(label("価" * 50, 20)) <= 20
