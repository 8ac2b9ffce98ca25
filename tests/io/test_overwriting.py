from pathlib import Path

import pytest

from kernelmean.core.errors import InputError
from kernelmean.io.writing import check_writable

FILES = (
    "parts/year=1/deep/p.parquet parts/_metadata parts/earlier.html parts/earlier.csv trees/a.nwk "
    "tu/D_A.txt tu/D_graph_indicator.txt tu/D_graph_labels.txt tu/notes.txt far.nwk"
)


@pytest.fixture(autouse=True)
def _folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in map(Path, FILES.split()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    Path("soft.csv").symlink_to("trees/a.nwk")
    Path("hard.csv").hardlink_to("tu/D_graph_labels.txt")
    Path("trees/b.nwk").symlink_to("../far.nwk")
    Path("alias").symlink_to("parts")
    Path("dangling.csv").symlink_to("trees/new.nwk")


@pytest.mark.parametrize(
    ("output", "source"),
    [
        ("parts/year=1/deep/p.parquet", "parts"),
        ("parts/year=1/deep/p.parquet", "alias"),
        ("alias/_metadata", "parts"),
        ("soft.csv", "trees"),
        ("far.nwk", "trees"),
        ("hard.csv", "tu"),
        ("hard.csv", "tu/D_A.txt"),
        ("trees/../tu/D_graph_indicator.txt", "tu/D_A.txt"),
    ],
)
def test_a_file_of_an_input_is_refused(output, source):
    with pytest.raises(InputError, match=f"one of the input files.*{source}"):
        check_writable(Path(output), [None, Path(source)])


@pytest.mark.parametrize(
    ("output", "source"),
    [
        ("alias/year=1/new.parquet", "parts"),
        ("dangling.csv", "trees"),
        ("tu/D_node_labels.txt", "tu"),
        ("tu/D_node_labels.txt", "tu/D_A.txt"),
    ],
)
def test_a_new_file_that_would_be_read_next_time_is_refused(output, source):
    with pytest.raises(InputError, match="the next run would read it"):
        check_writable(Path(output), [Path(source)])


def test_results_may_be_kept_beside_the_data():
    for name in ["parts/earlier.html", "parts/earlier.csv", "parts/n.txt", "tu/notes.txt", "n.nwk"]:
        check_writable(Path(name), [Path("parts"), Path("trees"), Path("tu/D_A.txt")])


def test_the_file_behind_standard_input_is_refused(monkeypatch):
    with Path("far.nwk").open() as file:
        monkeypatch.setattr("sys.stdin", file)
        check_writable(Path("soft.csv"), [Path("-")])
        with pytest.raises(InputError, match="one of the input files"):
            check_writable(Path("far.nwk"), [Path("-")])
