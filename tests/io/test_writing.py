import csv
from pathlib import Path

import numpy as np
import pytest

from kernelmean.core.errors import InputError
from kernelmean.io.writing import check_outputs, check_writable, write_csv, write_text


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    path = tmp_path / "out.csv"
    risky = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", "-1+1", "-1,A1"]
    safe = [-1.5, np.float64(-2), "-3e2", "-1,5", "+5%", None, np.nan, "a,\nb", "é"]
    assert write_csv(path, risky, [risky, safe]) == 2 * len(risky)
    with path.open(newline="", encoding="utf-8") as file:
        header, first, second = csv.reader(file)
    assert header == first == ["'" + cell for cell in risky]
    assert second == ["-1.5", "-2.0", "-3e2", "-1,5", "+5%", "", "", "a,\nb", "é"]


def test_a_failure_leaves_the_old_file(tmp_path):
    def rows():
        yield [1]
        raise KeyboardInterrupt

    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_csv(path, ["x"], rows())
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_permissions_and_links_are_as_for_a_plain_write(tmp_path):
    plain, path, link = tmp_path / "plain", tmp_path / "out", tmp_path / "link"
    plain.touch()
    write_text(path, "one")
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o600)
    link.symlink_to(path)
    write_text(link, "two")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("two", 0o600)


def test_unwritable_paths(tmp_path):
    for path in (tmp_path, tmp_path / "absent" / "out.csv"):
        with pytest.raises(InputError, match="Cannot write"):
            check_writable(path, [])
        with pytest.raises(InputError, match="Cannot write"):
            write_text(path, "x")
    check_writable(tmp_path / "new.csv", [tmp_path / "absent.csv"])
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_overwritten(tmp_path):
    (tmp_path / "in.csv").touch()
    (tmp_path / "link.csv").symlink_to(tmp_path / "in.csv")
    with pytest.raises(InputError, match="one of the input files"):
        check_writable(tmp_path / "link.csv", [tmp_path / "in.csv"])


def test_the_file_that_takes_standard_output_is_not_replaced(tmp_path, monkeypatch):
    path = tmp_path / "log"
    monkeypatch.chdir(tmp_path)
    with path.open("w") as log, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", log)
        log.write("before ")
        write_text(path, "named ")
        write_text(Path("-"), "dash")
    assert path.read_text() == "before named dash"
    assert list(tmp_path.iterdir()) == [path]


def test_two_outputs_cannot_name_one_file(tmp_path):
    outputs = {"--out": tmp_path / "a", "--json": None, "--report": tmp_path / "." / "a"}
    with pytest.raises(InputError, match="--out and --report both name"):
        check_outputs(outputs, [])
