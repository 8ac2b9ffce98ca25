from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

from kernelmean.core.errors import InputError
from kernelmean.io.contents import Wanted, read_contents
from kernelmean.io.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name, **wanted):
    return read_contents([Path(name)], Wanted(**wanted), ReadOptions())[0]


def places(name):
    file = read(name)
    return [file.places.of(row) for row in range(len(file.values))]


def test_declared_types_are_matched_to_the_names_in_the_file():
    Path("a.csv").write_text("Zip Code,day,x,id\n007,20240102,1,a\n7,20240103,2,b\n")
    types = {"zip_code": "category", "DAY": "date", "x": "number", "id": "id", "typo": "date"}
    file = read("a.csv", types=types, ignore=["x"], keys=["id"])
    assert file.values[0] == {"Zip Code": "007", "day": datetime(2024, 1, 2)}
    assert file.types == {"Zip Code": "category", "day": "date", "typo": "date"}


def test_only_tables_have_types_and_places():
    Path("a.fasta").write_text(">a\nACGT\n")
    assert read("a.fasta").places is None
    with pytest.raises(InputError, match="is for tables"):
        read("a.fasta", types={"x": "number"})


def test_places_in_text():
    Path("a.csv").write_text('Survey\n\nx,y\n1,"two\nlines"\n\n# remark\n2,b\nx,y\n3,c\n')
    assert places("a.csv") == ["line 4", "line 8", "line 10"]
    Path("a.jsonl").write_text('{"x": 1}\n\n{"x": 2}\n')
    assert places("a.jsonl") == ["line 1", "line 3"]


def test_places_in_a_sheet_and_in_parquet():
    table = pl.DataFrame({"x": [1.5, 2.5], "y": ["a", "b"]})
    table.write_excel("a.xlsx", position="B3")
    assert places("a.xlsx") == ["row 4", "row 5"]
    table.write_parquet("parts/0.parquet", mkdir=True)
    table[:1].write_parquet("parts/1.parquet")
    assert places("parts/0.parquet") == ["row 1", "row 2"]
    assert places("parts") == ["row 1 of 0.parquet", "row 2 of 0.parquet", "row 1 of 1.parquet"]
