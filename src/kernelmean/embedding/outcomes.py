"""Checks the outcomes of distributions and the two sides of paired data, and picks kernels."""

import re
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from kernelmean.core.errors import InputError, counted, listing
from kernelmean.core.types import Array, Data, Matrix
from kernelmean.data.equality import equality_codes
from kernelmean.data.missing import is_missing
from kernelmean.data.sample import Sample, as_sample, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.embedding.embedding import Embedding
from kernelmean.kernels.base import Kernel, joined
from kernelmean.kernels.default import resolve_kernel
from kernelmean.kernels.generic import Delta

_FEW_CLASSES = 20  # this many different strings are classes, even if none repeats
_LONGEST_NAME = 10  # characters in the name of a class
_NUMBERED = re.compile(r"(\D*?)((?<!\w)-?\d+(?:\.\d+)?|\d+(?:\.\d+)?)(\D*)")

# A function of one item, an `Embedding`, or the function's values on a sample.
ItemFunction: TypeAlias = Callable[..., object] | ArrayLike


def as_outputs(data: Data, name: str) -> Sample:
    """The data as a sample, in which no item may be missing."""
    sample = as_sample(data, name)
    if isinstance(sample, Frame):
        return sample
    if (missing := missing_rows(sample)).any():
        row = missing.argmax()
        column = f", column {np.isnan(sample[row]).argmax()}" if sample.ndim == 2 else ""
        raise InputError(
            f"{name} has a missing value (None or NaN) at row {row}{column} (counted from 0). "
            "Remove or mend that row."
        )
    return sample


def missing_rows(sample: Sample) -> Array:
    """Which rows are missing, or have a missing cell."""
    if isinstance(sample, Frame):
        return np.asarray(np.any([column.missing for column in sample.columns.values()], axis=0))
    if is_numeric(sample):
        return np.asarray(np.isnan(sample).reshape(len(sample), -1).any(axis=1))
    return np.fromiter(map(is_missing, sample), dtype=bool)


def paired(x: Data, y: Data) -> tuple[Sample, Sample]:
    """Copies of two samples in which row i of x goes with row i of y."""
    x, y = as_outputs(x, "x"), as_outputs(y, "y")
    require_same_length(x, y)
    rows = np.arange(len(x))
    return x[rows], y[rows]


def require_same_length(x: Sample, y: Sample) -> None:
    if len(x) != len(y):
        raise InputError(
            f"x has {counted(len(x), 'row')} but y has {len(y):,}. Row i of x goes with row i of y."
        )


def as_classes(data: Data, name: str) -> Sample:
    """A sample of classes, from a list, a series or a single column."""
    shape: tuple[int, ...] = getattr(data, "shape", ())
    if len(shape) == 2:
        if shape[1] != 1:
            raise InputError(
                f"{name} must be one class for each row, but it has {shape[1]} columns. For "
                "counts or one-hot rows, use Distributions.from_counts."
            )
        data = np.asarray(data)[:, 0]
    return as_outputs(data, name)


def as_counts(counts: Data) -> tuple[Matrix, Array, list[Hashable] | None]:
    """The rows of counts divided by their sums, those sums, and any names of the columns."""
    titles = None
    if sparse.issparse(counts):
        matrix = sparse.csr_array(counts, dtype=float, copy=True)
    elif isinstance(matrix := as_sample(counts, "counts"), Frame):
        titles = list(getattr(counts, "column_names", None) or getattr(counts, "columns", ()))
        if other := [name for name, column in matrix.columns.items() if column.kind != "number"]:
            raise InputError(
                f"counts has columns that are not numbers: {listing(other)}. Pass ids as index=."
            )
        matrix = np.column_stack([column.values for column in matrix.columns.values()])
    if matrix.dtype == object or matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(
            "counts must be a table of numbers, with a row for each distribution and a column for "
            "each outcome. Put a single row in a list."
        )
    return *_normalised(matrix.astype(float), titles), titles


def _normalised(matrix: sparse.sparray, titles: list[Hashable] | None) -> tuple[Matrix, Array]:
    values = matrix.data if sparse.issparse(matrix) else matrix
    if not np.all((values >= 0) & (values < np.inf)):
        cells = sparse.coo_array(matrix)
        first = np.argmin((cells.data >= 0) & (cells.data < np.inf))
        value, row, column = cells.data[first], cells.row[first], int(cells.col[first])
        flaw = "a negative count" if value < 0 else "a count that is missing or not finite"
        raise InputError(
            f"counts has {flaw}, {value:g}, at row {row} (counted from 0), column "
            f"{titles[column] if titles else column!r}. Counts must be finite, and 0 or more."
        )
    if values.max(initial=0) > 1e290:  # so that the sums cannot overflow
        matrix = matrix * 2.0**-64
    totals = matrix.sum(axis=1)
    if not totals.all():
        raise InputError(
            f"Row {totals.argmin()} of counts (counted from 0) is all zero, so it is no "
            "distribution. Leave out the rows that have no label."
        )
    if not sparse.issparse(matrix):
        return matrix / totals[:, None], totals
    matrix.data /= np.repeat(totals, np.diff(matrix.indptr))
    return matrix, totals


def distinct(sample: Sample) -> tuple[Sample, Array]:
    """The distinct items, sorted if they have an order, and each item's position among them."""
    try:
        codes = equality_codes(sample)
    except InputError:  # items that cannot be compared stay apart
        codes = np.arange(len(sample))
    items = sample[np.unique(codes, return_index=True)[1]]
    order = _order(items)
    return items[order], np.argsort(order)[codes]


def output_kernel_for(kernel: Kernel | None, outputs: Sample, name: str) -> Kernel:
    """The given kernel, or the default: `Delta` for booleans and for words that name classes."""
    if kernel is None and not isinstance(outputs, Frame) and outputs.ndim == 1:
        if outputs.dtype == bool:
            return Delta()
        is_text = outputs.dtype == object and all(isinstance(item, str) for item in outputs)
        if is_text and len(set(outputs)) <= max(_FEW_CLASSES, len(outputs) / 2):
            return Delta()
    return resolve_kernel(kernel, outputs, name)


def fitted_kernel(kernel: Kernel | None, sample: Sample, side: str) -> Kernel:
    """The given or the default kernel for side "x" or "y" of paired data, fitted on that sample.

    Long strings that mostly differ are taken for text and not for classes, even if they are few.
    """
    is_text = not isinstance(sample, Frame) and (
        all(isinstance(item, str) for item in sample)
        and 4 * len(set(sample)) > 3 * len(sample)
        and max(map(len, sample)) > _LONGEST_NAME
    )
    resolve = resolve_kernel if is_text else output_kernel_for
    kernel = resolve(kernel, sample, "kernel" if side == "x" else "output_kernel")
    return kernel.choose(joined(kernel, **{side: sample})[0])


def numbers(support: Sample) -> Array | None:
    """The outcomes as floats, or None if they are not numbers."""
    if not isinstance(support, Frame):
        return support.astype(float) if is_numeric(support) else None
    columns = support.columns.values()
    if any(column.kind != "number" or column.missing.any() for column in columns):
        return None
    return np.column_stack([column.values for column in columns])


def scale_in_names(support: Sample) -> Array | None:
    """The numbers in outcomes whose names differ by nothing else, such as stars_1 to stars_5."""
    if isinstance(support, Frame) or not all(isinstance(name, str) for name in support):
        return None
    found = [match.groups() for name in support if (match := _NUMBERED.fullmatch(name))]
    if len(found) < len(support) or len({(before, after) for before, _, after in found}) > 1:
        return None
    return np.array([float(number) for _, number, _ in found])


def json_id(value: object) -> object:
    """A class or an id as a value that JSON can hold."""
    return value if isinstance(value, str | int | float) else str(value)


def values_at(f: ItemFunction, sample: Sample, name: str) -> Array:
    """The value of the function `f` at each item of the sample."""
    if isinstance(f, Embedding):
        return f(sample)
    found: Data = f
    if callable(f):
        try:
            found = [f(sample[row]) for row in range(len(sample))]
        except IndexError:  # the function takes a whole array, as `lambda y: y[:, 0]` does
            found = f(sample)
    values = as_sample(found, name)
    if not is_numeric(values) or len(values) != len(sample):
        raise InputError(f"{name} must give numbers for each of {counted(len(sample), 'item')}.")
    if not np.isfinite(values).all():
        item = sample[np.argwhere(~np.isfinite(values))[0, 0]]
        raise InputError(f"{name} is not finite at {item!s:.60}.")
    return np.asarray(values, dtype=float)


def _order(items: Sample) -> Array:
    if isinstance(items, Frame):
        return np.lexsort([column.values for column in items.columns.values()][::-1])
    if is_numeric(items):
        return np.lexsort(items.reshape(len(items), -1).T[::-1])
    if not any(getattr(item, "shape", ()) for item in items):
        with suppress(TypeError, ValueError):
            return np.argsort(items, kind="stable")
    return np.arange(len(items))
