"""Relabellings of many samples, whose sizes may be far apart.

Bins can swap labels only if they hold equally many units. One size of bin cannot suit both a
sample of 30 units and one of 300,000, so the bins come in tiers, and swap within their tier.
"""

import numpy as np

from kernelmean.core.types import Array
from kernelmean.design.permutations import permutations
from kernelmean.design.relabellings import Relabellings
from kernelmean.design.units import Units
from kernelmean.engine.weights import Blocks

_MOST_BINS = 6000  # unless the tiers are already at their narrowest
_NARROWEST = 8  # bins of a sample in each tier


def tiered_relabellings(units: Units, count: int, rng: np.random.Generator) -> Relabellings:
    """The observed labels and `count` random relabellings, or all of them if they are few.

    `units` must cover every row of the samples, and come in random order. For some width w, a
    sample's first 2w units each make a bin of tier 0. Its next units make w bins of 2 units in
    tier 1, w bins of 4 in tier 2, and so on. The units that fill no bin take no part.
    """
    labels, sizes = units.populations, np.bincount(units.populations)
    width = _width(sizes)
    places = np.empty(len(units), dtype=int)
    places[np.argsort(labels, kind="stable")] = np.concatenate([np.arange(n) for n in sizes])
    tiers, slots = _tier(places, width), _full_bins(places, width)
    used = slots < _full_bins(sizes, width)[labels]
    keys = (labels * len(units) + slots)[used]
    _, first, dealt = np.unique(keys, return_index=True, return_inverse=True)
    bin_labels, bin_tiers = labels[used][first], tiers[used][first]
    # One last bin for each sample holds its leftover units, and never moves.
    leftovers = np.arange(len(sizes))
    bins = len(first) + labels
    bins[used] = dealt
    arranged, enumerated = permutations(
        np.append(bin_labels, leftovers),
        np.append(bin_tiers, bin_tiers.max() + 1 + leftovers),
        count,
        rng,
    )
    of_rows = np.repeat(np.arange(len(units)), units.lengths)[np.argsort(units.rows)]
    weights = None if len(units) == len(units.rows) else 1 / units.lengths[of_rows]
    return Relabellings(
        bins=Blocks(bins[of_rows], arranged.shape[1], weights),
        units=of_rows,
        strata=tiers[of_rows],
        counts=np.bincount(bins, minlength=arranged.shape[1]).astype(float),
        bin_strata=bin_tiers,
        labels=arranged,
        enumerated=enumerated,
    )


def _width(sizes: Array) -> int:
    width = int(sizes.max())
    while width > _NARROWEST and _full_bins(sizes, width).sum() > _MOST_BINS:
        width = max(_NARROWEST, 3 * width // 4)
    return width


def _tier(places: Array, width: int) -> Array:
    """The tier of the unit that has this many units of its sample before it."""
    return np.log2(np.maximum(places // width, 1)).astype(int)


def _full_bins(counts: Array, width: int) -> Array:
    """The number of bins that this many units of one sample fill."""
    tiers = _tier(counts, width)
    return tiers * width + (counts >> tiers)
