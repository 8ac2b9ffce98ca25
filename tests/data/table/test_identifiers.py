"""Ids, row numbers, free text and dates are recognised even if one table has a fault in them."""

import numpy as np
import pytest

from kernelmean.data.table.frame import Column, Frame
from kernelmean.data.table.identifiers import is_free_text, left_out, measured_columns

ROWS = np.arange(2000)
WORDS = np.random.default_rng(0).choice([f"{a}{b}o" for a in "bcdfg" for b in "lr"], (2000, 4))
COLUMNS = {
    "customer_id": (7.0 * ROWS, "ids"),
    "booking": (np.array([f"B-{row:05}" for row in ROWS], dtype=object), "ids"),
    "line": (1.0 * ROWS, "row numbers"),
    "comment": (np.array([" ".join(words) for words in WORDS], dtype=object), "free text"),
    "created_at": (1.7e9 + 3600 * (ROWS % 50), "dates"),
    "date": (45292.0 + ROWS % 50, "dates"),
}
FAULTS = {
    "none": lambda b: b,
    "emptied": lambda b: np.full_like(b, None),
    "doubled": lambda b: b.repeat(2),
    "joined": lambda b: b.repeat(6),
    "partly joined": lambda b: np.concatenate([b, b[:300]]),
    "cut or zeroed": lambda b: np.array([c[:3] for c in b], object) if b.dtype == object else 0 * b,
    "mostly lost": lambda b: b[::10],
}


def table(name, values):
    column = Column.of_text(values) if values.dtype == object else Column("number", values)
    return Frame({name: column, "v": Column("number", np.full(len(values), 0.5))})


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", COLUMNS)
def test_a_fault_in_one_table_does_not_change_the_reason(name, fault, rng):
    values, reason = COLUMNS[name]
    a, b = np.split(rng.permutation(values), 2)
    pooled = np.concatenate([a, FAULTS[fault](b)])
    assert left_out(table(name, pooled)) == left_out(table(name, pooled[::-1])) == {name: reason}


@pytest.mark.parametrize("name", ["booking", "line"])
def test_ids_that_both_tables_use_may_be_doubled_in_one(name):
    values, reason = COLUMNS[name]
    assert left_out(table(name, values.repeat(3))) == {name: reason}


@pytest.mark.parametrize("rows", [2000, 20_000])
def test_many_levels_and_measured_integers_are_kept(rows, rng):
    for _ in range(10):
        for levels in rng.integers(500, size=rows), rng.zipf(1.4, rows):
            assert not left_out(table("c", levels.astype(str).astype(object)))
        for values in (
            rng.integers(rows // 3, size=rows),
            rng.normal(0, rows / 10, rows).round(),
            rng.integers(rows, size=rows) * rng.integers(2, size=rows),
        ):
            assert not left_out(table("c", 1.0 * values))


def test_a_declared_type_settles_whether_a_column_is_compared(recwarn):
    frame = Frame({name: table(name, values)[name] for name, (values, _) in COLUMNS.items()})
    types = {"customer_id": "number", "comment": "category", "booking": "text", "line": "id"}
    assert measured_columns(frame, left_out(frame, types)) == ["customer_id", "comment"]
    assert "'booking' (free text)" in str(recwarn[0].message)
    assert left_out(frame, types)["line"] == "ids"
    assert [n for n in frame.columns if is_free_text(n, frame[n], types)] == ["booking"]
