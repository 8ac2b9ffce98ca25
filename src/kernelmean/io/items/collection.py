"""What every reader of items returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from kernelmean.core.types import Array
from kernelmean.data.items.graphs import StoredGraph
from kernelmean.data.items.images import ImageFile
from kernelmean.data.items.rankings import Ranking
from kernelmean.data.items.trees import Tree

Item: TypeAlias = str | Array | StoredGraph | Tree | Ranking | ImageFile


@dataclass(frozen=True, eq=False)
class Collection:
    """The items of a file in its order, with their names and classes if the format has them.

    The items of a folder also have `files`. Those are whole paths, so two folders share none.
    """

    items: Sequence[Item] | Array
    ids: Sequence[str] | None = None
    classes: Sequence[str] | None = None
    files: Sequence[str] | None = None
