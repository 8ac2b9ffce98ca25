import gzip
import pickle
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

import kernelmean as km


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, text, encoding="utf-8"):
    content = text.encode(encoding)
    Path(name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return Path(name)


def test_a_table_becomes_a_dataframe():
    save("a.csv.gz", "Doses\n\ndrug;dose;day\nA;1,5;13.01.2024\n;2;14.01.2024\nB;NA;15.01.2024\n")
    with pytest.warns(km.KernelMeanWarning, match="Doses"):
        table = km.read("a.csv.gz")
    assert isinstance(table, pl.DataFrame)
    assert table.to_dict(as_series=False) == {
        "drug": ["A", None, "B"],
        "dose": [1.5, 2, None],
        "day": [datetime(2024, 1, day) for day in (13, 14, 15)],
    }


def test_the_commands_options_are_keywords():
    path = save("a.dat", "é|1|01/02/2024\nb|-9|02/02/2024\nend\n", "cp1252")
    options = {"delimiter": "|", "date_order": "mdy", "skip_footer": 1, "encoding": "cp1252"}
    table = km.read(path, kind="table", no_header=True, missing=[-9], sheet=None, **options)
    assert table.rows() == [("é", 1, datetime(2024, 1, 2)), ("b", None, datetime(2024, 2, 2))]


def test_columns_are_chosen_as_in_the_command():
    path = save("a.csv", "n,Body Text\n1,hello there\n2,good day\n")
    assert km.read(path, ignore="n").columns == ["Body Text"]
    assert km.read(path, columns=["body_text", "n"]).columns == ["Body Text", "n"]
    assert km.read(path, columns="body_text", kind="text") == ["hello there", "good day"]


@pytest.mark.parametrize(
    ("path", "options", "message"),
    [
        ("a.csv", {"sep": ";"}, "no option 'sep'. It has .*'delimiter'"),
        ("a.csv", {"header": "first"}, r"whole number.* km.read\(path, header=...\)"),
        ("a.csv", {"header": 2, "no_header": True}, "contradict"),
        ("a.csv", {"date_order": "ydm"}, r"km.read\(path, date_order=...\)"),
        ("a.csv", {"kind": "pictures"}, "'table', 'sequences'.*kind=..."),
        ("a.csv", {"kind": "text"}, "the one column.*columns=..."),
        ("absent.csv", {}, "Cannot read absent.csv"),
        (3, {}, "path must be"),
        ([], {}, "list of files is empty"),
        (["a.csv"], {"columns": "x"}, "one table"),
    ],
)
def test_bad_arguments_are_explained(path, options, message):
    save("a.csv", "x,y\n1,2\n")
    with pytest.raises(km.InputError, match=message):
        km.read(path, **options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.fa", ">a\nACGT\n>b\nAC\n>c\nGG\n"),
        ("a.ts", "@classLabel true a b\n@data\n1,2,3:a\n1,4:b\n2,2:a\n"),
        ("a.nwk", "(a,b);(a,c);((a,b),c);"),
        ("a.soc", "# NUMBER ALTERNATIVES: 2\n2: 1,2\n1: 2,1\n"),
        ("a.graphml", "<graphml>" + '<graph><node id="a"/></graph>' * 3 + "</graphml>"),
    ],
)
def test_estimators_take_the_items(name, text):
    items = km.read(save(name, text))
    assert len(items) == 3
    assert km.mmd(items, items[::-1]) == pytest.approx(0, abs=1e-6)


def test_items_keep_their_ids_and_classes():
    reads = pickle.loads(pickle.dumps(km.read(save("a.fa", ">a x\nac\n>b\nGT\n"))))
    assert (reads, reads.ids, reads.classes) == (["AC", "GT"], ["a", "b"], None)
    assert km.read(save("a_TRAIN.tsv", "1\t0.5\t1\n2\t2\t3\n"), kind="series").classes == ["1", "2"]


@pytest.mark.filterwarnings("ignore:Reading a_TRAIN.tsv as one series a line")
def test_an_archive_s_series_are_recognised_with_every_cell_quoted():
    assert km.read(save("a_TRAIN.tsv", '"1"\t"0.5"\t"1"\n"2"\t"2"\t"3"\n')).classes == ["1", "2"]


def test_an_array_stays_an_array():
    np.save("a.npy", np.eye(2))
    assert km.read("a.npy").shape == (2, 2)


def test_each_file_in_a_list_is_one_text():
    texts = {"a.txt": "Dear all,\n\nhello.", "b.md": "Yes, please", "c": "cat"}
    items = km.read([save(name, text + "\r\n") for name, text in texts.items()])
    assert (items, items.ids) == (list(texts.values()), list(texts))
    assert km.read([save("d.txt", "> quoted\n1, 2")], kind="text") == ["> quoted\n1, 2"]


def test_each_file_in_a_list_is_one_item_of_any_kind():
    assert km.read([save("a.fa", ">a\nac\ngt"), save("b.fq", "@b\nAA\n+\nII")]) == ["ACGT", "AA"]
    assert km.read([save("a.txt", "acgt\n"), save("b.txt", "AA")]) == ["ACGT", "AA"]
    assert list(map(str, km.read([save("a.ptb", "(S a)")]))) == ["(S a)"]
    series = km.read([save("a.ts", "@classLabel true up\n@data\n1,2:up")])
    assert (series[0].tolist(), series.classes) == ([[1], [2]], ["up"])
    nx.write_graphml(nx.path_graph(3), "a.graphml")
    assert len(km.read(["a.graphml"])[0]) == 3
    np.save("a.npy", np.ones(4))
    assert km.read(["a.npy"])[0].shape == (4,)
    assert km.read(["a.npy"], kind="series")[0].shape == (4, 1)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.fa": ">a\nAC", "b.fa": ">a\nAC\n>b\nAC"}, "b.fa holds 2 items"),
        ({"a.txt": "ACGT\nACGT\n"}, "a.txt holds 2 items"),
        ({"a.fa": ">a\nAC", "b.nwk": "(a,b);"}, "a.fa as sequences but b.nwk as trees"),
        ({"a.csv": "x,y\n1,2"}, "a.csv is a table"),
        ({"a.txt": "1.5\n2.5\n"}, "a.txt is a table"),
    ],
)
def test_a_list_needs_one_item_of_one_kind_in_each_file(files, message):
    with pytest.raises(km.InputError, match=message):
        km.read([save(*file) for file in files.items()])


def test_reading_items_imports_no_heavy_library():
    save("a.fa", ">a\nAC\n")
    code = "import sys, kernelmean as km; km.read('a.fa'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "kernelmean.io.read" in loaded.split()
    assert not {"numba", "polars", "networkx", "sklearn", "matplotlib"} & set(loaded.split())
