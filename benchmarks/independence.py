"""The level and power of the independence test, with and without an allowance for bad pairs."""

import time

import harness
import numpy as np

import kernelmean as km


def heavy_tails(rng, n):
    return rng.standard_t(2, size=(n, 3)), rng.lognormal(size=n)


def sorted_classes(rng, n):
    return np.sort(rng.choice(list("abc"), n)), rng.random(n) < 0.2


def changing_spread(rng, n):
    x = rng.normal(size=(n, 3))
    return x, np.exp(5 * x[:, 0] / np.sqrt(n)) * rng.normal(size=n)


PROBLEMS = [
    ("independent, heavy tails", heavy_tails, [20, 200, 2500]),
    ("independent, sorted classes", sorted_classes, [200, 2500]),
    ("dependent: a weak change of spread", changing_spread, [2000, 2001]),
]


def rows(runs):
    for title, make, sizes in PROBLEMS:
        for n in sizes:
            count = max(1, runs // 5) if n >= 2000 else runs
            generators = map(np.random.default_rng, range(count))
            results = [km.independence_test(*make(g, n), n_resamples=99, rng=g) for g in generators]
            rate = np.mean([result.pvalue <= 0.05 for result in results])
            yield title, f"{n:,}", results[0].method, count, f"{rate:.3f}"


def related(relation, columns=1):
    """Normal x, and y = relation(x, noise), where the relation reads the first column of x."""

    def make(rng, n):
        x = rng.normal(size=(n, columns))
        return x, relation(x[:, 0], rng.normal(size=n))

    return make


def rare_class(rng, n):
    x = rng.normal(size=(n, 1))
    return x, (x[:, 0] + rng.normal(size=n) > 1.5).astype(float)


def far_cluster(rng, count):
    return 50 + rng.normal(size=(2, count))


def along_the_diagonal(rng, count):
    return np.tile(np.resize([-1.2, 1.2], count), (2, 1))


def against_the_parabola(rng, count):
    return np.zeros(count), np.full(count, 6.0)


UNRELATED, SQUARE = related(lambda x, noise: noise), related(lambda x, noise: x**2 + noise)
ROBUST_PROBLEMS = [
    ("independent; a far cluster", UNRELATED, far_cluster, 300),
    ("independent; bad pairs in the bulk", UNRELATED, along_the_diagonal, 300),
    ("independent; bad pairs in the bulk", UNRELATED, along_the_diagonal, 3000),
    ("y = x² + noise; a far cluster", SQUARE, far_cluster, 300),
    ("y = x² + noise; bad pairs against it", SQUARE, against_the_parabola, 300),
    ("y = x² + noise; a far cluster", SQUARE, far_cluster, 100),
    ("y = x² + 2 noise; a far cluster", related(lambda x, e: x**2 + 2 * e), far_cluster, 300),
    ("y = 0.4x + noise; a far cluster", related(lambda x, e: 0.4 * x + e), far_cluster, 300),
    ("y = x + noise; a far cluster", related(np.add), far_cluster, 60),
    ("y = x · noise; a far cluster", related(np.multiply), far_cluster, 300),
    (
        "y = sin 4x + noise; a far cluster",
        related(lambda x, e: np.sin(4 * x) + e),
        far_cluster,
        300,
    ),
    ("y = x₁ + noise, 10 columns; a far cluster", related(np.add, 10), far_cluster, 300),
    (
        "y = x₁² + noise, 5 columns; a far cluster",
        related(lambda x, e: x**2 + e, 5),
        far_cluster,
        600,
    ),
    ("a class of 14%; a far cluster", rare_class, far_cluster, 300),
]


def robust_rows(runs):
    """3% of the pairs are bad. The HSIC is run on a fifth as many samples, and on small ones."""
    for title, make, spoil, n in ROBUST_PROBLEMS:
        robust, spoilt, clean = [], [], []
        for run in range(runs):
            rng = np.random.default_rng(run)
            x, y = make(rng, n)
            if compared := run % 5 == 0 and n < 1000:
                clean.append(km.independence_test(x, y, n_resamples=99, rng=rng).pvalue)
            bad_x, bad_y = spoil(rng, count := round(0.03 * n))
            x[:count], y[:count] = bad_x[:, None], bad_y
            robust.append(km.independence_test(x, y, contamination=0.03, rng=rng).pvalue)
            if compared:
                spoilt.append(km.independence_test(x, y, n_resamples=99, rng=rng).pvalue)
        found = (
            f"{np.mean(np.array(p) <= 0.05):.3f}" if p else "" for p in (robust, spoilt, clean)
        )
        yield title, f"{n:,}", *found


def robust_seconds(n):
    x, y = SQUARE(np.random.default_rng(0), n)
    km.independence_test(x[:100], y[:100], contamination=0.03, rng=0)
    start = time.process_time()
    km.independence_test(x, y, contamination=0.03, rng=0)
    return time.process_time() - start


if __name__ == "__main__":
    arguments = harness.parser(__doc__)
    arguments.add_argument(
        "--runs", type=int, default=1000, help="a fifth as many on large samples"
    )
    arguments.add_argument("--robust", action="store_true", help="run the robust test instead")
    options = arguments.parse_args()
    if options.robust:
        header = ["Problem", "Pairs", "Robust", "HSIC", "HSIC without the bad pairs"]
        harness.print_table(header, robust_rows(options.runs))
        megabytes, seconds = harness.peak_memory(robust_seconds, 1_000_000)
        print(f"A million pairs: {seconds:.1f} CPU seconds, {megabytes:.0f} MB")
    else:
        header = ["Problem", "Pairs", "Method", "Runs", "Rejected at 5%"]
        harness.print_table(header, rows(options.runs))
