"""Computes AᵀKB tile by tile. K is split into tasks, and each task adds up its own tiles."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernelmean.core.threads import check_stop
from kernelmean.core.types import Array
from kernelmean.engine.dispatch import dispatch, task_budget
from kernelmean.engine.items import TileSource
from kernelmean.engine.weights import Side, cut

Cell = tuple[slice, slice]

_UNHELD_GROWTH = 8  # a tile that is summed as it is computed may have sides this much longer


@dataclass(frozen=True)
class Job:
    """One computation of AᵀKB. If `left is right`, only the upper triangle's tiles are computed."""

    kernel: TileSource
    left: Side
    right: Side

    def run(self) -> Array:
        """Compute the result. Parts are added in a fixed order, whatever the number of workers."""
        out = np.zeros((self.left.width, self.right.width))
        whole = slice(0, len(self.left.items)), slice(0, len(self.right.items))
        if not whole[0].stop or not whole[1].stop:
            return out
        steps = self._tile_shape()
        wanted, most = task_budget()
        tiles = [math.ceil(run.stop / step) for run, step in zip(whole, steps, strict=True)]
        counts = [
            max(count, min(wanted, run.stop // 32)) for count, run in zip(tiles, whole, strict=True)
        ]
        limits = [max(math.isqrt(most), most // other) for other in reversed(counts)]
        cells = self._grid(whole, *map(min, counts, limits))
        add = self._adder(out[self._spans(whole)], whole)
        dispatch(
            lambda cell: (cell, self._block(cell, steps)),
            cells,
            lambda result: add(*result),
            description="Kernel sums",
            threaded=self.kernel.threaded,
        )
        return out

    def _tile_shape(self) -> tuple[int, int]:
        left, right = self.left.items, self.right.items
        size = min(self.kernel.tile_size(left), self.kernel.tile_size(right))
        # A short side makes tiles narrow, so the other side's runs may be longer.
        rows, columns = (size * min(max(size // len(other), 1), 16) for other in (right, left))
        return rows, columns

    def _block(self, block: Cell, steps: tuple[int, int]) -> Array:
        # A tile that is never held can be larger, but on the diagonal small ones save by symmetry.
        growth = _UNHELD_GROWTH if self._summer() and not self._on_diagonal(block) else 1
        lengths = (run.stop - run.start for run in block)
        counts = [math.ceil(n / (growth * step)) for n, step in zip(lengths, steps, strict=True)]
        with np.errstate(all="ignore"):
            if counts == [1, 1]:
                return self._tile(block)
            out = np.zeros([span.stop - span.start for span in self._spans(block)])
            add = self._adder(out, block)
            for cell in self._grid(block, *counts):
                add(cell, self._tile(cell))
        return out

    def _tile(self, cell: Cell) -> Array:
        check_stop()
        a = self.left.items[cell[0]]
        b = a if self._on_diagonal(cell) else self.right.items[cell[1]]
        labels, weights = self.left.labels, self.left.weights
        if (summer := self._summer()) and labels is not None and weights is not None:
            sums = summer(a, b, labels[cell[0]], weights[cell[0]])
            return self.right.reduce(cell[1], sums.T).T
        sums = self.left.reduce(cell[0], self.kernel.tile(a, b))
        return self.left.fetch(self.right.reduce(cell[1], sums.T).T)

    def _summer(self) -> Callable[..., Array] | None:
        return None if self.left.labels is None else self.kernel._row_summer(self.left.items)

    def _grid(self, block: Cell, rows: int, columns: int) -> list[Cell]:
        upper, runs = self._on_diagonal(block), cut(block[1], columns)
        return [(a, b) for i, a in enumerate(cut(block[0], rows)) for b in runs[i * upper :]]

    def _adder(self, out: Array, block: Cell) -> Callable[[Cell, Array], None]:
        """A function that adds the result of a cell of the block into the block's result."""
        origins = [span.start for span in self._spans(block)]

        def add(cell: Cell, part: Array) -> None:
            spans = zip(self._spans(cell), origins, strict=True)
            rows, columns = (slice(span.start - at, span.stop - at) for span, at in spans)
            out[rows, columns] += part
            if self._on_diagonal(block) and not self._on_diagonal(cell):
                out[columns, rows] += part.T

        return add

    def _on_diagonal(self, cell: Cell) -> bool:
        return self.left is self.right and cell[0] == cell[1]

    def _spans(self, cell: Cell) -> Cell:
        return self.left.span(cell[0]), self.right.span(cell[1])
