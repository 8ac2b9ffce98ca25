"""A small table is compared without the compiler, and gets the same answer as with it."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import kernelmean as km
from kernelmean.comparison.inputs import study


@pytest.fixture
def tables(rng):
    def table(shift):
        size = np.where(rng.random(90) < 0.1, np.nan, rng.normal(shift, 1, 90))
        columns = {"size": size, "wild": rng.lognormal(0, 3, 90), "kind": rng.choice([*"abc"], 90)}
        return pl.DataFrame(columns).fill_nan(None)

    return table(0), table(1)


def test_both_routes_give_one_answer(tables, monkeypatch):
    small = km.compare(*tables, rng=0)
    monkeypatch.setattr(study, "_SMALL_ROWS", 0)
    compiled = km.compare(*tables, rng=0)
    for name in "pvalue", "robust_pvalue", "mmd", "robust_mmd", "mmd_interval", "effect":
        assert getattr(small, name) == pytest.approx(getattr(compiled, name), rel=1e-9)
    assert [own.row for own in small.typical] == [own.row for own in compiled.typical]


def test_the_command_loads_nothing_slow(tables, tmp_path):
    paths = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    for table, path in zip(tables, paths, strict=True):
        table.write_csv(path)
    code = (
        "import sys; from kernelmean.cli.app import app; app(sys.argv[1:], standalone_mode=False); "
        "print({'numba', 'scipy.stats', 'sklearn', 'matplotlib'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", code, "compare", *paths]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert printed.startswith("Different")
    assert printed.endswith("set()\n")
