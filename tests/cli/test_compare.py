import csv
import gzip
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from kernelmean import kernels
from kernelmean.cli.app import app
from kernelmean.cli.kernel_spec import parse_kernel


def run(*words, status=0, stdin=None):
    result = CliRunner().invoke(app, list(map(str, words)), input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def compared(*words, **options):
    return json.loads(run("compare", *words, "--json", **options).stdout)


@pytest.fixture
def files(tmp_path, monkeypatch, rng):
    """a.csv and b.csv differ in v; both.csv stacks them; row 3 of b.csv is wild."""
    monkeypatch.chdir(tmp_path)
    a, b = (
        pd.DataFrame({"name": [f"p{i}" for i in range(120)], "v": v.round(3), "w": w.round(3)})
        for v, w in rng.normal(size=(2, 2, 120))
    )
    b["v"] = (b["v"] + 1.5).round(3)
    b.loc[2, ["name", "w"]] = "=cmd()", 50
    a.to_csv("a.csv", index=False), b.to_csv("b.csv", index=False)
    both = pd.concat([a.assign(arm="old"), b.assign(arm="new")], ignore_index=True)
    both.assign(site=np.arange(240) // 4).to_csv("both.csv", index=False)
    return a, b


def test_results_go_to_standard_output_and_notes_to_standard_error(files):
    result = run("compare", "a.csv", "b.csv")
    assert result.stdout.startswith("Different: a.csv and b.csv differ, even if up to")
    assert "1 of 2 columns changed" in result.stdout
    assert result.stderr.startswith("Note: Left out 'name'")
    assert run("compare", "a.csv", "b.csv").stdout == result.stdout


def test_the_terminal_and_the_report_give_a_row_the_same_place(files):
    printed = run("compare", "a.csv", "b.csv", "--report", "r.html").stdout
    header, row = printed.split("1 outlying row:")[1].splitlines()[1:3]
    assert header.split()[:3] == ["sample", "place", "distance"]
    assert row.split()[:3] == ["b.csv", "line", "4"]
    with open("r.html", encoding="utf-8") as file:
        assert ">line 4<" in file.read()


def test_the_json_has_the_promised_fields(files):
    found = compared("a.csv", "b.csv")
    assert (found["schema"], found["verdict"], found["sizes"]) == (1, "different", [120, 120])
    assert found["pvalue"] == 0.001 > found["robust_pvalue"] > 0
    assert found["contamination"] == 0.01 < found["tolerated_contamination"]
    assert found["mmd"] == pytest.approx(found["robust_mmd"], rel=0.1)
    assert [column["name"] for column in found["columns"]] == ["v", "w"]
    assert [(row["sample"], row["row"]) for row in found["outliers"]] == [("b", 3)]


def test_every_format_gives_the_same_answer(files):
    a, b = files
    a.to_parquet("a.parquet"), b.to_csv("b.tsv.gz", sep="\t", index=False)
    b.to_excel("b.xlsx", index=False), b.to_json("b.jsonl", orient="records", lines=True)
    b.iloc[:, ::-1].rename(columns=str.upper).to_csv("b.txt", sep=";", decimal=",", index=False)
    expected = compared("a.csv", "b.csv")
    for other in ("b.tsv.gz", "b.xlsx", "b.jsonl", "b.txt", "-"):
        found = compared("a.parquet", other, stdin=b.to_csv(index=False))
        for key in ("pvalue", "robust_pvalue", "mmd", "columns", "outliers"):
            assert found[key] == expected[key]


def test_by_counts_the_rows_of_the_file_and_ids_name_them(files):
    options = ["--levels", "old,NEW", "--id", "name", "--ignore", "site", "--outliers", "out.csv"]
    found = compared("both.csv", "--by", "Arm", *options)
    assert found["names"] == ["Arm=old", "Arm=new"]
    assert [(row["row"], row["id"]) for row in found["outliers"]] == [(123, "=cmd()")]
    with open("out.csv", newline="", encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert (row["sample"], row["row"], row["id"]) == ("b", "123", "'=cmd()")
    assert row["cells"].startswith("w 50 ")


def test_pairs_are_matched_by_their_column(files):
    a, _ = files
    a.assign(v=a["v"] + 0.05)[:2:-1].to_csv("later.csv", index=False)
    result = run("compare", "a.csv", "later.csv", "--paired", "name")
    assert result.stdout.startswith("Different")
    assert "3 rows of a.csv with no partner" in result.stderr


def test_groups_and_runs_become_the_units(files):
    assert compared("both.csv", "--by", "arm", "--groups", "site")["unit"] == "group"
    assert compared("a.csv", "b.csv", "--run-length", 4)["unit"] == "run"


def test_check_sets_the_exit_status(files):
    assert "Different" in run("compare", "a.csv", "b.csv", "--check", status=1).stdout
    run("compare", "a.csv", "b.csv", "--check", "--min-effect", 0.3, status=1)
    run("compare", "a.csv", "b.csv", "--check", "--min-effect", 0.9, status=0)
    run("compare", "a.csv", "b.csv", "--check", "--columns", "w", status=0)
    files[0][:3].to_csv("tiny.csv", index=False)
    assert "too small" in run("compare", "tiny.csv", "tiny.csv", "--check", status=2).stderr


def test_the_users_text_stays_text(files):
    name = "[bold]\x1b[31m:smile:"
    for table, path in zip(files, ("a.csv", "b.csv"), strict=True):
        table.rename(columns={"v": name}).to_csv(path, index=False)
    output = run("compare", "a.csv", "b.csv").output
    assert "[bold]\\x1b[31m:smile:" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a.csv", "two files"),
        ("a.csv absent.csv", "Cannot read absent.csv"),
        ("a.csv b.csv --columns v,z", "no column 'z'"),
        ("a.csv b.csv --ignore z", "'z'"),
        ("a.csv b.csv --levels a,b", "--by"),
        ("a.csv b.csv --check --min-effect 20", "from 0 to 1"),
        ("both.csv --by site --levels 0,60", "60 levels in both.csv: '0', '1'"),
        ("both.csv --by arm --levels old,newer", "'newer'"),
        ("a.csv b.csv --groups name", "--paired"),
        ("both.csv --by arm --paired site", "is on rows"),
        ("a.csv b.csv --contamination 5", "0.05"),
        ("a.csv b.csv --kernel rbf", "'gaussian'"),
        ("a.csv b.csv --kernel gaussian(width=2)", "'bandwidth'"),
        ("a.csv b.csv --kernel __import__('os')", "Cannot read --kernel"),
        ("a.csv b.csv --kind pictures", "--kind must be"),
        ("a.csv b.csv --outliers a.csv", "a.csv"),
        ("a.csv b.csv --threads 0", "threads"),
        ("a.csv b.csv --seed -1", "--seed"),
    ],
)
def test_bad_input_exits_2_with_its_cause(words, message, files):
    result = run("compare", *words.split(), status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_too_many_infinities_are_named_by_file_and_row(files):
    files[1].assign(v=np.where(np.arange(120) % 20 == 4, np.inf, 1)).to_csv("b.csv", index=False)
    error = run("compare", "a.csv", "b.csv", status=2).stderr
    assert all(part in error for part in ("b.csv has", "row 5 ", "--contamination 0.05"))


@pytest.mark.parametrize(
    ("text", "kernel"),
    [
        ("Laplace", kernels.Laplace()),
        ("gaussian:bandwidth=2", kernels.Gaussian(2)),
        ("inverse-multiquadric(1e-3)", kernels.InverseMultiquadric(1e-3)),
        (
            "2 * normalized(linear) + delta",
            2 * kernels.Normalized(kernels.Linear()) + kernels.Delta(),
        ),
    ],
)
def test_kernels_are_parsed(text, kernel):
    assert parse_kernel(text) == kernel


def test_strings_are_told_from_any_of_their_files(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    for name, bias in (("a", 0.1), ("b", 0.4)):
        shares = [bias, 0.5 - bias, 0.25, 0.25]
        reads = ["".join(rng.choice(list("ACGT"), 40, p=shares)) for _ in range(40)]
        fasta = "".join(f">r{i}\n{read}\n" for i, read in enumerate(reads))
        fastq = "".join(f"@r\n{read}\n+\n{'I' * 40}\n" for read in reads)
        (tmp_path / f"{name}.fa").write_text(fasta)
        (tmp_path / f"{name}.unknown").write_text(fasta)
        (tmp_path / f"{name}.fq.gz").write_bytes(gzip.compress(fastq.encode()))
        (tmp_path / f"{name}.txt").write_text("\n".join(reads))
        pd.DataFrame({"read": reads, "n": 1}).to_csv(f"{name}.csv", index=False)
    expected = compared("a.fa", "b.fa")
    assert expected["verdict"] == "different"
    for words in (
        "a.unknown b.fq.gz",
        "a.txt b.txt",
        "a.csv b.csv --columns read",
        "a.csv b.csv --columns read --kind text",
    ):
        assert compared(*words.split())["mmd"] == expected["mmd"]
    assert "differ in kind" in run("compare", "a.fa", "b.csv", status=2).stderr


def test_the_demo_shows_both_verdicts_an_alarm_and_propagation():
    output = run("demo").stdout
    assert output.index("Different:") < output.index("Inconclusive:") < output.index("Propagated")
    assert output.index("No alarm: Monday") < output.index("mean area is missing in 20% of rows")


def test_wine(data):
    found = compared(*(data / "tables" / f"winequality-{c}.csv" for c in ("red", "white")))
    assert (found["verdict"], found["sizes"]) == ("different", [1599, 4898])


def test_davis_swapped_row_leads_the_outliers(data):
    first = compared(data / "tables" / "Davis.csv", "--by", "sex")["outliers"][0]
    assert (first["row"], {cell["column"] for cell in first["cells"]}) == (12, {"height", "weight"})


def test_penguins(data):
    found = compared(data / "tables" / "penguins.csv", "--by", "sex")
    assert (found["verdict"], found["sizes"]) == ("different", [165, 168])
    assert not any(column["changed"] for column in found["columns"] if column["kind"] == "category")


def test_mushroom_odour_alone(data):
    table = data / "hypergraphs" / "mushroom" / "table.csv"
    first = table.read_text().partition(",")[0]
    assert compared(table, "--by", first, "--columns", "odor")["verdict"] == "different"


@pytest.mark.parametrize(
    "path", ["series/GunPoint_TEST.ts", "series/GunPoint_TRAIN.tsv", "graphs/MUTAG"]
)
def test_formats_with_classes(path, data):
    assert compared(data / path, "--by", "class")["pvalue"] <= 0.01
    if "TRAIN" not in path:
        run("compare", data / path, "--by", "class", "--check", status=1)


def test_dna_classes_differ_and_halves_of_one_do_not(data, tmp_path, rng):
    lines = (data / "sequences" / "splice.data").read_text().split("\n")
    rows = [[cell.strip() for cell in line.split(",")] for line in rng.permutation(lines) if line]
    parts = {kind: [row for row in rows if row[0] == kind] for kind in ("EI", "IE")}
    parts |= {"odd": parts["EI"][1::2], "even": parts["EI"][::2]}
    for name, part in parts.items():
        (tmp_path / f"{name}.fa").write_text("".join(f">{id}\n{dna}\n" for _, id, dna in part))
    assert compared(tmp_path / "EI.fa", tmp_path / "IE.fa")["verdict"] == "different"
    assert compared(tmp_path / "odd.fa", tmp_path / "even.fa")["verdict"] != "different"


def test_news_and_academic_trees(data, tmp_path):
    for file in (data / "trees" / "gum").glob("*.ptb"):
        (folder := tmp_path / file.name.split("_")[1]).mkdir(exist_ok=True)
        shutil.copyfile(file, folder / file.name)
    found = compared(tmp_path / "news", tmp_path / "academic")
    assert (found["verdict"], found["sizes"]) == ("different", [765, 633])


def test_dots_rankings(data):
    files = (data / "rankings" / "dots" / f"00024-0000000{i}.soc" for i in (1, 4))
    assert compared(*files)["pvalue"] <= 0.05


def test_a_sample_of_one_unit_is_named(files):
    files[0][:1].to_csv("one.csv", index=False)
    assert "one.csv has only 1 row" in run("compare", "b.csv", "one.csv", status=2).stderr
    refused = run("compare", "a.csv", "b.csv", "--run-length", 100, status=2)
    assert "a.csv has only 1 run" in refused.stderr


def test_rows_lost_to_another_spelling_of_a_level_get_a_note(files):
    files[0].assign(arm=["old", "new", "Old"] * 40).to_csv("c.csv", index=False)
    found = compared("c.csv", "--by", "arm", "--levels", "old,new")
    assert "whose 'arm' is 'Old'" in found["notes"][0]


def test_a_column_of_dna_is_read_in_one_letter_case(files, rng):
    reads = pd.DataFrame({"seq": ["".join(r) for r in rng.choice(list("ACGT"), (30, 20))]})
    reads.to_csv("upper.csv", index=False), reads.map(str.lower).to_csv("lower.csv", index=False)
    for kind in ([], ["--kind", "sequences"]):
        found = compared("upper.csv", "lower.csv", "--columns", "seq", *kind)
        assert found["mmd"] == pytest.approx(0, abs=1e-6)


def test_output_fits_the_encoding_of_its_stream(files):
    result = CliRunner(charset="cp1252").invoke(app, ["compare", "a.csv", "b.csv"])
    assert (result.exit_code, "(a.csv -> b.csv)" in result.stdout) == (0, True)


def test_a_scheduler_runs_the_comparison(files):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
        found = compared("a.csv", "b.csv", "--scheduler", cluster.scheduler_address)
    assert found["mmd"] == pytest.approx(compared("a.csv", "b.csv")["mmd"])


def test_fail_on_exits_with_1_for_the_chosen_kinds_of_finding(files):
    pd.read_csv("b.csv").drop(columns="v").to_csv("narrow.csv", index=False)
    shown = run("compare", "a.csv", "narrow.csv", "--check").stdout.splitlines()
    assert shown[0].endswith("but there is 1 finding.")
    assert shown[3].split(maxsplit=1) == ["schema", "'v' is only in a.csv."]
    assert "schema" in run("compare", "a.csv", "narrow.csv", "--fail-on", "ALL", status=1).stderr
    run("compare", "a.csv", "narrow.csv", "--fail-on", "values,missing")
    run("compare", "a.csv", "narrow.csv", "--fail-on", "all", "--min-effect", 0.9, status=1)
    run("compare", "a.csv", "b.csv", "--fail-on", "values", status=1)
    run("compare", "a.csv", "b.csv", "--fail-on", "values", "--min-effect", 0.9)
    assert compared("a.csv", "a.csv", "--fail-on", "all")["shared_rows"] == 120
    run("compare", "a.csv", "a.csv", "--fail-on", "all,shared", status=1)
    assert "'schema'" in run("compare", "a.csv", "b.csv", "--fail-on", "shema", status=2).stderr


def test_the_id_column_has_findings(files):
    pd.read_csv("a.csv").assign(name="p1").to_csv("same.csv", index=False)
    findings = compared("a.csv", "same.csv", "--id", "NAME")["findings"]
    assert (findings[0]["kind"], findings[0]["columns"]) == ("duplicates", ["name"])


def test_types_are_declared_by_any_spelling_of_a_name(files):
    result = compared("both.csv", "--by", "arm", "--types", "Site=Category, w=id")
    assert {c["name"]: c["kind"] for c in result["columns"]} == {"v": "number", "site": "category"}
    for types in "site", "site=colour", "zip=category", "site=id,site=number":
        run("compare", "both.csv", "--by", "arm", "--types", types, status=2)


def test_by_says_which_level_is_a_and_which_is_b(files):
    assert (
        "120 in arm=new (a), 120 in arm=old (b)" in run("compare", "both.csv", "--by", "arm").stdout
    )


def test_outliers_on_standard_output_are_alone_there(files):
    rows = list(csv.reader(run("compare", "a.csv", "b.csv", "--outliers", "-").stdout.splitlines()))
    assert [row[2] for row in rows] == ["row", "3"]


def test_check_does_not_pass_a_column_that_could_not_be_compared(files):
    pd.read_csv("a.csv").assign(v="none given").to_csv("words.csv", index=False)
    assert compared("a.csv", "words.csv")["findings"][0]["columns"] == ["v"]
    assert "--types" in run("compare", "a.csv", "words.csv", "--check", status=2).stderr
    run("compare", "a.csv", "words.csv", "--check", "--fail-on", "schema", status=1)


def test_rows_that_lost_their_partners_are_a_finding(files):
    table = pd.read_csv("a.csv")
    table[:20].to_csv("short.csv", index=False)
    table.assign(name=[f"p{100 + i}" for i in range(120)]).to_csv("other.csv", index=False)
    for name, words in ("short.csv", "has 20 rows"), ("other.csv", "Only 20 of the 120 rows"):
        assert words in compared("a.csv", name, "--paired", "name")["findings"][0]["message"]
    run("compare", "a.csv", "b.csv", "--fail-on", "all", "--alpha", 1e-5, status=2)
