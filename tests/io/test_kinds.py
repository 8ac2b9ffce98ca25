import gzip
import io
import sys
from pathlib import Path

import numpy as np
import pytest

import kernelmean as km
from kernelmean import InputError
from kernelmean.io.kinds import formats_of, read_collections

SEQUENCES = [">a\nmkv\n\ufeff>b\nMW\nL\n", "@a\nmkv\n+\n>>>\n@b\nMWL\n+\nIII\n", "mkv\r\nMWL\n"]
SERIES = ["@classLabel true 1 2\n@data\n0.5,1:1\n2,3:2\n", "1\t0.5\t1\n2\t2\t3\n"]


@pytest.fixture
def read(tmp_path, monkeypatch):
    """The items of the first of these files, each a name and a text. '-' is standard input."""
    monkeypatch.chdir(tmp_path)

    def read(files, kind=None):
        for name, text in files.items():
            if name == "-":
                monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
            else:
                Path(name).write_bytes(text.encode())
        paths = list(map(Path, files))
        formats = formats_of(paths, kind, None, by=None, columns=False)
        return read_collections(paths, formats, None)[0].items

    return read


@pytest.mark.parametrize("text", SEQUENCES)
def test_sequences_are_read_in_any_format_from_a_pipe_or_a_file(read, text):
    assert read({"-": text, "b.fa": SEQUENCES[0]}) == ["MKV", "MWL"]
    assert read({"-": text}, "sequences") == read({"a.dat": text}, "protein") == ["MKV", "MWL"]


@pytest.mark.parametrize("text", SERIES)
def test_series_are_read_in_either_format_from_a_pipe(read, text):
    for items in read({"-": text, "b.ts": SERIES[0]}), read({"-": text}, "series"):
        np.testing.assert_array_equal(np.squeeze(items), [[0.5, 1], [2, 3]])


def test_lines_lose_their_case_only_beside_sequences(read):
    with pytest.warns(match="one string a line"):
        assert read({"a.seq": SEQUENCES[2], "b.fa": SEQUENCES[0]}) == ["MKV", "MWL"]
    assert read({"a.txt": SEQUENCES[2]}, "text") == ["mkv", "MWL"]


def test_a_series_file_that_is_cut_short_is_refused(read):
    whole = "1,0.5,1,2\n" * 9
    with pytest.raises(InputError, match="line 10: 3 values, but every other line has 4"):
        read({"a": whole + "2,0.5,1"}, "series")
    assert len(read({"a": whole + "2,0.5,1,NaN"}, "series")[-1]) == 2


def test_kind_series_reads_the_rows_of_an_array(read):
    np.save("a.npy", [[0.5, 1, np.nan], [2, 3, 4]])
    paths = [Path("a.npy")]
    formats = formats_of(paths, "series", None, by=None, columns=False)
    assert [item.shape for item in read_collections(paths, formats, None)[0].items] == [
        (2, 1),
        (3, 1),
    ]
    with pytest.raises(InputError, match="--kernel kendall"):
        formats_of(paths, "rankings", None, by=None, columns=False)


def test_two_files_must_agree_on_the_column_of_classes(read):
    with pytest.warns(match="first column of a holds classes, but that of b is a step"):
        read({"a": "1,2,3\n2,2,3", "b": "0.5,2,3\n2,2,3"}, "series")


@pytest.mark.parametrize("start", ["[&R] ", "[&U]", "[&W 1/2] [&R] ", "[tree 1]\n"])
def test_newick_may_start_with_comments(read, start):
    tree = "((a,b),c);\n"
    assert read({"a.txt": (start + tree) * 3}) == read({"a.nwk": tree * 3})


@pytest.mark.parametrize("name", ["a.xml", "a.txt"])
def test_graphml_is_found_under_other_names(read, name):
    text = "<!--" + "a licence\n" * 9 + '--><graphml><graph><node id="a"/></graph></graphml>'
    assert read({name: text}) == read({"a.graphml": text})


def test_a_ts_line_without_a_class_may_end_with_a_colon(read):
    found = read({"a.ts": "@classLabel false\n@data\n1,2:3,4:\n5,6:7,8\n"})
    np.testing.assert_array_equal(found, [[[1, 3], [2, 4]], [[5, 7], [6, 8]]])


def test_files_from_bgzip_are_read(tmp_path):
    for name, blocks in {
        "a.fa.bgz": [b">a\nAC", b"GT\n"],
        "a.tsv.BGZ": [b"u\tv\n1", b"\t2\n"],
    }.items():
        (tmp_path / name).write_bytes(b"".join(map(gzip.compress, [*blocks, b""])))
    assert km.read(tmp_path / "a.fa.bgz") == ["ACGT"]
    assert km.read(tmp_path / "a.tsv.BGZ").rows() == [(1, 2)]
