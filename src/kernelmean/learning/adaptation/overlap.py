"""Finds the part of a target sample that no weights on the source can stand for."""

import numpy as np

from kernelmean.core.errors import listing
from kernelmean.core.phrases import percent
from kernelmean.data.table.frame import Column
from kernelmean.embedding.samples import Samples
from kernelmean.learning.adaptation.neighbours import squared_distances, to_nearest

_MOST_UNMATCHED = 0.05  # the share of the target that may lack counterparts without a warning
_BY_CHANCE = 10  # over the smaller sample's size: a share that may be out of range by chance
_PROBES, _NEIGHBOURS = 500, 10
_ROUNDING = 1e-6  # of a squared distance, relative to the median one


def poor_overlap(samples: Samples) -> str | None:
    """A warning if much of the second sample has no counterpart in the first.

    Single columns are checked first, because a gap in one of many hardly changes the distances.
    """
    source, target = samples.names
    columns = samples.measures.columns if samples.columns and samples.measures else {}
    shares = {name: _out_of_range(*map(own.take, samples.slices)) for name, own in columns.items()}
    limit = _MOST_UNMATCHED + min(_BY_CHANCE / min(samples.sizes), 0.9)
    if names := sorted((n for n in shares if shares[n] > limit), key=lambda n: -shares[n]):
        found = (
            f"in {listing(names, 5)}, {'up to ' * (len(names) > 1)}{percent(shares[names[0]])} of "
            f"the rows of {target} have values beyond those of {source}"
        )
    elif (share := _isolated(samples)) > _MOST_UNMATCHED:
        found = f"about {percent(share)} of the rows of {target} have no similar row in {source}"
    else:
        return None
    return (
        f"The samples overlap poorly: {found}. No weights can stand for those rows, so weighted "
        f"estimates may be biased. Remove them from {target}, or add such rows to {source}."
    )


def _out_of_range(source: Column, target: Column) -> float:
    """The share of the target with a category, a number or a gap that the source cannot give."""
    if source.kind == "category":
        return float(np.isin(target.values, source.values, invert=True).mean())
    known = source.values[~source.missing]
    low, high = known.min(initial=np.inf), known.max(initial=-np.inf)
    new_gaps = target.missing & ~source.missing.any()
    return float(np.mean((target.values < low) | (target.values > high) | new_gaps))


def _isolated(samples: Samples) -> float:
    """The share of the target's rows that are nearer to ten of their own than to any source row.

    The target is first thinned to at most the size of the source. So if both have the same
    distribution, a row is isolated with a probability of at most 2⁻¹⁰. A row that is as near to the
    source as most source rows are to each other never counts, however dense the target is there.
    """
    rows, wanted = samples.sizes
    if (count := min(rows, wanted, _PROBES)) <= _NEIGHBOURS:
        return 0.0
    rng, source = np.random.default_rng(0), np.arange(rows)
    spacings = to_nearest(samples, rng.choice(rows, count, replace=False), source)
    probes = rows + rng.choice(wanted, count, replace=False)
    within = squared_distances(samples, probes, probes)
    radii = np.partition(within, _NEIGHBOURS, axis=1)[:, _NEIGHBOURS]
    radii = np.maximum(radii, np.quantile(spacings, 0.9)) + _ROUNDING * np.median(within)
    return float(np.mean(to_nearest(samples, probes, source) > radii))
