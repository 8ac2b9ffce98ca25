from datetime import datetime
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelmean.core.errors import InputError
from kernelmean.io.tables import delimited
from tests.io.saving import column, read_saved


@pytest.mark.parametrize(
    ("written", "values"),
    [
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1 234,5", "2\u202f000", "1'000"], [1234.5, 2000, 1000]),
        (["1,234,567", "1,234", "12,34,567"], [1234567, 1234, 1234567]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["$1.50", "-$2", "$-3", "($4.25)"], [1.5, -2, -3, -4.25]),
        (["1,5 €", "2 €"], [1.5, 2]),
        (["12 kg", "7.5kg"], [12, 7.5]),
        (["12.3%", "7 %"], [0.123, 0.07]),
        (["−1.5", "2-", "(3)", "+4", "５"], [-1.5, -2, -3, 4, 5]),
        (["1e3", "1,5E-3", "1,234e2"], [1000, 0.0015, 123.4]),
        (["inf", "-Infinity", "1"], [inf, -inf, 1]),
        (["1", "NA", "n/a", "NaN", "None", "?", "-", "#N/A", "", "2"], [1, *[None] * 8, 2]),
        (["TRUE", "false", "True", "NA"], ["true", "false", "true", None]),
        ([" a", "a ", "e\u0301", "é"], ["a", "a", "é", "é"]),
        (["None", "Mild", "NA"], ["None", "Mild", None]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["1.2.10", "1.3.11", "2.1.12"], ["1.2.10", "1.3.11", "2.1.12"]),
    ],
)
def test_cells_that_need_no_note(tmp_path, written, values):
    table, notes = read_saved(tmp_path, column(written))
    assert (table["x"], notes) == (values, "")


@pytest.mark.parametrize(
    ("written", "values", "note"),
    [
        (["EU", "NA", "AS"], ["EU", "NA", "AS"], "--missing NA"),
        (["red", "NA", ""], ["red", None, None], "'NA'"),
        (["male", "Male", "MALE.", "Male"], ["Male"] * 4, "one level"),
        (["1", "2", "3+", "2", "3+", "01"], ["1", "2", "3+", "2", "3+", "01"], "'3+'"),
        (["1.5", "2.5", "<1", "3.5", "<1"], [1.5, 2.5, None, 3.5, None], "2 other cells"),
        (["$1", "€2"], ["$1", "€2"], "mixes the units"),
        (
            ["9007199254740993", "9007199254740992"],
            ["9007199254740993", "9007199254740992"],
            "long",
        ),
    ],
)
def test_cells_that_get_a_note(tmp_path, written, values, note):
    table, notes = read_saved(tmp_path, column(written))
    assert table["x"] == values
    assert note in notes


def test_late_cells_decide_the_type(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 100_000)
    table, notes = read_saved(tmp_path, column([*range(30_000), 1.5, "NA"]))
    assert (table["x"][-3:], notes) == ([29_999, 1.5, None], "")


@pytest.mark.parametrize("first", [0, 0.5])
def test_one_word_among_many_numbers(tmp_path, first):
    table, notes = read_saved(tmp_path, column([first, *range(1, 10_000), "oops", 3]))
    assert table["x"][-3:] == [9_999, None, 3]
    assert "'oops'" in notes
    assert "line 10,002" in notes


@given(st.lists(st.floats(allow_nan=False), max_size=6), st.sampled_from(".,"), st.booleans())
def test_floats_come_back_exactly_by_either_route(tmp_path_factory, values, mark, plain):
    written = [repr(value).replace(".", mark) for value in [0.5, *values]]
    content = column([*written, "-1" if plain else "(1)"], ";")
    assert read_saved(tmp_path_factory.mktemp("f"), content)[0]["x"] == [0.5, *values, -1]


@pytest.mark.parametrize(
    ("written", "delimiter", "point", "comma"),
    [(["1,234", "7"], ",", 1234, 1.234), (["1.234", "7"], ";", 1.234, 1234)],
)
def test_thousands_or_decimals(tmp_path, written, delimiter, point, comma):
    content = column(written, delimiter)
    with pytest.raises(InputError, match=r"line 2.*--decimal"):
        read_saved(tmp_path, content)
    assert read_saved(tmp_path, content, decimal=".")[0]["x"] == [point, 7]
    assert read_saved(tmp_path, content, decimal=",")[0]["x"] == [comma, 7]
    assert list(read_saved(tmp_path, content, ignore=["x"])[0]) == ["n"]


def test_other_columns_show_the_decimal_mark(tmp_path):
    table, notes = read_saved(tmp_path, "x;y;z\n0,5;1,234;1.234\n1,5;2,500;900\n")
    assert (table["y"], table["z"]) == ([1.234, 2.5], [1234, 900])
    assert "'1.234'" in notes
    a, b, _ = read_saved(tmp_path, "x,y\n1.234,0.5\n", "x;y\n1,234;1\n", decimal=",")
    assert a["x"] == b["x"] == [1.234]


def test_named_missing_words_replace_the_usual_ones(tmp_path):
    table, _ = read_saved(tmp_path, "x,y\n-999.0,NA\n1.5,nix\nnix,a\n", missing=("-999", "nix"))
    assert table == {"x": [None, 1.5, None], "y": ["NA", None, "a"]}


def test_a_word_for_missing_among_numbers_is_one_among_categories(tmp_path):
    table, notes = read_saved(tmp_path, "x,y\n1,a\nNone,None\n2,b\n")
    assert table["y"] == ["a", None, "b"]
    assert "--missing" in notes


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%m/%d/%y"),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT", "%Y年%m月%d日"),
        *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%m/%d/%Y %I:%M %p"),
    ],
)
def test_spellings_of_dates(tmp_path, form):
    written = [t.strftime(form) for t in (datetime(2024, 1, 2, 0, 5), datetime(1999, 3, 25, 14))]
    table, notes = read_saved(tmp_path, column([*written, "NA"]))
    assert (table["x"], notes) == ([*(datetime.strptime(w, form) for w in written), None], "")


def test_zones_and_months(tmp_path):
    table, _ = read_saved(tmp_path, column(["2024-01-02T03:00+01:30", "2024-02", "Sept 2023"]))
    assert table["x"] == [datetime(2024, 1, 2, 1, 30), datetime(2024, 2, 1), datetime(2023, 9, 1)]


def test_day_or_month_first_stops_only_a_column_that_is_asked_for(tmp_path):
    content = column(["01/02/2024", "03/04/2024"])
    assert "--date-order" in read_saved(tmp_path, content)[1]
    with pytest.raises(InputError, match=r"01/02/2024.*line 2.*--date-order"):
        read_saved(tmp_path, content, only=["x"])
    for order, first in (("dmy", datetime(2024, 2, 1)), ("mdy", datetime(2024, 1, 2))):
        table, notes = read_saved(tmp_path, content, only=["x"], date_order=order)
        assert (table["x"][0], notes) == (first, "")


@pytest.mark.parametrize("words", [["1.0", "0.0"], ["WAHR", "FALSCH"], ["VRAI", "FAUX"]])
def test_truth_values_match_as_other_programs_save_them(words, tmp_path):
    first, second, notes = read_saved(tmp_path, column(["True", "False"] * 5), column(words * 5))
    assert first == second
    assert "read as true and false" in notes
