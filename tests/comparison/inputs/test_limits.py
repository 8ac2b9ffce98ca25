"""Input beyond the size limits is refused before it is read. These arrays take no memory."""

import numpy as np
import pytest

import kernelmean as km
from kernelmean.comparison.inputs.limits import COMPARED
from kernelmean.io.contents import Wanted

SMALL = np.eye(9)


def zeros(*shape):
    return np.broadcast_to(0.0, shape)


def many(count, *shape, **options):
    return km.compare_many(dict.fromkeys(range(count), zeros(*shape)), **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: km.compare(SMALL, zeros(50_000_001, 9)), "y has 50,000,001 rows.* random subset"),
        (lambda: km.compare(zeros(9, 1_000_001), SMALL), "x has 1,000,001 columns.*--columns"),
        (lambda: km.closer(zeros(10**6, 2001), SMALL, SMALL), "reference has 2,001,000,000 cells"),
        (lambda: many(3, 40_000_000, 2), "samples has 120,000,000 rows"),
        (lambda: many(200, 5, 6000), "19,900 contrasts of 6,000 columns"),
        (lambda: many(17, 10**6, 2, strata=0), "at most 120 can be"),
        (lambda: km.Monitor.learn([zeros(50_000_001, 2)] * 9), "batch 1 has .* for a monitor"),
        (lambda: km.Monitor.learn([zeros(3, 25_001)] * 9), "25,001 columns.* is 25,000"),
        (lambda: km.change_points(zeros(20_000_001)), "x has 20,000,001 rows.* every tenth"),
        (lambda: km.change_points(zeros(99, 25_001)), "25,001 columns.* is 25,000"),
    ],
)
def test_too_much_is_refused_with_a_remedy(call, message):
    with pytest.raises(km.InputError, match=message):
        call()


def test_large_tables_are_within_the_limits():
    COMPARED.check("long", zeros(10_000_000, 100), Wanted())
    COMPARED.check("wide", zeros(10_000, 100_000), Wanted())
    COMPARED.check("narrowed", zeros(10**6, 10**7), Wanted(columns=["0"]))
