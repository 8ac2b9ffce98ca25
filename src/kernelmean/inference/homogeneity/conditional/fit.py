"""The regression on strata and covariates, and the covariance of two residuals.

For a feature φ, the statistic is Σᵢ wᵢ eᵢ rᵢ, where e and r are the residuals of the label and of
φ, and w is a weight. This is the generalised covariance measure of Shah and Peters (2020). With
strata alone it is a Mantel–Haenszel sum, and with weights alone a difference of weighted means.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit, logit

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array, Sparse
from kernelmean.data.equality import dense_ranks, row_codes
from kernelmean.data.ordered import effective_size
from kernelmean.data.table.frame import Frame
from kernelmean.design.design import Design
from kernelmean.embedding.samples import Samples
from kernelmean.embedding.weight_rows import runs
from kernelmean.inference.homogeneity.conditional.covariates import Covariates

_RIDGE = 1e-7  # relative to each term's size; it only keeps redundant terms from failing
_NEWTON_STEPS = 12
_KNOTS, _UNITS_PER_KNOT = 7, 50


@dataclass(frozen=True, eq=False)
class Fit:
    """A weighted least-squares fit. Residuals are given for all the rows, even those of weight 0.

    Attributes:
        labels: Each row's sample, 0 or 1.
        units: Each row's independent unit, numbered from 0. A pair is one unit.
        gram: The weighted Gram matrix of the covariates' terms.
        origin: The fit to all the rows, if this one leaves some out.
        chances: The `propensities`, if they are known already.
    """

    covariates: Covariates
    labels: Array
    units: Array
    weights: Array
    paired: bool
    gram: Array
    origin: Fit | None = None
    chances: Array | None = None

    @classmethod
    def of(
        cls, samples: Samples, design: Design, frame: Frame | None, rng: np.random.Generator
    ) -> Fit:
        """Fit two samples. `frame` holds the covariates of the given rows."""
        units, strata = dense_ranks(design.owners[samples.rows]), design.strata[samples.rows]
        weights = 1 / np.bincount(units)[units] if samples.weights is None else samples.weights
        if design.paired:
            covariates = Covariates(units, *np.empty((2, len(units), 0)))
        else:
            count = effective_size(np.bincount(units, weights))
            covariates = Covariates.of(frame and frame[samples.rows], strata, count, rng)
        gram = _gram(covariates.terms, weights)
        return cls(covariates, samples.labels, units, weights, design.paired, gram)

    @property
    def information(self) -> float:
        """How much the label still varies among rows that are alike."""
        return float(self.weights @ self.label_residuals**2)

    def require_comparable_rows(self) -> None:
        if self.information < 1e-6 * min(np.bincount(self.labels, self.weights)):
            raise InputError(
                "The columns in adjust say which sample each row is in, so no rows are alike in "
                "them and in different samples. Leave out the column that marks the samples."
            )

    def with_propensity_terms(self) -> Fit:
        """Fit again, with the propensity and a spline of its logit as further terms.

        With many covariates, the label and the features are curves in one sum of them, which no
        few terms can follow. Both fits would then miss the same curve, and that is a bias.
        """
        chances = self.propensities
        odds = logit(chances.clip(1e-4, 1 - 1e-4))
        count = int(np.clip((self.units.max() + 1) // _UNITS_PER_KNOT, 0, _KNOTS))
        knots = np.quantile(odds, np.arange(1, count + 1) / (count + 1))
        terms = np.column_stack([self.covariates.terms, chances, (odds[:, None] - knots).clip(0)])
        covariates = replace(self.covariates, terms=terms)
        return replace(
            self, covariates=covariates, gram=_gram(terms, self.weights), chances=chances
        )

    def without(self, rows: Array) -> Fit:
        """Fit again without the rows of a mask."""
        gram = self.gram - _gram(self.covariates.terms[rows], self.weights[rows])
        weights, origin = self.weights * ~rows, self.origin or self
        return replace(self, weights=weights, gram=gram, origin=origin, chances=self.propensities)

    def sums_by_unit(self, codes: Array, values: Array) -> tuple[Array, Sparse]:
        """The weighted sums over each unit's rows with one code, and the matrix that adds those."""
        cells = row_codes([codes, self.units], len(codes))
        of_cells = np.empty(cells.max() + 1, dtype=int)
        of_cells[cells] = dense_ranks(codes)
        return membership(cells, self.weights) @ values, membership(of_cells)

    def residuals(self, features: Array) -> Array:
        """What the strata and covariates leave unexplained in each column of a matrix."""
        centred, terms = self._centred(features), self.covariates.terms
        if terms.size:
            sums = terms.T @ (self.weights[:, None] * centred)
            centred -= self._centred(terms @ linalg.cho_solve(self._factor, sums))
        # What is left of a feature that they determine is rounding error.
        left, whole = (np.einsum("i,ij,ij->j", self.weights, v, v) for v in (centred, features))
        centred[:, left <= 1e-9 * whole] = 0
        return centred

    @cached_property
    def label_residuals(self) -> Array:
        return self.residuals(1.0 * self.labels[:, None])[:, 0]

    def products(self, residuals: Array) -> Array:
        """Each unit's part of the statistic, for each column of residuals."""
        return self._signed_sums @ residuals

    def deviations(self, residuals: Array, products: Array) -> Array:
        """The standard error of each statistic, as the larger of two estimates.

        The products' own sum of squares allows for any unequal variances. But it is far too small
        for a rare value that the smaller sample happens to lack. The second estimate, which
        replaces each squared label residual by its expected value, is right in that case.

        Neither sees a row of great weight that was too unlikely to be drawn. So the second also
        counts one more unit, as heavy as the heaviest, at the most extreme residual.
        """
        own = np.einsum("i,ij,ij->j", self.inflation**2, products, products)
        if not self.paired:
            means = self._unit_means @ residuals
            expected = np.einsum("i,ij,ij->j", self._expected_squares, means, means)
            if self._excess_weight:
                expected += (self._excess_weight * np.abs(means).max(axis=0)) ** 2
            own = np.maximum(own, expected)
        return np.sqrt(np.where(own > 0, own, 1.0))

    def z_score(self, feature: Array) -> tuple[float, Array]:
        """The standardised statistic of one feature, and each unit's part of its sum."""
        residuals = self.residuals(feature[:, None])
        products = self.products(residuals)
        return float(products.sum() / self.deviations(residuals, products)[0]), products[:, 0]

    @cached_property
    def inflation(self) -> Array:
        """1/√(1 − h) for each unit of leverage h. It undoes the fit's shrinking of the products."""
        if self.origin is not None:
            return self.origin.inflation
        totals, strata = np.bincount(self.units, self.weights), self.covariates.strata
        if self.paired:
            return np.ones(len(totals))
        cells = row_codes([self.units, strata], len(strata))
        shares = np.bincount(cells, self.weights)[cells] / self._stratum_weights[strata]
        leverages = self._unit_means @ shares
        if (terms := self.covariates.terms).size:
            means = self._stratum_means @ terms
            for own in runs(len(totals), terms.shape[1]):
                part = self._unit_means[own]
                centred = part @ terms - part @ membership(strata).T @ means
                solved = linalg.cho_solve(self._factor, centred.T).T
                leverages[own] += totals[own] * np.einsum("ij,ij->i", centred, solved)
        return 1 / np.sqrt(1 - leverages.clip(max=0.95))

    @cached_property
    def propensities(self) -> Array:
        """Each row's probability of being in the second sample, by ridge logistic regression."""
        if self.chances is not None:
            return self.chances
        chances = (self._stratum_means @ self.labels)[self.covariates.strata]
        if not self.covariates.terms.size:
            return chances
        terms = self._centred(self.covariates.terms)
        terms /= np.sqrt(np.einsum("ij,ij->j", terms, terms) / len(terms)).clip(1e-6)
        terms = np.column_stack([terms, np.ones(len(terms))])
        offsets, weights = logit(chances.clip(1e-9, 1 - 1e-9)), self.weights / self.weights.mean()
        return _logistic(terms, self.labels, weights, offsets)

    def _centred(self, values: Array) -> Array:
        means = self._stratum_means @ values
        return values - (means[self.covariates.strata] if len(means) > 1 else means)

    @cached_property
    def _stratum_weights(self) -> Array:
        return np.bincount(self.covariates.strata, self.weights).clip(1e-300)

    @cached_property
    def _stratum_means(self) -> Sparse:
        strata = self.covariates.strata
        return membership(strata, self.weights / self._stratum_weights[strata])

    @cached_property
    def _unit_means(self) -> Sparse:
        totals = np.bincount(self.units, self.weights).clip(1e-300)
        return membership(self.units, self.weights / totals[self.units]).tocsr()

    @cached_property
    def _signed_sums(self) -> Sparse:
        return membership(self.units, self.weights * self.label_residuals)

    @cached_property
    def _factor(self) -> tuple[Array, bool]:
        means = self._stratum_means @ self.covariates.terms
        ridge = np.diag(_RIDGE * (self.origin or self).gram.diagonal() + 1e-12)
        return linalg.cho_factor(self.gram - _gram(means, self._stratum_weights) + ridge)

    @cached_property
    def _excess_weight(self) -> float:
        """How much more a sample's heaviest unit counts in the statistic than its average unit."""
        excesses = []
        for own in (self.weights > 0) & (self.labels == np.array([[0], [1]])):
            if own.any():
                totals = np.bincount(dense_ranks(self.units[own]), self.weights[own])
                size = np.average(np.abs(self.label_residuals[own]), weights=self.weights[own])
                excesses.append(size * (totals.max() - totals.mean()))
        return round(max(excesses, default=0.0), 9)

    @cached_property
    def _expected_squares(self) -> Array:
        """For each unit, what its squared label residual would be if the labels were redrawn."""
        squares = (self._signed_sums.sum(axis=1) * self.inflation) ** 2
        variances = self._unit_means @ (self.propensities * (1 - self.propensities))
        strata = np.empty(len(squares), dtype=int)
        strata[self.units] = self.covariates.strata
        scales = np.bincount(strata, squares) / np.bincount(strata, variances).clip(1e-300)
        return variances * scales[strata]


def membership(codes: Array, weights: Array | None = None, count: int = 0) -> Sparse:
    """The matrix that adds up the weighted rows with each code."""
    values = np.ones(len(codes)) if weights is None else weights
    shape = max(count, codes.max() + 1), len(codes)
    return sparse.csc_array((values, codes, np.arange(len(codes) + 1)), shape)


def _gram(terms: Array, weights: Array) -> Array:
    gram = np.zeros((terms.shape[1],) * 2)
    for rows in runs(len(terms), max(terms.shape[1], 1)):
        gram += terms[rows].T @ (weights[rows, None] * terms[rows])
    return gram


def _logistic(terms: Array, labels: Array, weights: Array, offsets: Array) -> Array:
    """Newton's method, with a standard normal prior on each coefficient and halved steps."""

    def loss(coefficients: Array) -> float:
        odds = offsets + terms @ coefficients
        return weights @ (np.logaddexp(0, odds) - labels * odds) + coefficients @ coefficients / 2

    found = np.zeros(terms.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = expit(offsets + terms @ found)
        slope = terms.T @ (weights * (labels - chances)) - found
        curvature = _gram(terms, weights * chances * (1 - chances)) + np.eye(len(found))
        step, before = linalg.solve(curvature, slope, assume_a="pos"), loss(found)
        if step @ slope < 0.1:
            break
        while loss(found + step) > before:
            step /= 2
        found += step
    return expit(offsets + terms @ found)
