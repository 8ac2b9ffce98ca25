"""Which columns, and which pairs of columns, differ given the strata, covariates and weights."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column, Frame
from kernelmean.inference.homogeneity.columns.bad_rows import BadUnits
from kernelmean.inference.homogeneity.columns.scores import score_columns, score_known
from kernelmean.inference.homogeneity.conditional.evidence import Block, BlockTest
from kernelmean.inference.homogeneity.conditional.fit import Fit
from kernelmean.inference.homogeneity.conditional.nulls import Null, smallest_pvalue, tail_pvalue
from kernelmean.inference.homogeneity.conditional.probes import (
    Probe,
    column_probes,
    leading_features,
    pair_blocks,
)
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.resampling import permutation_pvalue, step_down_pvalues

_MOST_TOGETHER = 500  # columns whose shifts are tested together; more are summed in batches


class ConditionalColumns:
    """The test of each column that is not constant. It has the methods of `ColumnTests`."""

    def __init__(self, frame: Frame, fit: Fit, null: Null, rng: np.random.Generator) -> None:
        self.frame, self.fit, self.null, self.rng = frame, fit, null, rng
        self.scores = score_columns(frame, rng)
        self.tests = {
            name: BlockTest.of(partial(column_probes, frame[name], scores, fit), fit, null)
            for name, scores in self.scores.items()
        }

    def pvalues(self) -> dict[str, float]:
        """Each column's p-value, adjusted to control the family-wise error rate."""
        adjusted = _step_down(list(self.tests.values())).clip(smallest_pvalue(self.fit)).tolist()
        return dict.fromkeys(self.frame.columns, 1.0) | dict(zip(self.tests, adjusted, strict=True))

    def raw_pvalues(self) -> dict[str, float]:
        """Each column's p-value by itself."""
        smallest = smallest_pvalue(self.fit)
        return dict.fromkeys(self.frame.columns, 1.0) | {
            name: tail_pvalue(test.evidence, test.evidence[0], smallest)
            for name, test in self.tests.items()
        }

    def observed(self) -> dict[str, float]:
        """The evidence against each column that is not constant."""
        return {name: float(test.evidence[0]) for name, test in self.tests.items()}

    def together(self) -> list[BlockTest]:
        """Tests for small shifts in many columns."""
        firsts = [features[:, 0] for features in self._leading.values()]
        starts = range(0, len(firsts), _MOST_TOGETHER) if len(firsts) > 1 else ()
        blocks = (partial(_stacked, firsts[start : start + _MOST_TOGETHER]) for start in starts)
        return [BlockTest.of(block, self.fit, self.null) for block in blocks]

    def likeliest_changes(self, count: int) -> Array | None:
        """The leading features of the columns and pairs with the most evidence, and squares."""
        names = sorted(self.tests, key=lambda name: -self.tests[name].evidence[0])[:count]
        features = [self._leading[name].astype(float) for name in names]
        pairs = [(name, name) for name in names] + self.pairs.strongest[:count]
        features += [self._leading[a][:, :1] * self._leading[b][:, :1] for a, b in pairs]
        return np.hstack(features) if names else None

    @cached_property
    def pairs(self) -> ConditionalPairs:
        return ConditionalPairs(pair_blocks(self._leading, self.fit, self.rng), self.fit, self.null)

    @cached_property
    def _leading(self) -> dict[str, Array]:
        return {
            name: leading_features(self.frame[name], scores, self.fit).astype(np.float32)
            for name, scores in self.scores.items()
        }


class ConditionalPairs:
    """The tests of pairs of columns. It has the attributes and methods of `PairTests`."""

    def __init__(self, blocks: Mapping[tuple[str, str], Block], fit: Fit, null: Null) -> None:
        self.tests = {names: BlockTest.of(block, fit, null) for names, block in blocks.items()}
        self.strongest = sorted(self.tests, key=lambda names: -self.tests[names].evidence[0])

    def pvalue(self, names: tuple[str, str], bad: BadUnits = (0, 0)) -> float:
        observed = self.tests[names].allowing(bad, 0.0) if names in self.tests else -np.inf
        return permutation_pvalue(self._largest, observed)

    @cached_property
    def _largest(self) -> Array:
        return np.max([test.evidence for test in self.tests.values()], axis=0)


def known_cell_pvalues(
    columns: Sequence[Column], fit: Fit, null: Null, bad: BadUnits, options: Options
) -> Array:
    """Family-wise p-values for the cells that are not missing, which allow for bad rows.

    A p-value that is above `alpha` may be given as 1.
    """
    tests = {}
    for position, column in enumerate(columns):
        if scores := score_known(column, options.rng):
            own = fit.without(column.missing) if column.missing.any() else fit
            tests[position] = BlockTest.of(partial(column_probes, column, scores, own), own, null)
    pvalues = np.ones(len(columns))
    observed = [
        test.allowing(bad, np.quantile(test.evidence, 1 - options.alpha)) for test in tests.values()
    ]
    pvalues[list(tests)] = _step_down(list(tests.values()), observed)
    return pvalues.clip(smallest_pvalue(fit, sum(bad)))


def _step_down(tests: Sequence[BlockTest], observed: Sequence[float] | None = None) -> Array:
    if not tests:
        return np.empty(0)
    evidence = np.column_stack([test.evidence for test in tests])
    evidence[0] = evidence[0] if observed is None else observed
    return step_down_pvalues(evidence)


def _stacked(features: Sequence[Array]) -> Iterator[Probe]:
    yield Probe(np.column_stack(features).astype(float), 1.0)
