import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kernelmean.data.binning import Intervals, category_cells


@given(st.lists(st.one_of(st.floats(), st.sampled_from([0.0, 1.0])), min_size=1))
def test_counts_agree_with_cells_and_the_order_is_kept(values):
    ordered = np.sort(values)
    intervals = Intervals.at_quantiles(ordered, np.linspace(0.1, 0.9, 9))
    cells = intervals.cells(ordered).astype(int)
    width = len(intervals.edges) + 1
    assert np.array_equal(np.bincount(cells, minlength=width), intervals.counts(ordered))
    assert np.all(np.diff(cells) >= 0)
    assert np.array_equal(cells == width - 1, np.isnan(ordered))


def test_a_value_that_spans_several_quantiles_is_alone_in_its_cell():
    ordered = np.sort(np.append(np.linspace(-1, 1, 50), np.zeros(50)))
    cells = Intervals.at_quantiles(ordered, np.array([0.1, 0.4, 0.6, 0.9])).cells(ordered)
    assert set(ordered[cells == cells[50]]) == {0}


def test_common_categories_get_cells_of_their_own(rng):
    codes = np.repeat([3, -1, 0, 1, 4, 5], [9, 7, 4, 3, 2, 1])
    table = category_cells(codes, 6, rng.random(len(codes)), own=2, shared=2)
    assert table[[3, -1, 0, 1, 4, 5, 2]].tolist() == [0, 1, 2, 2, 3, 3, 4]
