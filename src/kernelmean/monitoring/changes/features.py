"""The features of each row. The search looks for changes in their means."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column, Frame
from kernelmean.design.permutations import subset
from kernelmean.embedding.nystrom import nystrom
from kernelmean.embedding.samples import Samples
from kernelmean.embedding.weight_rows import runs
from kernelmean.inference.homogeneity.columns.scores import score_columns
from kernelmean.inference.homogeneity.family import Family
from kernelmean.kernels.base import Kernel
from kernelmean.kernels.vectors.table import Table

_LANDMARKS = 128
_COMPONENTS = 48
_PROBED_ROWS = 4096  # from which the principal components are estimated
_NEGLIGIBLE = 1e-5  # a component's variance, relative to the largest
_NARROWER = 0.4  # the second bandwidth for rows with columns, relative to the default


@dataclass(frozen=True, eq=False)
class ColumnFeatures:
    """Scores of the rows in each column, as a matrix whose rows are made when they are indexed.

    A number whose rank is u, from 0 to 1, scores cos πu for its location, cos 2πu for its spread,
    and 1 if it is missing. A category has an indicator for each common level. All the scores are
    bounded, so a wild value counts for no more than a high one.

    Attributes:
        names: The names of the columns that are not constant.
        cells: For each of those columns, the cell of each row.
        tables: For each of them, the scores of each cell.
    """

    names: list[str]
    cells: list[Array]
    tables: list[Array]

    @classmethod
    def of(cls, frame: Frame, rng: np.random.Generator) -> ColumnFeatures:
        scored = score_columns(frame, rng)
        cells = [own.cells for own in scored.values()]
        return cls(
            list(scored), cells, [_scores(frame[name], own.cells) for name, own in scored.items()]
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.cells[0]), sum(table.shape[1] for table in self.tables)

    @property
    def owners(self) -> Array:
        """For each feature, the position of its column in `names`."""
        return np.repeat(np.arange(len(self.tables)), [table.shape[1] for table in self.tables])

    def __getitem__(self, rows: slice | Array) -> Array:
        each = zip(self.tables, self.cells, strict=True)
        return np.hstack([table[cells[rows]] for table, cells in each])


def _scores(column: Column, cells: Array) -> Array:
    """The scores of each cell. A number's cells are in order, and any missing values come last."""
    counts = np.bincount(cells)
    if column.kind == "category":
        return np.eye(len(counts), dtype=np.float32)[:, int(len(counts) == 2) :]
    missing = (np.arange(len(counts)) == len(counts) - 1) & column.missing.any()
    shares = np.where(missing, 0, counts) / counts[~missing].sum()
    ranks = np.cumsum(shares) - shares / 2
    waves = np.cos(np.pi * np.outer(ranks, [1, 2][: np.sum(~missing) - 1]))
    waves = np.where(missing[:, None], 0, waves - shares @ waves)
    return np.column_stack([waves, missing][: 1 + missing.any()]).astype(np.float32)


# A view is a matrix of features, with a row for each row of the sequence.
View = Array | ColumnFeatures


def views_of(samples: Samples, kernel: Kernel | None, rng: np.random.Generator) -> list[View]:
    """The views in which the rows vary. A kernel of the user's own gives the only view."""
    if kernel is not None:
        return _kernel_views([samples], rng)
    if samples.columns is None:
        return _kernel_views(Family.of(samples, None).members, rng)
    return table_views(samples, samples.columns, rng)


def table_views(samples: Samples, table: Frame, rng: np.random.Generator) -> list[View]:
    """The views of some columns of the samples. The last is that of the single columns."""
    if not (columns := ColumnFeatures.of(table, rng)).names:
        return []
    # The kernel for tables also suits arrays, as it puts their columns on one scale.
    scaled = replace(samples, values=table).with_kernel(Table(columns=columns.names))
    return [*_kernel_views([scaled, scaled.rescaled(_NARROWER) or scaled], rng), columns]


def _kernel_views(family: list[Samples], rng: np.random.Generator) -> list[View]:
    return [own for member in family if (own := principal_components(member, rng)).size]


def principal_components(samples: Samples, rng: np.random.Generator) -> Array:
    """The leading principal components of the rows' Nyström features. The first has variance 1."""
    mapping = nystrom(samples.kernel, samples.local, _LANDMARKS, rng, anchored=True)
    features = mapping(samples.local)
    probe = features[subset(np.arange(len(samples)), _PROBED_ROWS, rng)]
    centre = probe.mean(axis=0)
    variances, axes = np.linalg.eigh((probe - centre).T @ (probe - centre) / len(probe))
    kept = np.flatnonzero(variances > _NEGLIGIBLE * max(variances[-1], 0))[::-1][:_COMPONENTS]
    axes = axes[:, kept] / np.sqrt(variances[kept[:1]])
    if len(probe) == len(samples):
        return ((probe - centre) @ axes).astype(np.float32)
    components = np.empty((len(samples), len(kept)), dtype=np.float32)
    for rows in features.runs():
        components[rows] = (features[rows] - centre) @ axes
    return components


def projected(view: View, start: int, stop: int, direction: Array) -> Array:
    """The inner product of a direction with the features of each row from `start` to `stop`."""
    direction = direction.astype(np.float32)
    parts = (
        view[start + own.start : min(start + own.stop, stop)] @ direction
        for own in runs(stop - start, len(direction))
    )
    return np.concatenate(list(parts)).astype(float)
