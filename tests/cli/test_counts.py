import pandas as pd
import pytest

import kernelmean as km
from tests.cli.test_compare import compared, run

COUNTED = "counts.csv", "--by", "g", "--counts", "n"


@pytest.fixture(autouse=True, params=";,")
def counts(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = "g o n\na y 2.000\na n 1.000\nb y 1.000\nb n 1.000\n"
    (tmp_path / "counts.csv").write_text(lines.replace(" ", request.param))


def test_a_point_that_may_separate_thousands_is_refused():
    assert "may separate thousands" in " ".join(run("compare", *COUNTED, status=2).stderr.split())


@pytest.mark.parametrize(("mark", "sizes"), [(",", [3000, 2000]), (".", [3, 2])])
def test_the_decimal_mark_settles_it(mark, sizes):
    assert compared(*COUNTED, "--decimal", mark)["sizes"] == sizes


def test_it_is_refused_in_a_dataframe_too():
    table = pd.DataFrame({"o": ["y", "n"], "n": ["2.000", "1.000"]})
    with pytest.warns(km.KernelMeanWarning), pytest.raises(km.InputError, match="thousands"):
        km.compare(table, table, counts="n")
