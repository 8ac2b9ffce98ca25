"""A stream of daily orders, with a column of every type."""

from datetime import date, timedelta

import numpy as np
import polars as pl

WORDS = ["please", "leave", "at", "the", "back", "door", "or", "with", "a", "neighbour", "thanks"]


def orders(day, rows=200):
    """The orders of one day. Days differ a little from each other, as real ones do."""
    rng, today = np.random.default_rng(day), date(2024, 1, 1) + timedelta(day)
    size = rng.normal(rng.normal(0, 0.1), size=rows)
    late = rng.random(rows) < rng.choice([0.01, 0.02, 0.15])  # these lack both price and weight
    table = pl.DataFrame(
        {
            "day": today,
            "order_id": [f"A{1000 * day + row:06}" for row in range(rows)],
            "shipped": [today + timedelta(int(days)) for days in rng.integers(0, 9, rows)],
            "price": np.where(late, np.nan, np.exp(3 + size / 2).round(2)),
            "weight": np.where(late, np.nan, rng.gamma(4, size=rows).round(1)),
            "count": 1 + rng.poisson(np.exp(1 + size)),
            "shop": rng.choice(["north", "south", "east", "west"], rows, p=[0.4, 0.3, 0.2, 0.1]),
            "paid": rng.random(rows) < 0.7,
            "note": [" ".join(words) for words in rng.choice(WORDS, (rows, 8))],
        }
    )
    return table.fill_nan(None)


def first(rows, value, name):
    """An expression that overwrites a column in the first rows."""
    return pl.when(pl.int_range(pl.len()) < rows).then(value).otherwise(name).alias(name)
