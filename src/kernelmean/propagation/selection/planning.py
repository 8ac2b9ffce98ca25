"""Decides how to hide labels, so that hidden nodes resemble the nodes that really have none.

When labels fall at random, labelled and unlabelled nodes have the same company on average (see
`graph/company.py`), and it is enough to hide labels at random. Two corrections are made when they
clearly do not.

1. If unlabelled nodes have less company, labels are hidden in blocks. The blocks grow until a
   hidden node is as far from the labels as the further half of the unlabelled nodes. Enough of
   them are kept to match the mean company, and the other labels are hidden singly.
2. If the nodes still differ, as when the labelled ones are in more edges, the hidden nodes are
   reweighted to match (post-stratification).
"""

from __future__ import annotations

from bisect import bisect
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks
from kernelmean.propagation.graph.company import company, company_outside, growing_blocks
from kernelmean.propagation.graph.laplacian import Laplacian
from kernelmean.propagation.selection.hiding import Hiding

_SHUFFLES = 24  # random placings of the labels, which show how large a gap chance gives
_CLEAR = 3.0  # standard deviations
_STRATA = 5
_IN_EDGES, _IN_NODES = 0, 1  # the two gaps in company
_UNLIKE = 0.1  # the gap in nearness beyond which one node cannot stand for another


def plan_hiding(laplacian: Laplacian, rows: Array, *, by_paths: bool) -> Hiding:
    """How to hide the labels at `rows`.

    If the models work only `by_paths`, they say nothing of a node that has no path to another
    node's label. Such nodes are then left out of the comparison.
    """
    count, is_label = len(rows), np.isin(np.arange(laplacian.count), rows)
    if is_label.all():
        return Hiding.singly(count)
    compared = laplacian.reach(rows) - is_label >= by_paths
    plan = Hiding(np.arange(count), np.ones(count), float(np.mean(~compared[~is_label])))
    unlabelled = np.flatnonzero(compared & ~is_label)
    if not len(unlabelled):
        return plan
    if not compared[rows].any():
        return replace(plan, bias="pessimistic")
    comparison = _Comparison(laplacian, rows, compared[rows], unlabelled)
    plan = comparison.corrected(plan)
    # Blocks swallow the edges between communities, so they cannot show whether those mislead.
    if plan.has_blocks and not plan.bias and comparison.is_mostly_indirect():
        return replace(plan, bias="optimistic")
    return plan


@dataclass(frozen=True, eq=False)
class _Comparison:
    """Compares the labels in the mask `used`, when they are hidden, with the nodes `others`."""

    laplacian: Laplacian
    rows: Array
    used: Array
    others: Array

    def corrected(self, plan: Hiding) -> Hiding:
        totals, chance = company(self.laplacian, self.rows), _CLEAR * self._gaps_by_chance()
        gaps = self._gaps(totals, self.rows[self.used], self.others)
        singly = plan = replace(plan, weights=self.used.astype(float))
        if gaps[_IN_EDGES] > chance[_IN_EDGES]:
            plan = self._in_blocks(singly, totals, _IN_EDGES)
        elif abs(gaps[_IN_NODES]) <= chance[_IN_NODES]:
            return singly
        plan = self._reweighted(plan, totals, chance[_IN_NODES])
        if plan.bias != "optimistic" or gaps[_IN_NODES] <= 0:
            return plan
        # The unlabelled nodes may lack a kind of edge that every label has, such as an author.
        other = self._in_blocks(singly, totals, _IN_NODES)
        other = self._reweighted(other, totals, chance[_IN_NODES])
        return plan if other.bias else other

    def is_mostly_indirect(self) -> bool:
        """Whether most of the others have a path to a label, but share no edge with one."""
        return bool(np.mean((self._paths > 1) & np.isfinite(self._paths)) > 0.5)

    def _reweighted(self, plan: Hiding, totals: Array, chance: float) -> Hiding:
        """The plan with weights, if the nodes' nearness to labels differs by more than `chance`."""
        own = company_outside(self.laplacian, self.rows, plan.blocks)[self.used]
        hidden = _nearness(own, self._hidden_steps(plan))
        wanted = _nearness(totals[self.others], self._steps)
        if abs(gap := hidden.mean() - wanted.mean()) <= chance:
            return plan
        plan = replace(plan, weights=plan.weights.copy())
        plan.weights[self.used] = weights = _matching_weights(hidden, wanted)
        # It is no match if it rests on a tenth of the labels, or misses a fifth of the nodes.
        unmatched = np.mean((wanted < hidden.min() - _UNLIKE) | (wanted > hidden.max() + _UNLIKE))
        if np.mean(weights**2) > 10 or unmatched > 0.2:
            return replace(plan, bias="optimistic" if gap > 0 else "pessimistic")
        return plan

    def _in_blocks(self, plan: Hiding, totals: Array, gap: int) -> Hiding:
        """The plan in which some labels are in blocks that mimic the further half of the others."""
        stages, labelled = self._stages, self.rows[self.used]
        nearness = _nearness(totals[self.others], self._steps)
        far = nearness <= np.median(nearness)

        def excess(stage: int, others: Array) -> float:
            outside = totals.copy()
            outside[self.rows] = company_outside(self.laplacian, self.rows, stages[stage])
            return float(self._gaps(outside, labelled, others)[gap])

        @cache
        def shortfall(stage: int) -> float:
            steps = self._hidden_steps(replace(plan, blocks=stages[stage]))
            further = np.log(steps).mean() - np.log(self._steps[far]).mean()
            return float(further / 2 - excess(stage, self.others[far]))

        after = bisect(range(len(stages) - 1), 0.0, lo=1, key=shortfall)
        best = min(after - 1, after, key=lambda stage: abs(shortfall(stage)))
        singly, together = excess(0, self.others), min(excess(best, self.others), 0)
        return replace(plan, blocks=_partly(stages[best], singly / (singly - together)))

    def _gaps(self, totals: Array, labelled: Array, unlabelled: Array) -> Array:
        """By how much the labelled nodes' company exceeds that of the unlabelled ones.

        The first gap is in the mean over the nodes' edges. The second is in the mean over the
        nodes, on a root scale so that a few nodes in very many edges do not decide it.
        """
        degrees = self.laplacian.degrees / self.laplacian.mean_weight
        first, second = (
            np.array([totals[own].sum() / (degrees[own].sum() or 1), np.sqrt(totals[own]).mean()])
            for own in (labelled, unlabelled)
        )
        return first - second

    def _gaps_by_chance(self) -> Array:
        """The root mean square of the gaps when the labels are placed at random."""
        rng, nodes = np.random.default_rng(0), np.union1d(self.rows[self.used], self.others)
        draws = (np.split(rng.permutation(nodes), [self.used.sum()]) for _ in range(_SHUFFLES))
        gaps = [self._gaps(company(self.laplacian, rows), rows, rest) for rows, rest in draws]
        return np.sqrt(np.mean(np.square(gaps), axis=0)) + 1e-9

    @cached_property
    def _stages(self) -> list[Array]:
        return growing_blocks(self.laplacian, self.rows)

    @cached_property
    def _paths(self) -> Array:
        """The steps from each of the others to a label, or infinity."""
        return self.laplacian.steps(self.rows)[self.others]

    @cached_property
    def _steps(self) -> Array:
        """Those steps, where no path counts as one more than any."""
        return np.minimum(self._paths, self._paths[np.isfinite(self._paths)].max(initial=1) + 1)

    def _hidden_steps(self, plan: Hiding) -> Array:
        """The same for each used label, when a fifth of the labels are hidden with it."""
        steps = np.empty(len(self.rows))
        for fold in plan.folds(np.arange(len(self.rows)), 5, np.random.default_rng(0)):
            steps[fold] = self.laplacian.steps(np.delete(self.rows, fold))[self.rows[fold]]
        return np.minimum(steps[self.used], max(self._steps.max(), 2))


def _partly(blocks: Array, share: float) -> Array:
    """Keep random blocks that hold this share of the labels, and split up the rest."""
    sizes = np.bincount(blocks)
    order = np.random.default_rng(0).permutation(len(sizes))
    kept = order[np.cumsum(sizes[order]) - sizes[order] < share * len(blocks)]
    return dense_ranks(np.where(np.isin(blocks, kept), blocks, len(sizes) + np.arange(len(blocks))))


def _nearness(totals: Array, steps: Array) -> Array:
    """One scale for nodes that have company, and for those that are several steps from a label."""
    return np.where(totals > 0, np.sqrt(totals), -np.log(steps) / 2)


def _matching_weights(hidden: Array, wanted: Array) -> Array:
    """Weights on the values `hidden` that give each of a few strata its share of those `wanted`."""
    levels = np.quantile(wanted, np.arange(1, _STRATA) / _STRATA, method="lower")
    cuts = np.unique(np.append(levels, 0)) + 1e-9
    strata, own = np.unique(cuts.searchsorted(hidden), return_inverse=True)
    # A stratum that has no hidden node is merged with the next one that has.
    tops = np.append(cuts, np.inf)[strata]
    shares = np.bincount(tops[:-1].searchsorted(wanted), minlength=len(tops)) / len(wanted)
    return (shares * len(hidden) / np.bincount(own))[own]
