import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelmean.core.errors import InputError
from kernelmean.io.tables import delimited, source
from kernelmean.io.text import File
from tests.io.saving import read, read_saved

HEAD = "name,mass,count\n"
ROWS = "Ann,1.5,10\nBob,-2.25,20\nCy,,30\nDee,4.0,45\n"
CLEAN = HEAD + ROWS
EXPECTED = {
    "name": ["Ann", "Bob", "Cy", "Dee"],
    "mass": [1.5, -2.25, None, 4.0],
    "count": [10, 20, 30, 45],
}
SILENT = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",,", ",NA,").replace(",", " "),
    "aligned": "  " + CLEAN.replace(",,", ",NA,").replace(",", "    "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "empty rows at the end": CLEAN + ",,\n,,\n",
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "trailing delimiters in rows": HEAD + ROWS.replace("\n", ",\n"),
    "trailing delimiter in header": "name,mass,count,\n" + ROWS,
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "quoted and padded": CLEAN.replace(",", ", ").replace("10", '"10" '),
    "commented header": "# " + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
}
NOTED = {
    "title": ("Survey\n" + CLEAN, "above the table"),
    "padded title": ("Survey,,\n,,\n" + CLEAN, "above the table"),
    "title with a comma": ("Survey, May\n" + CLEAN, "above the table"),
    "facts above": ("Rows,4,\nVersion,2,\n\n" + CLEAN, "2 lines above"),
    "comments": ("# one, two, three\n# four\n" + CLEAN, "2 lines above"),
    "comment within": (CLEAN.replace("Cy", "# later\nCy"), "comment"),
    "empty row": (CLEAN.replace("Cy", ",,\nCy"), "line 4"),
    "header again": (CLEAN.replace("Cy", HEAD + "Cy"), "repeat the header"),
    "units": (HEAD + ",kg,\n" + ROWS, "line 2"),
    "rule": (HEAD + "---,---,---\n" + ROWS, "line 2"),
    "groups above": ("Who,What,\n" + CLEAN, "above the table"),
}


@pytest.mark.parametrize("form", SILENT)
def test_form_gives_the_clean_table(tmp_path, form):
    assert read_saved(tmp_path, SILENT[form]) == (EXPECTED, "")


@pytest.mark.parametrize("form", NOTED)
def test_rows_are_skipped_with_a_note(tmp_path, form):
    content, note = NOTED[form]
    table, notes = read_saved(tmp_path, content)
    assert table == EXPECTED
    assert note in notes


@pytest.mark.parametrize(
    ("content", "message", "option"),
    [
        (CLEAN + "Total,3.25,105\n", "line 6.*--skip-footer 1", {"skip_footer": 1}),
        (CLEAN + "\nSource: us\nMade today\n", "line 7.*--skip-footer 2", {"skip_footer": 2}),
        (CLEAN + "Source: us,,\n", "--skip-footer 1", {"skip_footer": 1}),
        (CLEAN.replace("Cy", "Al,1,5,7\nCy"), "line 4: 4 fields.*--ragged", {"ragged": "skip"}),
        (CLEAN.replace("Cy", "Al,1\nCy"), "line 4: 2 fields.*--ragged pad", {"ragged": "skip"}),
        (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
        (CLEAN.encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}),
        (("Café\n" + CLEAN).encode("cp1252"), "near 'Caf.*--encoding", {"encoding": "cp1252"}),
    ],
)
def test_doubt_names_the_option_that_settles_it(tmp_path, content, message, option):
    with pytest.raises(InputError, match=message):
        read_saved(tmp_path, content)
    assert read_saved(tmp_path, content, **option)[0] == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n , \n", "is empty"),
        (HEAD, "no rows"),
        (bytes(range(256)) * 9, "--encoding"),
        (CLEAN.replace("20", '"20'), "line 3: a quote"),
        (CLEAN.replace("Bob", '"Bob').replace("Dee", '"Dee"'), "line 3: a quote"),
        ('[{"x": 1}]', "JSON"),
        ("a,b\n1,5,2,5\n2,5,3,5\n3,1,4,1\n", "2 names, but the rows have 4"),
        ("," * 60_000 + "x\n", "50,000 columns"),
    ],
    ids=range(9),
)
def test_bad_files_are_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_saved(tmp_path, content)


def test_options_override_the_guesses(tmp_path):
    assert read_saved(tmp_path, "a,b,c\n" + CLEAN, header=2) == (EXPECTED, "")
    assert read_saved(tmp_path, CLEAN.replace(",", ":"), delimiter=":") == (EXPECTED, "")
    assert read_saved(tmp_path, "a,b\nc,d\n", header=0)[0]["column1"] == ["a", "c"]
    assert read_saved(tmp_path, CLEAN + "Total,1,2\n", skip_footer=0)[0]["name"][-1] == "Total"
    table, notes = read_saved(tmp_path, CLEAN.replace(",20", ""), ragged="pad")
    assert table["count"] == [10, None, 30, 45]
    assert "1 short row" in notes


@pytest.mark.parametrize(
    ("content", "names", "note"),
    [
        (ROWS, ["column1", "column2", "column3"], "--header 1"),
        ("1,2\n2,1\n1,1\n2,2\n", ["column1", "column2"], "--header 1"),
        ("1.5,x,2\n2.5,1,3\n3.5,2,4\n1,4,5\n", ["column1", "column2", "column3"], "'x'"),
        ("p,x\ne,x\np,y\ne,y\np,y\n", ["column1", "column2"], "--header 1"),
        ("kind,cap\ne,x\np,y\ne,y\np,y\n", ["kind", "cap"], ""),
        ("Ann,Oslo\nBob,Rome\nCy,Bern\n", ["Ann", "Oslo"], "--no-header"),
        ("0,1\n0.5,1.25\n2.5,0.75\n", ["0", "1"], "--no-header"),
        ("land,2019,2020\nA,5,7\nB,9,12\n", ["land", "2019", "2020"], "--no-header"),
        (",x,y\n0,1.5,2\n1,2.5,3\n", ["Unnamed: 0", "x", "y"], ""),
        ('"x" "y"\n"1" 1.5 2\n"2" 2.5 3\n"3" 2 1\n', ["Unnamed: 0", "x", "y"], "one name short"),
        ("x,x,X\n1,2,3\n4,5,6\n", ["x", "x (2)", "X"], "repeats"),
        ("# x y\n1.5 2.5\n3.5 1.0\n", ["x", "y"], ""),
        ("body mass  full name\n1.5  Ann Lee\n2.5  Bo\n", ["body mass", "full name"], ""),
        ('"mass\n(kg)",#\n1.5,1\n2.5,2\n', ["mass (kg)", "#"], ""),
        ("#,colour\n1,#ff0000\n2,#00ff00\n", ["#", "colour"], ""),
    ],
)
def test_headers(tmp_path, content, names, note):
    table, notes = read_saved(tmp_path, content)
    assert list(table) == names
    assert note in notes if note else not notes


@pytest.mark.parametrize(
    ("content", "values", "note"),
    [
        ("x\n1\n2.5\n", [1, 2.5], ""),
        ("x\n1,5\n2,25\n3\n", [1.5, 2.25, 3], ""),
        ("x\n1 234,5\n2 000\n", [1234.5, 2000], ""),
        ('x\n1\n""\n2\n', [1, None, 2], ""),
        ("x\n1\n\n2\n\n", [1, 2], "--ragged pad"),
        ("Survey\nx\n1\n2\n3\n", [1, 2, 3], "above the table"),
        ("x\n" + "BDL\n1.5\n2\n3\n" * 3, [None, 1.5, 2, 3] * 3, "'BDL'"),
        ("x\nAnn Lee\nBo Ray\nBo Ray\n", ["Ann Lee", "Bo Ray", "Bo Ray"], ""),
        ("x\nroom 1\nroom 2\nroom 2\nroom 2\n", ["room 1", "room 2", "room 2", "room 2"], ""),
    ],
)
def test_one_column(tmp_path, content, values, note):
    table, notes = read_saved(tmp_path, content)
    assert table == {"x": values}
    assert note in notes if note else not notes


def test_empty_rows_can_be_records(tmp_path):
    assert read_saved(tmp_path, "x\n1\n\n2\n", ragged="pad")[0] == {"x": [1, None, 2]}
    assert read_saved(tmp_path, "x,y\n1,\n,\n,2\n3,4\n")[0]["x"] == [1, None, None, 3]


def test_other_totals_are_noted(tmp_path):
    assert "'Subtotal'" in read_saved(tmp_path, CLEAN.replace("Cy", "Subtotal"))[1]
    assert "--skip-footer 1" in read_saved(tmp_path, "x\n1\n2\n3\n4\n5\n15\n")[1]


def test_gzip_and_its_limits(tmp_path, monkeypatch):
    packed = gzip.compress(CLEAN.encode())
    assert read_saved(tmp_path, packed, suffix=".csv.gz") == (EXPECTED, "")
    with pytest.raises(InputError, match="Cannot read"):
        read_saved(tmp_path, packed[:-12], suffix=".csv.gz")
    monkeypatch.setattr(File.__init__, "__defaults__", (10_000,))
    with pytest.raises(InputError, match="over the limit"):
        read_saved(tmp_path, gzip.compress((HEAD + ROWS * 9999).encode()), suffix=".csv.gz")
    monkeypatch.setattr(source, "MOST_LINE", 100)
    with pytest.raises(InputError, match="has a line of over"):
        read_saved(tmp_path, "x" * 200)


@given(
    rows=st.lists(st.lists(st.text('ab1,;"\n ', max_size=4), min_size=2, max_size=2), max_size=8),
    delimiter=st.sampled_from(",;\t"),
    block=st.sampled_from([9, 40, 2**20]),
)
def test_blocks_read_what_the_csv_module_wrote(tmp_path_factory, rows, delimiter, block):
    rows = [[str(i), *row] for i, row in enumerate([*rows, ["a", "b"]])]
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter).writerows([["n", "x", "y"], *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", block)
        folder = tmp_path_factory.mktemp("blocks")
        table, _ = read_saved(folder, content.getvalue(), text=["x", "y"])
    assert table["n"] == list(range(len(rows)))
    for j, name in enumerate("xy", 1):
        assert table[name] == [row[j].strip() or None for row in rows]


def test_lines_and_footers_are_found_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 500)
    long = HEAD + '"A\nB",1.5,1\n' + ROWS * 50
    with pytest.raises(InputError, match="line 204: 2 fields"):
        read_saved(tmp_path, long + "Al,1\n" + ROWS * 20)
    table, _ = read_saved(tmp_path, long + "Total,1,2\n" + ",,\n" * 400, skip_footer=1)
    assert len(table["name"]) == 201


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("tables/winequality-red.csv", (1599, 12)),
        ("tables/penguins.csv", (344, 8)),
        ("tables/spambase.data", (4601, 58)),
        ("sequences/splice.data", (3190, 3)),
        ("hypergraphs/mushroom/table.csv", (8124, 23)),
        ("crowd/goodbooks/books.csv", (10000, 11)),
    ],
)
def test_real_tables(data, name, shape):
    table, notes = read(data / name)
    assert (len(next(iter(table.values()))), len(table)) == shape
    assert "no header" in notes if name.endswith(".data") else not notes


def test_a_title_directly_above_one_column_of_text_gets_a_note(tmp_path):
    rows = "colour\n" + "red\nblue\n" * 10
    assert read_saved(tmp_path, rows)[-1] == ""
    assert "--header" in read_saved(tmp_path, "Paint survey\n" + rows)[-1]


@pytest.mark.parametrize("gap", ["\n", ",,\n"])
def test_a_second_table_under_the_first_gets_a_note(gap, tmp_path):
    text = HEAD + ROWS * 5 + gap + "site,depth,year\nX,1.5,2020\n"
    assert "line 23: 'site, depth, year' looks like the header" in read_saved(tmp_path, text)[-1]
    assert read_saved(tmp_path, text, skip_footer=2)[-1] == ""


def test_a_spreadsheet_s_subtotals_get_a_note(tmp_path):
    assert "'East Total'" in read_saved(tmp_path, HEAD + ROWS + "East Total,3,9\n" + ROWS)[-1]


def test_the_row_that_holds_the_names_asked_for_is_the_header(tmp_path):
    text = "id,g,1,2,3\na,x,1,2,3\nb,x,,,\nc,y,3,2,1\n"
    table, notes = read_saved(tmp_path, text, text=["id"], only=["1", "3"])
    assert (table, notes) == ({"id": list("abc"), "1": [1, None, 3], "3": [3, None, 1]}, "")


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        ('5" pipe', '5" pipe'),
        (' "a,b" ', "a,b"),
        ('"a"b', "ab"),
        (' "a\nb"', "a\nb"),
        ("x^2", "x^2"),
    ],
)
def test_cells_that_polars_alone_would_misread(tmp_path, written, cell):
    table, _ = read_saved(tmp_path, CLEAN.replace("Ann", written).replace("Dee", written))
    assert table == EXPECTED | {"name": [cell, "Bob", "Cy", cell]}


def test_a_stray_quote_is_not_closed_by_a_later_block(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 100)
    with pytest.raises(InputError, match="line 6: a quote"):
        read_saved(tmp_path, CLEAN + '"Al,1,2\n"Bo",1,2\n' + ROWS * 9 + 'Jo",1,2\n')
