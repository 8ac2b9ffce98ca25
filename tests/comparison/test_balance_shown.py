import numpy as np
import polars as pl
import pytest

import kernelmean as km
from kernelmean.cli.comparison_output import show_comparison
from tests.comparison.inputs.test_balancing import confounded
from tests.report.pages import Page

NAME = "<b>age</b>"


@pytest.fixture(scope="module")
def result():
    rng = np.random.default_rng(0)
    z, labels, _ = confounded(rng, 400, 1)
    table = pl.DataFrame({NAME: z[:, 0], "u": z[:, 0] + rng.normal(size=400) / 2})
    return km.compare(table.filter(labels == 0), table.filter(labels == 1), adjust=NAME, rng=0)


def test_the_balance_is_in_the_json_the_terminal_and_the_report(result, capsys):
    (record,) = result.to_dict()["balance"]
    assert record["name"] == NAME
    assert record["balanced"] is True
    arrow = f"{record['smd_before']:.2f} → {record['smd_after']:.2f}"
    show_comparison(result)
    assert arrow in capsys.readouterr().out
    page = Page(result.to_html())
    assert f"{NAME} {arrow}" in page.text
    assert NAME in page.picture("after weighting")
