import numpy as np
import pytest
from scipy.signal import lfilter

import kernelmean as km
from kernelmean.comparison.inputs.order import warn_of_order
from kernelmean.design.design import Design
from tests.pooling import pool


def check(*columns):
    table = np.column_stack(columns)
    samples = pool(*np.split(table, [len(table) // 2]))
    warn_of_order(samples, Design.of_rows(samples), None)


def drifting(rng, memory):
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=6000))


def test_a_sorted_table_is_no_time_order(rng, recwarn):
    kind = np.tile(np.repeat([2, 0, 1], 1000), 2)
    check(kind, rng.normal(3 * kind))
    year = np.arange(6000) // 250 % 4
    check(year, kind, rng.normal(kind + year))
    check(np.sort(rng.normal(size=6000)), rng.normal(size=6000))
    check(*rng.standard_cauchy((50, 400)))
    assert not recwarn


def test_time_order_shows_within_sorted_stretches(rng):
    with pytest.warns(km.KernelMeanWarning, match="run_length"):
        check(np.arange(6000) // 1000, drifting(rng, 0.9))


def test_a_slow_drift_under_noise_gets_a_warning(rng):
    with pytest.warns(km.KernelMeanWarning, match=r"run_length=\d{2,3} "):
        check(0.4 * drifting(rng, 0.99) + rng.normal(size=6000))


def test_interleaved_series_get_a_warning(rng):
    with pytest.warns(km.KernelMeanWarning, match="run_length"):
        check(drifting(rng, 0.95).reshape(4, -1).T.ravel())
