"""The robust test: learn a score on one part of the data, and test it on the other.

docs/robust-test.md states the guarantee and proves it. The proof needs two things of this code:
the split is uniformly random, and nothing before the final count sees which sample a unit of the
second part came from.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from itertools import takewhile

import numpy as np

from kernelmean.core.errors import counted, warn
from kernelmean.core.types import Array
from kernelmean.design.design import Units
from kernelmean.embedding.samples import Pooled
from kernelmean.inference.homogeneity.allowance import Allowance, allowed
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.inference.homogeneity.witness import ranks
from kernelmean.inference.homogeneity.witness.level import Pvalues, robust_pvalue
from kernelmean.inference.homogeneity.witness.plan import Members, Part, Split
from kernelmean.inference.homogeneity.witness.score import Score, learn_score
from kernelmean.kernels.base import Kernel

_CURVE_POINTS = 25

Shares = tuple[float, float]


def witness_test(
    pooled: Pooled,
    units: Units,
    *,
    family: list[Pooled] | None,
    contamination: Shares,
    alpha: float,
    rng: np.random.Generator,
) -> TwoSampleResult:
    """Test whether the samples differ by more than `contamination` of bad units could explain.

    The statistic is the share of comparisons in the second part in which x scores above y.
    """
    allowance = Allowance.of(pooled, contamination, units)
    members, bad = Members(pooled, units, rng), allowance.left(contamination)
    split = Split.plan(members.sizes, bad, alpha, members.paired)
    if (smallest := split.smallest(bad)) > alpha:
        warn(_too_small(split, units.kind, contamination, alpha))
    statistic, pvalues, kernel = _learn_and_test(pooled, family, members, split, bad, rng)

    @cache
    def allowing(bad: tuple[int, int]) -> float:
        return robust_pvalue(pvalues, *split.draws(bad))

    def pvalue(shares: Shares) -> float:
        return allowing(allowance.left(shares))

    tolerated = _tolerated(lambda shares: pvalue(shares) <= alpha, allowance.sizes, contamination)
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
        smallest_pvalue=min(smallest, allowing(bad)),  # the two routes can differ by rounding
        robustness=np.column_stack([shares, np.maximum.accumulate(curve)]),
    )


def _learn_and_test(
    pooled: Pooled,
    family: list[Pooled] | None,
    members: Members,
    split: Split,
    bad: tuple[int, int],
    rng: np.random.Generator,
) -> tuple[float, Pvalues, Kernel]:
    if not split.usable:
        return 0.5, ranks.no_evidence, pooled.kernel
    first, second = split.deal(rng)
    learned, tested = members.parts(first, second)
    score = learn_score(pooled, family, learned, rng)
    scores = _scores(score, tested, rng)
    rates = np.array([draw.bad / max(draw.size, 1) for draw in split.draws(bad)])
    if split.paired:
        return *ranks.paired(scores, rates[0], rng), score.kernel
    first_in_x, in_x = first < split.sizes[0], second < split.sizes[0]
    chances = _reweigh(scores, first_in_x.mean(), in_x.mean())
    run = ranks.Run.find(score.fitted, first_in_x, rates)
    return *ranks.unpaired(chances, in_x, rates, run, rng), score.kernel


def _scores(score: Score, part: Part, rng: np.random.Generator) -> Array:
    """Each unit's score. Rounding can depend on a row's place in an array, so rows are scored in
    random order, which keeps the level, and cut to single precision, so that equal ones tie."""
    order, scores = rng.permutation(len(part.rows)), np.empty(len(part.rows))
    scores[order] = score(part.rows[order]).clip(-1e30, 1e30).astype(np.float32)
    return part.reduce(scores)


def _reweigh(scores: Array, before: float, after: float) -> Array:
    """Chances of being from x, moved from one share of x to another; linear outside [0, 1]."""
    chances, odds = np.clip(scores, 0, 1), after * (1 - before) / (before * (1 - after))
    return odds * chances / (1 + (odds - 1) * chances) + (scores - chances)


def _tolerated(
    rejects: Callable[[Shares], bool], sizes: tuple[int, int], asked: Shares
) -> float | None:
    """The largest share below ½, the same for both samples, at which the test rejects."""
    shares = np.concatenate([np.arange((size + 1) // 2) / size for size in sizes])
    if rejects(asked):
        found, shares = min(asked), shares[shares > min(asked)]
    elif rejects((0.0, 0.0)):
        found, shares = 0.0, shares[shares < max(asked)]
    else:
        return None
    shares.sort(kind="stable")
    count = bisect_left(shares, True, key=lambda share: not rejects((share, share)))
    return float(shares[count - 1]) if count else found


def _too_small(split: Split, noun: str, contamination: Shares, alpha: float) -> str:
    def enough(size: int) -> bool:
        bad = allowed(contamination[0], size), allowed(contamination[1], size)
        plan = Split.plan((size, 0 if split.paired else size), bad, alpha, split.paired)
        return plan.smallest(bad) <= alpha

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
