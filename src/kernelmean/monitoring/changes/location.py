"""Places a change precisely, given its rough place and the changes on either side of it.

A witness function scores each bin by how much it resembles the later side. The change is put at the
posterior median of the place where the mean score rises, which minimises the expected error.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kernelmean.core.types import Array
from kernelmean.monitoring.changes.features import projected
from kernelmean.monitoring.changes.members import Member, members_of
from kernelmean.monitoring.changes.timeline import Timeline

_ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Witness:
    """A linear score that tells the bins after a cut from those before it.

    Attributes:
        difference: The mean of the member's scaled features after the cut, minus that before it.
        scores: The score of each bin of the stretch.
        cut: The number of bins before the cut.
    """

    member: Member
    difference: Array
    scores: Array
    cut: int

    @classmethod
    def of(cls, member: Member, means: Array, cut: int) -> Witness:
        """Each bin is left out of the mean of its own side, so as not to favour that side."""
        before, after = np.split(member.scaled(means), [cut])
        low, high = before.mean(axis=0), after.mean(axis=0)
        scores = np.append(-_closeness(before, low, high), _closeness(after, high, low))
        return cls(member, high - low, scores, cut)

    @classmethod
    def best(cls, timeline: Timeline, start: int, cut: int, stop: int) -> Witness | None:
        """The witness that separates the two sides most, or None if none separates them."""
        found = []
        for track in timeline.tracks:
            means = track.means[start:stop] - track.means[start]  # a constant becomes exactly 0
            means -= means.mean(axis=0)
            members = (own for own in members_of(track, means) if not own.sparse)
            found += [cls.of(member, means, cut - start) for member in members]
        return max((own for own in found if own.separation > 0), key=_separation, default=None)

    @property
    def separation(self) -> float:
        """The rise of the mean score at the cut, in standard deviations."""
        low, high, variance = _step_fit(self.scores, self.cut)
        return (high - low) / np.sqrt(variance)

    def row_scores(self, first: int, end: int) -> Array:
        """The score of each row from `first` up to `end`, apart from a constant."""
        direction = self.member.direction(self.difference)
        return projected(self.member.track.view, first, end, direction)


def best_bin(timeline: Timeline, start: int, cut: int, stop: int) -> int:
    """Move a cut to its best bin between `start` and `stop`."""
    edges = timeline.edges[start : stop + 1]
    allowed = np.minimum(edges - edges[0], edges[-1] - edges) >= timeline.shortest
    for _ in range(_ROUNDS):
        if (witness := Witness.best(timeline, start, cut, stop)) is None:
            break
        cut, before = start + _posterior_median(witness.scores, witness.cut, allowed), cut
        if cut == before:
            break
    return cut


def best_row(timeline: Timeline, start: int, cut: int, stop: int, previous: int) -> int:
    """The row of the change at the bin `cut`, given the row of the `previous` change."""
    edges, steps = timeline.edges, timeline.steps
    if not timeline.is_coarse or not (witness := Witness.best(timeline, start, cut, stop)):
        return int(edges[cut])
    first, middle, last = np.searchsorted(steps, edges[[start, cut, stop]])
    steps = steps[first : last + 1]
    totals = np.add.reduceat(witness.row_scores(steps[0], steps[-1]), steps[:-1] - steps[0])
    earliest = max(previous, steps[0])
    allowed = np.minimum(steps - earliest, steps[-1] - steps) >= timeline.shortest
    return int(steps[_posterior_median(totals / np.diff(steps), middle - first, allowed)])


def _separation(witness: Witness) -> float:
    return witness.separation


def _closeness(rows: Array, own: Array, other: Array) -> Array:
    """Each row's squared distance from `other`, minus that from the mean of the other rows."""
    stretch = len(rows) / max(len(rows) - 1, 1)  # of a row's distance, when it is left out
    return ((rows - other) ** 2).sum(axis=1) - stretch**2 * ((rows - own) ** 2).sum(axis=1)


def _step_fit(scores: Array, cut: int) -> tuple[float, float, float]:
    """The mean score before the cut and after it, and a positive variance about those means."""
    before, after = scores[:cut], scores[cut:]
    variance = (len(before) * before.var() + len(after) * after.var()) / len(scores)
    return before.mean(), after.mean(), variance + 1e-6 * scores.var() + 1e-300


def _posterior_median(scores: Array, cut: int, allowed: Array) -> int:
    """Where normal scores pass from their mean before `cut` to that after it. The prior is flat."""
    low, high, variance = _step_fit(scores, cut)
    log_ratios = (scores - (low + high) / 2) * (high - low) / variance
    logs = np.where(allowed, -np.cumsum(np.append(0, log_ratios)), -np.inf)
    posterior = np.cumsum(np.exp(logs - logs.max()))
    return int(np.searchsorted(posterior, posterior[-1] / 2))
