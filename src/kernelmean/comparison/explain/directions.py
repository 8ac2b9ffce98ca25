"""Finds the strata whose changes a description of the pooled rows would misrepresent."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from kernelmean.comparison.explain.sides import Sides
from kernelmean.comparison.explain.strata import Strata
from kernelmean.comparison.inputs.study import Study
from kernelmean.core.errors import listing
from kernelmean.core.types import Array

_BY_CHANCE = 0.02  # that some stratum seems to move in a given direction, though none does
_LEVELS_EXAMINED = 8  # the commonest of a categorical column


def strata_text(study: Study) -> str:
    """What messages call the strata, as in "the strata of 'site'"."""
    titles = study.conditions.titles["strata"]
    return "the strata" if titles == ("strata",) else f"the strata of {listing(titles)}"


def clearest_strata(sides: Sides) -> list[int]:
    """Two strata that clearly moved in opposite directions, or else one that clearly moved, if any.

    A stratum's z-score is clear if it passes a Bonferroni threshold over all that were examined.
    """
    strata = sides.layout.within
    assert strata is not None
    scores = np.array([strata.z_scores(values) for values in _aspects(sides, strata)])
    threshold = -ndtri(_BY_CHANCE / scores.size)
    opposition = np.minimum(scores.max(axis=1), -scores.min(axis=1))
    if opposition.max() > threshold:
        own = scores[opposition.argmax()]
        return sorted(strata.numbers[[own.argmax(), own.argmin()]].tolist())
    largest = np.abs(scores).max(axis=0)
    return [int(strata.numbers[largest.argmax()])] if largest.max() > threshold else []


def _aspects(sides: Sides, strata: Strata) -> Iterator[Array]:
    """Values that can go up or down: the location and spread of numbers, and flags for the rest."""
    if sides.a.kind == "category":
        codes, counts = np.concatenate(sides.values), (sides.counts.a + sides.counts.b)[:-1]
        for level in np.argsort(-counts, kind="stable")[:_LEVELS_EXAMINED]:
            yield 1.0 * (codes == level)
    else:
        ranks = strata.ranks(sides.a, sides.b)
        yield from (ranks, np.abs(ranks - 0.5))
    if (missing := np.concatenate([sides.a.missing, sides.b.missing])).any():
        yield 1.0 * missing
