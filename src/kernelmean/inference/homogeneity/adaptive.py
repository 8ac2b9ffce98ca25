"""The statistics that the default test combines. None of them is chosen by looking at labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.permutations import subset
from kernelmean.design.relabellings import Relabellings
from kernelmean.embedding.landmarks import Landmarks
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.columns.evidence import ColumnTests
from kernelmean.inference.homogeneity.columns.far import far_statistic
from kernelmean.inference.homogeneity.columns.pairs import pair_scores, pair_sums
from kernelmean.inference.homogeneity.sketch import Noise, Sketch
from kernelmean.inference.homogeneity.statistics import exact_statistic
from kernelmean.inference.resampling import Permuted, log_mean_exp, normal_evidence
from kernelmean.kernels.base import Kernel, finite
from kernelmean.kernels.cost import pair_cost
from kernelmean.robust.centre import robust_distances

_LANDMARKS = (200, 400)  # the fewest and the most
_EVALUATIONS = 10**8  # of each kernel, up to which landmarks are added
_DRAWS_PER_LANDMARK = 10  # for the covariance
_FACTORS = (2.0, 0.5, 0.25, 0.1, 0.04)  # times the default bandwidth
_FEWEST_NEIGHBOURS = 0.05
_RIDGES = (0.0002, 0.002, 0.02)
_REMEMBERED_ROWS = 2048
_PAIRED_SCORES = 32
_DECORRELATED_COLUMNS = 200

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


def kernel_members(
    defaults: list[Samples], relabellings: Relabellings, *, exact: bool, rng: np.random.Generator
) -> list[Member]:
    """Statistics for changes of many kinds. `exact` gives the plain MMDs the whole kernel."""
    samples = defaults[0]
    count = _LANDMARKS[0] if exact else int(np.clip(_EVALUATIONS // len(samples), *_LANDMARKS))
    landmarks = subset(relabellings.movable_rows(), count, rng)
    noise = Noise.draw(relabellings, _DRAWS_PER_LANDMARK * count, rng)
    family, narrow = [], []
    for default in defaults:
        smooth, beyond = _bandwidths(default, landmarks)
        family += smooth
        narrow += beyond if len(samples) * count <= _EVALUATIONS else []
    members = []
    for original in [*family, *narrow]:
        kernel, own = original.kernel, _remembered(original) if exact else original
        sketch = Sketch.of(Landmarks(own, landmarks), relabellings)
        whole = exact and len(landmarks) < len(own)
        plain = exact_statistic(own, relabellings) if whole else sketch.plain()
        if original in narrow:
            members.append(Member(plain, _NARROW / len(narrow), kernel))
            continue
        members.append(Member(plain, _PLAIN / len(family), kernel))
        for statistic in sketch.whitened(noise, _RIDGES):
            members.append(Member(statistic, _WHITENED / len(family) / len(_RIDGES), kernel))
        if original in defaults:
            members.append(Member(sketch.centrality(), _CENTRALITY / len(defaults), kernel))
    return members


@dataclass(frozen=True, eq=False)
class _Lookup(Kernel):
    """Kernel values that are already known. Its items are row positions."""

    gram: Array

    def tile(self, a: Array, b: Array) -> Array:
        return self.gram[np.ix_(a, b)]

    def tile_diagonal(self, items: Array) -> Array:
        return self.gram[items, items]


def _remembered(samples: Samples) -> Samples:
    """The same rows, with a slow kernel evaluated once for all the statistics that use it."""
    count = len(samples)
    if count > _REMEMBERED_ROWS or pair_cost(samples.kernel, samples.items) <= 1:
        return samples
    gram = finite(samples.sums(None), samples.kernel)
    return replace(samples, kernel=_Lookup(gram), items=np.arange(count))


def _bandwidths(samples: Samples, landmarks: Array) -> tuple[list[Samples], list[Samples]]:
    """The kernel at bandwidths where landmarks have neighbours, and at the next narrower one.

    That last one sees nothing of the bulk of the data, and so shows a small, tight cluster.
    """
    smooth = [samples]
    for factor in _FACTORS:
        if (rescaled := samples.rescaled(factor)) is None:
            break
        if factor < 0.5:
            gram = Landmarks(rescaled, landmarks).gram
            near = np.where(gram < (1 - 1e-9) * gram.diagonal(), gram, 0.0)  # copies do not count
            if np.median(near.sum(axis=0)) < _FEWEST_NEIGHBOURS * gram.diagonal().mean():
                return smooth, [rescaled]
        smooth.append(rescaled)
    return smooth, []


def column_members(tests: ColumnTests, rng: np.random.Generator) -> Iterator[Member]:
    """For arrays and tables: a change in one column, a shift in many, far rows, a correlation."""
    frame, relabellings, columns = tests.frame, tests.relabellings, list(tests.scores.values())
    if not columns:
        return
    evidence, shifts = tests.evidence, tests.shifts
    yield Member(Permuted(log_mean_exp(evidence, np.ones(len(columns)))), _ANY_COLUMN)
    squares = robust_distances(frame) ** 2
    if far := far_statistic(squares, relabellings):
        statistic, apart = far
        yield Member(statistic, _FAR_AND_APART if apart else _FAR)
    if len(columns) == 1:
        return
    yield Member(Permuted((shifts**2).sum(axis=1)), _ALL_COLUMNS)
    if len(columns) <= _DECORRELATED_COLUMNS:  # Hotelling's statistic, on normal scores
        covariance = shifts.T @ shifts / len(shifts) + 0.01 * np.eye(len(columns))
        distances = (shifts * np.linalg.solve(covariance, shifts.T).T).sum(axis=1)
        yield Member(Permuted(distances), _DECORRELATED)
    owners, sums = pair_sums(columns, relabellings, _PAIRED_SCORES, rng)
    if len(owners):
        pairs = normal_evidence(np.hstack(list(pair_scores(sums, relabellings))))
        yield Member(Permuted(log_mean_exp(pairs, np.ones(len(owners)))), _ANY_PAIR)
