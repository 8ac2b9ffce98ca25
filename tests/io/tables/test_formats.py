import zipfile
from datetime import date

import polars as pl
import pytest
import xlsxwriter

from kernelmean.core.errors import InputError
from kernelmean.io.tables import json_lines, workbook_xml
from tests.io.saving import read, read_saved

TABLE = pl.DataFrame(
    {
        "id": [7, 8, 9],
        "x": [1.234, None, 1.23456789012e-11],
        "kind": ["a", None, "b"],
        "ok": [True, False, None],
        "day": [date(2024, 1, 2), date(2024, 3, 4), None],
    }
)
WRITERS = {
    "t.parquet": TABLE.write_parquet,
    "t.xlsx": TABLE.write_excel,
    "t.jsonl": TABLE.write_ndjson,
}


def save_book(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 1, row)
    return path


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_what_csv_does(tmp_path, name):
    TABLE.write_csv(tmp_path / "t.csv")
    WRITERS[name](tmp_path / name)
    assert read(tmp_path / name) == read(tmp_path / "t.csv")
    assert read(tmp_path / name, text=["id", "day"], only=[])[0] == {
        "id": ["7", "8", "9"],
        "day": ["2024-01-02", "2024-03-04", None],
    }


@pytest.mark.parametrize("suffix", [".parquet", ".xlsx", ".jsonl", ".xls"])
@pytest.mark.parametrize("content", [b"", b"x,y\n1,2\n", b"PAR1" + bytes(range(200)) + b"PAR1"])
def test_junk_is_refused(tmp_path, suffix, content):
    with pytest.raises(InputError, match=f"a{suffix}"):
        read_saved(tmp_path, content, suffix=suffix)


@pytest.mark.parametrize("block", [1, 2**20])
def test_json_lines(tmp_path, monkeypatch, block):
    monkeypatch.setattr(json_lines, "_BLOCK", block)
    content = '{"x": 1, "r": {"a": {"b": 2}}}\n\n{"x": "NA", "r": null, "l": [1]}\n{"x": 2.5}'
    table, notes = read_saved(tmp_path, content, suffix=".jsonl")
    assert table == {"x": [1, None, 2.5], "r.a.b": [2, None, None]}
    assert "Left out 'l'" in notes


@pytest.mark.parametrize("block", [1, 2**20])
def test_json_lines_with_empty_records_and_odd_keys(tmp_path, monkeypatch, block):
    monkeypatch.setattr(json_lines, "_BLOCK", block)
    table, _ = read_saved(tmp_path, '{}\n{"": 1, "^a$": [1], "a": "x"}\n{"a": 2}', suffix=".jsonl")
    assert table == {"Unnamed: 0": [None, 1, None], "a": [None, "x", "2"]}


def test_json_lines_as_python_writes_them(tmp_path):
    content = f'{{"x": NaN, "n": {2**60 + 1}, "t": "a\\ud83d"}}\n{{"x": 1.5, "n": {2**200}}}'
    table, _ = read_saved(tmp_path, content, suffix=".jsonl")
    assert table == {"x": [None, 1.5], "n": [str(2**60 + 1), str(2**200)], "t": ["a\\ud83d", None]}


@pytest.mark.parametrize("depth", [20, 100_000])
def test_deep_json_is_refused(tmp_path, depth):
    with pytest.raises(InputError, match=r"line 2.*nested"):
        read_saved(tmp_path, "{}\n" + '{"a":' * depth + "1" + "}" * depth, suffix=".jsonl")


def test_sheets_titles_and_mixed_cells(tmp_path):
    rows = [[], ["Survey"], [], ["x", 2020], [1.5, "a"], ["2,5", 7], ["oops", "b"], [4, "c"]]
    path = save_book(tmp_path / "t.xlsx", About=[["Read me"]], Data=rows, More=[["y"], [1]])
    table, notes = read(path)
    assert table == {"x": [1.5, 2.5, None, 4], "2020": ["a", "7", "b", "c"]}
    assert "--sheet" in notes
    assert "row 7" in notes
    assert read(path, sheet="more") == read(path, sheet="3") == ({"y": [1]}, "")
    assert read(path, sheet="Data", header=4)[0] == table
    with pytest.raises(InputError, match="'About', 'Data', 'More'"):
        read(path, sheet="Other")


def test_decimal_option_leaves_a_sheets_numbers_alone(tmp_path):
    path = save_book(tmp_path / "t.xlsx", Data=[["x", "y"], [1.234, "1.234"], [2, "2"]])
    assert read(path, decimal=",")[0] == {"x": [1.234, 2], "y": [1234, 2]}


def test_numbers_typed_as_text_in_a_sheet_take_the_decimal_mark_of_the_others(tmp_path):
    rows = [["x", "n", "y"], ["58,67", "4.366", 1.234], ["83,6", 705, 2.5]]
    table, notes = read(save_book(tmp_path / "t.xlsx", Data=rows))
    assert table == {"x": [58.67, 83.6], "n": [4366, 705], "y": [1.234, 2.5]}
    assert "is read as 4366" in notes


def test_workbooks_that_would_fill_memory_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "t.xlsx"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="1,048,576 rows and 16,384 columns"):
        read(path)
    monkeypatch.setattr(workbook_xml, "MOST_UNPACKED", 2**20)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("xl/sharedStrings.xml", bytes(2**21))
    with pytest.raises(InputError, match="unpacks to over"):
        read(path)


def test_error_cells_get_a_note_for_their_own_sheet(tmp_path):
    path = tmp_path / "a.xlsx"
    with xlsxwriter.Workbook(path) as book:
        for name, value in (("Good", 2.5), ("Bad", "#DIV/0!")):
            sheet = book.add_worksheet(name)
            sheet.write_column("A1", ["x", 1, 2, 3])
            sheet.write_column("B1", ["y", 1.5, None, 3.5])
            sheet.write_formula("B3", "=5/2", None, value)
    assert read(path, sheet="Good")[-1] == ""
    table, notes = read(path, sheet="Bad")
    assert table["y"] == [1.5, None, 3.5]
    assert "1 error cell" in notes
    assert "the first is B3" in notes
