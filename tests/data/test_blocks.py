"""Each function of a block of columns, against NumPy or its twin on one column at a time."""

import numpy as np
import pytest

from kernelmean.data.binning import Intervals, quantile_cells
from kernelmean.data.blocks import SortedBlock, map_columns, map_rows, searched
from kernelmean.data.rounding import coarser_roundings
from kernelmean.data.scaling import LARGEST, robust_scales
from tests.columns import awkward_columns


@pytest.fixture(params=[1, 7, 100])
def block(request, rng):
    return SortedBlock.of(awkward_columns(rng, request.param))


@pytest.mark.parametrize("rows", [1, 3000, 10**6])
def test_work_is_shared_out_and_joined_in_order(rows):
    assert map_columns(lambda own: [2 * j for j in own], range(600), rows) == [*range(0, 1200, 2)]
    assert np.array_equal(np.hstack(map_rows(lambda own: np.r_[:600][own], 600, rows)), np.r_[:600])


def test_quantiles_are_those_of_numpy(block):
    found = block.quantiles([0, 0.25, 0.5, 1])
    for own, values in zip(found, block.values, strict=True):
        if len(known := values[~np.isnan(values)]):
            assert np.array_equal(own, 2 * np.quantile(known / 2, [0, 0.25, 0.5, 1]))


def test_robust_scales_equal_their_definition(block):
    for centre, scale, values in zip(*robust_scales(block), block.values, strict=True):
        finite = values[np.abs(values) < LARGEST]
        assert centre == (2 * np.median(finite / 2) if len(finite) else 0)
        distances = np.sort(np.abs(finite[finite != centre] - centre))
        quartile = distances[(3 * len(distances) - 1) // 4] if len(distances) else 1.1503494
        assert scale == pytest.approx(quartile / 1.1503494)


def test_cells_are_those_of_each_column_alone(block):
    levels, isolated = np.linspace(0.05, 0.95, 12), block.values[:, :1]
    for edges, counts, values in zip(
        *quantile_cells(block, levels, isolated), block.values, strict=True
    ):
        alone = Intervals.at_quantiles(values, levels, values[:1][~np.isnan(values[:1])])
        width = len(alone.edges)
        assert np.array_equal(edges[:width], alone.edges)
        assert np.array_equal(counts[:width], alone.counts(values)[:-1])
        assert not counts[width:].any()


@pytest.mark.parametrize("count", [0, 1, 2, 47, 300])
def test_the_compiled_search_is_that_of_numpy(rng, count):
    edges, values = np.sort(rng.normal(size=count).round(1)), rng.normal(size=5000).round(1)
    values[:3] = np.nan, np.inf, -np.inf
    assert np.array_equal(Intervals(edges).cells(values), np.searchsorted(edges, values))


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_compiled_search_of_many_columns_is_that_of_numpy(rng, side):
    ordered = np.sort(np.vstack([awkward_columns(rng, 37), awkward_columns(rng, 37)]))
    marks = np.hstack([ordered[:, ::5], rng.normal(size=(len(ordered), 4))])
    expected = [np.searchsorted(*own, side) for own in zip(ordered, marks, strict=True)]
    assert np.array_equal(searched(ordered, marks, right=side == "right"), expected)


def test_the_quick_check_for_rounding_hides_nothing(rng, monkeypatch):
    fine = rng.lognormal(size=(60, 2, 150)) * 10.0 ** rng.integers(-1, 4, (60, 1, 1))
    a, b = (
        SortedBlock.of([np.round(own, rng.integers(-1, 5)) for own in fine[:, side]])
        for side in (0, 1)
    )
    found = coarser_roundings(a, b)
    monkeypatch.setattr("kernelmean.data.rounding._may_differ", both_have_picks)
    assert sum(map(bool, found)) > 10
    assert coarser_roundings(a, b) == found


def both_have_picks(first, second):
    return ~np.isnan(first[:, :1] + second[:, :1])
