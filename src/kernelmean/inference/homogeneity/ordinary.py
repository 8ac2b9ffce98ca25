"""The permutation test that trusts every row, on given kernels or on the adaptive statistics."""

from functools import cached_property

from kernelmean.core.errors import InputError
from kernelmean.design.design import Design
from kernelmean.design.permutations import subset
from kernelmean.design.relabellings import BINS
from kernelmean.embedding.landmarks import Landmarks
from kernelmean.embedding.samples import Samples
from kernelmean.engine import explicit
from kernelmean.inference.homogeneity.adaptive import (
    Member,
    any_column,
    column_members,
    combined,
    kernel_members,
)
from kernelmean.inference.homogeneity.columns.evidence import ColumnTests
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.sketch import Sketch
from kernelmean.inference.homogeneity.statistics import exact_statistic, mmd_bins

_LANDMARKS = 512
# The most rows on which "auto" uses a whole Gaussian kernel. A costlier kernel gets fewer rows,
# down to an eighth of these, below which landmarks save nothing.
_EXACT_ROWS, _EXACT_ROWS_ADAPTIVE = 51_200, 8192


def ordinary_test(
    family: Family, design: Design, options: Options, exact: bool | None = None
) -> TwoSampleResult:
    """Run the test. `exact` chooses between whole kernels and landmarks; by default, size does."""
    family = family.remembering() if family.adaptive else family  # one statistic needs one pass
    return OrdinaryTest(family, design, options).result(exact)


class OrdinaryTest:
    """One set of relabellings, shared by the overall test and the tests of single columns."""

    def __init__(self, family: Family, design: Design, options: Options) -> None:
        self.family, self.options, samples = family, options, family.samples
        bins = BINS if family.adaptive else mmd_bins(samples)
        self.relabellings = design.relabellings(samples, options.n_resamples, options.rng, bins)
        (n, m), (x, y) = self.relabellings.sizes, samples.names
        if min(n, m) < 2:
            raise InputError(
                f"The test needs 2 {design.unit}s in each sample; {x} has {n:,} and {y} has {m:,}."
            )

    @cached_property
    def columns(self) -> ColumnTests | None:
        """The tests of single columns, or None unless the rows are vectors or those of a table."""
        frame = self.family.tested_columns
        return None if frame is None else ColumnTests(frame, self.relabellings, self.options.rng)

    @cached_property
    def features(self) -> ColumnTests | None:
        """The same tests of the named features, or None if the items have none."""
        frame = self.family.tested_features
        return None if frame is None else ColumnTests(frame, self.relabellings, self.options.rng)

    def result(self, exact: bool | None = None) -> TwoSampleResult:
        if exact is None:
            exact = all(map(self._is_affordable, self.family.members))
        members = self.members(exact)
        statistic = combined(members)
        with_kernels = (member for member in members if member.kernel is not None)
        best = max(with_kernels, key=lambda member: member.statistic.evidence()[0].round(3))
        return TwoSampleResult(
            statistic=float(statistic.values[0]),
            pvalue=statistic.pvalue,
            reject=statistic.pvalue <= self.options.alpha,
            method="permutation" if exact else "nystrom",
            kernel=best.kernel or self.family.samples.kernel,
            null_distribution=self.relabellings.null(statistic.values),
            alpha=self.options.alpha,
            smallest_pvalue=self.relabellings.smallest_pvalue,
        )

    def members(self, exact: bool) -> list[Member]:
        """The statistics to combine, on whole kernels if `exact` and otherwise on landmarks."""
        given, relabellings, rng = self.family.members, self.relabellings, self.options.rng
        if self.family.adaptive:
            members = list(kernel_members(given, relabellings, exact=exact, rng=rng))
            members += column_members(self.columns, rng) if self.columns else ()
            return [*members, any_column(self.features)] if self.features else members
        if exact:
            return [Member("MMD", exact_statistic(own, relabellings), own.kernel) for own in given]
        rows = subset(relabellings.movable_rows(), _LANDMARKS, rng)
        sketches = (Sketch.of(Landmarks(own, rows), relabellings) for own in given)
        return [Member("MMD", one.plain(), one.landmarks.samples.kernel) for one in sketches]

    def _is_affordable(self, samples: Samples) -> bool:
        rows = _EXACT_ROWS_ADAPTIVE if self.family.adaptive else _EXACT_ROWS
        most = max(samples.affordable_rows(rows), rows // 8)
        return len(samples) <= most or explicit.suits(samples.kernel, samples.items)
