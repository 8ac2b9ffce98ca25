import numpy as np
import pytest

import kernelmean as km
from kernelmean.comparison.explain.outliers import table_outliers
from kernelmean.data.sample import as_sample
from kernelmean.data.table.frame import Frame


def heavy_tailed(rng, rows=5000):
    sparse = rng.lognormal(size=rows) * (rng.random(rows) < 0.2)
    columns = rng.lognormal(size=rows), rng.standard_t(3, rows), rng.zipf(3.5, rows), sparse
    return np.column_stack([*columns, rng.normal(50, 10, rows)])


def listed(matrix):
    return {outlier.row for outlier in table_outliers(Frame.of_matrix(matrix))[0]}


def test_a_heavy_tail_is_counted_and_an_error_beyond_it_is_listed(rng):
    x, y = heavy_tailed(rng, 2000), heavy_tailed(rng, 2000)
    y[7, 0] = 9999
    result = km.compare(x, y, rng=0)
    assert (result.outliers[0].sample, result.outliers[0].row) == ("b", 8)
    assert len(result.outliers) <= 5 < 30 < result.tail_rows


@pytest.mark.parametrize("count", [1, 50, 250])
@pytest.mark.parametrize("column", range(5))
def test_codes_for_missing_values_are_listed_however_many(count, column, rng):
    x = heavy_tailed(rng)
    x[:count, column], x[count, column] = 9999, 1e12
    assert set(range(count + 1)) <= listed(x)
    assert len(listed(x)) <= count + 6


@pytest.mark.parametrize("count", [50, 250])
@pytest.mark.parametrize(("column", "share"), [(0, 0.75), (4, 1)])
def test_values_in_the_wrong_unit_are_listed_even_if_they_overlap_a_tail(count, column, share, rng):
    x = heavy_tailed(rng)
    x[:count, column] *= 100
    assert len(listed(x) & set(range(count))) >= share * count


@pytest.mark.parametrize("name", ["hotel_rates.csv.gz", "winequality-white.csv"])
def test_clean_real_tables_have_few_outliers(name, data):
    outliers, tail = table_outliers(as_sample(km.read(data / "tables" / name), name))
    assert len(outliers) <= 5 < 100 < len(tail)
