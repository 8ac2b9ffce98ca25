"""Segments in the result of `compare`, in its report and on the command line."""

import json

import numpy as np
import polars as pl
import pytest

import kernelmean as km
from kernelmean.cli.comparison_output import show_comparison

SITE = "<b>north"


@pytest.fixture(scope="module")
def result():
    rng, sites = np.random.default_rng(0), np.resize([SITE, "south", "east", "west"], 400)
    x, y = (
        pl.DataFrame({"site": sites, "weight": rng.normal(shift * (sites == SITE))})
        for shift in (0, 3)
    )
    return km.compare(x, y, segments="site", rng=0)


def test_the_json_holds_the_segments(result):
    (segment,) = json.loads(json.dumps(result.to_dict()))["segments"]
    assert (segment["column"], segment["where"]) == ("weight", {"site": SITE})
    assert (segment["rows"], segment["sizes"]) == (200, [100, 100])


def test_every_display_shows_them_as_text(result, capsys):
    show_comparison(result)
    assert f"site is {SITE}" in capsys.readouterr().out
    assert f"weight, where site is {SITE}" in repr(result)
    assert "site is &lt;b&gt;north" in result.to_html()


def test_a_matrix_of_segments_is_not_taken_for_the_columns_of_an_array(rng):
    (x, y), slices = rng.normal(size=(2, 400, 2)), np.column_stack([np.arange(400) % 4] * 2)
    y[::4, 0] += 3
    assert [own.column for own in km.compare(x, y, segments=(slices, slices), rng=0).segments] == [
        "0"
    ]
