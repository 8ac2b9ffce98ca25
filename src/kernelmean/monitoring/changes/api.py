"""`change_points`, which finds where the distribution of a sequence changes."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral

import numpy as np

from kernelmean.comparison.inputs.sources import wanted_columns
from kernelmean.core import checks
from kernelmean.core.errors import InputError, collected_notes, counted, warn
from kernelmean.core.types import Data, Seed
from kernelmean.kernels.base import Kernel, as_kernel
from kernelmean.monitoring.changes.apart import run_apart
from kernelmean.monitoring.changes.columns import Columns
from kernelmean.monitoring.changes.describe import change_at, warn_of_held_columns
from kernelmean.monitoring.changes.features import views_of
from kernelmean.monitoring.changes.inputs import OrderedRows
from kernelmean.monitoring.changes.result import Axis, ChangePoints
from kernelmean.monitoring.changes.search import Search
from kernelmean.monitoring.changes.timeline import Timeline
from kernelmean.monitoring.changes.traces import traces_of

_MIN_LENGTH = 5
_FEWEST_STEPS = 10
_FEWEST_CYCLES = 50  # correlation times; in a shorter sequence, a large change can go unseen
_RESAMPLES = (200, 2000)  # the fewest and the most


def change_points(
    x: Data,
    kernel: Kernel | None = None,
    *,
    alpha: float = 0.05,
    min_length: int | None = None,
    contamination: float = 0.01,
    time: Data = None,
    columns: str | int | Iterable[str | int] | None = None,
    ignore: str | int | Iterable[str | int] | None = None,
    types: Mapping[str, str] | None = None,
    rng: Seed = None,
) -> ChangePoints:
    """Find where the distribution of a sequence of rows or items changes, and say what changed.

    The number of changes is not needed. Each one must pass a permutation test that allows for
    autocorrelation and for bad rows.

    Args:
        x: The sequence, in any form that `compare` takes: a dataframe, an array, a list of items
            that have a kernel, the `Path` of a file, or a list of paths with one item in each.
        kernel: The kernel under which to look for changes. By default the search looks for many
            kinds of change.
        alpha: The chance of reporting any change in a sequence that has none.
        min_length: The fewest rows in a segment. The default is 5.
        contamination: The share of all the rows that may be bad, whether they are scattered or in
            a burst. A segment no longer than that is not reported. With 0, every row is trusted.
        time: The name of a column of numbers or dates, or an array with a time for each row. The
            rows are sorted by it. Rows that share a time count as one observation, and are never
            parted by a change.
        columns: The names of the columns to use or, for arrays, their positions. By default all
            are used except ids, row numbers, free text, dates and those the rows are sorted by.
        ignore: Columns to leave out.
        types: The types of some columns of a table, as in `compare`.
        rng: A seed or a NumPy Generator.

    Returns:
        A `ChangePoints` with the position, p-value and description of each change.

    Examples:
        >>> x = np.random.default_rng(0).normal(size=(300, 3))
        >>> x[100:200, 1] += 4
        >>> result = km.change_points(x, rng=0)
        >>> result.positions
        (100, 200)
        >>> result.changes[0].differences[0].columns
        ('1',)
    """
    alpha, generator = checks.fraction(alpha, "alpha"), checks.generator(rng)
    contamination = checks.fraction(contamination, "contamination", below=0.5, or_zero=True)
    shortest = _MIN_LENGTH if min_length is None else checks.whole(min_length, "min_length")
    kernel = None if kernel is None else as_kernel(kernel)
    n_resamples = int(np.clip(math.ceil(20 / alpha), *_RESAMPLES)) - 1
    with collected_notes() as notes:
        wanted = wanted_columns(columns, ignore, types)
        rows = OrderedRows.of(x, kernel, wanted, time, contamination)
        timeline = _timeline(rows, kernel, shortest, generator)
        table = Columns.of(rows.samples, timeline, alpha, generator)
        search = Search(timeline, alpha, rows.bad_rows, n_resamples, generator)
        cuts, doubtful = (
            run_apart(search, rows.samples, table) if table and kernel is None else search.run()
        )
        ends = np.array([0, *(cut.row for cut in cuts), len(rows.samples)])
        changes = tuple(
            change_at(cut, int(ends[i]), int(ends[i + 2]), rows, timeline, table)
            for i, cut in enumerate(cuts)
        )
        warn_of_held_columns(rows, changes)
    wandering = table.wandering() if table else ()
    is_dated = rows.times is not None and rows.times.column.kind == "date"
    return ChangePoints(
        changes=changes,
        doubtful=tuple(map(rows.position, doubtful)),
        name=rows.source.name,
        size=len(rows.order),
        time=rows.times.name if rows.times else None,
        order=rows.order,
        correlation_time=timeline.correlation_time,
        alpha=alpha,
        contamination=contamination,
        min_length=shortest,
        kernel=None if kernel is None else rows.samples.kernel,
        notes=tuple(notes),
        seed=int(rng) if isinstance(rng, Integral) else None,
        _wandering=wandering,
        _drifts=timeline.memory >= 2 and len(timeline) < _FEWEST_CYCLES * timeline.memory,
        _doubtful_places=tuple(map(rows.place, doubtful)),
        _traces=traces_of(rows, timeline, changes, wandering, ends),
        _axis=Axis(is_dated, rows.places(np.minimum(ends, ends[-1] - 1)), rows.places(doubtful)),
    )


def _timeline(
    rows: OrderedRows, kernel: Kernel | None, shortest: int, rng: np.random.Generator
) -> Timeline:
    """Bin the features of the rows, and refuse a sequence in which no change could be found."""
    name, count, steps = rows.source.name, len(rows.samples), len(rows.steps) - 1
    if count < _FEWEST_STEPS:
        raise InputError(
            f"{name} has {counted(count, 'usable row')}, and a search for changes needs at least "
            f"{_FEWEST_STEPS}. Give more rows."
        )
    if rows.times and steps < _FEWEST_STEPS:
        raise InputError(
            f"{rows.times.name!r} has {counted(steps, 'distinct value')}, and it takes "
            f"{_FEWEST_STEPS} to tell a change from the usual variation between times. Use a finer "
            "time, or compare the times as groups with compare_many (compare --by)."
        )
    if not np.any(np.minimum(rows.steps, count - rows.steps) >= shortest):
        raise InputError(
            f"The {count:,} rows of {name} cannot be cut into two segments of at least "
            f"{counted(shortest, 'row')}. Lower min_length (--min-length)."
        )
    if not (views := views_of(rows.samples, kernel, rng)):
        warn(f"All the rows of {name} are alike, so nothing in them can change.")
        views = [np.zeros((count, 1), dtype=np.float32)]
    return Timeline.of(views, rows.steps, shortest)
