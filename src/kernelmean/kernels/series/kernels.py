"""Kernels on time series. A series is (steps,) or (steps, channels); lengths may differ."""

from __future__ import annotations

import math
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from kernelmean.core import checks
from kernelmean.core.errors import InputError, counted
from kernelmean.core.threads import interruptible
from kernelmean.core.types import Array
from kernelmean.data.sample import Sample, array_of, is_numeric
from kernelmean.data.scaling import robust_scale
from kernelmean.data.table.frame import Frame
from kernelmean.engine.items import Bundle, Ragged
from kernelmean.kernels.base import BandwidthKernel, Kernel, UnitKernel
from kernelmean.kernels.series.alignments import RELIABLE, alignment_sums
from kernelmean.kernels.series.features import series_dictionary
from kernelmean.kernels.series.steps import ROUNDING, concatenated, moments
from kernelmean.kernels.shared.dictionary import Dictionary
from kernelmean.kernels.shared.paired import PairedKernel
from kernelmean.kernels.shared.validation import as_matrix, each_array
from kernelmean.kernels.vectors.kernels import Gaussian
from kernelmean.kernels.vectors.table import Table

_MOST_STEPS = 100_000  # the longest series to align without a band, as the cost is quadratic
_NEGLIGIBLE = 1e-100  # a kernel value known to be below this is not worth the slow route


def _require_series(kernel: Kernel, samples: Mapping[str, Sample]) -> None:
    channels: dict[int, str] = {}
    alike = {name: sample[:1] if is_numeric(sample) else sample for name, sample in samples.items()}
    for where, item in each_array(kernel, alike):
        series = None if isinstance(item, Set) else as_matrix(item)
        if series is None or not series.size:
            raise InputError(
                "A time series is an array of numbers, of shape (steps,) or (steps, channels) and "
                f"not empty, but {where} is {item!r:.60}. Put a single series in a list."
            )
        channels.setdefault(series.shape[1], where)
    if len(channels) > 1:
        found = [f"{where} has {counted(n, 'channel')}" for n, where in channels.items()]
        raise InputError(
            f"The series need the same channels, but {found[0]} and {found[1]}. A series has "
            "shape (steps, channels); transpose any that are the other way round."
        )


@dataclass(frozen=True, eq=False)
class _Series(Ragged[Array]):
    """Prepared series, with a cache of each one's alignment sum with itself under each kernel."""

    numbers: Array
    count: int
    own_sums: dict[GlobalAlignment, Array]

    def __getitem__(self, rows: slice | Array) -> Self:
        return replace(
            self, starts=self.starts[rows], lengths=self.lengths[rows], numbers=self.numbers[rows]
        )

    def flat(self) -> tuple[Array, Array, Array]:
        channels = self.values.shape[1]
        return self.values.ravel(), self.starts * channels, self.lengths * channels


@dataclass(frozen=True, eq=False)
class GlobalAlignment(UnitKernel, BandwidthKernel, PairedKernel[_Series]):
    """The normalised global alignment kernel on time series (Cuturi 2011).

    It sums, over all alignments of two series, the product of e/(2 − e) over the matched steps i
    and j, where e = exp(−‖xᵢ − yⱼ‖²/2σ²). A series has the shape (steps,) or (steps, channels).

    Args:
        bandwidth: σ. By default `fit` chooses the median distance between steps × √(median length).
        band: A width T. e is multiplied by max(0, 1 − |i − j|/T), which saves time and keeps the
            kernel positive semidefinite. Series whose lengths differ by T or more get 0.
        resolution: Series with more steps are first averaged down to this many, to bound the cost.

    Examples:
        >>> kernels.GlobalAlignment(1.0)([[0, 1, 0]], [[0, 1, 1, 0], [3, 3, 3]]).round(2)
        array([[0.74, 0. ]])
    """

    bandwidth: float | None = None
    band: int | None = None
    resolution: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in "band", "resolution":
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, checks.whole(value, name))

    def validate(self, samples: Mapping[str, Sample]) -> None:
        _require_series(self, samples)
        for name, sample in samples.items():
            lengths = np.minimum([len(s) for s in array_of(sample)], self.resolution or np.inf)
            if not self.band and lengths.max(initial=0) > _MOST_STEPS:
                raise InputError(
                    f"Row {lengths.argmax()} of {name} (counted from 0) has over {_MOST_STEPS:,} "
                    "steps, the limit of GlobalAlignment. Give it a band or a resolution."
                )

    def choose(self, sample: Array) -> Self:
        if self.fitted:
            return self
        steps = concatenated(sample, self.resolution)
        values, rest = steps.values, np.quantile(steps.values, 0.5, axis=0, method="lower")
        moved = values[(values != rest).any(axis=1)]
        if 2 * len(moved) < len(values):  # a subsample of these would miss rare spikes
            values = np.vstack([moved, np.tile(rest, (len(moved) + 1, 1))])
        distance = Gaussian().choose(values).bandwidth or 1.0
        return replace(self, bandwidth=distance * math.sqrt(np.median(steps.lengths)))

    def prepare(self, sample: Array) -> _Series:
        steps = concatenated(sample, self.resolution)
        values = np.ascontiguousarray(steps.values)
        return _Series(values, steps.starts, steps.lengths, np.arange(len(steps)), len(steps), {})

    def coordinates(self, sample: Array) -> Array | None:
        """Return each channel's minimum and maximum, by which outlying series are found.

        They are rounded, because after scaling to one range they differ only by numerical noise.
        """
        if len(sample) < 2:
            return None
        steps = concatenated(sample)
        centres, scales = np.transpose([robust_scale(channel) for channel in steps.values.T])
        ends = [extreme.reduceat(steps.values, steps.starts) for extreme in (np.fmin, np.fmax)]
        with np.errstate(over="ignore"):
            return np.hstack([(end - centres) / scales for end in ends]).clip(-1e99, 1e99).round(3)

    def _dictionary(self, sample: Sample) -> Dictionary:
        return series_dictionary(sample)

    def _pairs(self, a: _Series, b: _Series) -> Array:
        logs = np.full(len(a), -np.inf)
        reach = np.flatnonzero(np.abs(a.lengths - b.lengths) < (self.band or np.inf))
        a, b = a[reach], b[reach]
        norms = (self._own_log_sums(a) + self._own_log_sums(b)) / 2
        wanted = math.log(RELIABLE) - norms > math.log(_NEGLIGIBLE)
        logs[reach] = self._log_sums(a, b, wanted) - norms
        return np.exp(np.minimum(logs, 0.0))

    def _own_log_sums(self, items: _Series) -> Array:
        if self not in items.own_sums:
            items.own_sums.setdefault(self, np.full(items.count, np.nan))
        known = items.own_sums[self]
        if len(rows := np.flatnonzero(np.isnan(known[items.numbers]))):
            new = items[rows[np.unique(items.numbers[rows], return_index=True)[1]]]
            known[new.numbers] = self._log_sums(new, new, np.ones(len(new), dtype=bool))
        return known[items.numbers]

    def _log_sums(self, a: _Series, b: _Series, wanted: Array) -> Array:
        """Compute log alignment sums. Those that underflow are −∞ unless they are `wanted`."""
        longest = int(max(a.lengths.max(initial=1), b.lengths.max(initial=1)))
        offsets = np.arange(min(longest, self.band or longest))
        penalties = -np.log1p(-offsets / (self.band or np.inf))
        options = a.values.shape[1], self.bandwidth or 1.0, penalties
        sums = interruptible(alignment_sums, a.flat(), b.flat(), *options, False)
        lost = sums < RELIABLE
        logs = np.log(sums, out=np.full(len(sums), -np.inf), where=~lost)
        if (again := lost & wanted).any():
            logs[again] = interruptible(
                alignment_sums, a[again].flat(), b[again].flat(), *options, True
            )
        return logs

    def _cost(self, items: Ragged) -> Array:
        width = np.minimum(items.lengths, 2.0 * (self.band or np.inf))
        return (1 + items.values.shape[1] / 6) * items.lengths * width


class SeriesSummary(Table):
    """The `Table` kernel on each series' length and each channel's mean, spread and roughness.

    It complements `GlobalAlignment`, which stretches time and smooths noise away.

    Args:
        bandwidth: The length scale. By default `fit` chooses the median distance between summaries.
        columns: The summaries in use. `fit` sets this, leaving out those that are constant.

    Examples:
        >>> series = [[0, 0, 1, 1], [1, 1, 0, 0], [0, 1, 0, 1]]
        >>> kernels.SeriesSummary().fit(series)(series)[0].round(2)
        array([1. , 1. , 0.61])
    """

    def validate(self, samples: Mapping[str, Sample]) -> None:
        _require_series(self, samples)

    def choose(self, sample: Sample) -> Self:
        if self.fitted:
            return self
        frame = _summaries(sample)
        spreads = [robust_scale(channel)[1] for channel in concatenated(sample).values.T]
        floors = zip(frame.columns.items(), [0.0, *(3 * spreads)], strict=True)
        names = [name for (name, c), unit in floors if robust_scale(c.values)[1] > ROUNDING * unit]
        return Table.choose(replace(self, columns=names), frame)

    def prepare(self, sample: Sample) -> Bundle:
        return super().prepare(_summaries(sample))

    def coordinates(self, sample: Sample) -> Array:
        return super().coordinates(_summaries(sample))

    def _dictionary(self, sample: Sample) -> Dictionary:
        return series_dictionary(sample)

    def __repr__(self) -> str:
        return f"SeriesSummary(bandwidth={self.bandwidth!r})"


def _summaries(sample: Sample) -> Frame:
    steps = concatenated(sample)
    return Frame.of_matrix(np.column_stack([np.log(steps.lengths), *moments(steps)]))
