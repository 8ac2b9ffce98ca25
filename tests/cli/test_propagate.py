import csv
import json
import shlex
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from kernelmean.cli.demo import propagation_demo
from kernelmean.cli.propagate import propagate

ITEMS = """\
id,shops,kind,stars_1,stars_2,size
007,a;b,tea,9,1,1.0
7,b,,,,1.5
=x,c,jam,1,4,8.0
z,c,,,,9.0
alone,,,,,8.5
"""
BASE = "items.csv --id id --edges shops --separator ';'"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("items.csv").write_text(ITEMS)


def run(arguments):
    app = typer.Typer()
    app.command()(propagate)
    return CliRunner().invoke(app, shlex.split(arguments), catch_exceptions=False)


def written(arguments):
    result = run(f"{arguments} --out out.csv")
    assert result.exit_code == 0, result.stderr
    with Path("out.csv").open(newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def test_classes():
    rows = written(f"{BASE} --classes kind")
    assert list(rows) == ["007", "7", "'=x", "z", "alone"]
    assert " ".join(rows["7"]) == "id labelled reachable prediction p_jam p_tea evidence"
    assert rows["alone"]["evidence"] == "0.0"
    assert list(rows["7"].values())[:4] == ["7", "false", "true", "tea"]
    assert rows["z"]["prediction"] == "jam"
    assert (rows["alone"]["reachable"], rows["alone"]["p_tea"]) == ("false", "0.5")


def test_whole_numbers_are_the_same_classes_with_or_without_a_point():
    Path("items.csv").write_text("id,shops,kind\na,x,10.0\nb,x,\nc,y,2.0\nd,y,2\n")
    row = written(f"{BASE} --classes kind")["b"]
    assert (row["prediction"], list(row)[4:6]) == ("10", ["p_2", "p_10"])


def test_likely_slips_get_a_note():
    Path("items.csv").write_text("id,shops,kind\na,x|y,tea\nb,x,Tea\nc,y,\n")
    notes = run(f"{BASE} --classes kind").stderr
    assert "two classes" in notes
    assert "No two rows share a value in column 'shops'" in notes


def test_equally_trusted_labels_are_not_listed_as_suspects():
    assert "least weight" not in run(f"{BASE} --counts stars_1,stars_2 --robust").stdout


def test_features_reach_a_row_in_no_group():
    assert written(f"{BASE} --classes kind --features size")["alone"]["prediction"] == "jam"


def test_counts_of_numbered_outcomes_also_give_a_mean():
    row = written(f"{BASE} --counts stars_1,stars_2")["007"]
    assert (row["prediction"], row["p_stars_1"], row["mean"]) == ("stars_1", "0.9", "1.1")


def test_ratings_are_joined_on_the_id():
    Path("r.csv").write_text("id,v,w,vote\n=x,5,1,no\n007,1,2,yes\n007,2,4,yes\n=x,,1,no\n")
    ratings = f"{BASE} --ratings r.csv --values"
    row = written(f"{ratings} v")["007"]
    assert [row[name] for name in ("prediction", "mean", "q95", "p_2")] == [
        "1.5",
        "1.5",
        "2.0",
        "0.5",
    ]
    row = written(f"{ratings} w,v")["007"]
    assert [row[name] for name in ("mean_v", "mean_w", "q05_w")] == ["1.5", "3.0", "2.0"]
    assert written(f"{ratings} vote")["7"]["prediction"] == "yes"
    assert json.loads(run(f"{ratings} w,v --json").stdout)["settings"]["values"] == ["w", "v"]
    assert "Left out 1 row" in run(f"{ratings} v").stderr


def test_a_hypergraph_file_adds_edges_and_nodes():
    members = [{"edge": 0, "node": node} for node in (7, "alone", "new")]
    Path("graph.json").write_text(json.dumps({"incidences": members}))
    rows = written(f"{BASE} --classes kind --hypergraph graph.json")
    assert rows["alone"]["prediction"] == rows["new"]["prediction"] == "tea"


def test_coverage_adds_sets_or_intervals():
    rows = written(f"{BASE} --classes kind --coverage 0.9")
    assert (rows["007"]["set"], rows["7"]["set"]) == ("tea", "jam | tea")
    assert "too few to rule out" in run(f"{BASE} --classes kind --coverage 0.9 --json").stdout
    Path("r.csv").write_text("id,v,w\n" + "".join(f"007,{i},{-i}\n" for i in range(1, 11)))
    row = written(f"{BASE} --ratings r.csv --values v --coverage 0.7")["7"]
    assert (row["low"], row["high"]) == ("2.0", "9.0")
    row = written(f"{BASE} --ratings r.csv --values v,w --coverage 0.7")["7"]
    assert (row["low_w"], row["high_w"]) == ("-9.0", "-2.0")


def test_explain_and_label_next_answer_in_the_terminal_the_json_and_the_report():
    options = f"{BASE} --classes kind --explain 7 --label-next 9"
    printed = run(options).stdout
    assert "shops: b" in printed.split("groups that matter most")[1]
    assert "007" in printed.split("labels that weigh most")[1].split("Label these next")[0]
    content = json.loads(run(f"{options} --json --report r.html").stdout)
    assert content["explanation"]["labels"][0]["node"] == "007"
    assert content["explanation"]["edges"][0]["name"] == "shops: b"
    assert sorted(content["label_next"]) == ["7", "alone", "z"]
    assert "line 6 in items.csv" in Path("r.html").read_text().split("What to label next")[1]


def test_json_repeats_and_holds_the_notes():
    first, second = (run(f"{BASE} --classes kind --evaluate --json") for _ in range(2))
    content = json.loads(first.stdout)
    assert first.stdout == second.stdout
    assert [content[key] for key in ("schema", "nodes", "labelled", "unreachable")] == [1, 5, 2, 1]
    assert content["type"] == "propagation"
    assert not content["evaluation"]["informative"]
    assert content["notes"][0] in first.stderr


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (("z,", "7,"), "--classes kind", "repeated id: '7', in rows 2 and 4"),
        (("z,", ","), "--classes kind", "no id in row 4"),
        (("9,1", "-9,1"), "--counts stars_1,stars_2", "negative count, -9, in row 1"),
        (
            ("tea,9,1,1.0\n7,b,,,,1.5\n=x,c,jam", ",9,1,1.0\n=x,c,"),
            "--classes kind",
            "No row has a label",
        ),
        (("", ""), "--counts stars_1,kind", "must hold numbers"),
        (("", ""), "--classes kind --features kind", "holds labels"),
        (("1.5", "inf"), "--classes kind --features size", "infinite in row 2"),
        (("", ""), "--classes sort", "no column 'sort'"),
        (("", ""), "--classes kind --explain 07", "--explain names '07'"),
        (("", ""), "--classes kind --coverage 90", "--coverage must be above 0 and below 1"),
        (("", ""), "--classes kind --label-next 0", "--label-next must be a whole number"),
        (("", ""), "", "one of --classes"),
        (("", ""), "--ratings r.csv --values v", "unknown node: 'ghost'"),
        (("", ""), "--classes kind --hypergraph r.csv", "Check --id"),
    ],
)
def test_bad_input_is_named_and_leaves_the_output_alone(change, options, message):
    Path("items.csv").write_text(ITEMS.replace(*change))
    Path("r.csv").write_text("id,v\nghost,1\n")
    Path("out.csv").write_text("before")
    result = run(f"{BASE} {options} --out out.csv")
    assert result.exit_code == 2
    assert message in result.stderr
    assert Path("out.csv").read_text() == "before"


def test_evaluation_beats_the_mean_on_goodbooks(data):
    books, counts = data / "crowd/goodbooks/books.csv", [f"ratings_{i}" for i in range(1, 6)]
    result = run(
        f"{shlex.quote(str(books))} --id book_id --edges authors,series --separator ', ' "
        f"--counts {','.join(counts)} --evaluate --json"
    )
    assert json.loads(result.stdout)["evaluation"]["improvement"] > 0.3


def test_demo(capsys):
    propagation_demo()
    assert "right for 9" in capsys.readouterr().out


def test_the_terminal_leads_with_the_headline_of_the_report():
    first = run(f"{BASE} --classes kind").stdout.splitlines()[0]
    assert first == "Predicted, not checked: a distribution for 3 unlabelled items, from 2 labels."
