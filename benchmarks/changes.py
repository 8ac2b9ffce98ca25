"""The accuracy, level and speed of `change_points`, beside changeforest and ruptures."""

import time
import warnings
from importlib.util import find_spec
from unittest.mock import patch

import harness
import numpy as np
import polars as pl
from scipy.signal import lfilter
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

import kernelmean as km
from kernelmean.monitoring.changes import features, members, noise, scan, significance

# A problem draws a sequence, and returns it with its true changes and the options of the call.


def white(rows, width=1):
    return lambda rng: rng.normal(size=(rows, width))


def autoregression(rows, phi, width=1):
    """An AR(1) series of variance 1 in each column."""

    def draw(rng):
        shocks = rng.normal(size=(rows + 1000, width))
        return lfilter([np.sqrt(1 - phi**2)], [1, -phi], shocks, axis=0)[1000:]

    return draw


def steps(base, changes=(), shift=0.0, columns=None, **options):
    """Every other segment of `base` has its first `columns` shifted."""

    def draw(rng):
        x = base(rng)
        if changes:
            x[labels(changes, len(x)) % 2 == 1, :columns] += shift
        return x, changes, options

    return draw


def altered(base, changes, alter):
    """Every other segment of `base` is passed through `alter`."""

    def draw(rng):
        x = base(rng)
        odd = labels(changes, len(x)) % 2 == 1
        x[odd] = alter(x[odd], rng)
        return x, changes, {}

    return draw


def correlated(strength):
    def alter(x, rng):
        return x @ np.linalg.cholesky(strength + (1 - strength) * np.eye(x.shape[1])).T

    return alter


def random_means(segments, rows, width, scale):
    """Each segment has a mean of its own in every column."""

    def draw(rng):
        means = np.repeat(scale * rng.normal(size=(segments, width)), rows, axis=0)
        return means + rng.normal(size=means.shape), range(rows, len(means), rows), {}

    return draw


def classes(load):
    """The classes of a data set, in a random order, each with its rows shuffled."""

    def draw(rng):
        x, y = load(return_X_y=True)
        parts = [rng.permutation(x[y == label]) for label in rng.permutation(y.max() + 1)]
        return np.vstack(parts), np.cumsum([len(part) for part in parts])[:-1], {}

    return draw


def dirichlet(rng):
    ends = [0, 100, 130, 220, 320, 370, 520, 620, 740, 790, 870, 1000]
    parts = [rng.dirichlet(rng.uniform(0, 0.2, 20), size) for size in np.diff(ends)]
    return np.vstack(parts), ends[1:-1], {}


def spoiled(problem, where, value=50.0):
    """1% of the rows are set to `value`. `where` chooses them, given their number."""

    def draw(rng):
        x, changes, options = problem(rng)
        x[where(rng, len(x), len(x) // 100)] = value
        return x, changes, options

    return draw


def burst(rng, rows, count):
    return rng.integers(rows - count + 1) + np.arange(count)


def two_bursts(rng, rows, count):
    return np.append(burst(rng, rows, count // 2), burst(rng, rows, count // 2))


def last_tenth(rng, rows, count):
    return rows - 1 - rng.choice(rows // 10, count, replace=False)


def days(shift, effect, sizes):
    """100 days with random effects. `sizes` are the rows of the first day and of the last."""

    def draw(rng):
        day = np.repeat(np.arange(100), np.geomspace(*sizes, 100).astype(int))
        x = rng.normal(size=(len(day), 2)) + effect * rng.normal(size=(100, 2))[day]
        x[day >= 50, 0] += shift
        options = {"time": day} | ({} if shift else {"contamination": 0})
        return x, [np.sum(day < 50)] * bool(shift), options

    return draw


def beside_a_walk(rng):
    return np.c_[white(600, 2)(rng), white(600)(rng).cumsum()]


def mixed_table(rng):
    numbers = np.where(rng.random(300) < 0.1, np.nan, rng.standard_cauchy(300))
    levels = rng.choice(list("abcde"), 300, p=[0.6, 0.3, 0.06, 0.03, 0.01])
    return pl.DataFrame({"number": numbers, "level": levels, "count": rng.poisson(0.2, 300)})


def sticky_levels(rng):
    """A Markov chain on four categories, which draws a new one in a tenth of its steps."""
    levels = rng.choice(list("abcd"), 500)[np.cumsum(rng.random(500) < 0.1)]
    return pl.DataFrame({"level": levels})


TARGETS = {
    "Mean (target 0.99)": steps(white(600, 5), [200, 400], 2),
    "Covariance (target 0.97)": altered(white(600, 5), [200, 400], correlated(0.7)),
    "Iris (target 0.985)": classes(datasets.load_iris),
}
OTHERS = {
    "Wine, by cultivar": classes(datasets.load_wine),
    "Breast cancer, by diagnosis": classes(datasets.load_breast_cancer),
    "Dirichlet, 11 segments in 1,000 rows": dirichlet,
    "A shift of 0.5 in 400 rows": steps(white(400), [200], 0.5),
    "A shift of 0.8 in 1 of 30 columns": steps(white(600, 30), [200, 400], 0.8, 1),
    "A scale of 1.7 in 400 rows": altered(white(400), [200], lambda x, rng: 1.7 * x),
    "25 of 1,000 rows shifted by 2": steps(white(1000, 2), [500, 525], 2),
    "20 segments of 30 rows, shifts of 2": steps(white(600), range(30, 600, 30), 2),
    "9 segments of 30 rows, small shifts in 12 columns": random_means(9, 30, 12, 0.7),
    "AR(1) 0.5, a shift of 1 in 400 rows": steps(autoregression(400, 0.5), [200], 1),
    "AR(1) 0.5, 8 segments of 100, shifts of 3": steps(
        autoregression(800, 0.5), range(100, 800, 100), 3
    ),
    "AR(1) 0.9, a shift of 3 in 600 rows": steps(autoregression(600, 0.9), [300], 3),
    "AR(1) 0.9, 3 columns, 2 shifts of 2": steps(autoregression(1500, 0.9, 3), [500, 1000], 2),
    "A shift of 2, beside a random walk": steps(beside_a_walk, [300], 2, 1),
    "Shifts of 1, and a burst of 1% bad rows": spoiled(steps(white(900, 3), [300, 600], 1), burst),
    "100 days that vary by 0.3, a shift of 0.5": days(0.5, 0.3, (30, 30)),
}
UNCHANGED = {
    "30 normal rows": white(30),
    "600 normal rows of 5 columns": white(600, 5),
    "300 rows with categories and missing cells": mixed_table,
    "AR(1) 0.2, 200 rows of 20 columns": autoregression(200, 0.2, 20),
    "AR(1) 0.5, 100 rows": autoregression(100, 0.5),
    "AR(1) 0.5, 500 rows of 3 columns": autoregression(500, 0.5, 3),
    "AR(1) 0.9, 100 rows": autoregression(100, 0.9),
    "AR(1) 0.9, 300 rows": autoregression(300, 0.9),
    "AR(1) 0.9, 1,000 rows of 3 columns": autoregression(1000, 0.9, 3),
    "AR(1) 0.9, 10,000 rows": autoregression(10_000, 0.9),
    "AR(1) 0.9 in 1 of 5 columns": lambda rng: np.c_[
        autoregression(500, 0.9)(rng), white(500, 4)(rng)
    ],
    "AR(1) 0.9 plus equal white noise": lambda rng: (
        autoregression(1000, 0.9)(rng) + white(1000)(rng)
    ),
    "Categories that persist for 10 rows": sticky_levels,
    "A random walk of 500 steps": lambda rng: white(500)(rng).cumsum(axis=0),
}
DISTURBED = {
    "A burst of 1% bad rows": spoiled(steps(white(1000, 3)), burst),
    "Two bursts of 0.5%": spoiled(steps(white(1000, 3)), two_bursts),
    "A burst of 1% at 2 standard deviations": spoiled(steps(white(1000, 3)), burst, 2.0),
    "1% bad rows, all in the last tenth": spoiled(steps(white(1000, 3)), last_tenth),
    "Days that vary by 0.3, trusting every row": days(0, 0.3, (30, 30)),
    "Days that grow from 2 to 100 rows, trusting every row": days(0, 0.1, (2, 100)),
}
OBVIOUS = {
    "6 segments of 50 rows, shifts of 4": steps(white(300), range(50, 300, 50), 4),
    "2 shifts of 5 in 10,000 rows": steps(white(10_000), [3001, 7004], 5),
}
SUBTLE = {
    "1 of 30 columns": steps(white(200, 30), [100], 0.75, 1),
    "All 300 columns": steps(white(200, 300), [100], 0.09),
    "Correlation": altered(white(300, 3), [150], correlated(0.4)),
    "Scale": altered(white(200, 10), [100], lambda x, rng: 1.17 * x),
    "Short segment": steps(white(300, 2), [150, 165], 1.1),
    "Many segments": steps(white(600), range(30, 600, 30), 1.7),
    "Rapid switches": steps(white(600), range(15, 600, 15), 2.6),
    "Against a correlation": steps(
        lambda rng: correlated(0.95)(white(300, 4)(rng), rng), [150], 0.25, 1
    ),
}


def labels(changes, rows):
    return np.searchsorted(list(changes), np.arange(rows), side="right")


def ours(x, rng, options):
    return km.change_points(x, rng=rng, **options).positions


def forest(x, rng, options):
    from changeforest import changeforest

    return changeforest(x, "random_forest", "bs").split_points()


def outcomes(problem, runs, method=ours, **extra):
    """For each run, the adjusted Rand index and whether any change was reported."""
    for rng in map(np.random.default_rng, range(runs)):
        x, changes, options = problem(rng)
        found = method(x, rng, options | extra)
        yield adjusted_rand_score(labels(changes, len(x)), labels(found, len(x))), len(found) > 0


def mean_of(position, *arguments, **options):
    return f"{np.mean([own[position] for own in outcomes(*arguments, **options)]):.3f}"


def accuracy(problems, runs):
    methods = {"kernelmean": ours} | ({"changeforest": forest} if find_spec("changeforest") else {})
    rows = (
        (title, runs, *(mean_of(0, problem, runs, method) for method in methods.values()))
        for title, problem in problems.items()
    )
    harness.print_table(["Adjusted Rand index", "Runs", *methods], rows)


def level(runs):
    rows = (
        (title, runs, *(mean_of(1, steps(base), runs, contamination=own) for own in (0.01, 0)))
        for title, base in UNCHANGED.items()
    )
    harness.print_table(
        ["Share of runs with a false change", "Runs", "Default", "contamination=0"], rows
    )
    rows = ((title, runs, mean_of(1, problem, runs)) for title, problem in DISTURBED.items())
    harness.print_table(["Share of runs with a false change", "Runs", "Share"], rows)
    rows = ((title, runs, extra_changes(problem, runs)) for title, problem in OBVIOUS.items())
    harness.print_table(["Share of runs with too many changes", "Runs", "Share"], rows)


def extra_changes(problem, runs):
    count = 0
    for rng in map(np.random.default_rng, range(runs)):
        x, changes, options = problem(rng)
        count += len(ours(x, rng, options | {"contamination": 0})) > len(changes)
    return f"{count / runs:.3f}"


def ablation(runs):
    """Take away one part at a time, on problems that are hard to find."""

    def without(kind):
        def others(*given):
            return (own for own in members.members_of(*given) if own.kind != kind)

        return patch.object(significance, "members_of", others)

    power = {
        "Nothing": patch.dict({}),
        **{own: without(own) for own in ("MMD", "whitened MMD", "any column", "all columns")},
        "The narrower bandwidth": patch.object(features, "_NARROWER", 1),
        "Lopsided windows": patch.object(scan, "_SHAPES", [(1, 1)]),
        "Even windows": patch.object(scan, "_SHAPES", [(1, 4), (4, 1)]),
        "The head start of one change": patch.object(significance, "_HEAD_START", 0),
    }
    harness.print_table(["Power without", *SUBTLE], _patched(power, SUBTLE.values(), runs))
    safety = {
        "Nothing": patch.dict({}),
        "The model of the noise": patch.object(noise, "_is_correlated", return_value=False),
        "Blocks": patch.object(significance, "_BLOCK", 0),
        "Mixed models": patch.object(noise, "_MIXED_SHARES", ()),
        "The most persistent plausible model": patch.object(noise, "_PLAUSIBLE", 0),
        "The higher penalty for steps": patch.object(noise, "_DEAR_STEP", noise._FREE_STEP),
    }
    titles = ["AR(1) 0.9, 100 rows", "AR(1) 0.9, 300 rows", "AR(1) 0.9 plus equal white noise"]
    problems = [steps(UNCHANGED[title]) for title in titles]
    harness.print_table(["False changes without", *titles], _patched(safety, problems, runs))


def _patched(patches, problems, runs):
    for title, removal in patches.items():
        with removal:
            yield title, *(mean_of(1, own, runs, contamination=0) for own in problems)


def nile(data):
    if (path := data / "tables" / "Nile.csv").exists():
        found = {
            tuple(own.time for own in km.change_points(path, time="year", rng=seed).changes)
            for seed in range(20)
        }
        print(f"The Nile's changes, over 20 seeds (target: 1899 ± 1): {found}\n")


def speed():
    """Five segments whose means differ by 0.5 in three of ten columns."""

    def timed(function):
        start, used = time.perf_counter(), time.process_time()
        found = function()
        return time.perf_counter() - start, time.process_time() - used, found

    def rows():
        for count in 10_000, 100_000, 1_000_000:
            changes = [count * own // 100 for own in (17, 40, 55, 83)]
            x, _, _ = steps(white(count, 10), changes, 0.5, 3)(np.random.default_rng(0))
            for title, method in _timed_methods(count).items():
                method(x[:: count // 1000])  # compiles the loops
                wall, used, found = timed(lambda method=method, x=x: method(x))
                index = adjusted_rand_score(labels(changes, count), labels(found, count))
                yield f"{count:,}", title, f"{wall:.1f}", f"{used:.1f}", len(found), f"{index:.4f}"

    print(harness.machine(), end="\n\n")
    header = ["Rows of 10 columns", "Method", "Seconds", "CPU seconds", "Changes (4)", "Index"]
    harness.print_table(header, rows())


def _timed_methods(count):
    methods = {"kernelmean": lambda x: km.change_points(x, rng=0).positions}
    if find_spec("ruptures"):
        import ruptures

        def binary(x):
            return ruptures.Binseg("l2", jump=max(5, len(x) // 1000)).fit_predict(x, 4)[:-1]

        def kernel(x):
            return ruptures.KernelCPD("rbf", params={"gamma": 0.05}).fit_predict(x, 4)[:-1]

        methods["ruptures `Binseg`, means only, 1,000 places, told of 4 changes"] = binary
        if count <= 10_000:  # its time grows with the square of the rows
            methods["ruptures `KernelCPD`, told of 4 changes"] = kernel
    return methods


if __name__ == "__main__":
    arguments = harness.parser(__doc__)
    parts = "targets", "others", "level", "ablation", "speed"
    arguments.add_argument("--only", choices=parts, help="run one part")
    arguments.add_argument("--runs", type=int, default=100)
    given = arguments.parse_args()
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    work = {
        "targets": lambda: (accuracy(TARGETS, given.runs), nile(given.data)),
        "others": lambda: accuracy(OTHERS, given.runs),
        "level": lambda: level(given.runs),
        "ablation": lambda: ablation(given.runs),
        "speed": speed,
    }
    for part in [given.only] if given.only else parts:
        work[part]()
