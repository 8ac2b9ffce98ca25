"""Programs that pass dataframes or their own kernels keep the answers that a release gave."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import kernelmean as km
from kernelmean import kernels


def table(cells):
    return pd.DataFrame({"c": cells, "u": np.random.default_rng(0).normal(size=len(cells))})


@pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")
@pytest.mark.parametrize(
    "cells", [["2024-01-05", "2024-02-06"], ["12%", "15%"], ["Red", "red "], ["null", "a"]]
)
def test_a_function_sees_text_as_it_was_written(cells):
    first = kernels.Function(lambda a, b: float(a["c"] == b["c"] == cells[0]))
    assert first(table(cells), table(cells[::-1])).tolist() == [[0, 1], [0, 0]]
    assert km.mmd(table(cells), table(cells[1:] * 2), first) == pytest.approx(0.5)


def test_a_function_sees_booleans_as_python_spells_them():
    true = kernels.Function(lambda a, b: float(a["c"] == b["c"] == "True"))
    assert true(table([True, False])).sum() == 1


@pytest.mark.filterwarnings("ignore:.*is read as categories")
@pytest.mark.parametrize(
    "cells",
    [
        ["10 mg", "placebo", "none"] * 10,
        ["5%", "low", "high"] * 10,
        pd.Categorical(["2020-01", "other", "none"] * 10),
    ],
)
def test_a_category_stays_one_in_new_rows_that_look_like_numbers_or_dates(cells):
    x = table(cells)
    model = km.ConditionalEmbedding().fit(x, x["u"].to_numpy())
    assert model.predict(x[:1]) == pytest.approx(model.predict(x)[:1])
    kernel = 2 * kernels.Table().fit(x)
    assert kernel(x[:1], x[3:4]) == pytest.approx(kernel(x)[0, 3])
    assert km.embed(x, kernel)(x[:1]) == pytest.approx(kernel(x)[0].mean())


def test_large_integers_are_compared_unless_floats_cannot_tell_them_apart(rng):
    nanoseconds = 17 * 10**17 + rng.integers(10**15, size=100)
    assert km.compare(table(nanoseconds), table(nanoseconds + 10**15), rng=0).verdict == "different"
    codes = 2**60 + rng.integers(3, size=100)
    with pytest.warns(km.KernelMeanWarning, match="too long to be exact"):
        assert km.compare(table(codes), table(codes + 3), rng=0).verdict == "different"


@pytest.mark.parametrize(
    ("x", "y", "note"),
    [("null", None, "'null' is read as missing"), ("b", "b ", "only in spaces")],
)
def test_text_is_never_merged_silently(x, y, note):
    with pytest.warns(km.KernelMeanWarning, match=note):
        assert km.mmd(table(["a", x] * 20), table(["a", y] * 20)) < 1e-6


def test_ambiguous_numbers_are_compared_as_categories():
    x, y = (pd.DataFrame({"c": ["1,500", last] * 50}) for last in ("2,000", "1,500"))
    with pytest.warns(km.KernelMeanWarning, match="read as categories"):
        result = km.compare(x, y, rng=0)
    assert result.verdict == "different"


def test_booleans_can_be_compared_with_counts():
    result = km.compare(table([True, False] * 50), table([0, 1, 2, 3] * 25), rng=0)
    assert result.verdict == "different"
    result = km.compare(table([True, False] * 50), table([1, 0] * 49 + [2, 0]), rng=0)
    assert result.verdict == "not-detected"


def test_intervals_in_an_arrow_table_are_categories():
    x = pa.Table.from_pandas(table(pd.cut(np.arange(30), 3)))
    assert len(np.unique(kernels.Table(1.0, columns="c").fit(x)(x))) == 2


def test_a_subclass_can_use_ordinary_private_names():
    class Power(kernels.Kernel):
        def __init__(self):
            self._steps, self._chosen = 2, [0]

        def evaluate(self, a, b):
            return (a * b) ** self._steps

    assert km.mmd([1.0, 1.0], [2.0, 2.0], Power()) == pytest.approx(3)
