"""Values of every type give the right answer, through `compare` and `two_sample_test` alike."""

import re
import warnings
from datetime import time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import kernelmean as km
from kernelmean import kernels

pytestmark = pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")

DAYS = pd.Series(pd.date_range("2024-01-01", periods=40))
NORMAL = np.random.default_rng(0).normal(size=(2, 60))
SMALL = np.random.default_rng(0).integers(6, size=(2, 60))


def table(cells, name="c"):
    return pd.DataFrame({name: cells, "u": np.resize([0.5, 1.5, 1.5, 2.5, 0.5], len(cells))})


def compared(x, y, kernel=None):
    """The result of `compare`, after checking that `two_sample_test` agrees with it."""
    result = km.compare(x, y, kernel, rng=0)
    assert km.two_sample_test(x, y, kernel, rng=0).reject == (result.verdict == "different")
    return result


def column(result, name="c"):
    return next(own for own in result.columns if own.name == name)


def saved(folder, *tables):
    paths = [folder / "x.csv", folder / "y.csv"]
    for path, own in zip(paths, tables, strict=True):
        own.to_csv(path, index=False)
    return paths


def clock(hours):
    return [time(int(hour), int(hour % 1 * 60), 30) for hour in hours]


@pytest.mark.parametrize("form", [pd.Series, table])
@pytest.mark.parametrize(
    ("x", "y"),
    [
        (pd.Categorical([1, 2, 3] * 40), pd.Categorical([1, 2, 3] * 40 + [None])),
        (pd.Categorical([1, 2] * 60), pd.Series([1, 2] * 60 + [None]).astype("category")),
        ([True, False] * 30, ["true", "false"] * 30),
        ([True, False] * 30, pd.Categorical([1, 0] * 30)),
        (pd.array([True, False, None] * 20), pd.array([1, 0, None] * 20)),
        (DAYS, DAYS.dt.strftime("%d %b %Y")),
        (clock(12 + NORMAL[0]), [f"{own:%I:%M:%S %p}" for own in clock(12 + NORMAL[0])]),
        ([time(9, tzinfo=timezone(timedelta(hours=1))), time(7)] * 30, [time(8), time(7)] * 30),
    ],
)
def test_the_same_values_in_another_type_are_not_a_difference(form, x, y):
    result = compared(form(x), form(y))
    assert (result.verdict, result.effect) == ("not-detected", 0)


@pytest.mark.parametrize(
    ("spell", "kind"),
    [
        (lambda v: ["BDL" if i % 5 == 0 else f"{n:.2f}" for i, n in enumerate(v)], "number"),
        (lambda v: [f"{n:.0%}" for n in v / 20], "number"),
        (lambda v: [f"${n:.2f}" for n in 16 * v], "number"),
        (lambda v: [f"{n:.0f}" for n in 1e4 * v], "number"),
        (lambda v: pd.Categorical((1e4 * v).astype(int)), "number"),
        (lambda v: clock(v + 5), "number"),
        (lambda v: 2**60 + np.round(1.5 * v).astype(int), "number"),
        (lambda v: np.where(v > 6, "blue", np.resize(["Red", "red"], len(v))), "category"),
    ],
)
def test_files_and_dataframes_give_one_answer(tmp_path, spell, kind):
    x, y = table(spell(5 + NORMAL[0])), table(spell(7 + NORMAL[1]))
    paths, result = saved(tmp_path, x, y), compared(x, y)
    assert (result.verdict, column(result).kind) == ("different", kind)
    for other in km.compare(*paths, rng=0), km.compare(paths[0], y, rng=0):
        assert other.verdict == "different"
        assert column(other).effect == column(result).effect
        assert column(other).median == column(result).median


def test_a_few_times_in_text_stay_labels():
    shifts = table(["08:00", "16:00"] * 20)
    assert column(km.compare(shifts, shifts, rng=0)).kind == "category"


def test_a_column_of_lists_can_be_ignored_and_is_otherwise_named():
    x = table([[1, 2]] * 30)
    assert km.compare(x, x, ignore="c", rng=0).verdict == "not-detected"
    assert km.compare(x, x[["u"]], rng=0).verdict == "not-detected"
    for call in km.compare, km.two_sample_test:
        with pytest.raises(km.InputError, match="'c' of x holds lists"):
            call(x, x)


@pytest.mark.parametrize(
    "series",
    [
        lambda v: pd.Series([*v, *[pd.NA] * 9]),
        lambda v: pd.Series([*np.round(v), *[None] * 9], dtype="Int64"),
        lambda v: pd.Series([*(DAYS[0] + pd.to_timedelta(v, "D")), pd.NaT]),
        lambda v: pd.Series([*pd.to_timedelta(v, "s"), pd.NaT]),
        lambda v: pd.Series([Decimal(f"{n:.4f}") for n in v]),
        lambda v: pd.Series(["BDL", *(f"{n:.4f}" for n in v)]),
        lambda v: pl.Series([None, *clock(12 + v)]),
        lambda v: pa.chunked_array([[None, *v]]),
    ],
)
def test_a_series_is_compared_as_a_column_would_be(series):
    x, y = series(NORMAL[0]), series(NORMAL[1] + 2)
    result = compared(x, y)
    expected = km.compare(pd.DataFrame({"c": x}), pd.DataFrame({"c": y}), columns="c", rng=0)
    assert (result.verdict, result.pvalue) == ("different", expected.pvalue)
    assert result.columns[0].median == pytest.approx(expected.columns[0].median)


def test_lists_and_arrays_of_decimals_and_dates_are_columns():
    assert km.mmd([Decimal("0.5"), Decimal(2)], np.array([0.5, 2])) < 1e-6
    assert km.mmd(DAYS.to_numpy("datetime64[ns]"), list(DAYS.dt.date)) < 1e-6
    assert km.mmd(pd.Index(DAYS), DAYS.dt.to_period("D")) < 1e-6
    spans = DAYS - DAYS[0]
    assert km.mmd(list(spans.to_numpy("timedelta64[ns]")), spans) < 1e-6


@pytest.mark.parametrize("cells", [["0110", "1011"], ["1.2.3", "2.0.1"], ["ACGT", "TTGA"]])
def test_a_series_of_strings_is_still_compared_as_strings(cells):
    x, y = cells * 5, cells[:1] * 10
    assert km.mmd(pd.Series(x), pd.Series(y)) == km.mmd(x, y)


@pytest.mark.parametrize(
    "form",
    [np.asarray, np.ndarray.tolist, pd.Series, table, lambda v: np.column_stack([v, v * 0])],
)
@pytest.mark.parametrize("spread", [0, 1])
def test_a_small_shift_in_long_integers_is_found(form, spread):
    x, y = 2**60 + spread * SMALL
    with pytest.warns(km.KernelMeanWarning, match="difference from 1152921504606000000"):
        result = compared(form(x), form(y + 3))
    assert result.verdict == "different"
    assert result.columns[0].median == (np.median(x % 10**6), np.median(y % 10**6) + 3)


def with_infinities(values, every, sign=1):
    return np.where(np.arange(len(values)) % every, values, sign * np.inf)


@pytest.mark.parametrize("form", [np.asarray, table])
@pytest.mark.parametrize("sign", [1, -1])
def test_an_infinity_in_both_samples_is_a_value(form, sign, rng):
    x, y = (with_infinities(values, 20, sign) for values in rng.normal(size=(2, 200)))
    result = compared(form(x), form(y))
    assert (result.verdict, len(result.outliers)) == ("not-detected", 0)
    assert compared(form(x), form(y + 1)).verdict == "different"
    result = compared(form(x), form(with_infinities(y, 2, sign)))
    assert result.verdict == "different"
    assert "e+30" not in result.columns[0].summary


@pytest.mark.parametrize("call", [km.compare, km.two_sample_test])
def test_an_infinity_that_the_other_column_lacks_is_a_bad_row(call):
    x = table(with_infinities(NORMAL[0], 10))
    for y in table(NORMAL[1]).assign(u=x["c"]), x.assign(c=-x["c"]):
        with pytest.raises(km.InputError, match="infinity"):
            call(x, y)


@pytest.mark.parametrize(
    ("shape", "kernel"), [((2,), None), ((), None), ((), kernels.GlobalAlignment())]
)
def test_padded_series_are_compared_without_their_padding(shape, kernel, rng):
    padded = rng.normal(size=(2, 15, 10, *shape))
    padded[1] += 2
    ragged = [[s[: 6 + i % 5].reshape(6 + i % 5, -1) for i, s in enumerate(own)] for own in padded]
    for i in range(15):
        padded[:, i, 6 + i % 5 :] = np.nan
    assert compared(*padded, kernel).verdict == "different"
    assert km.mmd(*padded, kernel) == km.mmd(*ragged, kernel)


def test_vectors_that_lack_their_last_value_are_not_series(rng):
    x = rng.normal(size=(40, 4))
    x[::2, -1] = np.nan
    with pytest.raises(km.InputError, match="NaN at row 0, column 3"):
        km.two_sample_test(x, x)


def test_images_are_compared_pixel_by_pixel(rng):
    x, y = rng.integers(200, size=(2, 30, 4, 4, 3), dtype=np.uint8)
    assert compared(x, y + 50).verdict == "different"
    assert km.mmd(x, y) == km.mmd(x.reshape(30, -1), y.reshape(30, -1))
    with pytest.raises(km.InputError, match=r"x has \(4, 4, 3\) but y has \(3, 4, 4\)"):
        km.compare(x, y.transpose(0, 3, 1, 2))


@pytest.mark.parametrize("shape", [(), (3,), (5, 2), (2, 2, 3)])
def test_tensors_are_arrays_even_in_a_list_and_with_gradients(shape, rng):
    torch = pytest.importorskip("torch")
    x, y = rng.normal(size=(2, 20, *shape))
    tensors = [torch.tensor(own, requires_grad=True) for own in (x, y + 2)]
    assert compared(tensors[0], list(tensors[1])).verdict == "different"
    assert km.mmd(*map(list, tensors)) == km.mmd(x, y + 2)
    assert km.mmd(tensors[0].to_sparse(), y) == km.mmd(x, y)
    if shape:
        assert km.mmd(list(map(list, tensors[0])), y) == km.mmd(x, y)


def test_a_function_still_receives_tensors():
    torch = pytest.importorskip("torch")
    dot = kernels.Function(lambda a, b: float(torch.dot(a, b)))
    assert km.mmd([torch.ones(1)], [torch.zeros(1)], dot) == pytest.approx(1)


@pytest.mark.parametrize("call", [km.compare, km.two_sample_test])
def test_names_of_files_get_a_warning(call, tmp_path):
    paths = [tmp_path / f"{i}.txt" for i in range(8)]
    for path in paths:
        path.touch()
    names = list(map(str, paths))
    with pytest.warns(km.KernelMeanWarning, match=r"all name files.*Path"):
        call(names[:4], names[4:])
    with warnings.catch_warnings(record=True, action="always") as notes:
        call([*names[:3], "a" * 300], [*names[4:], "\0"])
    assert not any("name files" in str(note.message) for note in notes)


@pytest.mark.parametrize("written", [0, 10, 30])
def test_day_numbers_beside_dates_are_dates(tmp_path, written):
    cells = [*DAYS[:written].dt.strftime("%F"), *range(45292 + written, 45292 + 40)]
    x, y = table(DAYS, "date"), table(cells, "date")
    paths = saved(tmp_path, x, y)
    for pair in (x, y), paths, (paths[0], y), (x, paths[1]):
        result = km.compare(*pair, columns="date", rng=0)
        assert column(result, "date").median[0] == column(result, "date").median[1]
        assert any("spreadsheet's day numbers" in note for note in result.notes)
    with pytest.warns(km.KernelMeanWarning, match="spreadsheet's day numbers"):
        assert not km.two_sample_test(x[["date"]], y[["date"]], rng=0).reject


def test_times_of_day_are_described_as_times():
    x, y = (table(clock(hour + SMALL[0] / 4)) for hour in (9, 11))
    assert re.match(r"median 09:\d\d:\d\d → 11:", column(km.compare(x, y, rng=0)).summary)


@pytest.mark.parametrize(
    "form",
    [
        lambda v: [2**70 + n for n in v],
        lambda v: pd.Series([Decimal(2**60 + n) for n in v]),
        lambda v: pl.DataFrame({"c": pl.Series([2**60 + n for n in v]).cast(pl.Decimal(38, 0))}),
    ],
)
def test_long_integers_stay_apart_as_decimals_and_beyond_64_bits(form):
    x, y = SMALL[0].tolist(), (SMALL[1] + 3).tolist()
    assert km.mmd(form(x), form(y)) == pytest.approx(km.mmd(x, y))


def test_a_declared_number_warns_that_it_blurs_long_integers():
    x = table(2**60 + SMALL[0])
    assert any("blurs them" in note for note in km.compare(x, x, types={"c": "number"}).notes)


@pytest.mark.parametrize("name", [None, "review", "id"])
def test_series_with_a_missing_value_are_compared_whatever_they_hold(name):
    rng = np.random.default_rng(0)
    texts = [["".join(rng.choice(list(own), 12)) for _ in range(60)] for own in ("abcd", "cdef")]
    for x, y in texts, (range(60), range(40, 100)):
        result = compared(pd.Series([*x, None], name=name), pd.Series(y, name=name))
        assert result.verdict == "different"


def test_a_test_names_its_own_way_to_keep_a_column():
    x = pd.DataFrame({"id": range(40), "day": DAYS})
    with pytest.raises(km.InputError, match=r"kernels\.Table\(columns="):
        km.two_sample_test(x, x)


def test_a_few_words_among_durations_are_missing(tmp_path):
    x, y = (
        table([f"{hours + i // 6}:{i:02}:30" for i in range(58)] + ["DNF", "DNS"])
        for hours in (20, 26)
    )
    for pair in (x, y), saved(tmp_path, x, y):
        result = km.compare(*pair, rng=0)
        assert column(result).changed
        assert any("read as times, with 2 other cells" in note for note in result.notes)


def test_durations_keep_their_nanoseconds(tmp_path):
    x, y = (50 * SMALL[0]).astype("m8[ns]"), (50 * SMALL[1] + 300).astype("m8[ns]")
    assert compared(np.append(x, np.timedelta64("NaT")), y).verdict == "different"
    paths = [tmp_path / "x.parquet", tmp_path / "y.parquet"]
    for cells, path in zip((x, y), paths, strict=True):
        table(cells).to_parquet(path)
    assert column(km.compare(*paths, rng=0)).changed
