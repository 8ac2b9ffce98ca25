import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from kernelmean.cli.gate import Gate
from tests.cli.test_compare import compared, run
from tests.report.pages import Page

BY_ARM = "trial.csv", "--by", "arm"


@pytest.fixture(autouse=True)
def trial(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    arm = np.repeat(["high", "low", "placebo", "rare"], [80, 80, 80, 2])
    values = rng.normal(size=len(arm)) + 2 * (arm == "high")
    table = pd.DataFrame({"arm": arm, "v": values, "id": range(len(arm))})
    table.sample(frac=1, random_state=0).to_csv("trial.csv", index=False)


def test_every_level_is_compared(tmp_path):
    result = run("compare", *BY_ARM, "--control", "Placebo", "--report", "out.html")
    assert result.stdout.startswith("Different: high differs from placebo")
    assert "too small to tell" in result.stdout
    assert "too few rows in 'rare'" in result.stderr
    assert "effect (95% CI)" in result.stdout
    assert "the values of arm in trial.csv" in Page((tmp_path / "out.html").read_text()).text


def test_levels_and_the_control_choose_the_samples():
    found = compared(*BY_ARM, "--levels", "low,high,placebo")
    assert (found["type"], found["names"]) == ("many-comparison", ["low", "high", "placebo"])
    found = compared(*BY_ARM, "--levels", "high,placebo", "--control", "placebo")
    assert (found["type"], found["names"]) == ("comparison", ["arm=placebo", "arm=high"])


@pytest.mark.parametrize(
    ("options", "status"),
    [("", 1), ("--levels low,high,placebo --min-effect 0.95", 0), ("--min-effect 0.95", 2)],
)
def test_the_check(options, status):
    run("compare", *BY_ARM, "--check", *options.split(), status=status)


def test_the_check_does_not_pass_a_sample_that_was_not_tested():
    pd.DataFrame({"g": [*"ab" * 30, "odd"], "v": [*range(60), 999]}).to_csv("one.csv", index=False)
    result = run("compare", "one.csv", "--by", "g", "--columns", "v", "--check", status=2)
    assert "odd had too few rows to be tested" in result.stdout
    assert "too small to tell" in result.stderr


def test_the_check_does_not_pass_samples_that_could_not_be_compared(rng):
    table = {"g": np.repeat([*"aabc"], 40), "s": np.repeat([*"xyxy"], 40), "v": rng.random(160)}
    pd.DataFrame(table).to_csv("apart.csv", index=False)
    result = run("compare", "apart.csv", "--by", "g", "--strata", "s", "--check", status=2)
    words = " ".join(result.stdout.split())
    assert "but b and c could not be compared" in words
    assert "b → c not compared" in words
    assert "too few" not in words + result.stderr
    assert "Error: --check cannot pass or fail: 'b' and 'c'" in result.stderr


def test_the_check_does_not_pass_a_column_of_two_types(rng):
    samples = {name: pd.DataFrame(rng.normal(size=(40, 2)), columns=["u", "v"]) for name in "abc"}
    samples["c"]["u"] = pd.Categorical(["pending", "lost"] * 20)
    with pytest.warns(km.KernelMeanWarning, match="type differs"):
        result = km.compare_many(samples, rng=0)
    assert result.uncompared == ("u",)
    with pytest.raises(km.InputError, match="'u' could not be compared"):
        Gate(True, set(), 0).fails(result)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--by arm --fail-on all", "--fail-on needs two samples"),
        ("--by arm --outliers out.csv", "--outliers needs two samples"),
        ("--by arm --paired id", "--paired needs two samples"),
        ("--by arm --control none", "--control names 'none'"),
        ("--by id", "At most 200 can be compared"),
        ("--by id --control 1", "have only 1 row"),
        ("trial.csv --control low", "Add --by"),
    ],
)
def test_what_cannot_apply_is_refused(words, message):
    assert message in run("compare", "trial.csv", *words.split(), status=2).stderr
