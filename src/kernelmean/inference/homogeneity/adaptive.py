"""The statistics that the default test combines. None of them is chosen by looking at labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.table.frame import Frame
from kernelmean.design.relabellings import Splits
from kernelmean.embedding.samples import Pooled
from kernelmean.inference.homogeneity.columns.evidence import (
    column_evidence,
    pair_scores,
    pair_sums,
    surprise,
)
from kernelmean.inference.homogeneity.columns.far import far_statistic, squared_distances
from kernelmean.inference.homogeneity.columns.scores import cut_frame
from kernelmean.inference.homogeneity.sketch import Sketch, draw, landmark_gram, noise_draws
from kernelmean.inference.homogeneity.statistics import Permuted, exact_statistic, log_mean_exp
from kernelmean.kernels.base import Kernel, finite
from kernelmean.kernels.vectors.kernels import VectorKernel
from kernelmean.kernels.vectors.table import Table

_LANDMARKS = (200, 400)  # the fewest and the most
_EVALUATIONS = 10**8  # of each kernel, up to which landmarks are added
_DRAWS_PER_LANDMARK = 10  # for the covariance
_FACTORS = (2.0, 0.5, 0.25, 0.1, 0.04)  # times the default bandwidth
_FEWEST_NEIGHBOURS = 0.05
_RIDGES = (0.0002, 0.002, 0.02)
_REMEMBERED_ROWS, _QUICK_TILE = 2048, 512
_PAIRED_SCORES = 32
_DECORRELATED_COLUMNS = 200
_SCALED_ROWS = 10_000  # that give the columns' medians and scales

# The shares of the level. Those of the first four are divided among the kernels.
_PLAIN, _NARROW, _WHITENED, _CENTRALITY = 2.0, 0.75, 4.0, 1.5
_ANY_COLUMN, _ALL_COLUMNS, _DECORRELATED, _ANY_PAIR = 2.5, 1.0, 1.0, 1.0
_FAR, _FAR_AND_APART = 0.25, 4.0


@dataclass(frozen=True, eq=False)
class Member:
    """One statistic, its share of the level, and its kernel if it has one."""

    statistic: Permuted
    weight: float = 1.0
    kernel: Kernel | None = None


def adaptive_members(
    defaults: list[Pooled], splits: Splits, *, exact: bool, rng: np.random.Generator
) -> list[Member]:
    """Statistics for changes of many kinds. `exact` gives the plain MMDs the whole kernel."""
    pooled = defaults[0]
    count = _LANDMARKS[0] if exact else int(np.clip(_EVALUATIONS // len(pooled.rows), *_LANDMARKS))
    landmarks = draw(splits.movable_rows(), count, rng)
    noise = noise_draws(pooled, splits, _DRAWS_PER_LANDMARK * count, rng)
    family, narrow = [], []
    for default in defaults:
        smooth, beyond = _bandwidths(default, landmarks)
        family += smooth
        narrow += beyond if len(pooled.rows) * count <= _EVALUATIONS else []
    members = []
    for original in [*family, *narrow]:
        kernel, own = original.kernel, _remembered(original) if exact else original
        sketch = Sketch.of(own, splits, landmarks)
        whole = exact and len(landmarks) < len(own.rows)
        plain = exact_statistic(own, splits) if whole else sketch.plain()
        if original in narrow:
            members.append(Member(plain, _NARROW / len(narrow), kernel))
            continue
        members.append(Member(plain, _PLAIN / len(family), kernel))
        for statistic in sketch.whitened(noise, _RIDGES):
            members.append(Member(statistic, _WHITENED / len(family) / len(_RIDGES), kernel))
        if original in defaults:
            members.append(Member(sketch.centrality(), _CENTRALITY / len(defaults), kernel))
    return [*members, *_column_members(pooled, splits, rng)]


@dataclass(frozen=True, eq=False)
class _Lookup(Kernel):
    """Kernel values that are already known. Its items are row positions."""

    gram: Array

    def tile(self, a: Array, b: Array) -> Array:
        return self.gram[np.ix_(a, b)]

    def tile_diagonal(self, items: Array) -> Array:
        return self.gram[items, items]


def _remembered(pooled: Pooled) -> Pooled:
    """The same rows, with a slow kernel evaluated once for all the statistics that use it."""
    count = len(pooled.rows)
    if count > _REMEMBERED_ROWS or pooled.kernel.tile_size(pooled.items) >= _QUICK_TILE:
        return pooled
    gram = finite(pooled.sums(None), pooled.kernel)
    return replace(pooled, kernel=_Lookup(gram), items=np.arange(count))


def _bandwidths(pooled: Pooled, landmarks: Array) -> tuple[list[Pooled], list[Pooled]]:
    """The kernel at bandwidths where landmarks have neighbours, and at the next narrower one.

    That last one sees nothing of the bulk of the data, and so shows a small, tight cluster.
    """
    smooth = [pooled]
    for factor in _FACTORS:
        if (kernel := pooled.kernel.rescaled(factor)) is None:
            break
        rescaled = replace(pooled, kernel=kernel)
        if factor < 0.5:
            gram = landmark_gram(rescaled, landmarks)
            near = np.where(gram < (1 - 1e-9) * gram.diagonal(), gram, 0.0)  # copies do not count
            if np.median(near.sum(axis=0)) < _FEWEST_NEIGHBOURS * gram.diagonal().mean():
                return smooth, [rescaled]
        smooth.append(rescaled)
    return smooth, []


def _column_members(pooled: Pooled, splits: Splits, rng: np.random.Generator) -> Iterator[Member]:
    """For arrays and tables: a change in one column, a shift in many, far rows, a correlation."""
    if not isinstance(pooled.kernel, VectorKernel):
        return
    frame = pooled.sample if isinstance(pooled.sample, Frame) else Frame.of_matrix(pooled.sample)
    if isinstance(pooled.kernel, Table):
        frame = frame.select(pooled.kernel.columns or ())
    columns = list(cut_frame(frame, rng).values())
    if not columns:
        return
    evidence, shifts = column_evidence(columns, splits)
    yield Member(Permuted(log_mean_exp(evidence, np.ones(len(columns)))), _ANY_COLUMN)
    squares = squared_distances(frame, draw(splits.movable_rows(), _SCALED_ROWS, rng))
    if far := far_statistic(squares, splits):
        statistic, apart = far
        yield Member(statistic, _FAR_AND_APART if apart else _FAR)
    if len(columns) == 1:
        return
    yield Member(Permuted((shifts**2).sum(axis=1)), _ALL_COLUMNS)
    if len(columns) <= _DECORRELATED_COLUMNS:  # Hotelling's statistic, on normal scores
        covariance = shifts.T @ shifts / len(shifts) + 0.01 * np.eye(len(columns))
        distances = (shifts * np.linalg.solve(covariance, shifts.T).T).sum(axis=1)
        yield Member(Permuted(distances), _DECORRELATED)
    owners, sums = pair_sums(columns, splits, _PAIRED_SCORES, rng)
    if len(owners):
        pairs = surprise(np.hstack(list(pair_scores(sums, splits))))
        yield Member(Permuted(log_mean_exp(pairs, np.ones(len(owners)))), _ANY_PAIR)
