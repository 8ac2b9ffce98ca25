"""The largest samples, and the most samples, that one call takes."""

from collections.abc import Sequence, Sized
from operator import length_hint
from typing import NamedTuple

from kernelmean.core.errors import InputError
from kernelmean.core.types import Data
from kernelmean.data.partitioned import is_dask_collection
from kernelmean.data.table.frame import Frame
from kernelmean.io.contents import Wanted

MOST_SAMPLES, MOST_IN_PAIRS = 500, 200  # with a control, and without
MOST_COLUMN_CONTRASTS = 100_000_000


class SizeLimit(NamedTuple):
    """The most rows, columns and cells in one sample of a `job`. `remedy` is for too many rows."""

    job: str
    rows: int
    columns: int
    cells: int
    remedy: str

    def require(self, name: str, rows: int, columns: int) -> None:
        """Refuse a sample of this size if it is too large."""
        fewer_columns = "Choose some columns with columns= (--columns)."
        for noun, count, most, remedy in (
            ("rows", rows, self.rows, self.remedy),
            ("columns", columns, self.columns, fewer_columns),
            ("cells", rows * columns, self.cells, f"{fewer_columns} {self.remedy}"),
        ):
            if count > most:
                raise InputError(
                    f"{name} has {count:,} {noun}, and the limit for {self.job} is {most:,}. "
                    + remedy
                )

    def check(self, name: str, data: Data, wanted: Wanted) -> None:
        """As `require`, for data whose size is known without reading it. Other data passes."""
        self.require(name, *known_size(data, wanted))


COMPARED = SizeLimit(
    "a comparison",
    rows=50_000_000,
    columns=1_000_000,
    cells=2_000_000_000,
    remedy="Compare a random subset of the rows, or pass a Dask collection to have one drawn.",
)


def known_size(data: Data, wanted: Wanted) -> tuple[int, int]:
    """The rows and wanted columns of data in memory. An item without columns counts as one cell."""
    if is_dask_collection(data) or not isinstance(data, Sized):
        return 0, 1
    shape = (len(data), len(data.columns)) if isinstance(data, Frame) else None
    rows, *others = shape or getattr(data, "shape", None) or (length_hint(data),)
    if len(others) != 1:
        return rows, 1
    [width] = others
    width = width - len(wanted.ignore or ()) if wanted.columns is None else len(wanted.columns)
    return rows, max(1, width)


def require_few(count: int, with_control: bool, found: str) -> None:
    """Refuse more samples than can be compared. `found` says how many there are, and where."""
    if count > (MOST_SAMPLES if with_control else MOST_IN_PAIRS):
        raise InputError(
            f"{found}. At most {MOST_IN_PAIRS} can be compared in pairs, or {MOST_SAMPLES} with a "
            "control. Choose some (--levels), or split on a column with fewer values."
        )


def require_small_together(sizes: Sequence[tuple[int, int]], contrasts: int) -> None:
    """Refuse many samples that are too large as a whole, given the `known_size` of each."""
    rows, columns = sum(rows for rows, _ in sizes), min(columns for _, columns in sizes)
    together = COMPARED._replace(
        job="all of them", rows=2 * COMPARED.rows, cells=2 * COMPARED.cells
    )
    together.require("The set of samples", rows, columns)
    if contrasts * columns > MOST_COLUMN_CONTRASTS:
        raise InputError(
            f"There are {contrasts:,} contrasts of {columns:,} columns, and the limit for their "
            f"product is {MOST_COLUMN_CONTRASTS:,}. Choose some columns with columns= (--columns) "
            "or fewer samples (--levels), or compare each with one control (--control)."
        )
