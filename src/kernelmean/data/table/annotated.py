"""Converts the AnnData objects of single-cell analysis to tables, without importing anndata."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, TypeGuard

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Data
from kernelmean.data.table.frame import Column, Frame, distinct_titles

if TYPE_CHECKING:
    import pandas as pd

_MOST_CELLS = 2**28  # of a sparse or backed matrix; they take 2 GiB as floats


class Annotated(Protocol):
    """The parts of an `anndata.AnnData` that are read."""

    X: Data
    obs: pd.DataFrame
    obs_names: pd.Index
    var_names: pd.Index
    isbacked: bool


def is_annotated(data: object) -> TypeGuard[Annotated]:
    return hasattr(type(data), "obs_names") and hasattr(type(data), "var_names")


def gene_table(data: Annotated, name: str) -> Frame:
    """The matrix `X` as a table with a column for each gene. Errors call it `name`."""
    remedy = "Call var_names_make_unique() before splitting the data, or use gene ids as names."
    genes = distinct_titles(data.var_names, name, remedy)
    if not genes:
        raise InputError(f"{name} has no genes. Check how they were selected.")
    columns = (Column("number", values, measured=True) for values in _dense(data, name).T)
    return Frame(dict(zip(genes, columns, strict=True)))


def obs_table(data: Annotated, name: str) -> Frame:
    """The columns of `obs` with the types that they are stored in, except any that hold lists."""
    from kernelmean.data.table.dataframes import stored_columns

    stored = stored_columns(data.obs, f"{name}.obs").items()
    return Frame({title: own.column for title, own in stored if own.storage != "nested"})


def _dense(data: Annotated, name: str) -> Array:
    """`X` as floats, with each column contiguous."""
    rows, genes = len(data.obs_names), len(data.var_names)
    if rows * genes > _MOST_CELLS and (data.isbacked or not isinstance(data.X, np.ndarray)):
        raise InputError(
            f"{name} has {rows:,} rows and {genes:,} genes, which would take "
            f"{8 * rows * genes / 2**30:,.1f} GiB as a dense table. Keep fewer genes, such as the "
            "highly variable ones, or a random subset of the rows. If you have several times that "
            "much memory, make X a NumPy array first."
        )
    if (matrix := getattr(data, "X", None)) is None:
        raise InputError(f"{name}.X is empty. To compare a layer, assign it to {name}.X.")
    matrix = matrix[:] if data.isbacked else matrix
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name}.X must hold real numbers; it holds {matrix.dtype}.")
    if hasattr(matrix, "tocsc"):
        return matrix.astype(float).toarray(order="F")
    return np.asfortranarray(np.ma.filled(np.ma.asarray(matrix, dtype=float), np.nan))
