"""Streams of batches, and the faults that the monitoring benchmarks put into them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

FAULTS = ("times 1.6", "20% emptied", "20% zero", "level renamed", "level lost", "shuffled")


@dataclass(frozen=True)
class Stream:
    """Reference batches, later batches, and the columns that faults are put into."""

    reference: list
    later: list
    numbers: tuple
    categories: tuple
    related: str


@dataclass(frozen=True)
class Faulty:
    """A batch with one fault in one column."""

    fault: str
    column: str
    batch: pl.DataFrame

    def is_caught(self, ranked, unusual):
        """Whether there is an alarm that names the column: first, or among the first two for a
        shuffle, or anywhere for lost rows."""
        places = {"shuffled": 2, "level lost": len(ranked)}.get(self.fault, 1)
        return self.column in unusual and self.column in ranked[:places]


def faulty(stream, rng):
    """Each later batch with one fault. The faults take turns, and so do the columns."""
    for i, batch in enumerate(stream.later):
        turn, fault = i // len(FAULTS), FAULTS[i % len(FAULTS)]
        columns = stream.categories if fault.startswith("level") else stream.numbers
        name = stream.related if fault == "shuffled" else columns[turn % len(columns)]
        yield Faulty(fault, name, spoiled(batch, fault, name, rng))


def spoiled(batch, fault, name, rng):
    column, hit = pl.col(name), pl.Series(rng.permutation(len(batch)) < len(batch) / 5)
    if fault.startswith("level"):
        commonest = batch[name].mode().sort()[0]
        if fault == "level lost":
            return batch.filter(column != commonest)
        return batch.with_columns(column.replace(commonest, "renamed"))
    if fault == "shuffled":
        new = batch[name].gather(rng.permutation(len(batch)))
    elif fault == "times 1.6":  # whole numbers stay whole, as decimals would give the fault away
        new = (column * 1.6).round(0 if (batch[name] % 1 == 0).all() else 2)
    else:
        new = pl.when(hit).then(0 if fault == "20% zero" else None).otherwise(column)
    return batch.with_columns(new.alias(name))


def flights(data, *, start=0, reference=56, rows=None, seed=0):
    """Days of flights from New York in 2013. After December, the year starts again."""
    days = pl.read_parquet(data / "tables/flights.parquet").sort("date", maintain_order=True)
    days = days.partition_by("date", include_key=False)
    days = days[start:] + days[:start]
    if rows:
        days = [day.sample(rows, seed=seed + i) for i, day in enumerate(days)]
    later = [days[i] for i in np.linspace(reference, len(days) - 1, 60).astype(int)]
    numbers = "dep_delay", "arr_delay", "air_time", "distance", "sched_dep_time"
    return Stream(days[:reference], later, numbers, ("carrier", "origin", "dest"), "distance")


def hotel(data, *, rows, shuffled=False, seed=0):
    """Bookings in order of arrival. A random half of the batches is the reference."""
    table = pl.read_csv(data / "tables/hotel_rates.csv.gz").sort(
        "arrival_date", maintain_order=True
    )
    table = table.sample(fraction=1, shuffle=True, seed=seed) if shuffled else table
    batches = _cut(table.drop("arrival_date"), rows)
    batches = [batches[i] for i in np.random.default_rng(seed).permutation(len(batches))]
    half = min(60, len(batches) // 2)
    numbers = "avg_price_per_room", "lead_time", "stays_in_week_nights"
    categories = "country", "market_segment", "agent"
    return Stream(batches[:half], batches[half:][:120], numbers, categories, "assigned_room_type")


def simulated(*, rows, reference=40, later=120, between=0.0, tails=np.inf, seed=0):
    """Independent batches. Each batch's means move by `between` standard deviations.

    The moves follow Student's t with `tails` degrees of freedom.
    """
    rng = np.random.default_rng(seed)

    def batch():
        a, b, c = rng.normal(size=(3, rows))
        shifts = between * rng.standard_t(min(tails, 1e6), size=3)
        odds = np.exp(min(between, 0.5) * rng.normal(size=20)) / np.arange(1, 21)
        return pl.DataFrame(
            {
                "level": (10 + a + shifts[0]).round(2),
                "price": np.exp(3 + (0.8 * a + 0.6 * b + shifts[1]) / 2).round(2),
                "count": rng.poisson(np.exp(2 + (c + shifts[2]) / 4)),
                "shop": rng.choice(
                    [f"shop {i}" for i in "abcdefghijklmnopqrst"], rows, p=odds / odds.sum()
                ),
                "side": np.where(c + rng.normal(size=rows) > 0, "left", "right"),
            }
        )

    batches = [batch() for _ in range(reference + later)]
    numbers = "level", "price", "count"
    return Stream(batches[:reference], batches[reference:], numbers, ("shop", "side"), "price")


def _cut(table, rows):
    return [part for part in table.iter_slices(rows) if len(part) == rows]


def rates(stream, judge):
    """Whether each untouched batch raises an alarm, and whether each fault is caught.

    `judge` gives a batch's alarm, its columns with the most unusual first, and those that are.
    """
    alarms = [judge(batch)[0] for batch in stream.later]
    faults = faulty(stream, np.random.default_rng(0))
    return alarms, [own.is_caught(*judge(own.batch)[1:]) for own in faults]
