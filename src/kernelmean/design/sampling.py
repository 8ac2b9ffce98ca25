"""How the rows were sampled: their strata, their weights, and how many each one stands for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from kernelmean.core import phrases
from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.core.types import Array, Data
from kernelmean.data.equality import dense_ranks, equality_codes
from kernelmean.data.sample import Sample, as_sample, is_numeric
from kernelmean.data.table.column_types import typed_alike
from kernelmean.data.table.frame import Frame, stack_frames
from kernelmean.embedding.samples import Samples

MOST_COUNTED = 1_000_000  # rows that `counts` may add to a sample; more are thinned at random
_LARGEST_COUNT = 2**53
_HEAVY = 0.1  # the share of a sample's weight at which one row gets a warning

_Rows = TypeVar("_Rows", Array, Sample)
Sizes = Mapping[str, int]  # the number of rows in each named sample
RowName = Callable[[int, int], str]  # describes a row, given its sample and its position


def by_position(label: int, position: int) -> str:
    return f"row {position} (counted from 0)"


def pooled_columns(given: Data, argument: str, sizes: Sizes) -> Frame:
    """Stack an argument that holds an array or a table for each sample, with a row for each row."""
    if not isinstance(given, tuple | list | np.ndarray) or len(given) != len(sizes):
        raise InputError(
            f"{argument} must hold {len(sizes)} arrays, with a value for each row of "
            f"{' and of '.join(list(sizes)[:2])}{' and so on' * (len(sizes) > 2)}."
        )
    tables = {}
    for (name, size), own in zip(sizes.items(), given, strict=True):
        tables[name] = _as_table(own, argument, f"{argument} for {name}")
        if len(tables[name]) != size:
            raise InputError(
                f"{argument} for {name} must be one value for each of its {counted(size, 'row')}; "
                f"got {len(tables[name]):,}."
            )
    return stack_frames(typed_alike(tables))


def _as_table(data: Data, title: str, name: str) -> Frame:
    sample = as_sample(data, name)
    if isinstance(sample, Frame):
        return sample
    if is_numeric(sample) and sample.ndim == 2:
        columns = Frame.of_matrix(sample).columns  # named apart from those of a compared array
        return Frame({f"{title} {position}": own for position, own in columns.items()})
    if sample.ndim > 1:
        raise InputError(f"{name} has {sample.ndim} dimensions. Give one value for each row.")
    if sample.dtype.kind == "f":
        return Frame({title: Frame.of_matrix(sample)["0"]})
    from kernelmean.data.table.dataframes import from_column  # narwhals is slow to import

    return from_column(sample.astype(object), title, name)


@dataclass(frozen=True, eq=False)
class Sampling:
    """The rows that take part in a study, after some are left out and others are repeated.

    Attributes:
        positions: For each sample, the position in it of each row that takes part.
        sizes: The number of observations in each sample as given, which is the sum of any counts.
        strata: The stratum of each of those rows, pooled and numbered from 0, or None.
        stratum_names: What messages call each stratum.
        unshared_rows: How many rows were left out because their stratum holds only one sample.
        weights: Their sampling weights, with a mean of 1 in each sample, or None if they are equal.
        counted: Whether rows were repeated, so that copies are independent observations.
    """

    positions: list[Array]
    sizes: tuple[int, ...]
    strata: Array | None = None
    stratum_names: Sequence[str] = ()
    unshared_rows: int = 0
    weights: Array | None = None
    counted: bool = False

    @classmethod
    def of(
        cls,
        sizes: Sizes,
        columns: Mapping[str, Frame],
        rng: np.random.Generator,
        *,
        paired: bool = False,
        row_name: RowName = by_position,
    ) -> Sampling:
        """Check the pooled `columns` named "strata", "weights" and "counts", where there are any.

        Rows of weight 0 are left out, and so are strata that hold only one sample.
        """
        strata, weights, counts = map(columns.get, ("strata", "weights", "counts"))
        labels = np.repeat(np.arange(len(sizes)), list(sizes.values()))
        amounts = {
            argument: _amounts(frame, argument, sizes, paired, row_name)
            for argument, frame in {"weights": weights, "counts": counts}.items()
            if frame is not None
        }
        repeats = amounts.get("counts", np.ones(len(labels))).astype(np.int64)
        totals = tuple(int(total) for total in np.bincount(labels, repeats))
        if weights is not None:
            repeats[amounts["weights"] == 0] = 0
            _warn_of_heavy(amounts["weights"], repeats, sizes, row_name)
        if counts is not None:
            repeats = _thinned(repeats, labels, sizes, paired, rng)
        if not (left := np.bincount(labels, repeats)).all():
            name = list(sizes)[left.argmin()]
            raise InputError(f"Every row of {name} has a weight or a count of 0, so it is empty.")
        before = repeats.sum()
        if strata is not None:
            codes = equality_codes(strata)
            repeats[_unshared(strata, codes, labels, repeats, sizes)] = 0
        rows = np.repeat(np.arange(len(labels)), repeats)
        starts = np.cumsum([0, *sizes.values()])
        return cls(
            positions=[rows[labels[rows] == i] - starts[i] for i in range(len(sizes))],
            sizes=totals,
            strata=None if strata is None or not np.ptp(codes[rows]) else dense_ranks(codes[rows]),
            stratum_names=() if strata is None else _names(strata[rows], codes[rows]),
            unshared_rows=int(before - len(rows)),
            weights=None if weights is None else _scaled(amounts["weights"][rows], labels[rows]),
            counted=counts is not None,
        )

    @property
    def is_plain(self) -> bool:
        """Whether there are no strata and no weights, so that all the rows are exchangeable."""
        return self.strata is None and self.weights is None

    def values(self) -> Iterator[Array]:
        """The strata and the weights, of those that there are."""
        return (own for own in (self.strata, self.weights) if own is not None)

    def weighted(self, samples: Samples) -> Samples:
        """Give the weights to samples that were made of the rows that take part."""
        if self.weights is None:
            return samples
        return replace(samples, weights=self.weights[samples.rows])

    def taken(self, each: Iterable[_Rows]) -> list[_Rows]:
        """The rows that take part, from an array or a table for each sample."""
        return [own[rows] for own, rows in zip(each, self.positions, strict=True)]

    def pooled_rows(self, sizes: Sizes) -> Array:
        """The `positions`, counted through the given samples laid end to end."""
        starts = np.cumsum([0, *sizes.values()])
        return np.concatenate([own + i for own, i in zip(self.positions, starts, strict=False)])

    def keeps_all(self, sizes: Sizes) -> bool:
        """Whether every given row takes part exactly once."""
        return not self.counted and [*map(len, self.positions)] == [*sizes.values()]


def standardised(weights: Array, labels: Array, strata: Array) -> Array:
    """Scale the weights of two samples so that each stratum has the same share of both.

    That share is the stratum's share of the pooled rows. A stratum that holds only one sample gets
    none. The result has a mean of 1 in each sample.
    """
    sizes, cells = np.bincount(labels), 2 * strata + labels
    weights = weights * (sizes / np.bincount(labels, weights))[labels]
    totals = np.bincount(cells, weights, 2 * strata.max() + 2).reshape(-1, 2)
    shares = totals.sum(axis=1) * totals.all(axis=1)
    return weights / totals.ravel()[cells] * shares[strata] / shares.sum() * sizes[labels]


def _amounts(frame: Frame, argument: str, sizes: Sizes, paired: bool, row_name: RowName) -> Array:
    """The weights or the counts, which must be finite numbers from 0 up."""
    (title, column), *others = frame.columns.items()
    if others:
        raise InputError(f"{argument} must be one column; got {listing(frame.columns)}.")
    if column.kind != "number":
        first = column.cell(int(column.missing.argmin()))
        raise InputError(f"{argument} must be numbers, but {title!r} holds {first!r} and the like.")
    values, whole = column.values, argument == "counts"
    if whole and column.guessed:
        raise InputError(
            f"The counts in {title!r} include {column.guessed}, whose point may separate "
            "thousands. Pass --decimal , if it does and --decimal . if not, or write the counts "
            "with digits only."
        )
    good = (values >= 0) & (values < (_LARGEST_COUNT if whole else np.inf))
    good &= (values == np.floor(values)) | (not whole)
    if not good.all():
        row, starts = int(good.argmin()), np.cumsum([0, *sizes.values()])
        label = int(np.searchsorted(starts, row, side="right")) - 1
        found = "missing" if np.isnan(values[row]) else f"{values[row]:g}"
        advice = "Mend or remove that row."
        if whole and 0 < values[row] < _LARGEST_COUNT:
            advice = "If these are sampling weights, pass them as weights (--weights)."
        raise InputError(
            f"{argument} must be {'whole' if whole else 'finite'} numbers, 0 or more, but in "
            f"{list(sizes)[label]}, {row_name(label, row - starts[label])}, it is {found}. {advice}"
        )
    if paired and len(set(sizes.values())) == 1:
        a, b = np.split(values, 2)
        if not np.allclose(a, b if whole else b * (a.max() / (b.max() or 1)), rtol=1e-9, atol=0):
            raise InputError(
                f"The two rows of a pair are one observation, so their {argument} must be equal. "
                f"Give the same {argument} for both samples."
            )
    return values


def _warn_of_heavy(weights: Array, repeats: Array, sizes: Sizes, row_name: RowName) -> None:
    ends = np.cumsum(list(sizes.values()))[:-1]
    each = zip(sizes, np.split(weights * (repeats > 0), ends), np.split(repeats, ends), strict=True)
    for label, (name, own, times) in enumerate(each):
        if own.any() and (share := 1 / (own / own.max() @ times)) > max(_HEAVY, 10 / times.sum()):
            warn(
                f"In {name}, {row_name(label, int(own.argmax()))} holds {phrases.percent(share)} "
                "of the weight, so little can be shown. Check its weight, or cap the weights."
            )


def _thinned(
    counts: Array, labels: Array, sizes: Sizes, paired: bool, rng: np.random.Generator
) -> Array:
    """Keep each observation of a huge sample with one probability, which keeps the level."""
    totals = np.bincount(labels, counts)
    kept = np.minimum(1, (MOST_COUNTED + np.bincount(labels)) / np.maximum(totals, 1))
    if (kept == 1).all():
        return counts
    warn(
        f"The counts of {listing(np.array(list(sizes))[kept < 1])} add up to as many as "
        f"{totals.max():,.0f}, so about {MOST_COUNTED:,} observations were drawn at random from "
        "them. A difference in under about 0.3% of the observations can be missed."
    )
    drawn = rng.binomial(counts, kept[labels])
    return np.tile(drawn[labels == 0], 2) if paired and len(set(sizes.values())) == 1 else drawn


def _unshared(strata: Frame, codes: Array, labels: Array, repeats: Array, sizes: Sizes) -> Array:
    """A mask of the rows whose stratum holds only one sample."""
    cells = np.unique((codes * len(sizes) + labels)[repeats > 0])
    samples = np.bincount(cells // len(sizes), minlength=codes.max() + 1)
    alone = samples[codes] == 1
    if not (shared := samples[codes] > 1).any():
        raise InputError(
            f"No stratum of {listing(strata.columns)} holds rows of two samples, so there is "
            "nothing to compare within strata. If the values are measurements, use adjust "
            "(--adjust). If each batch belongs to one sample, use groups (--groups)."
        )
    if (lost := np.bincount(labels, repeats * shared) == 0).any():
        raise InputError(
            f"{list(sizes)[lost.argmax()]} shares no stratum with another sample. Leave it out."
        )
    if alone.any():
        names = _names(strata[alone], codes[alone])
        warn(
            f"Left out {counted(int(repeats[alone].sum()), 'row')} in {len(names):,} of "
            f"{np.count_nonzero(samples):,} strata, which hold only one sample: "
            f"{listing(names, 5)}."
        )
    return alone


def _names(strata: Frame, codes: Array) -> list[str]:
    """The cells of each stratum that occurs, as text, in the order of their codes."""

    def text(cell: object) -> str:
        return (
            f"{cell:.12g}" if isinstance(cell, float) else "missing" if cell is None else str(cell)
        )

    firsts = np.unique(codes, return_index=True)[1].tolist()
    return [", ".join(map(text, strata[row].values())) for row in firsts]


def _scaled(weights: Array, labels: Array) -> Array | None:
    largest = np.zeros(labels.max() + 1)
    np.maximum.at(largest, labels, weights)
    weights = weights / largest[labels]
    if weights.min() > 1 - 1e-12:
        return None
    # Rounding keeps a change of scale from changing the canonical order of the rows.
    weights = np.maximum(weights, 1e-30).astype(np.float32).astype(float)
    return weights / (np.bincount(labels, weights) / np.bincount(labels))[labels]
