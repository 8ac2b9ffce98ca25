import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kernelmean.io.tables import delimited
from tests.io.saving import read_saved

NAMES = ["n", "first", "last"]


def table(changes):
    rows = [[str(i), f"a{i}", f"b{i}"] for i in range(12)]
    for (i, j), cell in changes.items():
        rows[i][j] = cell
    return rows


def expected(rows):
    numbers, first, last = zip(*rows, strict=True)
    return {"n": list(map(float, numbers)), "first": list(first), "last": list(last)}


def unquoted(rows, delimiter):
    return "".join(delimiter.join(row) + "\n" for row in [NAMES, *rows])


@pytest.mark.parametrize(("delimiter", "block"), [("\t", 2**20), ("\t", 1), ("|", 30)])
@pytest.mark.parametrize(
    "changes",
    [
        {(2, 1): '"Al', (9, 1): 'Jo"'},
        {(2, 2): '"Al', (3, 2): 'Jo"'},
        {(0, 1): '"Al', (9, 2): '"Jo'},
        {(2, 1): '"', (5, 1): '"', (6, 2): '5" pipe'},
        {(2, 1): '"Al', (2, 2): 'Jo"'},
        {(2, 1): '"Al'},
        {(11, 2): '"Al'},
    ],
)
def test_every_row_of_unquoted_text_is_read(tmp_path, monkeypatch, changes, delimiter, block):
    monkeypatch.setattr(delimited, "BLOCK", block)
    rows = table(changes)
    found, notes = read_saved(tmp_path, unquoted(rows, delimiter), suffix=".tsv")
    assert found == expected(rows)
    assert f"line {min(changes)[0] + 2}: a stray quote" in notes


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    st.dictionaries(
        st.tuples(st.integers(0, 11), st.integers(1, 2)),
        st.sampled_from(["a\nb", "a\tb", 'a"b', '"a', '"a"', "a\n\nb", "a\tb\nc\td", "a\nb\tc"]),
    ),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_properly_quoted_text_is_read_as_it_was_written(tmp_path_factory, changes, quoting):
    rows, text = table(changes), io.StringIO()
    csv.writer(text, delimiter="\t", quoting=quoting).writerows([NAMES, *rows])
    folder = tmp_path_factory.mktemp("quoted")
    found, notes = read_saved(folder, text.getvalue(), suffix=".tsv", text=NAMES[1:])
    assert found == expected(rows)
    assert "stray quote" not in notes


def test_rows_within_a_quoted_cell_of_csv_get_a_note(tmp_path):
    found, notes = read_saved(tmp_path, unquoted(table({(2, 1): '"Al', (9, 1): 'Jo"'}), ","))
    assert found["n"] == [0, 1, 2, 10, 11]
    assert "line 4: a quote" in notes
    assert read_saved(tmp_path, unquoted(table({(2, 1): '"Al\nJo"'}), ","))[-1] == ""


def test_a_stray_quote_beside_proper_cells_of_several_lines_gets_a_note(tmp_path):
    rows = table({(0, 1): '"a\nb"', (2, 1): '"Al', (9, 1): 'Jo"'})
    assert "line 5: a quote" in read_saved(tmp_path, unquoted(rows, "\t"))[-1]
