import zipfile
from datetime import datetime

import pytest
import xlsxwriter

from tests.io.saving import read


def save_days(path, number_format, days, **options):
    """A table away from the corner of its sheet, whose column t has this format."""
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        sheet.write_column("C2", ["x", *range(len(days))])
        sheet.write_column("D2", ["t", *days], book.add_format({"num_format": number_format}))
    return path


def save_formulas(path, result):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Other").write_column("A1", ["z", 1])
        sheet = book.add_worksheet("Data")
        sheet.write_column("A1", ["x", 1, 2, 3])
        sheet.write_column("B1", ["y", 1.5])
        for row in (3, 4):
            sheet.write_formula(f"B{row}", f'=IF(A{row}<9,A{row},"")', None, result)
    return path


def rewrite(path, change):
    with zipfile.ZipFile(path) as package:
        parts = {name: package.read(name).decode() for name in package.namelist()}
    with zipfile.ZipFile(path, "w") as package:
        for name, text in parts.items():
            package.writestr(change(name), change(text))


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize("shown", [46, "[h]:mm", "[Red][mm]:ss.0", "h:mm", 'd "days" hh:mm'])
def test_durations_are_read_in_seconds(tmp_path, shown, date_1904):
    days = [0.5, 1, 1.25, None, 60.5, -0.25, 1.234 / 86_400]
    path = save_days(tmp_path / "t.xlsx", shown, days, date_1904=date_1904)
    table, notes = read(path)
    assert (table["t"], notes) == ([43_200, 86_400, 108_000, None, 5_227_200, -21_600, 1.234], "")


@pytest.mark.parametrize("date_1904", [False, True])
def test_times_of_day_are_read_as_in_a_text_file(tmp_path, date_1904):
    path = save_days(tmp_path / "t.xlsx", "h:mm AM/PM", [0, 0.25, 0.75], date_1904=date_1904)
    (tmp_path / "t.csv").write_text("x,t\n0,00:00:00\n1,06:00:00\n2,18:00:00\n")
    assert read(path) == read(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("days", "cells"),
    [
        ([0.25, 1, 1.5, 4.125, -0.5], ["6:00:00", "24:00:00", "36:00:00", "99:00:00", "-12:00:00"]),
        ([0.25, 24.5 / 24, 10], ["6:00", "24:30", "240:00"]),
        ([0.25, 1.5, -0.25], ["0 days 06:00:00", '"1 day, 12:00:00"', "-1 days +18:00:00"]),
        ([0.25, 0.5], ["6:00", "12:00"]),
    ],
)
def test_durations_match_their_export_as_text(tmp_path, days, cells):
    (tmp_path / "t.csv").write_text("x,t\n" + "".join(f"{i},{c}\n" for i, c in enumerate(cells)))
    a, b, _ = read(save_days(tmp_path / "t.xlsx", "[h]:mm:ss", days), tmp_path / "t.csv")
    assert a["t"] == b["t"] == [round(day * 86_400) for day in days]


def test_durations_match_whether_or_not_any_reaches_a_day(tmp_path):
    short = save_days(tmp_path / "a.xlsx", "[h]:mm", [0.25, 0.5])
    a, b, notes = read(short, save_days(tmp_path / "b.xlsx", "[h]:mm", [0.25, 1.5]))
    assert (a["t"], b["t"], notes) == ([21_600, 43_200], [21_600, 129_600], "")


@pytest.mark.parametrize(
    ("shown", "day", "expected"),
    [
        ("yyyy-mm-dd hh:mm", 1.25, datetime(1900, 1, 1, 6)),
        ("dd/mm hh:mm", 367.5, datetime(1901, 1, 1, 12)),
        ("[$-x-sysdate]dddd", 367, datetime(1901, 1, 1)),
        ("hh:mm", 45_292.5, datetime(2024, 1, 1, 12)),
    ],
)
def test_dates_stay_dates(tmp_path, shown, day, expected):
    assert read(save_days(tmp_path / "t.xlsx", shown, [day, day]))[0]["t"] == [expected] * 2


@pytest.mark.parametrize("saved", ["<v></v>", "<v/>", "<v />", ""])
def test_formulas_without_a_result_get_a_note(tmp_path, saved):
    path = save_formulas(tmp_path / "t.xlsx", "")
    rewrite(path, lambda text: text.replace("<v></v>", saved).replace("sheet2.xml", "sheet7.xml"))
    table, notes = read(path, sheet="Data")
    assert table["y"] == [1.5, None, None]
    assert "2 formulas with no saved result, read as missing; the first is B3" in notes
    assert read(path, sheet="Other")[-1] == ""


def test_formulas_that_were_never_calculated_get_a_note(tmp_path):
    path = save_formulas(tmp_path / "t.xlsx", 0)
    assert "2 formulas with the result 0" in read(path, sheet="Data")[-1]
    rewrite(path, lambda text: text.replace(' fullCalcOnLoad="1"', ""))
    assert read(path, sheet="Data")[-1] == ""


def test_formulas_with_a_result_get_no_note(tmp_path):
    path = save_formulas(tmp_path / "t.xlsx", 2.5)
    assert read(path, sheet="Data") == ({"x": [1, 2, 3], "y": [1.5, 2.5, 2.5]}, "")
    path = save_formulas(tmp_path / "t.xlsx", "empty")
    rewrite(path, lambda text: text.replace("<v>empty</v>", "<v></v>"))
    assert read(path, sheet="Data") == ({"x": [1, 2, 3], "y": [1.5, None, None]}, "")
