"""The picture of a scan: the score of each batch, above a map of the columns against time.

When the batches outnumber the marks that fit, each run of consecutive batches shares one mark.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation

from kernelmean.core.types import Array
from kernelmean.monitoring.scoring.measure import subject
from kernelmean.report.canvas import ResultFigure
from kernelmean.report.charts import INK, LETTER_INCHES, SOLID, VERMILION
from kernelmean.report.monitoring.overview import MOST_MARKS, Overview
from kernelmean.report.monitoring.scale import SYMLOG, THRESHOLD, score_ticks
from kernelmean.report.monitoring.wording import WHOLE_BATCH
from kernelmean.report.names import isolated
from kernelmean.report.text import labels, width


class Size(NamedTuple):
    """A picture's width in inches, its most marks, and the widest label of a column in letters."""

    inches: float
    marks: int
    letters: int


class Link(NamedTuple):
    """An alarm's position in the scan, and the strip around its mark as shares of the picture."""

    place: int
    left: float
    width: float


# The wide picture fits across A4 paper with labels above 8 points. The narrow one is for phones.
WIDE, NARROW = Size(7.8, MOST_MARKS, 24), Size(3.5, 90, 14)

# These are in inches.
_LEGEND, _SCORES, _ROW, _TICKS, _TITLE_LINE = 0.46, 1.5, 0.19, 0.42, 0.21
_RIGHT, _LINK_REACH = 0.12, 0.06

_BATCH_LETTERS = 19  # as in 2024-01-01 06:00:00
_DATE_AND_TIME = re.compile(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)")
_FEW_MARKS = 60  # up to this many, a gap parts each mark from the next
_MEDIAN = "#3f95c5"  # light enough for the threshold to show on it
# The shades darken with the score, so that they can be told apart without colour.
_SHADES = {"up to 0.5": "#e9edf2", "0.5 to 1": "#a6cee4", "finding": VERMILION}


@dataclass(frozen=True, eq=False)
class Timeline:
    """The picture of an `overview` at one `size`. Batch i lies from i to i + 1 on its axis."""

    overview: Overview
    size: Size

    def figure(self, title: Sequence[str] = ()) -> Figure:
        """Draw the picture under the lines of a title."""
        map_height = _ROW * len(self._row_labels)
        top = _TITLE_LINE * (len(title) + 1) if title else 0
        height = top + 2 * (_LEGEND + _TICKS) + _SCORES + map_height
        figure = ResultFigure((self.size.inches, height))
        if title:
            figure.suptitle("\n".join(title), y=1 - 0.12 / height, fontsize=11)
        left, across = self._margin / self.size.inches, self._length / self.size.inches
        for draw, bottom, inches in (
            (self._draw_scores, 2 * _TICKS + _LEGEND + map_height, _SCORES),
            (self._draw_map, _TICKS, map_height),
        ):
            axes = figure.add_axes((left, bottom / height, across, inches / height))
            draw(axes)
            axes.set_xticks(*self._batch_ticks())
            axes.set_xlim(0, len(self.overview.checks))
        return figure

    def links(self) -> list[Link]:
        """A strip for each marked alarm, which is wide enough to click but overlaps no other."""
        places = np.array(self.overview.marked_alarms(self.size.marks), dtype=int)
        edges = self._margin + self._length * self._edges / len(self.overview.checks)
        starts, ends = edges[places // self._run], edges[places // self._run + 1]
        between = (ends[:-1] + starts[1:]) / 2
        lefts = np.maximum(starts - _LINK_REACH, np.append(0, between)) / self.size.inches
        rights = np.minimum(ends + _LINK_REACH, np.append(between, np.inf)) / self.size.inches
        return list(map(Link, places.tolist(), lefts.tolist(), (rights - lefts).tolist()))

    def _draw_scores(self, axes: Axes) -> None:
        scores, edges = self.overview.scores, self._edges
        highest = self._highest(scores)
        middles = (edges[1:] + edges[:-1]) / 2
        entries: dict[str, Artist] = {}
        bars = axes.stairs(highest, edges, fill=True, facecolor=SOLID["facecolor"], linewidth=0)
        if self._run > 1:
            medians = [np.median(run) for run in np.split(scores, edges[1:-1])]
            entries[f"highest of {self._run:,}"] = bars
            entries["median"] = axes.stairs(medians, edges, fill=True, color=_MEDIAN, linewidth=0)
        self._part_marks(axes)
        entries["threshold"] = axes.axhline(1, **THRESHOLD)
        if runs := [place // self._run for place in self.overview.marked_alarms(self.size.marks)]:
            [entries["alarm"]] = axes.plot(
                middles[runs], highest[runs], "D", color=VERMILION, markersize=4, clip_on=False
            )
        ticks = score_ticks(scores.max())
        axes.set_yscale("symlog", **SYMLOG)
        axes.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_yticks([], minor=True)
        axes.set(ylim=(0, 1.15 * ticks[-1]), ylabel="score")
        self._head(axes, "The score of each batch", entries)

    def _draw_map(self, axes: Axes) -> None:
        scores = self._highest(self.overview.column_scores)
        shades = np.where(np.isnan(scores), np.nan, np.digitize(scores, [0.5, 1], right=True))
        whole_batch = 2.0 * self._highest(self.overview.whole_batch)
        rows = len(self._row_labels)
        axes.imshow(
            np.vstack([whole_batch, shades]),
            cmap=ListedColormap(list(_SHADES.values())),
            vmin=0,
            vmax=2,
            extent=(0, self._run * len(whole_batch), rows, 0),
            aspect="auto",
            interpolation="none",
        )
        axes.hlines(range(1, rows), 0, len(self.overview.checks), color="white", linewidth=1.5)
        self._part_marks(axes)
        axes.set_yticks(np.arange(rows) + 0.5, self._row_labels)
        axes.tick_params(axis="y", length=0, labelcolor=INK)
        axes.spines[:].set_visible(False)
        shown, count = len(self.overview.columns), self.overview.column_count
        title = "The score of each column"
        if shown < count:
            title = f"The {shown} most unusual of {count:,} columns"
        self._head(axes, title, {name: Patch(color=shade) for name, shade in _SHADES.items()})

    def _part_marks(self, axes: Axes) -> None:
        if len(self._edges) <= _FEW_MARKS * self.size.inches / WIDE.inches:
            frame = axes.get_xaxis_transform()
            axes.vlines(self._edges[1:-1], 0, 1, transform=frame, color="white", linewidth=1.5)

    def _head(self, axes: Axes, title: str, entries: dict[str, Artist]) -> None:
        """Put a title and a legend above the axes, at the left edge of the figure."""

        def raised(inches: float) -> ScaledTranslation:
            return ScaledTranslation(0.03 - self._margin, inches, axes.figure.dpi_scale_trans)

        axes.text(0, 1, title, transform=axes.transAxes + raised(0.28), size=10, weight="bold")
        axes.legend(
            entries.values(),
            entries.keys(),
            loc="lower left",
            bbox_to_anchor=(0, 1),
            bbox_transform=axes.transAxes + raised(0.07),
            ncols=len(entries),
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            handlelength=1,
            handletextpad=0.3,
            columnspacing=0.7,
        )

    def _batch_ticks(self) -> tuple[list[float], list[str]]:
        """The names of evenly spaced batches, which neither overlap nor leave the picture."""
        checks = self.overview.checks
        starts = (_date_above_time(check.name[:_BATCH_LETTERS]) for check in checks)
        letters = min(_BATCH_LETTERS, max(width(own.split("\n")[0]) for own in starts))
        per_letter = LETTER_INCHES * len(checks) / self._length  # in batches
        stride = int(np.ceil((letters + 2) * per_letter))
        last = len(checks) + (_RIGHT / LETTER_INCHES - letters / 2) * per_letter
        places = [place for place in range(0, len(checks), stride) if place + 0.5 <= last]
        short = labels((checks[place].name for place in places), _BATCH_LETTERS)
        texts = [isolated(_date_above_time(short[checks[place].name])) for place in places]
        return [place + 0.5 for place in places], texts

    def _highest(self, values: Array) -> Array:
        """The highest value in each run, along the last axis."""
        return np.fmax.reduceat(values, self._edges[:-1], axis=-1)

    @property
    def _run(self) -> int:
        return self.overview.run_length(self.size.marks)

    @property
    def _edges(self) -> Array:
        """Where each run starts, and where the last one ends."""
        count = len(self.overview.checks)
        return np.append(np.arange(0, count, self._run), count)

    @property
    def _row_labels(self) -> list[str]:
        names = [subject(column.name) for column in self.overview.columns]
        short = labels(names, self.size.letters)
        return [WHOLE_BATCH, *(isolated(short[name]) for name in names)]

    @property
    def _margin(self) -> float:
        return 0.2 + LETTER_INCHES * max(map(width, self._row_labels))

    @property
    def _length(self) -> float:
        """The length of the axis of time, in inches."""
        return self.size.inches - self._margin - _RIGHT


def _date_above_time(name: str) -> str:
    return _DATE_AND_TIME.sub(r"\1\n\2", name)
