"""The features whose means the test compares. None of them is chosen by looking at the labels."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column
from kernelmean.design.permutations import subset
from kernelmean.embedding.nystrom import orthonormal_basis
from kernelmean.embedding.samples import Samples
from kernelmean.embedding.weight_rows import runs
from kernelmean.inference.homogeneity.columns.pairs import most_dependent
from kernelmean.inference.homogeneity.columns.scores import ColumnScores
from kernelmean.inference.homogeneity.conditional.covariates import normal_scores
from kernelmean.inference.homogeneity.conditional.fit import Fit
from kernelmean.inference.homogeneity.witness.kernel_features import landmark_values

_FEW_CELLS = 12  # a number with no more cells than this loses nothing by being cut into them
_MODIFIED = 3  # the leading features whose change may vary with the strata and covariates
_PAIRED_SCORES, _MODIFIED_SCORES = 32, 12  # with more than the second, pairs get no modifiers
_COMPONENTS = (1, 4, 12, 32)  # of a kernel, tested together
_FITTED_ROWS = 2000


class Probe(NamedTuple):
    """A matrix of bounded features that are tested together, and their share of the level."""

    features: Array
    weight: float


def column_probes(column: Column, scores: ColumnScores, fit: Fit) -> Iterator[Probe]:
    """The tests of the ordinary method, and one for a change that varies with the covariates."""
    singles, weights = len(scores.weights) - 1, scores.weights / scores.weights.sum()
    leading, table = leading_features(column, scores, fit), scores.scores
    if column.kind != "category":
        yield Probe(leading[:, :1], weights[0])
        if _is_aligned(column, scores, fit):
            yield Probe(leading[:, :1] ** 2, weights[1])
    for j in range(column.kind != "category", singles):
        yield Probe(table[scores.cells, j, None], weights[j])
    yield Probe(table[:, scores.joint > 0][scores.cells], weights[-1])
    yield from _modified(leading, fit, 1 / 3)


def leading_features(column: Column, scores: ColumnScores, fit: Fit) -> Array:
    """A category's commonest levels, or a number's normal score and whether it is missing.

    Large differences between strata would crowd each one into a few ranks. So a number is aligned
    first: it is ranked by what the strata and covariates leave unexplained.
    """
    features = scores.pairing[scores.cells]
    if _is_aligned(column, scores, fit):
        residuals = fit.residuals(normal_scores(column.values)[:, None])[:, 0]
        features[:, 0] = normal_scores(np.where(column.missing, np.nan, residuals.round(9)))
    return features


def _is_aligned(column: Column, scores: ColumnScores, fit: Fit) -> bool:
    return column.kind != "category" and len(scores.scores) > _FEW_CELLS and fit.covariates.vary


def _modified(leading: Array, fit: Fit, weight: float) -> Iterator[Probe]:
    """Products with the modifiers, in which opposite changes in two strata do not cancel."""
    if (modifiers := fit.covariates.modifiers).size:
        for residuals in fit.residuals(leading[:, :_MODIFIED]).T:
            yield Probe(residuals[:, None] * modifiers, weight / min(leading.shape[1], _MODIFIED))


def pair_blocks(
    leading: Mapping[str, Array], fit: Fit, rng: np.random.Generator
) -> dict[tuple[str, str], partial[Iterator[Probe]]]:
    """The probes of each pair of columns, given their leading features, or of the most related."""
    if len(leading) < 2:
        return {}
    features = [(name, own) for name, matrix in leading.items() for own in matrix.T]
    owners = np.repeat(np.arange(len(leading)), [own.shape[1] for own in leading.values()])
    rows = subset(np.arange(len(features[0][1])), _FITTED_ROWS, rng)
    sample = np.array([own[rows] for _, own in features], dtype=float)
    sample /= np.linalg.norm(sample, axis=1, keepdims=True).clip(1e-9)
    kept, found = most_dependent(sample, owners, _PAIRED_SCORES), dict[tuple[str, str], list]()
    for i, j in kept[np.argwhere(owners[kept, None] < owners[kept])]:
        (first, a), (second, b) = features[i], features[j]
        found.setdefault((first, second), []).append((a, b, sample[i] @ sample[j]))
    varying = fit if len(kept) <= _MODIFIED_SCORES else None
    return {names: partial(_products, own, varying) for names, own in found.items()}


def _products(pairs: Sequence[tuple[Array, Array, float]], fit: Fit | None) -> Iterator[Probe]:
    """Each row's influence on a correlation, as in `columns.pairs`. A fit adds modifiers."""
    for a, b, correlation in pairs:
        influence = (a * b - correlation * (a * a + b * b) / 2).astype(float)[:, None]
        yield Probe(influence, 1.0)
        yield from _modified(influence, fit, 0.25) if fit else ()


def kernel_probes(samples: Samples, fit: Fit, candidates: Array) -> Iterator[Probe]:
    """The leading principal components of Nyström features, and each row's mean kernel value."""
    values, landmarks = landmark_values(samples, candidates)
    whitener = orthonormal_basis(values(landmarks))
    some = values(candidates[:_FITTED_ROWS]) @ whitener
    mapping = whitener @ _principal_axes(some - some.mean(axis=0))[:, : _COMPONENTS[-1]]
    mapping = np.column_stack([np.full(len(mapping), 1 / len(mapping)), mapping])
    rows = np.arange(len(samples))
    features = np.vstack([values(rows[own]) @ mapping for own in runs(len(rows), len(mapping))])
    yield Probe(features[:, :1], 1.0)
    features = features[:, 1:] @ _principal_axes(fit.residuals(features[:, 1:]))
    for count in np.unique(np.minimum(_COMPONENTS, features.shape[1])) if features.size else ():
        yield Probe(features[:, :count], 1.0)
    yield from _modified(features, fit, 1.0)


def _principal_axes(centred: Array) -> Array:
    """The directions in which the rows vary, the most first. Faint ones hold only a few rows."""
    spread, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return axes[:, spread > max(1e-3 * spread.max(initial=0), 1e-14)][:, ::-1]
