"""Folders with several items in each file."""

import json

import pytest
from typer.testing import CliRunner

import kernelmean as km
from kernelmean.cli.app import app

GRAPH = '<graph><node id="a"><data key="label">{}</data></node></graph>'
FORMATS = {
    "nwk": lambda labels: "".join(f"((a,b),{label});" for label in labels),
    "graphml": lambda labels: (
        f'<graphml><key id="label" for="node"/>{"".join(map(GRAPH.format, labels))}</graphml>'
    ),
}


def folders(root, suffix, each):
    """Two folders with the same file names. Every file has labels of its own."""
    for side in "xy":
        (root / side).mkdir()
        for number in range(8):
            labels = [f"{side}{number}_{i % 3}" for i in range(each)]
            (root / side / f"run{number}.{suffix}").write_text(FORMATS[suffix](labels))
    return root / "x", root / "y"


def compared(*words):
    result = CliRunner().invoke(app, ["compare", *map(str, words), "--json"])
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize("suffix", FORMATS)
def test_files_are_groups_or_else_there_is_a_warning(tmp_path, suffix):
    paths = folders(tmp_path, suffix, each=10)
    assert any("80 items of x come from 8 files" in note for note in compared(*paths)["notes"])
    grouped = compared(*paths, "--groups", "file")
    assert (grouped["verdict"], grouped["unit"]) == ("not-detected", "group")
    assert not any("--groups file" in note for note in grouped["notes"])


@pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")
def test_one_item_in_each_file_needs_no_warning(tmp_path):
    notes = km.compare(*folders(tmp_path, "nwk", each=1), rng=0).notes
    assert not any("--groups file" in note for note in notes)
