"""The kernel on tables of mixed types."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kernelmean.core.errors import InputError, counted, listing
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.data.table.frame import Frame
from kernelmean.data.table.identifiers import left_out, measured_columns
from kernelmean.engine.items import Bundle
from kernelmean.kernels.vectors.distances import Profile, median_distance, points, spread_rows
from kernelmean.kernels.vectors.kernels import Radial


@dataclass(frozen=True, eq=False, repr=False)
class Table(Radial):
    """The Gaussian kernel exp(−d²/2b²) on rows of mixed types, the default for dataframes.

    Each numeric column adds its squared difference, in robust standard deviations, to d². Each
    category that differs adds 2. A missing number is replaced by its column's median and adds 2
    against a number that is present; a missing category is one more category. The kernel learns the
    columns' scales, so it always needs `fit` before a direct call.

    Args:
        bandwidth: The length scale b. By default `fit` chooses the median of d.
        columns: The names of the columns to use. The default is all but ids, row numbers and dates.

    Examples:
        >>> import polars as pl
        >>> table = pl.DataFrame({"length": [4.5, 4.5], "colour": ["red", "blue"]})
        >>> kernels.Table(bandwidth=1).fit(table)(table).round(3)
        array([[1. , 0.368], [0.368, 1. ]])
    """

    columns: Sequence[str] | None = field(default=None, kw_only=True)
    _scales: Mapping[str, tuple[float, float]] | None = field(default=None, kw_only=True)

    _profile = Profile.GAUSSIAN
    _parameters_to_choose = ("_scales",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.columns is not None:
            names = [self.columns] if isinstance(self.columns, str) else map(str, self.columns)
            object.__setattr__(self, "columns", tuple(sorted(set(names))))
            if not self.columns:
                raise InputError("columns is empty. Name at least one column, or pass None.")

    def validate(self, samples: Mapping[str, Sample]) -> None:
        for name, sample in samples.items():
            if not isinstance(sample, Frame):
                raise InputError(
                    f"Table needs a pandas, Polars or Arrow table, but {name} is not one. "
                    "For an array, use Gaussian()."
                )
            if absent := [title for title in self.columns or () if title not in sample.columns]:
                raise InputError(
                    f"{name} has no column {listing(absent)}; it has {listing(sample.columns)}."
                )
            if self._scales is not None:
                self._validate_kinds(sample, name)

    def _fitted_categories(self) -> list[str]:
        scales = self._scales
        return [] if scales is None else [n for n in self.columns or () if n not in scales]

    def _validate_kinds(self, frame: Frame, name: str) -> None:
        for title in self.columns or ():
            column = frame[title]
            changed = (column.kind == "category") == (title in (self._scales or {}))
            if changed and not column.missing.all():
                raise InputError(
                    f"Column {title!r} of {name} is a {column.kind}, which it was not when the "
                    "kernel was fitted. Give it the same type, or fit the kernel again."
                )

    def choose(self, sample: Sample) -> Self:
        if self.fitted:
            return self
        assert isinstance(sample, Frame)
        argument = "kernel=kernels.Table(columns=...)"
        names = self.columns or measured_columns(sample, left_out(sample), argument)
        numeric = [name for name in names if sample[name].kind != "category"]
        both = map(tuple, np.hstack(sample.scales(numeric)).tolist())
        scales = dict(zip(numeric, both, strict=True))
        kernel = replace(self, columns=names, _scales=scales)
        if self.bandwidth is not None:
            return kernel
        numbers, codes = kernel._encode(sample)
        # A category counts by its share of the rows, so that its name does not matter.
        shares = sum(np.bincount(c + 1)[c + 1] / len(c) + 1e-12 * c for c in codes.T)
        rows = spread_rows(np.column_stack([numbers, shares]) if codes.size else numbers)
        return replace(kernel, bandwidth=median_distance(points(numbers[rows], codes[rows])))

    def prepare(self, sample: Sample) -> Bundle:
        assert isinstance(sample, Frame)
        return points(*self._encode(sample))

    def coordinates(self, sample: Sample) -> Array:
        if not self._scales:
            return np.empty((len(sample), 0))
        assert isinstance(sample, Frame)
        return sample.select(self._scales).matrix()

    def _encode(self, frame: Frame) -> tuple[Array, Array]:
        """Return the standardised numbers, and codes for categories and missing numbers."""
        scales = self._scales or {}
        numbers, codes = np.empty((len(frame), len(scales))), []
        for j, (name, (centre, scale)) in enumerate(scales.items()):
            missing = frame[name].missing
            with np.errstate(over="ignore"):
                numbers[:, j] = np.where(missing, 0.0, (frame[name].values - centre) / scale)
            if missing.any():
                codes.append(missing)
        for name in self.columns or ():
            if name not in scales:
                codes.append(np.where(frame[name].missing, -1, frame[name].values))
        np.clip(numbers, -1e300, 1e300, out=numbers)
        return numbers, np.array(codes, dtype=np.int32).reshape(len(codes), len(frame)).T.copy()

    def __repr__(self) -> str:
        columns = f", {counted(len(self.columns), 'column')}" if self.columns else ""
        return f"Table(bandwidth={self.bandwidth!r}{columns})"
