"""Turns covariates into the terms of a regression, without looking at the samples' labels.

The terms are fixed in advance and grow in number with the rows, as in a series estimator. So one
least-squares projection serves the label and every feature, and nothing has to be tuned.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from kernelmean.core.errors import InputError, counted, listing
from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks, row_codes
from kernelmean.data.table.frame import Column, Frame
from kernelmean.design.permutations import subset
from kernelmean.embedding.nystrom import orthonormal_basis
from kernelmean.embedding.samples import Samples
from kernelmean.embedding.weight_rows import runs
from kernelmean.inference.homogeneity.witness.kernel_features import landmark_values
from kernelmean.kernels.vectors.table import Table

MOST_TERMS = 600  # that are always fitted: two or three for a number, and one for each level
_MOST_LEVELS = 50  # a category with more levels is treated as strata
_CURVED_TERMS = 150  # the most terms for curves and interactions
_KNOTS, _ALL_KNOTS = 24, 240  # of one covariate's spline, and of all of them
_COMMON = 0.05  # the share of the rows at which one value of a number gets a term of its own
_FITTED_ROWS = 10_000  # from which the curved terms are chosen
_MODIFIERS = 24


@dataclass(frozen=True, eq=False)
class Covariates:
    """What the samples are compared within or adjusted for. Each field has a row for each row.

    Attributes:
        strata: The strata, numbered from 0, within which everything is centred.
        terms: The regressors, of which there may be none.
        modifiers: A few functions of the strata and covariates, along which a change may vary.
    """

    strata: Array
    terms: Array
    modifiers: Array

    @classmethod
    def of(
        cls, frame: Frame | None, strata: Array, units: float, rng: np.random.Generator
    ) -> Covariates:
        """Build as many terms as this many independent units can support."""
        columns = dict(sorted(frame.columns.items())) if frame else {}
        wide = [name for name, column in columns.items() if len(column.levels) > _MOST_LEVELS]
        strata = row_codes([strata, *(columns.pop(name).values for name in wide)], len(strata))
        batches = _batches(strata)
        modifiers = _indicators(batches)
        if not columns:
            return cls(strata, np.empty((len(strata), 0)), modifiers)
        linear = [np.column_stack([*_linear_terms(column)]) for column in columns.values()]
        _refuse_too_many(sum(own.shape[1] for own in linear), len(strata), list(columns))
        leading = [
            own if column.kind == "category" else own[:, :1]
            for own, column in zip(linear, columns.values(), strict=True)
        ]
        modifiers = np.hstack([modifiers, *leading])[:, : 2 * _MODIFIERS]
        straight = np.hstack(linear)
        count = int(min(2.5 * np.sqrt(units), units / 5 - straight.shape[1], _CURVED_TERMS))
        curved = _curved_terms(columns, batches, straight, max(count, 0), rng)
        return cls(strata, np.hstack([straight, curved]), modifiers)

    @property
    def vary(self) -> bool:
        return bool(self.terms.size or self.strata.any())


def normal_scores(values: Array) -> Array:
    """The normal quantile of each value's rank. Ties share their middle rank, and NaN scores 0."""
    scores, known = np.zeros(len(values)), ~np.isnan(values)
    _, ranks, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    scores[known] = ndtri((np.cumsum(counts) - counts / 2) / known.sum())[ranks]
    return scores


def _batches(strata: Array) -> Array:
    """Deal the strata, largest first, into a few batches."""
    places = np.argsort(np.argsort(-np.bincount(strata), kind="stable"))
    return (places % _MODIFIERS)[strata]


def _indicators(codes: Array) -> Array:
    """A 0/1 column for each code that occurs, or none if only one does."""
    codes = dense_ranks(codes + 1)
    return codes[:, None] == np.arange(codes.max() + 1 if codes.any() else 0)


def _linear_terms(column: Column) -> Iterator[Array]:
    """A category's levels; or a number's rank, its value, its commonest value and its gaps."""
    if column.kind == "category":
        yield _indicators(column.values)
        return
    yield normal_scores(column.values)
    values, counts = np.unique(column.values[~column.missing], return_counts=True)
    if len(values) > 2:
        centre, scale = column.centre_and_scale
        with np.errstate(over="ignore"):
            yield np.nan_to_num((column.values - centre) / scale).clip(-10, 10)
        if counts.max() > max(2, _COMMON * counts.sum()):
            yield column.values == values[counts.argmax()]
    if column.missing.any():
        yield column.missing


def _refuse_too_many(terms: int, rows: int, names: list[str]) -> None:
    if terms > min(MOST_TERMS, rows / 2):
        raise InputError(
            f"Adjusting for {listing(names, 5)} takes {counted(terms, 'term')}, and "
            f"{counted(rows, 'row')} can support {min(MOST_TERMS, rows // 2)}. Adjust for fewer "
            "columns, or pass the categories as strata (--strata)."
        )


def _scored(column: Column) -> Column:
    if column.kind == "category":
        return column
    return Column("number", np.where(column.missing, np.nan, normal_scores(column.values)))


def _curved_terms(
    columns: dict[str, Column],
    batches: Array,
    straight: Array,
    count: int,
    rng: np.random.Generator,
) -> Array:
    """The leading principal components of splines and kernel features, beyond the linear terms."""
    scored = {f"column {name}": _scored(own) for name, own in columns.items()}
    numbers = np.nan_to_num(Frame(scored).matrix())
    if batches.any():
        scored["strata"] = Column("category", batches, tuple(map(str, range(_MODIFIERS))))
    fitted = subset(np.arange(len(batches)), _FITTED_ROWS, rng)
    makers = []
    if numbers.size:
        knots = np.linspace(-2.5, 2.5, np.clip(_ALL_KNOTS // numbers.shape[1], 3, _KNOTS))
        makers.append(
            lambda rows: np.maximum(numbers[rows, :, None] - knots, 0).reshape(len(rows), -1)
        )
    if len(scored) > 1:
        samples = Samples.of({"adjust": Frame(scored)}, Table(columns=list(scored)))
        values, landmarks = landmark_values(samples, rng.permutation(fitted))
        whitener = orthonormal_basis(values(landmarks))
        makers.append(lambda rows: 2 * values(rows) @ whitener)
    if not makers or not count:
        return np.empty((len(batches), 0))

    def candidates(rows: Array) -> Array:
        return np.hstack([make(rows) for make in makers])

    known, found = np.column_stack([straight, np.ones(len(batches))]), candidates(fitted)
    explained = np.linalg.lstsq(known[fitted], found, rcond=1e-8)[0]
    found -= known[fitted] @ explained
    spread, axes = np.linalg.eigh(found.T @ found / len(found))
    axes = (axes / np.sqrt(spread.clip(1e-9)))[:, spread > 1e-8][:, -count:]
    parts = np.array_split(np.arange(len(batches)), len(runs(len(batches), found.shape[1])))
    return np.vstack([(candidates(rows) - known[rows] @ explained) @ axes for rows in parts])
