"""The ordinary and the robust test of two samples with strata, covariates or sampling weights."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from operator import itemgetter

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.ordered import effective_size
from kernelmean.data.table.frame import Frame
from kernelmean.design.design import Design
from kernelmean.inference.homogeneity.allowance import Allowance
from kernelmean.inference.homogeneity.columns.bad_rows import BadUnits
from kernelmean.inference.homogeneity.conditional.columns import ConditionalColumns
from kernelmean.inference.homogeneity.conditional.evidence import BlockTest, Lead
from kernelmean.inference.homogeneity.conditional.levels import fit_of
from kernelmean.inference.homogeneity.conditional.nulls import (
    null_for,
    smallest_pvalue,
    tail_pvalue,
)
from kernelmean.inference.homogeneity.conditional.probes import kernel_probes
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.options import Options, Shares
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.resampling import log_mean_exp

# Each kind of test's share of the level.
_WEIGHTS = {"columns": 5, "all columns": 1, "pairs": 1, "kernels": 1, "features": 1}
_BANDWIDTHS = (1.0, 0.4)  # multiples of the default
_EXAMINED, _REFITTED = 40, 3  # blocks that get one deletion, and that then get all the rounds
_SHARES = np.append(0, np.geomspace(0.002, 0.49, 30))  # of bad units, on the robustness curve


def conditional_test(family: Family, design: Design, options: Options) -> TwoSampleResult:
    test = ConditionalTest(family, design, options)
    return test.robust() if any(options.contamination) else test.ordinary()


class ConditionalTest:
    """One fit and one set of resamples, shared by both tests and by those of single columns."""

    def __init__(
        self, family: Family, design: Design, options: Options, covariates: Frame | None = None
    ) -> None:
        """`covariates` has a row for each given row. Sampling weights come with the samples."""
        self.allowance = Allowance.of(family.samples, design, options.contamination)
        if design.paired:
            family = family.on_rows_of(design.intact(family.samples))
        self.family, self.design, self.options, samples = family, design, options, family.samples
        (n, m), (x, y) = design.count_units(samples, samples.rows), samples.names
        if min(n, m) < 2:
            raise InputError(
                f"The test needs 2 {design.unit}s in each sample; {x} has {n:,} and {y} has {m:,}."
            )
        self.fit = fit_of(samples, design, covariates, options.rng)
        self.null = null_for(samples, design, self.fit, covariates is not None, options)

    @cached_property
    def columns(self) -> ConditionalColumns | None:
        return self._tests_of(self.family.tested_columns)

    @cached_property
    def features(self) -> ConditionalColumns | None:
        return self._tests_of(self.family.tested_features)

    def _tests_of(self, frame: Frame | None) -> ConditionalColumns | None:
        if frame is None:
            return None
        return ConditionalColumns(frame, self.fit, self.null, self.options.rng)

    def bad_units(self, shares: Shares) -> BadUnits:
        """The units of each sample that may be bad. A bad row in either sample spoils a pair."""
        a, b = self.allowance.left(shares)
        return (a + b, 0) if self.design.paired else (a, b)

    def ordinary(self) -> TwoSampleResult:
        """The test that trusts every row."""
        statistics, smallest = self._statistics, smallest_pvalue(self.fit)
        pvalue = tail_pvalue(statistics, statistics[0], smallest)
        return TwoSampleResult(
            statistic=float(statistics[0]),
            pvalue=pvalue,
            reject=pvalue <= self.options.alpha,
            null_distribution=statistics[1:],
            smallest_pvalue=smallest,
            exact=self.null.exact,
            **self._common_fields,
        )

    def robust(self) -> TwoSampleResult:
        """The test after the most favourable units are deleted. Its p-value is never smaller."""
        asked, alpha = self.options.contamination, self.options.alpha
        bad = self.bad_units(asked)
        statistic, lead = self._most_robust(bad)
        steps = [self.bad_units((share, share)) for share in _SHARES]
        curve = list(map(self._pvalue, lead.path(steps), steps))
        pvalue = self._pvalue(statistic, bad)

        def rejects(shares: Shares) -> bool:
            beyond = np.searchsorted(_SHARES, max(shares))
            return (pvalue if shares == asked else [*curve, 1.0][beyond]) <= alpha

        tolerated = self.allowance.tolerated(rejects, asked)
        shown = max(0.05, 1.5 * (tolerated or 0), 2 * max(asked)) >= np.append(0, _SHARES[:-1])
        return TwoSampleResult(
            statistic=float(statistic),
            pvalue=pvalue,
            reject=pvalue <= alpha,
            tolerated_contamination=tolerated,
            smallest_pvalue=smallest_pvalue(self.fit, sum(bad)),
            robustness=np.column_stack([_SHARES, np.maximum.accumulate(curve)])[shown],
            exact=self.null.exact and not any(bad),
            **self._common_fields,
        )

    def _pvalue(self, statistic: float, bad: BadUnits) -> float:
        statistic = statistic if any(bad) else self._statistics[0]
        return tail_pvalue(self._statistics, statistic, smallest_pvalue(self.fit, sum(bad)))

    def _most_robust(self, bad: BadUnits) -> tuple[float, Lead]:
        """The probe with the most evidence after deletion, among the few likeliest, and that."""
        tests, weights = self._blocks
        bounds = np.array([test.evidence[0] for test in tests]) + np.log(weights)
        leads: list[tuple[float, Lead]] = []
        for j in np.argsort(-bounds, kind="stable")[:_EXAMINED]:
            if len(leads) >= _REFITTED and bounds[j] < max(leads[_REFITTED - 1][0], 0):
                break
            lead = tests[j].strongest(bad, weights[j])
            leads.append((lead.first_guess(bad), lead))
            leads.sort(key=itemgetter(0), reverse=True)
        return max(((own.allowing(bad), own) for _, own in leads[:_REFITTED]), key=itemgetter(0))

    @cached_property
    def _statistics(self) -> Array:
        tests, weights = self._blocks
        return log_mean_exp(np.column_stack([test.evidence for test in tests]), weights)

    @cached_property
    def _blocks(self) -> tuple[list[BlockTest], Array]:
        """The tests that are combined, and their shares of the level."""
        kinds: dict[str, Sequence[BlockTest]] = {"kernels": list(self._kernel_tests())}
        if self.family.adaptive and self.columns:
            kinds["columns"] = list(self.columns.tests.values())
            kinds["all columns"] = self.columns.together()
            kinds["pairs"] = list(self.columns.pairs.tests.values())
        if self.family.adaptive and self.features:
            kinds["features"] = list(self.features.tests.values())
        tests = [test for own in kinds.values() for test in own]
        weights = np.array([_WEIGHTS[kind] / len(own) for kind, own in kinds.items() for _ in own])
        return tests, weights / weights.sum()

    def _kernel_tests(self) -> Iterator[BlockTest]:
        candidates = self.options.rng.permutation(len(self.family.samples))
        for member in self.family.members:
            for factor in _BANDWIDTHS if self.family.adaptive else [1.0]:
                if (rescaled := member.rescaled(factor)) is not None:
                    block = partial(kernel_probes, rescaled, self.fit, candidates)
                    yield BlockTest.of(block, self.fit, self.null)

    @property
    def _common_fields(self) -> dict:
        samples = self.family.samples
        weights = samples.weights
        return {
            "method": self.null.method,
            "kernel": samples.kernel,
            "alpha": self.options.alpha,
            "effective_sizes": None
            if weights is None
            else tuple(map(effective_size, samples.split(weights))),
        }
