"""The robust test, which has two members and divides its level between them.

The learned member learns a score on one part of the data, and tests it on the other. The unsplit
member tests scores that need no learning on all the data, which matters most in small samples.

docs/robust-test.md states the guarantee and proves it. The proof needs two things of this code:
the split is uniformly random, and nothing before the final count sees which sample a tested unit
came from.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import takewhile

import numpy as np

from kernelmean.core.errors import counted, warn
from kernelmean.core.types import Array
from kernelmean.design.design import Design
from kernelmean.design.units import Units
from kernelmean.inference.homogeneity.allowance import Allowance, allowed
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.options import Options, Shares
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.witness import ranks
from kernelmean.inference.homogeneity.witness.level import Pvalues, robust_pvalue
from kernelmean.inference.homogeneity.witness.plan import Plan, combined, usual_share
from kernelmean.inference.homogeneity.witness.score import Score, learn_score
from kernelmean.inference.homogeneity.witness.split import Split
from kernelmean.inference.homogeneity.witness.unsplit import unsplit_test, varying_columns
from kernelmean.kernels.base import Kernel

_CURVE_POINTS = 25


def witness_test(family: Family, design: Design, options: Options) -> TwoSampleResult:
    """Test whether the samples differ by more than the allowed bad units could explain.

    The statistic is the learned member's: the share of comparisons in the second part in which
    x scores above y.
    """
    design.refuse_strata("The robust test")
    contamination, alpha = options.contamination, options.alpha
    allowance = Allowance.of(family.samples, design, contamination)
    sizes, bad = design.population_sizes(family.samples), allowance.left(contamination)
    n, m = (*sizes, 0) if design.paired else sizes
    columns = varying_columns(family) if usual_share((n, m), 0, design.paired) else []
    planner = partial(
        Plan.of,
        columns=len(columns),
        kernels=len(family.members),
        alpha=alpha,
        paired=design.paired,
    )
    plan = planner((n, m), bad)
    split = plan.split
    if plan.smallest > alpha:
        warn(_too_small(split, planner, design.noun, options))
    statistic, pvalues, kernel = _learn_and_test(family, design, split, bad, options.rng)
    unsplit = unsplit_test(family, columns, design, options.rng) if plan.share else None

    @cache
    def allowing(bad: tuple[int, int]) -> float:
        learned = robust_pvalue(pvalues, *split.draws(bad))
        return combined(unsplit(*bad), learned, plan.share) if unsplit else learned

    def pvalue(shares: Shares) -> float:
        return allowing(allowance.left(shares))

    tolerated = allowance.tolerated(lambda shares: pvalue(shares) <= alpha, contamination)
    end = min(0.5, max(0.05, 1.5 * (tolerated or 0), 2 * max(contamination)))
    shares = np.linspace(0, end, _CURVE_POINTS)
    curve = list(takewhile(lambda p: p < 1, (pvalue((share, share)) for share in shares)))
    curve += [1.0] * (len(shares) - len(curve))
    return TwoSampleResult(
        statistic=statistic,
        pvalue=allowing(bad),
        reject=allowing(bad) <= alpha,
        method="witness",
        kernel=kernel,
        tolerated_contamination=tolerated,
        alpha=alpha,
        smallest_pvalue=min(plan.smallest, allowing(bad)),  # the two routes can differ by rounding
        robustness=np.column_stack([shares, np.maximum.accumulate(curve)]),
    )


def _learn_and_test(
    family: Family,
    design: Design,
    split: Split,
    bad: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[float, Pvalues, Kernel]:
    if not split.usable:
        return 0.5, ranks.no_evidence, family.samples.kernel
    first, second = split.deal(family.samples, design, rng)
    score = learn_score(family, first, rng)
    scores = _scores(score, second, rng)
    rates = np.array([draw.bad / max(draw.size, 1) for draw in split.draws(bad)])
    if split.paired:
        return *ranks.paired(scores, rates[0], rng), score.kernel
    first_in_x, in_x = first.populations == 0, second.populations == 0
    chances = _reweigh(scores, first_in_x.mean(), in_x.mean())
    run = ranks.Run.find(score.fitted, first_in_x, rates)
    return *ranks.unpaired(chances, in_x, rates, run, rng), score.kernel


def _scores(score: Score, part: Units, rng: np.random.Generator) -> Array:
    """The score of each unit.

    Rounding can depend on a row's position in an array. So rows are scored in random order, which
    keeps the level, and scores are cut to single precision, so that equal rows tie.
    """
    order, scores = rng.permutation(len(part.rows)), np.empty(len(part.rows))
    scores[order] = score(part.rows[order]).clip(-1e30, 1e30).astype(np.float32)
    return part.reduce(scores)


def _reweigh(scores: Array, before: float, after: float) -> Array:
    """Correct the probabilities of being from x for a change in x's share of the units.

    The two parts have different shares when a sample is large. The scores keep their order.
    """
    chances, odds = np.clip(scores, 0, 1), after * (1 - before) / (before * (1 - after))
    return odds * chances / (1 + (odds - 1) * chances) + (scores - chances)


def _too_small(split: Split, planner: Callable[..., Plan], noun: str, options: Options) -> str:
    contamination, alpha = options.contamination, options.alpha

    def enough(size: int) -> bool:
        bad = allowed(contamination[0], size), allowed(contamination[1], size)
        return planner((size, 0 if split.paired else size), bad).smallest <= alpha

    n, m = split.sizes
    have = counted(n, noun) if split.paired else f"{n:,} and {counted(m, noun)}"
    sizes = np.unique(np.geomspace(2, 10_000, 200).astype(int))
    if needed := next(filter(enough, map(int, sizes)), None):
        advice = f"It needs {counted(needed, noun)}{'' if split.paired else ' in each sample'}."
    else:
        advice = "Allow less contamination."
    return (
        f"The samples are too small for the robust test ever to reject at alpha={alpha:g}: "
        f"{have}, with the bad ones that it must allow for. {advice}"
    )
