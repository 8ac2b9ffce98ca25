from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import kernelmean as km
from kernelmean.data.sample import as_sample, nonfinite_rows


@pytest.mark.parametrize("item", ["ACGT", {1, 2}, {"a": 1}, nx.path_graph(3), 1.5, np.float32(1)])
def test_a_single_item_is_not_a_sample(item):
    with pytest.raises(km.InputError, match="in a list"):
        as_sample(item, "x")


def test_non_finite_values_are_found_inside_ragged_items():
    sample = as_sample([[1.0], [2.0, np.nan], np.array([np.inf, 1, 2]), ["NaN"]], "x")
    assert nonfinite_rows(sample).tolist() == [False, True, True, False]


@pytest.mark.parametrize("paths", [Path("a.csv"), [Path("a.nwk"), Path("b.nwk")]])
def test_a_path_is_not_a_sample(paths):
    with pytest.raises(km.InputError, match=r"x holds the path 'a\..*km\.read"):
        as_sample(paths, "x")
