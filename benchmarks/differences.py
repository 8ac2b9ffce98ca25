"""The coverage of each column's `difference_interval` under each design, with unequal sizes."""

import argparse
import warnings

import numpy as np
from conditional import confounded
from harness import print_table

import kernelmean as km
from kernelmean.comparison.explain.differences import difference_of
from kernelmean.comparison.explain.sides import Layout, Sides
from kernelmean.data.table.frame import Column
from kernelmean.design.sampling import standardised

SHIFT, ALPHA, TARGET = 0.5, 0.05, 0.94


def independent(n, m, spread=1.0):
    return lambda rng: (spread * rng.normal(size=n), rng.normal(SHIFT, 1, m), Layout())


def skewed(rng):
    return rng.lognormal(size=40) - 1, rng.lognormal(size=150) - 1 + SHIFT, Layout()


def pairs(count, weighted=False):
    def draw(rng):
        base, noise = rng.normal(size=count), rng.normal(SHIFT, 0.7, count)
        weights = rng.lognormal(0, 0.8, count) if weighted else None
        return base, base + noise, Layout((weights, weights), paired=True)

    return draw


def grouped(rng, count):
    """Groups of 2 to 30 rows, which share half of their variance."""
    units = np.repeat(np.arange(count), rng.integers(2, 31, count))
    return (rng.normal(size=count)[units] + rng.normal(size=len(units))) / np.sqrt(2), units


def groups(n, m):
    def draw(rng):
        (x, first), (y, second) = grouped(rng, n), grouped(rng, m)
        return x, y + SHIFT, Layout(units=(first, n + second))

    return draw


def runs(rng):
    """Series with an autocorrelation of 0.7, in runs of 40 rows."""
    taps = 0.7 ** np.arange(40) * np.sqrt(1 - 0.7**2)
    x, y = (np.convolve(rng.normal(size=size + 39), taps, "valid") for size in (400, 1200))
    return x, y + SHIFT, Layout(units=(np.arange(400) // 40, 10 + np.arange(1200) // 40))


def weighted(n, m):
    """Sample a holds too many high values and b too many low ones, which the weights undo."""

    def draw(rng):
        x, y = rng.normal(0.7, 1, n), rng.normal(-0.7, 1, m)
        return x, y + SHIFT, Layout((np.exp(-0.7 * x), np.exp(0.7 * y)))

    return draw


def strata(first, second, group_size=1):
    """Strata with these numbers of units from each sample, and offsets that differ widely."""

    def draw(rng):
        of_units = np.repeat(np.tile(np.arange(len(first)), 2), [*first, *second])
        units = np.repeat(np.arange(len(of_units)), group_size)
        codes, labels = of_units[units], 1 * (units >= sum(first))
        noise = (rng.normal(size=len(of_units))[units] + rng.normal(size=len(units))) / np.sqrt(2)
        values = np.linspace(-2, 2, len(first))[codes] + noise + SHIFT * labels

        def split(pooled):
            return pooled[labels == 0], pooled[labels == 1]

        weights = split(standardised(np.ones(len(codes)), labels, codes))
        layout = Layout(weights, split(codes), split(units) if group_size > 1 else None)
        return *split(values), layout

    return draw


DESIGNS = {
    "6 and 15 rows": independent(6, 15),
    "100 and 400 rows": independent(100, 400),
    "40 and 400 rows, the first 3 times as spread": independent(40, 400, spread=3),
    "40 and 150 rows, skewed": skewed,
    "15 pairs": pairs(15),
    "200 pairs": pairs(200),
    "200 pairs with weights": pairs(200, weighted=True),
    "6 and 12 groups": groups(6, 12),
    "20 and 50 groups": groups(20, 50),
    "10 and 30 runs": runs,
    "weights, 40 and 100 rows": weighted(40, 100),
    "weights, 200 and 600 rows": weighted(200, 600),
    "3 confounded strata": strata([100, 40, 10], [15, 60, 200]),
    "100 matched sets of 1 and 3": strata([1] * 100, [3] * 100),
    "20 strata of 1 and 2 groups": strata([1] * 20, [2] * 20, group_size=10),
}


def difference(x, y, layout):
    return difference_of(Sides(Column("number", x), Column("number", y), layout), ALPHA)


def coverage(draw, count, rng):
    """The shares of intervals that hold the true shift, and the true change in a flag's share."""
    drawn = [draw(rng) for _ in range(count)]
    shifts = [difference(*own) for own in drawn]
    flags = [difference(1.0 * (x > 0.8), 1.0 * (y > 0.8), layout) for x, y, layout in drawn]
    # The estimate of a change in shares is unbiased, so its mean over the runs is the true value.
    for found, truth in (shifts, SHIFT), (flags, np.mean([own.value for own in flags])):
        low, high = np.transpose([own.interval for own in found])
        yield f"{np.mean((low <= truth) & (truth <= high)):.3f}"
        yield f"{np.median(high - low) / (2 * 1.96 * np.std([own.value for own in found])):.2f}"


def adjusted_coverage(count):
    """The same for `compare` with covariates, on the problems of `conditional.py`."""
    for covariates, rows in (1, 1000), (5, 1000), (5, 200):
        rngs = map(np.random.default_rng, range(count))
        drawn = (confounded(rng, covariates, SHIFT, rows) for rng in rngs)
        results = (km.compare(x, y, columns=0, **design, rng=0) for x, y, design in drawn)
        low, high = np.transpose([own.columns[0].difference_interval for own in results])
        yield str(covariates), str(rows), f"{np.mean((low <= SHIFT) & (high >= SHIFT)):.3f}"


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--runs", type=int, default=2000)
    count, rng = arguments.parse_args().runs, np.random.default_rng(0)
    print(f"{count} runs. A relative width of 1 is 3.92 standard deviations of the estimate.\n")
    print_table(
        ["Design", "Target", "Shift: coverage", "width", "Flag: coverage", "width"],
        ([name, TARGET, *coverage(draw, count, rng)] for name, draw in DESIGNS.items()),
    )
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    print_table(["Covariates", "Rows", "Shift covered"], adjusted_coverage(200))


if __name__ == "__main__":
    main()
