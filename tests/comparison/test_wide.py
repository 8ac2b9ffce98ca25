import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import kernelmean as km
from kernelmean.cli.app import app
from tests.data.table.test_annotated import StandIn


def by_name(result, field):
    return np.array([own[field] for own in sorted(result.columns, key=lambda own: own.name)])


@pytest.mark.parametrize("strata", [None, [np.arange(40) % 2] * 2])
def test_the_correction_changes_the_columns_and_not_the_findings(rng, strata):
    x, y = rng.normal(size=(2, 40, 40))
    y[:, :20] += 0.7
    usual, fdr = (km.compare(x, y, strata=strata, correction=c, rng=0) for c in ("fwer", "fdr"))
    raw = by_name(fdr, "raw_pvalue")
    assert np.array_equal(raw, by_name(usual, "raw_pvalue"))
    assert np.all(raw <= by_name(usual, "pvalue"))
    assert by_name(fdr, "pvalue") == pytest.approx(stats.false_discovery_control(raw))
    assert np.array_equal(by_name(fdr, "changed"), by_name(fdr, "pvalue") <= 0.05)
    assert by_name(fdr, "changed").sum() > by_name(usual, "changed").sum()
    assert fdr.findings == usual.findings


def test_the_command_takes_the_correction(rng, tmp_path):
    table = pd.DataFrame({"side": ["a", "b"] * 30, "u": rng.normal([0, 3] * 30)})
    table.to_csv(path := tmp_path / "table.csv", index=False)
    command = ["compare", str(path), "--by", "side", "--json", "--correction"]
    found = json.loads(CliRunner().invoke(app, [*command, "fdr"]).stdout)
    assert found["correction"] == "fdr"
    assert found["columns"][0]["raw_pvalue"] < 1e-10
    assert CliRunner().invoke(app, [*command, "none"]).exit_code == 2


@pytest.mark.parametrize("role", ["strata", "adjust", "weights", "counts"])
def test_the_obs_of_an_anndata_give_roles_and_ids(rng, role):
    def cells(prefix):
        obs = {"batch": rng.integers(1, 3, 60), "condition": prefix}
        obs = pd.DataFrame(obs, index=[f"{prefix}{i}" for i in range(60)])
        return StandIn(rng.normal(size=(60, 2)), obs, pd.DataFrame(index=["a", "b"]))

    x, y = cells("x"), cells("y")
    y.X[7, 0] = 500
    result = km.compare(x, y, rng=0, **{role: "batch"})
    assert sorted(column.name for column in result.columns) == ["a", "b"]
    assert result.outliers[0].id == "y7"
    with pytest.raises(km.InputError, match="it has 'batch', 'condition', 'a', 'b'"):
        km.compare(x, y, **{role: "donor"})
