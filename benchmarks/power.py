"""The power of the default two-sample test, beside that of one kernel: Gaussian, on arrays.

With --level, the two samples of each problem are shuffled together, so that every rejection is a
false alarm.
"""

from functools import partial

import harness
import numpy as np
import polars as pl
import problems

import kernelmean as km


def trial(problem, arguments, rng):
    """Whether each test rejects at 0.05."""
    x, y = problem(rng)
    if arguments.level:
        x, y = shuffled(x, y, rng)
    options = {"n_resamples": arguments.resamples, "rng": rng, **problems.options(problem)}
    fixed = km.kernels.Gaussian() if isinstance(x, np.ndarray) else usual_kernel(x)
    return [km.two_sample_test(x, y, kernel, **options).reject for kernel in (None, fixed)]


def usual_kernel(sample):
    return km.kernels.Table() if isinstance(sample, pl.DataFrame) else km.kernels.Spectrum()


def shuffled(x, y, rng):
    pooled = pl.concat([x, y]) if isinstance(x, pl.DataFrame) else np.concatenate([x, y])
    order = rng.permutation(len(pooled))
    return pooled[order[: len(x)]], pooled[order[len(x) :]]


def rows(pool, chosen, arguments):
    rates = []
    for problem in chosen:
        rates.append(problems.rates(pool, partial(trial, problem, arguments), arguments.seeds))
        yield problem.__name__, problem.__doc__, *(f"{rate:.3f}" for rate in rates[-1])
    yield "mean", "", *(f"{rate:.3f}" for rate in np.mean(rates, axis=0))


def main():
    sets = problems.SETS
    parser = harness.parser(__doc__)
    parser.add_argument("--seeds", type=int, default=400)
    parser.add_argument("--resamples", type=int, default=999)
    parser.add_argument("--problems", choices=sets, nargs="+", default=list(sets))
    parser.add_argument("--level", action="store_true", help="measure false alarms instead")
    arguments = parser.parse_args()
    with problems.workers() as pool:
        for name in arguments.problems:
            header = [f"{name} problem", "change", "default", "one kernel"]
            harness.print_table(header, rows(pool, sets[name], arguments))


if __name__ == "__main__":
    main()
