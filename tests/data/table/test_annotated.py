import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import kernelmean as km
from kernelmean.data.sample import as_sample
from kernelmean.data.table.annotated import obs_table


class StandIn:
    """What is read of an AnnData, for where anndata is not installed."""

    isbacked = False
    obs_names = property(lambda self: self.obs.index)
    var_names = property(lambda self: self.var.index)

    def __init__(self, X, obs, var):
        self.X, self.obs, self.var = X, obs, var


def real_anndata():
    return pytest.importorskip("anndata", reason="anndata needs a pandas older than ours")


@pytest.fixture(params=["stand-in", "anndata"])
def annotated(request):
    kind = StandIn if request.param == "stand-in" else real_anndata().AnnData

    def make(matrix, genes, rows=None, **obs):
        cells = [f"cell{i}" for i in range(rows or matrix.shape[0])]
        return kind(matrix, pd.DataFrame(obs, index=cells), pd.DataFrame(index=list(genes)))

    return make


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_matrix, sparse.csc_array])
def test_genes_become_columns(annotated, rng, form):
    counts = rng.poisson(1, (9, 3))
    table = as_sample(annotated(form(counts), "abc"), "x")
    assert list(table.columns) == ["a", "b", "c"]
    assert np.array_equal(table.matrix(), counts)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_views_and_backed_files_are_read(rng, tmp_path, form):
    anndata, counts = real_anndata(), rng.poisson(1, (9, 3))
    whole, rows = anndata.AnnData(form(counts)), np.arange(9) % 2 == 0
    whole.write_h5ad(tmp_path / "cells.h5ad")
    for data in whole, anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r"):
        assert np.array_equal(as_sample(data, "x").matrix(), counts)
        assert np.array_equal(as_sample(data[rows], "x").matrix(), counts[rows])
        assert np.array_equal(as_sample(data[:, 1:], "x").matrix(), counts[:, 1:])


def test_genes_are_matched_by_name_and_none_is_taken_for_an_id_or_a_date(annotated, rng):
    genes = ["Id", "TS", "dense", "up"]
    counts = np.column_stack(
        [
            rng.poisson(500, 80),
            rng.poisson(2e7, 80),
            rng.permutation(80),
            rng.poisson(np.repeat([2, 9], 40)),
        ]
    )
    x, y = annotated(counts[:40], genes), annotated(counts[40:, ::-1], genes[::-1])
    changed = {column.name: column.changed for column in km.compare(x, y, rng=0).columns}
    assert changed == {gene: gene == "up" for gene in genes}
    assert km.two_sample_test(x, y, rng=0).kernel.columns == tuple(sorted(genes))


def test_annotations_keep_their_stored_types(annotated):
    obs = {"batch": pd.Categorical([1, 2]), "well": ["01", "1"], "depth": [3, 4], "tags": [[], []]}
    found = obs_table(annotated(np.eye(2), "ab", **obs), "x")
    assert found[0] == {"batch": "1", "well": "01", "depth": 3}
    assert not obs_table(annotated(np.eye(2), "ab"), "x").columns


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
@pytest.mark.parametrize(
    ("matrix", "genes", "rows", "message"),
    [
        (np.eye(2), "aa", 2, "several columns named 'a'. Call var_names_make_unique"),
        (None, "ab", 2, r"x\.X is empty"),
        (np.empty((2, 0)), "", 2, "no genes"),
        (np.empty((0, 2)), "ab", 0, "0 rows"),
        (1j * np.eye(2), "ab", 2, "real numbers"),
        (sparse.csr_matrix((20_000, 20_000)), [*map(str, range(20_000))], 20_000, "3.0 GiB"),
    ],
)
def test_what_cannot_be_a_table_is_refused(annotated, matrix, genes, rows, message):
    with pytest.raises(km.InputError, match=message):
        as_sample(annotated(matrix, genes, rows), "x")
