"""The verdict of `compare` on small samples: its power, and how much it depends on the seed."""

from functools import partial

import harness
import polars as pl
import problems

import kernelmean as km

# The rows a side, the columns, the shift of the first column in standard deviations, and a target.
SHIFTS = [
    (6, 3, 10, 0.95),
    (10, 1, 3, 0.97),
    (20, 1, 1, 0.68),
    (40, 1, 0.8, 0.80),
    (20, 5, 1.5, 0.83),
]
# The table, its column of values, its column of groups, and the two groups.
CLASSICS = [
    ("PlantGrowth", "weight", "group", ("trt1", "trt2")),
    ("anorexia", "Postwt", "Treat", ("Cont", "FT")),
]
CLASSIC_SEEDS = 40


def different(x, y, rng):
    return km.compare(x, y, rng=rng).verdict == "different"


def shifted(rows, columns, shift, rng):
    x, y = problems.normal(rng, columns, rows)
    y[:, 0] += shift
    return different(x, y, rng)


def power(pool, seeds):
    for rows, columns, shift, target in SHIFTS:
        rate = problems.rates(pool, partial(shifted, rows, columns, shift), seeds)
        yield rows, columns, shift, f"{rate:.3f}", f"{target:.2f}"


def steadiness(pool, data):
    for name, value, by, groups in CLASSICS:
        table = pl.read_csv(data / "tables" / f"{name}.csv")
        x, y = (table.filter(pl.col(by) == group).select(value) for group in groups)
        rate = problems.rates(pool, partial(different, x, y), CLASSIC_SEEDS)
        yield name, " against ".join(groups), f"{rate * CLASSIC_SEEDS:.0f} of {CLASSIC_SEEDS}"


def main():
    arguments = harness.parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=1000)
    options = arguments.parse_args()
    with problems.workers() as pool:
        header = ["Rows a side", "Columns", "Shift of one column", "Different", "Target"]
        harness.print_table(header, power(pool, options.seeds))
        if options.data.is_dir():
            header = ["Table", "Groups", "Seeds that give different"]
            harness.print_table(header, steadiness(pool, options.data))


if __name__ == "__main__":
    main()
