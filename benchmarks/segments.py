"""How often `segments=` finds a planted slice, and how often it reports one that is not there.

Each run draws two random samples from one table, and changes the second. Only the search for
segments is run, and not the rest of `compare`.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from harness import parser, print_table

from kernelmean.comparison.inputs.roles import Roles
from kernelmean.comparison.inputs.sources import sources_of
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.segments.api import changed_segments
from kernelmean.inference.homogeneity.options import Options
from kernelmean.io.contents import Wanted

c = pl.col
SEGMENTS = {
    "flights": ["carrier", "origin", "dest"],
    "hotels": ["market_segment", "country", "lead_time", "reserved_room_type"],
}
B6_AT_JFK = (c("carrier") == "B6") & (c("origin") == "JFK")
PRICE = "avg_price_per_room"


@dataclass(frozen=True)
class Case:
    """A change to the second sample. The top segment should name `column` and `slice_by`."""

    title: str
    table: str
    change: Callable = lambda y, rng: y
    column: str | None = None
    slice_by: dict = field(default_factory=dict)
    sizes: tuple = (5000, 5000)
    segments: list | None = None
    contamination: float = 0.01
    target: str = ""


def setting(column, value, where=True):
    changed = pl.when(where).then(value).otherwise(c(column)).alias(column)
    return lambda y, rng: y.with_columns(changed)


def at_random(share, column, value, where=True):
    return lambda y, rng: setting(column, value, pl.Series(rng.random(len(y)) < share) & where)(
        y, rng
    )


def wild_rows(count, where):
    def change(y, rng):
        chosen = where & (where.cum_sum() <= count)
        return setting("air_time", 9999, chosen)(y, rng)

    return change


def thinning(where):
    return lambda y, rng: y.filter(~(where & pl.Series(rng.random(len(y)) < 0.6)))


def longer(where, factor=1.3):
    return setting("air_time", c("air_time") * factor, where)


FIVE = [*SEGMENTS["flights"], "date", "sched_dep_time"]
PLANTED = [
    Case(
        "air_time × 1.3 for B6 at JFK",
        "flights",
        longer(B6_AT_JFK),
        "air_time",
        {"carrier": "B6"},
        target="0.90",
    ),
    Case(
        "The same, with five segment columns",
        "flights",
        longer(B6_AT_JFK),
        "air_time",
        {"carrier": "B6"},
        segments=FIVE,
    ),
    Case("The same, × 1.05", "flights", longer(B6_AT_JFK, 1.05), "air_time", {"carrier": "B6"}),
    Case(
        "The same, and 10 minutes more for all",
        "flights",
        lambda y, rng: longer(B6_AT_JFK)(y, rng).with_columns(c("air_time") + 10),
        "air_time",
        {"carrier": "B6"},
    ),
    Case(
        "air_time × 1.1 to MIA (3.5% of rows)",
        "flights",
        longer(c("dest") == "MIA", 1.1),
        "air_time",
        {"dest": "MIA"},
    ),
    Case(
        "dep_delay + 20 from 18:00",
        "flights",
        setting("dep_delay", c("dep_delay") + 20, c("sched_dep_time") >= 1800),
        "dep_delay",
        {"sched_dep_time": None},
        segments=FIVE,
    ),
    Case(
        "40% of arr_delay emptied for DL at LGA",
        "flights",
        at_random(0.4, "arr_delay", None, (c("carrier") == "DL") & (c("origin") == "LGA")),
        "arr_delay",
        {"carrier": "DL"},
    ),
    Case(
        "Price × 1.5 for direct bookings",
        "hotels",
        setting(PRICE, c(PRICE) * 1.5, c("market_segment") == "direct"),
        PRICE,
        {"market_segment": "direct"},
    ),
    Case(
        "Price + 30 for lead times of 30 to 90",
        "hotels",
        setting(PRICE, c(PRICE) + 30, c("lead_time").is_between(30, 90)),
        PRICE,
        {"lead_time": None},
    ),
    Case(
        "Half of the meals changed for Spain",
        "hotels",
        at_random(0.5, "meal", pl.lit("no_meal_package"), c("country") == "esp"),
        "meal",
        {"country": "esp"},
    ),
]
LEVEL = "0.05"
UNPLANTED = [
    Case("Untouched flights", "flights", target=LEVEL),
    Case("Untouched flights, five segment columns", "flights", segments=FIVE, target=LEVEL),
    Case("Untouched flights, 10,000 and 500", "flights", sizes=(10_000, 500), target=LEVEL),
    Case("Untouched flights, contamination=0", "flights", contamination=0, target=LEVEL),
    Case(
        "Untouched, 10,000 and 500, contamination=0",
        "flights",
        sizes=(10_000, 500),
        contamination=0,
        target=LEVEL,
    ),
    Case("Untouched hotels, contamination=0", "hotels", contamination=0, target=LEVEL),
    Case("Untouched hotels", "hotels", target=LEVEL),
    Case("1% wild rows", "flights", at_random(0.01, "air_time", 9999), target=LEVEL),
    Case("50 wild rows, all B6 at JFK", "flights", wild_rows(50, B6_AT_JFK), target=LEVEL),
    Case("25 wild rows, all VX (1.5% of rows)", "flights", wild_rows(25, c("carrier") == "VX")),
    Case("60% fewer B6 flights", "flights", thinning(c("carrier") == "B6"), target=LEVEL),
    Case("60% fewer long lead times", "hotels", thinning(c("lead_time") > 75), target=LEVEL),
    Case("Every air_time × 1.3", "flights", longer(True)),
    Case("Every air_time × 1.02", "flights", longer(True, 1.02)),
    Case("Every air_time + 5", "flights", setting("air_time", c("air_time") + 5)),
    Case("Every air_time + 15", "flights", setting("air_time", c("air_time") + 15)),
    Case("Every dep_delay × 2", "flights", setting("dep_delay", c("dep_delay") * 2)),
    Case("20% of all arr_delay emptied", "flights", at_random(0.2, "arr_delay", None)),
    Case("Every price + 15", "hotels", setting(PRICE, c(PRICE) + 15)),
    Case(
        "One meal renamed throughout",
        "hotels",
        setting("meal", pl.lit("half_board"), c("meal") == "breakfast_and_one_other_meal"),
    ),
]


def segments_of(case, tables, seed):
    rng, (n, m) = np.random.default_rng(seed), case.sizes
    rows = tables[case.table][rng.choice(len(tables[case.table]), n + m, replace=False)]
    sources, wanted = sources_of(rows[:n], case.change(rows[n:], rng), Wanted())
    roles, shares = Roles(segments=case.segments or SEGMENTS[case.table]), (case.contamination,) * 2
    study = Study.of(sources, wanted, None, shares, rng, roles=roles)
    options = Options(alpha=0.05, n_resamples=999, contamination=shares, rng=rng)
    return changed_segments(study, options)


def is_right(case, segment):
    """A value of None in `slice_by` stands for any range of that column."""
    return segment.column == case.column and all(
        name in segment.where and value in (None, segment.where[name])
        for name, value in case.slice_by.items()
    )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--runs", type=int, default=100)
    arguments.add_argument("--only", default="", help="run the cases with this in their title")
    args = arguments.parse_args()
    warnings.simplefilter("ignore")
    tables = {
        "flights": pl.read_parquet(args.data / "tables" / "flights.parquet"),
        "hotels": pl.read_csv(args.data / "tables" / "hotel_rates.csv.gz"),
    }

    def runs(cases):
        for case in cases:
            if args.only in case.title:
                yield case, [segments_of(case, tables, seed) for seed in range(args.runs)]

    def share(flags):
        return f"{np.mean(flags):.2f}"

    print_table(
        ["Planted", "Top segment is right", "Target", "More than one segment"],
        (
            [
                case.title,
                share([bool(own) and is_right(case, own[0]) for own in found]),
                case.target,
                share([len(own) > 1 for own in found]),
            ]
            for case, found in runs(PLANTED)
        ),
    )
    print_table(
        ["No slice planted", "Any segment", "Target"],
        ([case.title, share([*map(bool, found)]), case.target] for case, found in runs(UNPLANTED)),
    )


if __name__ == "__main__":
    main()
