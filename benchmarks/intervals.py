"""Coverage and width of the confidence intervals, and power and level of the equivalence test."""

import warnings

import numpy as np
from harness import parser, print_table
from scipy.special import ndtr, ndtri

import kernelmean as km

ROWS, MARGIN = 500, 0.2


def effect_of(shift):
    return 2 * ndtr(shift / 2) - 1


def mmd_of(shift, columns, bandwidth):
    """The MMD between two standard normal distributions, under a Gaussian kernel."""
    within = (bandwidth**2 / (bandwidth**2 + 2)) ** (columns / 2)
    return np.sqrt(2 * within * (1 - np.exp(-(shift**2) / (2 * bandwidth**2 + 4))))


def covers(interval, truth):
    return interval[0] <= truth <= interval[1]


def coverage(columns, shift, runs, rng):
    found = []
    for _ in range(runs):
        x, y = rng.normal(size=(2, ROWS, columns))
        y[:, 0] += shift
        result = km.compare(x, y, rng=rng)
        shifted = next(own for own in result.columns if own.name == "0").effect_interval
        found.append(
            [
                covers(result.effect_interval, effect_of(shift)),
                covers(shifted, effect_of(shift)),
                covers(result.mmd_interval, mmd_of(shift, columns, result.kernel.bandwidth)),
                np.ptp(result.effect_interval),
                np.ptp(shifted),
            ]
        )
    return columns, shift, *(f"{mean:.3f}" for mean in np.mean(found, axis=0))


def normal(rng, n, m, effect, hidden, columns=1):
    """A shift with this effect. Bad rows move each sample's most telling values to the far side."""
    x, y = rng.normal(size=(n, columns)), rng.normal(size=(m, columns))
    y[:, 0] += 2 * ndtri((1 + effect) / 2)
    if hidden:
        x[x[:, 0].argsort()[: n // 100], 0] = 2
        y[y[:, 0].argsort()[-(m // 100) :], 0] = -2
    return x, y


def flags(rng, n, m, effect, hidden):
    """A flag is the hardest case for the level, since its distance has no upward bias."""
    x, y = rng.random(n) < (1 - effect) / 2, rng.random(m) < (1 + effect) / 2
    if hidden:
        x[np.flatnonzero(~x)[: n // 100]] = True
        y[np.flatnonzero(y)[: m // 100]] = False
    return x, y


def three_columns(rng, n, m, effect, hidden):
    return normal(rng, n, m, effect, hidden, columns=3)


def shown(draw, n, m, effect, hidden, target, runs, rng):
    share = np.mean(
        [
            km.compare(*draw(rng, n, m, effect, hidden), margin=MARGIN, rng=rng).equivalent
            for _ in range(runs)
        ]
    )
    return draw.__name__, f"{n} and {m}", effect, "1%" if hidden else "none", f"{share:.3f}", target


EQUIVALENCE = [
    (normal, ROWS, ROWS, 0, False, "≥ 0.90"),
    (three_columns, ROWS, ROWS, 0, False, ""),
    (normal, ROWS, ROWS, MARGIN, False, "≤ 0.05"),
    (normal, ROWS, ROWS, MARGIN, True, "≤ 0.05"),
    (normal, 200, 1000, MARGIN, True, "≤ 0.05"),
    (flags, ROWS, ROWS, MARGIN, True, "≤ 0.05"),
    (flags, 200, 1000, MARGIN, True, "≤ 0.05"),
]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--runs", type=int, default=500)
    arguments.add_argument("--columns", type=int, nargs="*", default=[1, 3, 5])
    arguments.add_argument("--no-margin", action="store_true", help="skip the equivalence test")
    options, rng = arguments.parse_args(), np.random.default_rng(0)
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    print_table(
        [
            "Columns",
            "Shift of the first",
            *(f"{what} covered (≥ 0.94)" for what in ("Overall effect", "Its effect", "MMD")),
            *(f"{what} width (≤ 0.17)" for what in ("Overall", "Its")),
        ],
        (coverage(d, shift, options.runs, rng) for d in options.columns for shift in (0, 0.25, 1)),
    )
    if not options.no_margin:
        print_table(
            ["Data", "Rows", "True effect", "Bad rows", f"Shown to within {MARGIN}", "Target"],
            (shown(*problem, options.runs, rng) for problem in EQUIVALENCE),
        )


if __name__ == "__main__":
    main()
