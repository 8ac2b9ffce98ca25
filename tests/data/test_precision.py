import numpy as np
import polars as pl
import pytest

import kernelmean as km
from kernelmean.data.precision import without_noise
from kernelmean.data.sample import as_sample, objects
from kernelmean.data.scaling import LARGEST


def printed(form):
    return lambda values: np.array([float(format(v, form)) for v in values.tolist()])


def single(values):
    return values.astype(np.float32).astype(float)


NOISES = {
    "float32": single,
    "float32, shortest": lambda v: v.astype(np.float32).astype(str).astype(float),
    **{f"float32, {d} digits": lambda v, d=d: printed(f".{d}g")(single(v)) for d in (8, 9, 15)},
    "float32, JSON": lambda v: printed(".10f")(single(v)),
    **{f"{d} digits": printed(f".{d}g") for d in (7, 10, 12, 14, 15)},
    "JSON": printed(".10f"),
    "Fahrenheit": lambda v: (v * 9 / 5 + 32 - 32) * 5 / 9,
    "kelvin": lambda v: v + 273.15 - 273.15,
}
RNG = np.random.default_rng(0)
COLUMNS = {
    "tenths": np.tile([0.1, 0.2, 0.3], 100),
    "thirds": np.tile([0, 1 / 3, 2 / 3, 1, 4 / 3], 60),
    "densities": np.tile([0.9951, 0.9968, 0.997, 1.0003], 75),
    "constant": np.full(300, 100 / 3),
    "temperatures": RNG.normal(5, 8, 300).round(1),
    "continuous": RNG.normal(5, 8, 300),
    "skewed": RNG.lognormal(0, 1.5, 300),
}


def mended(x, y):
    return np.split(without_noise(np.concatenate([x, y]), (len(x), len(y))), [len(x)])


@pytest.mark.parametrize("noise", NOISES)
def test_noise_is_removed_and_distinct_values_stay_distinct(noise):
    for name, column in COLUMNS.items():
        a, b = mended(column, NOISES[noise](column))
        assert np.mean(a != b) <= (0.01 if name in ("continuous", "skewed") else 0), name
        assert len(np.unique(a)) >= 0.99 * len(np.unique(column)), name
        assert np.allclose(a, column, rtol=2e-6, atol=1e-5), name


def test_the_shortest_of_nearly_equal_values_is_kept():
    a, b = mended([0.3, 3.0, 0.0] * 9, [0.1 + 0.2, 2.9999999999999996, 0.1 + 0.2 - 0.3] * 9)
    assert a.tolist() == b.tolist() == [0.3, 3.0, 0.0] * 9
    assert mended(COLUMNS["tenths"], single(COLUMNS["tenths"]))[1][:3].tolist() == [0.1, 0.2, 0.3]


def test_float32_printed_with_seven_digits_is_noise():
    for scale in 1e-3, 1, 9.7, 1234.5:
        x = np.tile(np.sqrt(np.arange(1, 101)) * scale, 5)
        y = printed(".7g")(single(x))
        assert np.any(y != printed(".7g")(x))
        assert np.array_equal(*mended(x, y))


def test_sums_that_should_be_one_are_equal():
    shares = np.random.default_rng(0).dirichlet(np.ones(50), size=(2, 300))
    assert np.array_equal(*mended(shares[0].sum(axis=1), shares[1].cumsum(axis=1)[:, -1]))
    assert np.array_equal(*mended(np.ones(300), shares[1].astype(np.float32).sum(axis=1)))


def test_arithmetic_in_float32_is_noise():
    x = COLUMNS["temperatures"].astype(np.float32)
    a, b = mended(x, NOISES["Fahrenheit"](x))
    assert np.array_equal(a, b)


Z = RNG.normal(size=300)
COUNTS = RNG.integers(0, 10, 300).astype(float)
TIMES = 1.7e9 + RNG.integers(0, 3e7, 300)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (1e9 + COUNTS, 1e9 + COUNTS + 1),
        (1e9 + COUNTS, 1e9 + COUNTS + 0.25),
        (np.full(300, 1e9), np.full(300, 1e9 + 1)),
        (1.7e15 + COUNTS, 1.7e15 + COUNTS + 1),
        (TIMES, TIMES + 1),
        (TIMES, TIMES + 0.001),
        (1e-20 * COUNTS, 1e-20 * (COUNTS + 0.5)),
        (np.zeros(300), np.full(300, 1e-20)),
        (1e-20 * Z, 1e-20 * (Z + 0.01)),
        *((c + 1e-6 * Z, c + 1e-6 * (Z + 1)) for c in (0, 1, 1e6, 1e9)),
        (Z, Z + 1e-9),
        ((51 + Z).round(6), (51 + Z + 1e-6).round(6)),
        (np.append(0, 10 ** (-30 * Z**2)), np.append(0, 10 ** (-40 * Z**2))),
        (Z, Z.round(2)),
        (1e12 + COUNTS / 100, 1e12 + COUNTS / 100 + 0.03),
        (1.7e9 + COUNTS / 1e4, 1.7e9 + (COUNTS + 3) / 1e4),
        (np.full(300, 1.7e9 + 0.001), np.full(300, 1.7e9 + 0.002)),
        (np.append(0, 10 ** (-5 * COUNTS)), np.append(0, 10 ** (-5 * COUNTS - 60 * (COUNTS > 2)))),
    ],
)
def test_real_differences_survive_even_beside_a_wild_row(x, y):
    for wild in x[-1], 1e300:
        a, b = mended(np.append(x, wild), y)
        assert np.array_equal(np.sign(a[:-1] - b), np.sign(x - y))
        assert np.allclose(b, y, rtol=1e-13, atol=0)


@pytest.mark.parametrize("bad", [np.pi, 1e300, np.nan, np.inf])
def test_one_bad_row_does_not_change_the_precision(bad):
    for size in 12, 300:
        x = COLUMNS["thirds"][:size]
        a, b = mended(x, np.append(single(x), bad))
        assert np.array_equal(a, b[:-1])
        assert b[-1] == pytest.approx(bad, nan_ok=True, abs=0, rel=1e-6)


@pytest.mark.parametrize("noise", ["float32", "JSON", "15 digits", "Fahrenheit"])
def test_an_imputed_value_is_mended_among_many_close_ones(noise):
    x = np.append(np.full(5000, 100 / 3), np.random.default_rng(3).normal(33, 0.1, 30_000))
    a, b = mended(x, NOISES[noise](x))
    assert a[0] == b[0]


def test_ordinary_data_is_not_copied():
    rng = np.random.default_rng(1)
    wide, long = rng.normal(size=(60, 2000)), rng.normal(size=(200_000, 1))
    for values in wide, long, wide.round(2), wide.round(8):
        assert without_noise(values, (len(values) // 2,) * 2) is values


def test_the_order_of_rows_and_columns_does_not_matter():
    x = np.column_stack([column for column in COLUMNS.values() for _ in NOISES])
    y = np.column_stack([noise(column) for column in COLUMNS.values() for noise in NOISES.values()])
    rng = np.random.default_rng(2)
    rows, columns = rng.permutation(300), rng.permutation(x.shape[1])
    shuffled = mended(x[rows][:, columns], y[rows][:, columns])
    for whole, moved in zip(mended(x, y), shuffled, strict=True):
        assert np.array_equal(whole[rows][:, columns], moved)


def test_tables_and_series_of_unequal_lengths():
    x = COLUMNS["tenths"]
    table = pl.DataFrame({"v": np.append(x, single(x)), "w": Z.repeat(2), "c": ["a"] * 600})
    frame = as_sample(table, "x")
    found = without_noise(frame, (300, 300))
    assert np.array_equal(found["v"].values, np.tile(x, 2))
    assert found["w"] is frame["w"]
    series = np.split(x, [10, 50, 200])
    found = without_noise(objects([*series, *map(single, series)]), (4, 4))
    assert all(map(np.array_equal, found, series * 2))


@pytest.mark.parametrize("noise", NOISES)
def test_a_shared_infinity_neither_hides_noise_nor_is_rounded(noise):
    x, infinite = COLUMNS["thirds"], np.full(60, LARGEST)
    a, b = mended(np.append(x, infinite), np.append(NOISES[noise](x), infinite))
    assert np.array_equal(a, b)
    assert np.array_equal(a[300:], infinite)


@pytest.mark.parametrize("code", [999_999, 1e12, 1e30, LARGEST])
@pytest.mark.parametrize("stored", [np.asarray, single])
def test_a_common_huge_code_does_not_make_real_values_noise(code, stored):
    x, y = (np.append(stored(COUNTS / scale), np.full(100, code)) for scale in (100, 50))
    a, b = mended(x, y)
    assert np.array_equal(a < b, x < y)


def test_lists_and_tuples_stay_what_they_are():
    x, y = ([[(1, v)], ((2, v), (3, 0.5))] * 9 for v in (0.3, 0.1 + 0.2))
    assert repr(without_noise(objects(x + y), (18, 18)).tolist()) == repr(x + x)


@pytest.mark.parametrize("options", [{}, {"paired": True}, {"contamination": 0.01}])
def test_a_test_finds_no_difference_in_noise(options):
    cases = [([0.3] * 100, [0.1 + 0.2] * 100)]
    cases += [(x, NOISES[n](x)) for x in [COLUMNS["tenths"]] for n in ("float32", "Fahrenheit")]
    for x, y in cases:
        assert km.two_sample_test(x, y, rng=0, **options).pvalue > 0.2
