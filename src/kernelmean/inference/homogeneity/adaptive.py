"""The statistics that the default test combines. None of them is chosen by looking at labels.

`benchmarks/ablation.py` measures the power that each kind of statistic adds.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.blocks import map_rows
from kernelmean.design.permutations import subset
from kernelmean.design.relabellings import Relabellings
from kernelmean.embedding.landmarks import Landmarks
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.columns.evidence import ColumnTests
from kernelmean.inference.homogeneity.columns.far import far_statistic
from kernelmean.inference.homogeneity.columns.pairs import pair_scores, pair_sums
from kernelmean.inference.homogeneity.sketch import Noise, Sketch
from kernelmean.inference.homogeneity.statistics import exact_statistic
from kernelmean.inference.resampling import Permuted, combine, log_mean_exp, normal_evidence
from kernelmean.kernels.base import Kernel
from kernelmean.robust.centre import robust_distances

_LANDMARKS = (200, 400)  # the fewest and the most
_EVALUATIONS = 10**8  # landmarks are added until each kernel is evaluated this many times
_DRAWS_PER_LANDMARK = 10  # rows that are drawn to estimate the features' covariance
_FACTORS = (0.25, 0.1, 0.04)  # the narrower bandwidths, as multiples of the default
_FEWEST_NEIGHBOURS = 0.05
_RIDGE = 0.002
_PAIRED_SCORES = 32
_DECORRELATED_COLUMNS = 200


@dataclass(frozen=True, eq=False)
class Member:
    """One statistic of a combined test, the name of its kind, and its kernel if it has one."""

    kind: str
    statistic: Permuted
    kernel: Kernel | None = None


def combined(members: Sequence[Member]) -> Permuted:
    """One statistic from all the members.

    Each kind gets an equal share of the level, which its members divide among them. The test of
    single columns gets two shares, because it covers many hypotheses.
    """
    if len(members) == 1:
        return members[0].statistic
    counts = Counter(member.kind for member in members)
    weights = [(2 if own.kind == "any column" else 1) / counts[own.kind] for own in members]
    return combine([member.statistic for member in members], weights)


def kernel_members(
    defaults: list[Samples], relabellings: Relabellings, *, exact: bool, rng: np.random.Generator
) -> Iterator[Member]:
    """The statistics that need only a kernel. With `exact`, the MMDs use the whole kernel."""
    rows = len(defaults[0])
    count = _LANDMARKS[0] if exact else int(np.clip(_EVALUATIONS // rows, *_LANDMARKS))
    landmarks = subset(relabellings.movable_rows(), count, rng)
    noise = Noise.draw(relabellings, _DRAWS_PER_LANDMARK * count, rng)
    whole = exact and len(landmarks) < rows
    for default in defaults:
        smooth, narrow = _bandwidths(default, landmarks)
        for samples in smooth:
            sketch = Sketch.of(Landmarks(samples, landmarks), relabellings)
            if samples is default:
                mmd = exact_statistic(samples, relabellings) if whole else sketch.plain()
                yield Member("MMD", mmd, samples.kernel)
                yield Member("spread", sketch.centrality(), samples.kernel)
            yield Member("whitened MMD", sketch.whitened(noise, _RIDGE), samples.kernel)
        if narrow is not None and rows * count <= _EVALUATIONS:
            if whole:
                mmd = exact_statistic(narrow, relabellings)
            else:
                mmd = Sketch.of(Landmarks(narrow, landmarks), relabellings).plain()
            yield Member("narrow MMD", mmd, narrow.kernel)


def _bandwidths(samples: Samples, landmarks: Array) -> tuple[list[Samples], Samples | None]:
    """The kernel at each bandwidth at which most rows have neighbours, and at the next narrower.

    The narrower kernel is almost 0 on the bulk of the data, so it reveals a small, tight cluster.
    """
    smooth = [samples]
    for factor in _FACTORS:
        if (rescaled := samples.rescaled(factor)) is None:
            break
        gram = Landmarks(rescaled, landmarks).gram
        near = np.where(gram < (1 - 1e-9) * gram.diagonal(), gram, 0.0)  # copies do not count
        if np.median(near.sum(axis=0)) < _FEWEST_NEIGHBOURS * gram.diagonal().mean():
            return smooth, rescaled
        smooth.append(rescaled)
    return smooth, None


def any_column(tests: ColumnTests) -> Member:
    """The statistic for a change in any one column, or in any one named feature."""
    evidence = tests.evidence
    parts = map_rows(lambda rows: log_mean_exp(evidence[rows]), *evidence.shape)
    return Member("any column", Permuted(np.concatenate(parts)))


def column_members(tests: ColumnTests, rng: np.random.Generator) -> Iterator[Member]:
    """The statistics that need columns: those of an array or a table."""
    relabellings, columns, shifts = tests.relabellings, list(tests.scores.values()), tests.shifts
    if not columns:
        return
    yield any_column(tests)
    if far := far_statistic(robust_distances(tests.frame), relabellings):
        yield Member("far rows", far)
    if len(columns) == 1:
        return
    yield Member("all columns", Permuted(np.einsum("ij,ij->i", shifts, shifts, dtype=float)))
    if len(columns) <= _DECORRELATED_COLUMNS:
        shifts = shifts.astype(float)
        covariance = shifts.T @ shifts / len(shifts) + 0.01 * np.eye(len(columns))
        distances = (shifts * np.linalg.solve(covariance, shifts.T).T).sum(axis=1)
        yield Member("Hotelling", Permuted(distances))
    sums = pair_sums(columns, relabellings, _PAIRED_SCORES, rng).sums
    if sums.size:
        pairs = normal_evidence(pair_scores(sums, relabellings))
        yield Member("any pair", Permuted(log_mean_exp(pairs)))
