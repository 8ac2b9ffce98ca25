"""What a reader of anything but tables returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, eq=False)
class Collection:
    """The items of a file, in its order, in a form whose type picks the default kernel.

    Attributes:
        items: A list or array of strings, series, graphs, trees, rankings or vectors.
        ids: The file's own name for each item, where it has them.
        classes: Each item's class, where the format carries one.
    """

    items: Any
    ids: Sequence[str] | None = None
    classes: Sequence[str] | None = None
