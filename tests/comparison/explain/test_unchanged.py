"""The description of a block of unchanged columns, against that of one column at a time."""

import warnings

import numpy as np
import polars as pl
import pytest

import kernelmean as km
from kernelmean.comparison.explain import columns, effects, plain_shifts, shifts
from kernelmean.comparison.explain.sides import Sides
from kernelmean.comparison.records import plain_fields
from kernelmean.data.blocks import SortedBlock
from kernelmean.data.table.frame import Column
from tests.columns import awkward_columns


def described(x, y):
    with warnings.catch_warnings(action="ignore", category=km.KernelMeanWarning):
        result = km.compare(*(pl.DataFrame(own.T).fill_nan(None) for own in (x, y)), rng=0)
    return {own.name: own for own in result.columns}


@pytest.mark.parametrize(("n", "m"), [(9, 14), (80, 60)])
def test_a_block_gets_the_records_that_its_columns_get_singly(n, m, rng, monkeypatch):
    x, y = np.split(awkward_columns(rng, n + m), [n], axis=1)
    together = described(x, y)
    monkeypatch.setattr(columns, "unchanged_numbers", lambda *_: [])
    for name, alone in described(x, y).items():
        own = together[name]
        expected = plain_fields(alone) | {"effect": pytest.approx(alone.effect, abs=1e-6)}
        expected["effect_interval"] = pytest.approx(list(alone.effect_interval))
        assert plain_fields(own) == expected
        assert own.difference_text == alone.difference_text
        assert np.array_equal(own.histogram.bins, alone.histogram.bins)
        assert np.array_equal(own.histogram.shares, alone.histogram.shares)


def test_effects_agree_when_permutations_are_drawn_for_each_column(rng, monkeypatch):
    monkeypatch.setattr(effects, "_LISTED_ROWS", 0)
    a, b = (SortedBlock.of(awkward_columns(rng, size)[:-1]) for size in (400, 50))
    alone = [
        effects.Counts.of_numbers(*own).effect() for own in zip(a.values, b.values, strict=True)
    ]
    assert any(alone)
    assert effects.unchanged_effects(a, b) == pytest.approx(alone, abs=1e-6)


def test_the_shared_permutations_give_the_noise_of_kuipers_statistic(monkeypatch):
    counts = effects.Counts.of_numbers(np.arange(0.0, 600, 3), np.arange(0.5, 600, 2))
    size = np.sqrt(200 * 300 / 500)
    assert counts.noise(0.5) * size == pytest.approx(1.2, abs=0.12)
    assert counts.noise(0.9) * size == pytest.approx(1.6, abs=0.2)


@pytest.mark.parametrize("listed", [0, 10**6])
def test_plain_shifts_are_those_of_rows_of_equal_weight(rng, monkeypatch, listed):
    monkeypatch.setattr(plain_shifts, "_LISTED", listed)
    x, y = awkward_columns(rng, 120)[:20], awkward_columns(rng, 150)[:20] + 0.1
    found = plain_shifts.plain_shifts(SortedBlock.of(x), SortedBlock.of(y), 0.05)
    for own, a, b in zip(found, x, y, strict=True):
        assert own == shifts.shift(Sides(Column("number", a), Column("number", b)).known(), 0.05)
