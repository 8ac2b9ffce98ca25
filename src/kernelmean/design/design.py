"""`Design`: which rows may be relabelled, held out or resampled together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.core.types import Array
from kernelmean.data.equality import dense_ranks
from kernelmean.design.bootstrap import Bootstrap
from kernelmean.design.lengths import group_weights
from kernelmean.design.permutations import permutations
from kernelmean.design.relabellings import BINS, Relabellings, deal_into_bins
from kernelmean.design.units import Units
from kernelmean.embedding.samples import Samples
from kernelmean.engine.weights import Blocks


@dataclass(frozen=True, eq=False)
class Design:
    """A unit and a stratum for each given row of a `Samples`.

    The rows of a unit belong to one sample and always move together: a unit is a single row, a
    group or a run. Units swap labels only within their stratum. A pair is a stratum of two units.

    Attributes:
        units: The unit of each given row, or −1 for a copy that was merged into another row.
        strata: The stratum of each given row, from 0.
        unit: What messages call a unit.
        paired: Whether each stratum is a pair, which is then held out or resampled whole.
    """

    units: Array
    strata: Array
    unit: str = "row"
    paired: bool = False

    @classmethod
    def of_rows(cls, samples: Samples) -> Design:
        """The design in which every row is independent of every other."""
        units = np.arange(sum(samples.given_sizes))
        units[samples.rows] = np.sort(samples.rows)  # numbered in the order of the rows in use
        return cls(units, np.zeros(len(units), dtype=int))

    @property
    def noun(self) -> str:
        """What messages call the things that are independent of each other."""
        return "pair" if self.paired else self.unit

    @property
    def independent_rows(self) -> bool:
        return self.noun == "row"

    @property
    def stratified(self) -> bool:
        """Whether there are strata other than pairs."""
        return bool(self.strata.any()) and not self.paired

    @property
    def owners(self) -> Array:
        """For each given row, the independent thing that it belongs to: its pair or its unit."""
        return self.strata if self.paired else self.units

    def refuse_strata(self, test: str) -> None:
        """Raise an error for a test that supports no strata other than pairs."""
        if self.stratified:
            raise InputError(f"{test} cannot compare within strata, unless they are pairs.")

    def without_copies(self, given_rows: Array) -> Design:
        """The design as if these rows had not been given, so that they do not count as bad."""
        units = self.units.copy()
        units[given_rows] = -1
        return replace(self, units=units)

    def without_strata(self) -> Design:
        """The same units in a single stratum. Pairs are kept."""
        return replace(self, strata=np.zeros_like(self.strata)) if self.stratified else self

    def count_units(self, samples: Samples, given_rows: Array | None = None) -> tuple[int, ...]:
        """The number of units in each sample, or of those that hold one of these given rows."""
        rows = np.arange(len(self.units)) if given_rows is None else given_rows
        starts = np.cumsum([0, *samples.given_sizes])
        each = (
            self.units[start + own]
            for start, own in zip(starts, samples.positions(rows), strict=False)
        )
        return tuple(int(np.count_nonzero(np.bincount(units[units >= 0]))) for units in each)

    def intact(self, samples: Samples) -> Samples:
        """Leave out every unit or pair that holds an unusable row."""
        intact = samples.take(self._is_intact(samples))
        if not all(intact.sizes):
            raise InputError(
                f"Every {self.noun} of one sample holds a NaN or an infinity. Mend those rows."
            )
        return intact

    def population_sizes(self, samples: Samples) -> tuple[int, ...]:
        """The number of intact units in each population, as `Units` defines them."""
        count = 1 if self.paired else (self.strata.max() + 1) * len(samples.sizes)
        return tuple(np.bincount(self._units(samples).populations, minlength=count).tolist())

    def relabellings(
        self, samples: Samples, count: int, rng: np.random.Generator, bins: int = BINS
    ) -> Relabellings:
        """The observed labels and `count` random relabellings, or all of them if they are few."""
        if samples.weights is not None:
            raise InputError("Permuting the labels is not valid under sampling weights.")
        units = dense_ranks(self.units[samples.rows])
        first = np.empty(units.max() + 1, dtype=int)  # a row of each unit
        first[units] = np.arange(len(units))
        labels, strata = samples.labels[first], self.strata[samples.rows]
        dealt, bin_labels, bin_strata = deal_into_bins(labels, strata[first], bins, rng)
        weights = group_weights(units, labels, rng) if len(first) < len(units) else None
        # Each sample's leftover units get a bin that is alone in its stratum, and so never moves.
        leftovers = np.arange(len(samples.sizes))
        dealt = np.where(dealt < 0, len(bin_labels) + labels, dealt)
        arranged, enumerated = permutations(
            np.append(bin_labels, leftovers),
            np.append(bin_strata, bin_strata.max(initial=-1) + 1 + leftovers),
            count,
            rng,
        )
        width = arranged.shape[1]
        return Relabellings(
            bins=Blocks(dealt[units], width, weights),
            units=units,
            strata=strata,
            counts=np.bincount(dealt, minlength=width).astype(float),
            bin_strata=bin_strata,
            labels=arranged,
            enumerated=enumerated,
        )

    def holdout(
        self, samples: Samples, sizes: Sequence[Sequence[int] | Array], rng: np.random.Generator
    ) -> list[Units]:
        """Split the intact units at random.

        Part i gets `sizes[i][p]` units of population p, in an order that ignores their labels.
        One more part at the end holds the remaining units. The rows of a group are shuffled too.
        """
        units = self._units(samples, rng)
        pieces = []
        for population, ends in enumerate(np.array(sizes).cumsum(axis=0).T):
            own = np.flatnonzero(units.populations == population)
            pieces.append(np.split(own[rng.permutation(len(own))], ends))
        *parts, rest = map(np.concatenate, zip(*pieces, strict=True))
        return [*(units.take(rng.permutation(part)) for part in parts), units.take(rest)]

    def bootstrap(
        self, samples: Samples, count: int, rng: np.random.Generator, bins: int
    ) -> Bootstrap:
        """Deal each sample's units into at most `bins` bins, and draw `count` multipliers for each.

        The two rows of a pair go into bins that have the same multipliers.
        """
        dealt = np.full(len(self.units), -1, dtype=np.int16)
        counts = []
        for rows in [samples.rows] if self.paired else samples.split(samples.rows):
            owners = dense_ranks(self.owners[rows])
            dealt[rows] = rng.permutation(owners.max() + 1)[owners] % bins
            counts.append(int(dealt[rows].max()) + 1)
        drawn = [rng.standard_normal((own, count), dtype=np.float32) for own in counts]
        if self.paired:
            counts, drawn = counts * 2, drawn * 2
        dealt[samples.rows] += np.cumsum([0, *counts])[samples.labels]
        return Bootstrap(dealt, np.repeat(np.arange(len(counts)), counts), np.concatenate(drawn))

    def _is_intact(self, samples: Samples) -> Array:
        if not len(samples.unusable):
            return np.ones(len(samples), dtype=bool)
        return ~np.isin(self.owners[samples.rows], self.owners[samples.unusable])

    def _units(self, samples: Samples, rng: np.random.Generator | None = None) -> Units:
        """The intact units. With a generator, the rows within each group are shuffled."""
        rows, owners = np.flatnonzero(self._is_intact(samples)), self.owners[samples.rows]
        if rng is not None and self.unit != "row":
            rows = rng.permutation(rows)
        rows, lengths = rows[np.argsort(owners[rows], kind="stable")], np.bincount(owners[rows])
        lengths = lengths[lengths > 0]
        first = rows[np.cumsum(lengths) - lengths]
        populations = self.strata[samples.rows[first]] * len(samples.sizes) + samples.labels[first]
        return Units(rows, lengths, 0 * populations if self.paired else populations, self.paired)
