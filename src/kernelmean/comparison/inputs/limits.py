"""The largest samples, and the most samples, that one call takes."""

from collections.abc import Sized
from typing import NamedTuple

from kernelmean.core.errors import InputError
from kernelmean.core.types import Data
from kernelmean.data.partitioned import is_dask_collection
from kernelmean.data.table.frame import Frame
from kernelmean.io.contents import Wanted

MOST_SAMPLES, MOST_IN_PAIRS = 500, 200  # with a control, and without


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
        if is_dask_collection(data) or not isinstance(data, Sized):
            return
        shape = getattr(data, "shape", None)
        if isinstance(data, Frame):
            shape = len(data), len(data.columns)
        rows, *others = (len(data),) if shape is None else shape or (0,)
        self.require(name, rows, wanted_width(others[0], wanted) if len(others) == 1 else 1)


COMPARED = SizeLimit(
    "a comparison",
    rows=50_000_000,
    columns=1_000_000,
    cells=2_000_000_000,
    remedy="Compare a random subset of the rows, or pass a Dask collection to have one drawn.",
)


def wanted_width(width: int, wanted: Wanted) -> int:
    """About how many columns are used from a table that has `width` of them."""
    if wanted.columns is not None:
        return max(1, min(width, len(wanted.columns)))
    return max(1, width - len(wanted.ignore or ()))


def require_few(count: int, with_control: bool, found: str) -> None:
    """Refuse more samples than can be compared. `found` says how many there are, and where."""
    if count > (MOST_SAMPLES if with_control else MOST_IN_PAIRS):
        raise InputError(
            f"{found}. At most {MOST_IN_PAIRS} can be compared in pairs, or {MOST_SAMPLES} with a "
            "control. Choose some (--levels), or split on a column with fewer values."
        )
