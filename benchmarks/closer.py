"""The level and power of `closer`, and how its answer depends on the bandwidth."""

import warnings

import harness
import numpy as np

import kernelmean as km
from kernelmean import kernels


def normal(width, x=(0, 1), y=(0, 1)):
    """A standard normal reference. x and y each have a shift in the first column and a scale."""

    def draw(rng, sizes):
        samples = [rng.normal(size=(n, width)) for n in sizes]
        for sample, (shift, scale) in zip(samples[1:], (x, y), strict=True):
            sample *= scale
            sample[:, 0] += shift
        return samples

    return draw


def heavy_tails(rng, sizes):
    return [rng.standard_t(1.5, (n, 2)) + shift for n, shift in zip(sizes, (0, 1, -1), strict=True)]


def categories(rng, sizes):
    shares = [0.9, 0.05, 0.05], [0.75, 0.2, 0.05], [0.75, 0.05, 0.2]
    return [np.eye(3)[rng.choice(3, n, p=p)] for n, p in zip(sizes, shares, strict=True)]


def with_bad_rows(share):
    """Equal distances, with bad rows in all three samples that are placed to favour x."""

    def draw(rng, sizes):
        samples = normal(1, (1, 1), (-1, 1))(rng, sizes)
        for sample, value in zip(samples, (1.5, -1, -2), strict=True):
            sample[: int(share * len(sample))] = value
        return samples

    return draw


SMALL, UNEQUAL = [(5, 5, 5), (15, 15, 15)], [(100, 10, 100), (10, 100, 40)]
EVERY = [*SMALL, *UNEQUAL, (100, 100, 100)]
NULLS = [
    ("alike, 1 column", normal(1), EVERY, 0.01),
    ("alike, 30 columns", normal(30), EVERY, 0.01),
    ("shifted opposite ways by 1", normal(2, (1, 1), (-1, 1)), EVERY, 0.01),
    ("shifted opposite ways by 3", normal(1, (3, 1), (-3, 1)), EVERY, 0.01),
    ("both shifted by 2", normal(5, (2, 1), (2, 1)), EVERY, 0.01),
    ("heavy tails, shifted opposite ways", heavy_tails, UNEQUAL, 0.01),
    ("different rare categories", categories, [*UNEQUAL, (50, 50, 50)], 0.01),
    ("1% bad rows", with_bad_rows(0.01), [(500, 500, 500)], 0.01),
    ("5% bad rows", with_bad_rows(0.05), [(300, 100, 200)], 0.05),
]
ALTERNATIVES = [
    ("shifts of 0.5 and 2", normal(2, (0.5, 1), (2, 1)), [(15, 15, 15)], 0.01),
    ("shifts of 0 and 0.5", normal(2, (0, 1), (0.5, 1)), [(200, 200, 200)], 0.01),
    ("shifts of 0.5 and 0.8", normal(2, (0.5, 1), (0.8, 1)), [(200, 200, 200)], 0.01),
    ("shifts of 0.5 and 0.65", normal(2, (0.5, 1), (0.65, 1)), [(1000, 1000, 1000)], 0.01),
]
SPREADS = [
    ("scales of 1.1 and 1.4, 1 column", normal(1, (0, 1.1), (0, 1.4))),
    ("scales of 1.05 and 1.2, 20 columns", normal(20, (0, 1.05), (0, 1.2))),
    ("scales of 0.67 and 1.5, 1 column", normal(1, (0, 0.67), (0, 1.5))),
    ("scales of 0.67 and 1.5, 20 columns", normal(20, (0, 0.67), (0, 1.5))),
    ("a scale of 0.5 and a shift of 0.7, 2 columns", normal(2, (0, 0.5), (0.7, 1))),
    ("a scale of 0.7 and a shift of 2, 20 columns", normal(20, (0, 0.7), (2, 1))),
]


def rejections(problems, runs):
    for title, draw, every, contamination in problems:
        for sizes in every:
            count = runs if sum(sizes) < 1000 else runs // 4
            results = [
                km.closer(
                    *draw(rng, sizes), kernels.Gaussian(), contamination=contamination, rng=rng
                )
                for rng in map(np.random.default_rng, range(count))
            ]
            rates = np.mean(
                [(own.ordinary_pvalue <= 0.05, own.pvalue <= 0.05) for own in results], 0
            )
            yield title, sizes, count, *(f"{rate:.3f}" for rate in rates)


def bandwidths(runs):
    for title, draw in SPREADS:
        answers, warned = [], []
        for rng in map(np.random.default_rng, range(runs)):
            samples = draw(rng, (300, 300, 300))
            default = km.closer(*samples, rng=rng)
            narrow, wide = (
                km.closer(*samples, default.kernel.rescaled(f), rng=rng) for f in (0.25, 4)
            )
            answers.append([narrow.closer, default.closer, wide.closer])
            warned.append(bool(default.notes))
        shares = (
            f"{own.count('x') / runs:.2f}; {own.count('y') / runs:.2f}"
            for own in zip(*answers, strict=True)
        )
        yield title, runs, *shares, f"{np.mean(warned):.2f}"


if __name__ == "__main__":
    arguments = harness.parser(__doc__)
    arguments.add_argument("--runs", type=int, default=500, help="fewer on large samples")
    runs = arguments.parse_args().runs
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    tests = ["Rows of the reference, x and y", "Runs", "Trusting every row", "Allowing bad rows"]
    harness.print_table(["Equal distances (target: 0.05 or less)", *tests], rejections(NULLS, runs))
    harness.print_table(["Power", *tests], rejections(ALTERNATIVES, runs))
    factors = [f"x; y at {factor} × the default bandwidth" for factor in (0.25, 1, 4)]
    harness.print_table(["Spread", "Runs", *factors, "Warned"], bandwidths(runs // 20))
