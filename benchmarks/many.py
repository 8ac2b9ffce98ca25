"""`compare_many`: its power against a control, its false alarms, and hyppo's k-sample tests."""

import time
import warnings
from functools import partial
from importlib.util import find_spec

import harness
import numpy as np

import kernelmean as km

ROWS = 50


def normal(rng, samples, columns):
    return list(rng.normal(size=(samples, ROWS, columns)))


def shifted(rng, samples, columns, shift=1.5):
    data = normal(rng, samples, columns)
    data[1][:, 0] += shift
    return data


def wider(rng, samples, columns, factor=2.0):
    data = normal(rng, samples, columns)
    data[1][:, 0] *= factor
    return data


def all_moved(rng, samples, columns, spread=0.2):
    return [
        own + rng.normal(0, spread) * np.eye(columns)[0] for own in normal(rng, samples, columns)
    ]


def unequal(rng, samples):
    """Skewed samples of 8 to 400 rows, with a column of ties."""
    sizes = np.geomspace(8, 400, samples).astype(int)
    return [np.column_stack([rng.lognormal(size=n), rng.poisson(1.0, n)]) for n in sizes]


def with_bad_rows(rng, samples):
    """The same, with 5% of each sample far above or far below the rest."""
    data = unequal(rng, samples)
    for label, own in enumerate(data):
        own[: int(np.ceil(0.05 * len(own)))] = (-1) ** label * rng.normal(100, 1, 2)
    return data


def half_moved(rng, samples):
    """The same, with every other sample stretched, so that only some pairs are alike."""
    return [own * (1 + 9 * (label % 2)) for label, own in enumerate(unequal(rng, samples))]


def rates(trial, seeds):
    return np.mean([trial(np.random.default_rng(seed)) for seed in range(seeds)], axis=0)


def power(seeds):
    def trial(samples, columns, rng):
        data, start = dict(enumerate(shifted(rng, samples, columns))), time.process_time()
        result = km.compare_many(data, control=0, rng=rng)
        others = set(result.stand_out) - {"1"}
        return "1" in result.stand_out, bool(others), time.process_time() - start

    for samples, columns in (5, 1), (5, 5), (100, 1), (100, 5):
        runs = seeds if samples < 100 else seeds // 5
        found, wrong, seconds = rates(partial(trial, samples, columns), runs)
        yield samples, columns, runs, f"{found:.3f}", "0.90", f"{wrong:.3f}", f"{seconds:.2f}"


def level(seeds):
    def trial(problem, samples, contamination, rng):
        result = km.compare_many(
            dict(enumerate(problem(rng, samples))), contamination=contamination, rng=rng
        )
        alike = [
            own
            for own in result.contrasts
            if problem is not half_moved or sum(map(int, own.names)) % 2 == 0
        ]
        return (
            any(own.verdict == "different" for own in alike),
            any(own.pvalue <= 0.05 for own in alike),
            result.pvalue <= 0.05,
            any(own.changed for own in result.columns),
        )

    for name, problem, samples, contamination, runs in [
        ("50 normal rows each", partial(normal, columns=1), 5, 0, 2 * seeds),
        ("50 normal rows each", partial(normal, columns=1), 100, 0, seeds // 2),
        ("Unequal sizes", unequal, 6, 0, 2 * seeds),
        ("Unequal sizes, half stretched", half_moved, 6, 0, 2 * seeds),
        ("Unequal sizes, 5% bad rows", with_bad_rows, 6, 0.05, 2 * seeds),
    ]:
        shares = rates(partial(trial, problem, samples, contamination), runs)
        yield name, samples, runs, *(f"{share:.3f}" for share in shares), "0.05"


def designs(seeds):
    def clustered(rng):
        """Groups of 2, 5 and 12 rows."""
        groups = {n: np.repeat(np.arange(30), n) + 100 * n for n in (2, 5, 12)}
        data = {n: np.repeat(rng.normal(size=30), n) + rng.normal(size=30 * n) for n in groups}
        return km.compare_many(data, groups=groups, contamination=0, rng=rng)

    def confounded(rng):
        """A covariate that is shifted by 0, 0.4 and 0.8."""
        z = {n: rng.normal(0.4 * i, size=n) for i, n in enumerate([100, 150, 250])}
        data = {n: np.sin(own) + rng.normal(size=n) for n, own in z.items()}
        return km.compare_many(data, adjust=z, contamination=0, rng=rng)

    for problem in clustered, confounded:
        results = [problem(np.random.default_rng(seed)) for seed in range(seeds)]
        shares = np.mean(
            [(own.verdict == "different", own.pvalue <= 0.05) for own in results], axis=0
        )
        yield problem.__doc__, seeds, *(f"{share:.3f}" for share in shares), "0.05"


def against_hyppo(seeds):
    from hyppo.ksample import KSample

    tests = [
        lambda data: km.compare_many(dict(enumerate(data)), control=0, rng=0).pvalue,
        lambda data: KSample("Dcorr").test(*data).pvalue,
        lambda data: KSample("Hsic").test(*data).pvalue,
    ]

    def trial(problem, samples, columns, rng):
        data, found = problem(rng, samples, columns), []
        for test in tests:
            start = time.process_time()
            found.append((test(data) <= 0.05, time.process_time() - start))
        return found

    trial(normal, 3, 2, np.random.default_rng(0))  # compiles
    for name, problem, samples, columns, runs in [
        ("No change", normal, 5, 5, seeds // 2),
        ("One shifted by 0.6", partial(shifted, shift=0.6), 5, 5, seeds // 2),
        ("One twice as wide", wider, 5, 5, seeds // 2),
        ("All shifted, by 0.2 on average", all_moved, 20, 5, seeds // 5),
        ("One shifted by 1.5", shifted, 100, 5, seeds // 20),
    ]:
        found = rates(partial(trial, problem, samples, columns), runs)
        yield name, samples, runs, *(f"{share:.2f} in {cpu:.2g} s" for share, cpu in found)


def main():
    arguments = harness.parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=200)
    arguments.add_argument("--only", choices=["power", "level", "designs", "hyppo"])
    options = arguments.parse_args()
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    km.compare_many(dict(enumerate(normal(np.random.default_rng(0), 3, 2))))  # compiles
    if options.only in (None, "power"):
        header = ["Samples", "Columns", "Runs", "Found", "Target", "Any other", "CPU seconds"]
        harness.print_table(header, power(options.seeds))
    if options.only in (None, "level"):
        print("Only the verdict allows for bad rows. The last two tests cover every sample.\n")
        header = [
            "Problem",
            "Samples",
            "Runs",
            "A like pair is different",
            "Its ordinary test rejects",
        ]
        header += ["The omnibus test rejects", "A column changed", "Target"]
        harness.print_table(header, level(options.seeds))
    if options.only in (None, "designs"):
        header = ["Three samples that are alike", "Runs", "Different", "pvalue rejects", "Target"]
        harness.print_table(header, designs(options.seeds))
    if options.only in (None, "hyppo") and find_spec("hyppo"):
        header = ["Problem (5 columns)", "Samples", "Runs", "pvalue", "hyppo Dcorr", "hyppo Hsic"]
        harness.print_table(header, against_hyppo(options.seeds))


if __name__ == "__main__":
    main()
