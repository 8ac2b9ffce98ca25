"""The witness test's score, learned on the first part: the chance that a unit is from x.

Each basis gives Bayesian linear regressions of the label on its features, which have closed
forms. Under a kernel's features the fit is the ridge (Fisher) witness. An effect averages all the
fits by their evidence, which is steadier than picking one by cross-validation when the signal is
weak. The score is a sum of a few effects, each fitted to what the others leave, so that bad rows
can take up one without hiding the real difference. Nothing here bears on the test's level.
"""

from dataclasses import dataclass

import numpy as np

from kernelmean.core.progress import progress
from kernelmean.core.types import Array
from kernelmean.design.units import Units
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.witness.column_features import column_bases
from kernelmean.inference.homogeneity.witness.kernel_features import (
    Basis,
    Features,
    kernel_bases,
    usual_reach,
)
from kernelmean.kernels.base import Kernel

_BANDWIDTHS = {1.0: 0.1, 0.5: 0.1, 0.25: 0.1, 0.1: 0.08}  # times the default, and their priors
_SIGNALS = 4.0 ** np.arange(1, 13)  # prior sizes of an effect, as a χ² on the first part
_SIGNAL_PRIOR = -np.log(np.arange(1, 13) * np.sum(1 / np.arange(1, 13)))
_EFFECTS, _SWEEPS = 3, 3
_ABSENT = 0.5  # the log prior odds that an effect is absent
_NEGLIGIBLE = 0.1  # features that add this share of what the best ones add are not evaluated
_MANY_ROWS = 100_000
_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class Score:
    """Σ features · coefficients + offset.

    Attributes:
        fitted: Its value, less the offset, on each unit of the first part.
        kernel: The kernel that did the most for it.
    """

    terms: dict[Features, Array]
    offset: float
    fitted: Array
    kernel: Kernel

    def __call__(self, rows: Array) -> Array:
        scores = np.full(len(rows), self.offset)
        with progress("Scoring", len(rows)) as advance:
            for start in range(0, len(rows), _CHUNK):
                chunk = rows[start : start + _CHUNK]
                for features, weights in self.terms.items():
                    scores[start : start + _CHUNK] += features(chunk) @ weights
                advance(len(chunk))
        return scores


def learn_score(family: Family, first: Units, rng: np.random.Generator) -> Score:
    """Fit the score to the first part."""
    in_x = family.samples.labels[first.rows] == 0
    target = first.reduce(in_x.astype(float))
    base = 0.0 if first.paired else target.mean()
    target = target - base
    contrast = in_x - 0.5 if first.paired else np.repeat(target / first.lengths, first.lengths)
    tables: dict[Features, _Regressors] = {}
    models = []
    for basis in _bases(family, first, contrast, rng):
        if basis.features not in tables:
            tables[basis.features] = _Regressors(basis, first)
        models.append(_Model(basis, tables[basis.features]))
    totals = _fit_effects(models, target)
    fits = {table: table.times(weights) for table, weights in totals.items()}
    sizes = {table: np.linalg.norm(fit) for table, fit in fits.items()}
    least = _NEGLIGIBLE * max(sizes.values())
    if len(family.samples) > _MANY_ROWS:  # scoring is dear: skip what is no larger than the noise
        least = max(least, min(np.sqrt(np.mean(target**2)), 0.9 * max(sizes.values())))
    used = [table for table in totals if sizes[table] > least]
    kernels = [d.basis.kernel for d in sorted(totals, key=lambda d: -sizes[d]) if d.basis.kernel]
    return Score(
        terms={table.basis.features: totals[table] for table in used},
        offset=float(base - sum(table.mean @ totals[table] for table in used)),
        fitted=sum((fits[table] for table in used), np.zeros(len(target))),
        kernel=kernels[0],
    )


def _bases(family: Family, first: Units, contrast: Array, rng: np.random.Generator) -> list[Basis]:
    candidates = rng.choice(first.rows, min(len(first.rows), 1024), replace=False)
    bandwidths = _BANDWIDTHS if family.adaptive else {1.0: 1 / len(family.members)}
    bases = []
    for member in family.members:
        if family.adaptive and member.measures is not None:
            bases += column_bases(member.measures, first, contrast, rng)
        for factor, prior in bandwidths.items():
            if (rescaled := member.rescaled(factor)) is not None:
                bases += kernel_bases(rescaled, candidates, prior)
    return bases


class _Regressors:
    """A basis's features on the first part, a row for each unit; centred, except for pairs."""

    def __init__(self, basis: Basis, first: Units) -> None:
        matrix = basis.features(first.rows)
        self.basis, self.resolution = basis, 10 * np.finfo(matrix.dtype).resolution
        rounding = float(max(self.resolution, 1e-10) * max(matrix.max(), -matrix.min()))
        matrix = first.reduce(matrix)
        self.floor = len(matrix) * rounding**2
        if first.paired:  # a bad pair can differ by far more than any good one
            norms = np.linalg.norm(matrix, axis=1, keepdims=True)
            matrix /= np.maximum(norms / usual_reach(norms), 1)
        self.mean = np.zeros(matrix.shape[1]) if first.paired else matrix.mean(axis=0, dtype=float)
        matrix -= self.mean.astype(matrix.dtype)
        self.matrix = matrix

    def times(self, weights: Array) -> Array:
        return self.matrix @ weights.astype(self.matrix.dtype)

    def singles(self) -> tuple[Array, Array]:
        """Which features vary, and the map that gives each unit length."""
        spread = np.einsum("ij,ij->j", self.matrix, self.matrix, dtype=float)
        varies = spread > self.floor
        return varies, np.diag(varies / np.sqrt(spread + 1e-300))

    def directions(self, whitener: Array | None) -> tuple[Array, Array]:
        """Each principal direction's share of the spread, and the map to those of unit length."""
        white = self.matrix if whitener is None else self.matrix @ whitener
        wide = white.shape[1] > len(white)
        gram = white @ white.T if wide else white.T @ white
        spread, vectors = np.linalg.eigh(gram.astype(float))
        kept = spread > max(self.floor, self.resolution * spread.max(initial=0))
        spread, vectors = spread[kept], vectors[:, kept]
        turn = white.T @ vectors / spread if wide else vectors / np.sqrt(spread)
        return spread / spread.sum(), turn if whitener is None else whitener @ turn


class _Model:
    """Regressions on one basis, for each prior size of an effect.

    Along a direction of unit length and prior variance v, in units of the noise, the fit keeps
    v/(1 + v) of the target's projection, and the evidence pays ½ log(1 + v).
    """

    def __init__(self, basis: Basis, table: _Regressors) -> None:
        self.table, self.single = table, isinstance(basis.prior, np.ndarray)
        shares, self.turn = table.singles() if self.single else table.directions(basis.whitener)
        variances = np.outer(_SIGNALS, shares)
        self.kept = variances / (1 + variances)
        cost = self._by_fit(np.log1p(variances)) / 2
        self.log_prior = _SIGNAL_PRIOR[:, None] + np.log(basis.prior) - cost

    def log_evidence(self, projections: Array, units: int) -> Array:
        """Log prior times Bayes factor for each fit, given the projections of a unit target."""
        explained = self._by_fit(self.kept * projections**2)
        return self.log_prior - (units - 1) / 2 * np.log(np.maximum(1 - explained, 1e-4))

    def _by_fit(self, terms: Array) -> Array:
        return terms if self.single else terms.sum(axis=1, keepdims=True)


def _fit_effects(models: list[_Model], target: Array) -> dict[_Regressors, Array]:
    """The sum of the effects, each refitted in turn to what the others leave of the target."""
    effects, fits = {}, np.zeros((_EFFECTS, len(target)))
    for i in [*range(_EFFECTS)] * _SWEEPS:
        fits[i] = 0
        effects[i] = _fit_effect(models, target - fits.sum(axis=0))
        fits[i] = sum(table.times(weights) for table, weights in effects[i].items())
    return {table: np.sum([own[table] for own in effects.values()], 0) for table in effects[0]}


def _fit_effect(models: list[_Model], target: Array) -> dict[_Regressors, Array]:
    """The posterior mean of one effect, as coefficients for each table."""
    tables = dict.fromkeys(model.table for model in models)
    sums = {table: target.astype(table.matrix.dtype) @ table.matrix for table in tables}
    projections = [sums[model.table] @ model.turn for model in models]
    length = np.linalg.norm(target) + 1e-9
    logs = [
        m.log_evidence(p / length, len(target)) for m, p in zip(models, projections, strict=True)
    ]
    top = max(_ABSENT, *(own.max() for own in logs))
    chances = [np.exp(own - top) for own in logs]
    total = np.exp(_ABSENT - top) + sum(own.sum() for own in chances)
    weights = {table: np.zeros(len(own)) for table, own in sums.items()}
    for model, own, projection in zip(models, chances, projections, strict=True):
        weights[model.table] += model.turn @ ((own * model.kept).sum(axis=0) * projection / total)
    return weights
