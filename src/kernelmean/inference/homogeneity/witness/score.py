"""The witness test's score, learned on the first part: the chance that a unit is from x.

The label is regressed on each basis by Bayesian ridge regression, which has a closed form. On a
kernel's features that fit is the regularised Fisher witness. An *effect* is the average of all the
fits, weighted by their marginal likelihood; with a weak signal this is steadier than choosing one
by cross-validation. The score is a sum of three effects, each fitted to the residuals of those
before it, so that bad rows can take up one effect without hiding the real difference.

Nothing here affects the test's level. `benchmarks/ablation.py` measures what each basis adds.
"""

from dataclasses import dataclass

import numpy as np

from kernelmean.core.progress import progress
from kernelmean.core.types import Array
from kernelmean.design.units import Units
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.witness.column_features import column_bases, feature_bases
from kernelmean.inference.homogeneity.witness.kernel_features import (
    Basis,
    Features,
    kernel_bases,
    usual_reach,
)
from kernelmean.kernels.base import Kernel

_BANDWIDTHS = (1.0, 0.5, 0.25, 0.1)  # multiples of the default
_SIGNALS = 4.0 ** np.arange(1, 13)  # prior sizes of an effect, as a χ² on the first part
_SIGNAL_PRIOR = -np.log(np.arange(1, 13) * np.sum(1 / np.arange(1, 13)))
_KERNEL_ODDS, _COLUMN_ODDS = 0.5, 2.0  # the prior odds of a basis against no effect, on average
_EFFECTS = 3
_MANY_ROWS = 100_000
_CHUNK = 8192


@dataclass(frozen=True, eq=False)
class Score:
    """A linear function of features: the sum of each basis times its coefficients, plus an offset.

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
    bases, models = score_bases(family, first, contrast, rng), []
    for basis in bases:
        if basis.features not in tables:
            tables[basis.features] = _Regressors(basis, first)
        odds = (_COLUMN_ODDS if basis.kernel is None else _KERNEL_ODDS) / len(bases)
        models.append(_Model(basis, tables[basis.features], odds))
    totals = _fit_effects(models, target)
    fits = {table: table.times(weights) for table, weights in totals.items()}
    sizes = {table: np.linalg.norm(fit) for table, fit in fits.items()}
    least, largest = 0.0, max(sizes.values())
    if len(family.samples) > _MANY_ROWS:  # scoring is slow, so skip terms as small as the noise
        least = np.clip(np.sqrt(np.mean(target**2)), 0.1 * largest, 0.9 * largest)
    used = [table for table in totals if sizes[table] > least]
    kernels = [d.basis.kernel for d in sorted(totals, key=lambda d: -sizes[d]) if d.basis.kernel]
    return Score(
        terms={table.basis.features: totals[table] for table in used},
        offset=float(base - sum(table.mean @ totals[table] for table in used)),
        fitted=sum((fits[table] for table in used), np.zeros(len(target))),
        kernel=kernels[0],
    )


def score_bases(
    family: Family, first: Units, contrast: Array, rng: np.random.Generator
) -> list[Basis]:
    """The bases of each kernel and, if the test is adaptive, of the columns and the features."""
    candidates = rng.choice(first.rows, min(len(first.rows), 1024), replace=False)
    bases = []
    for member in family.members:
        if family.adaptive and member.measures is not None:
            bases += column_bases(member.measures, first, contrast, rng)
        for factor in _BANDWIDTHS if family.adaptive else [1.0]:
            if (rescaled := member.rescaled(factor)) is not None:
                bases += kernel_bases(rescaled, candidates)
    if family.adaptive and family.tested_features is not None:
        bases += feature_bases(family.tested_features, first, contrast, rng)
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

    def __init__(self, basis: Basis, table: _Regressors, odds: float) -> None:
        self.table, self.single = table, basis.alone is not None
        shares, self.turn = table.singles() if self.single else table.directions(basis.whitener)
        variances = np.outer(_SIGNALS, shares)
        self.kept = variances / (1 + variances)
        cost = self._by_fit(np.log1p(variances)) / 2
        prior = odds if basis.alone is None else odds * basis.alone
        self.log_prior = _SIGNAL_PRIOR[:, None] + np.log(prior) - cost

    def log_evidence(self, projections: Array, units: int) -> Array:
        """Log prior times Bayes factor for each fit, given the projections of a unit target."""
        explained = self._by_fit(self.kept * projections**2)
        return self.log_prior - (units - 1) / 2 * np.log(np.maximum(1 - explained, 1e-4))

    def _by_fit(self, terms: Array) -> Array:
        return terms if self.single else terms.sum(axis=1, keepdims=True)


def _fit_effects(models: list[_Model], target: Array) -> dict[_Regressors, Array]:
    """The sum of the effects' coefficients. Each effect is fitted to the residuals so far."""
    effects = []
    for _ in range(_EFFECTS):
        effects.append(_fit_effect(models, target))
        target = target - sum(table.times(weights) for table, weights in effects[-1].items())
    return {table: np.sum([own[table] for own in effects], axis=0) for table in effects[0]}


def _fit_effect(models: list[_Model], target: Array) -> dict[_Regressors, Array]:
    """The posterior mean of one effect, as coefficients for each table."""
    tables = dict.fromkeys(model.table for model in models)
    sums = {table: target.astype(table.matrix.dtype) @ table.matrix for table in tables}
    projections = [sums[model.table] @ model.turn for model in models]
    length = np.linalg.norm(target) + 1e-9
    logs = [
        m.log_evidence(p / length, len(target)) for m, p in zip(models, projections, strict=True)
    ]
    top = max(0.0, *(own.max() for own in logs))
    chances = [np.exp(own - top) for own in logs]
    total = np.exp(-top) + sum(own.sum() for own in chances)
    weights = {table: np.zeros(len(own)) for table, own in sums.items()}
    for model, own, projection in zip(models, chances, projections, strict=True):
        weights[model.table] += model.turn @ ((own * model.kept).sum(axis=0) * projection / total)
    return weights
