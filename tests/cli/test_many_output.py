import numpy as np
import pandas as pd
import pytest

from tests.cli.test_compare import compared, run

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
    assert "high" in (tmp_path / "out.html").read_text()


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
