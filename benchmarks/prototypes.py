"""`prototypes` beside random rows and goodpoints, and `push_forward` beside exact answers.

    python benchmarks/prototypes.py [quality] [peer] [bad] [scale] [compression] [--runs N]

Times are CPU seconds. Memory is the peak of a new process, including its imports and its data.
"""

import warnings

import numpy as np
from harness import cpu_time, machine, parser, peak_memory, print_table
from scipy import stats
from sklearn.datasets import load_digits, make_blobs

import kernelmean as km
from kernelmean.learning.compression.search import closest_subset

BLOBS = make_blobs(1024, centers=10, random_state=0)[0]


def subset_mmd(gram, rows):
    contrast = 1 / len(gram) - np.bincount(rows, minlength=len(gram)) / len(rows)
    return np.sqrt(contrast @ gram @ contrast)


def quality(options):
    """The MMD of the prototypes, and the mean MMD of 200 random subsets."""
    rng, rows = np.random.default_rng(0), []
    for count, target in (25, 8), (50, ""), (100, 20):
        result = km.prototypes(BLOBS, count)
        gram = result.kernel(BLOBS)
        subsets = (rng.choice(len(BLOBS), count, replace=False) for _ in range(200))
        random = np.mean([subset_mmd(gram, subset) for subset in subsets])
        ours = subset_mmd(gram, result.positions)
        rows.append([count, f"{random:.3f}", f"{ours:.4f}", f"{random / ours:.1f}", target])
    print_table(["Prototypes of the blobs", "Random", "Ours", "Times smaller", "Target"], rows)


def peer(options):
    """goodpoints halves a sample, so the counts are powers of 2. Its MMDs are means over runs."""
    try:
        from goodpoints import compress, herding, kt
    except ImportError:
        print("goodpoints is not installed.\n")
        return

    def row(name, x, halvings):
        count = len(x) >> halvings
        seconds, ours = cpu_time(km.prototypes, x, count, rng=0)
        scale = 2 * ours.kernel.bandwidth**2

        def kernel(a, b):
            return np.exp(-((a - b) ** 2).sum(axis=-1) / scale)

        def cell(method, runs=options.runs):
            times, found = zip(*(cpu_time(method, seed) for seed in range(runs)), strict=True)
            mmds = [km.mmd(x, x[rows], ours.kernel) for rows in found]
            return f"{np.mean(mmds):.2g} in {min(times):.2g} s"

        def thinning(seed):
            return kt.thin(x, halvings, kernel, kernel, seed=seed, store_K=True)

        def compress_plus(seed):
            return compress.compresspp_kt(x, b"gaussian", np.array([scale]), g=4, seed=seed)

        small = len(x) <= 1024
        return [
            f"{name}, {count} of {len(x):,}",
            f"{km.mmd(x, x[ours.positions], ours.kernel):.2g} in {seconds:.2g} s",
            cell(thinning) if small else "",
            cell(lambda seed: herding.herding(x, halvings, kernel), 1) if small else "",
            cell(compress_plus) if count**2 == len(x) else "",
        ]

    digits, normal = load_digits().data[:1024], np.random.default_rng(0).normal(size=(16384, 10))
    cases = [("blobs", BLOBS, h) for h in (5, 4, 3)] + [("digits", digits, 5)]
    cases += [("blobs", make_blobs(16384, centers=10, random_state=0)[0], 7), ("normal", normal, 7)]
    km.prototypes(digits, 1), km.prototypes(BLOBS, 1)  # loads the compiled code
    header = ["MMD and time", "Ours", "Kernel thinning", "Herding", "Compress++, g = 4"]
    print_table(header, (row(*case) for case in cases))


def bad(options):
    """How often one of 25 prototypes is bad, when 1.5% of 1,000 normal rows are."""
    faults = {
        "scattered far away": lambda rng, shape: rng.normal(0, 100, shape),
        "all at one far point": lambda rng, shape: np.full(shape, 30.0),
    }

    def row(columns, fault):
        hits = np.zeros(2, dtype=int)
        for seed in range(4 * options.runs):
            rng = np.random.default_rng(seed)
            x = rng.normal(size=(1000, columns))
            x[:15] = faults[fault](rng, (15, columns))
            result = km.prototypes(x, 25)
            gram = result.kernel(x)
            plain = closest_subset(gram, gram.mean(axis=0), 25)
            hits += [result.positions.min() < 15, plain.min() < 15]
        return [columns, fault, *(f"{own} of {4 * options.runs}" for own in hits)]

    rows = (row(columns, fault) for columns in (2, 50) for fault in faults)
    print_table(["Columns", "Bad rows", "Ours", "By the MMD alone"], rows)


def large_sample(name, data):
    rng = np.random.default_rng(0)
    if name == "flights":
        return km.read(data / "tables" / "flights.parquet").sample(100_000, seed=0)
    if name == "DNA of 60 letters":
        return ["".join(own) for own in rng.choice(list("ACGT"), (100_000, 60)).tolist()]
    return rng.normal(size=(100_000, int(name.split()[0])))


def large_run(name, count, data):
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    return cpu_time(km.prototypes, large_sample(name, data), count, criticisms=10, rng=0)


def scale(options):
    """100,000 rows, for which the targets are a minute and 1 GB."""

    def row(name, count, check):
        megabytes, (seconds, result) = peak_memory(large_run, name, count, options.data)
        exact = ""
        if check:
            x = large_sample(name, options.data)
            exact = f"{km.mmd(x, x[result.positions], result.kernel):.5f}"
        return [name, count, f"{seconds:.1f}", f"{megabytes:.0f}", f"{result.mmd:.5f}", exact]

    cases = [("10 normal columns", 100, True), ("10 normal columns", 2000, True)]
    cases += [("100 normal columns", 100, False), ("DNA of 60 letters", 100, False)]
    cases += [("flights", 100, False)] * options.data.is_dir()
    header = ["100,000 rows", "Count", "Seconds", "MB", "Lower bound on the MMD", "Exact MMD"]
    print_table(header, (row(*case) for case in cases))


def compression(options):
    """`push_forward` with size=100 on 150 × 150 combinations, beside equally weighted points."""
    normal = km.embed(stats.norm.ppf((np.arange(150) + 0.5) / 150))
    functions = {"X + Y": np.add, "XY": np.multiply, "exp(X + Y)": lambda x, y: np.exp(x + y)}

    def variance(embedding):
        return np.cov(embedding.points, aweights=embedding.weights, ddof=0)

    def row(name):
        full, rng = km.push_forward(functions[name], normal, normal), np.random.default_rng(0)
        values = functions[name](*np.meshgrid(normal.points, normal.points)).ravel()
        rivals = [
            [km.push_forward(functions[name], normal, normal, size=100)],
            [
                km.embed(
                    values[km.prototypes(values, 100, full.kernel, rng=0).positions], full.kernel
                )
            ],
            [km.embed(rng.choice(values, 100), full.kernel) for _ in range(options.runs)],
        ]
        cells = [name]
        for runs in rivals:
            mmd = np.mean([(own - full).norm() for own in runs])
            error = np.mean([abs(variance(own) / variance(full) - 1) for own in runs])
            cells.append(f"{mmd:.1g}; {error:.2%}")
        return cells

    header = ["MMD; error in the variance", "Ours", "100 prototypes", "100 random pairs"]
    print_table(header, map(row, functions))


if __name__ == "__main__":
    parts = {own.__name__: own for own in (quality, peer, bad, scale, compression)}
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", help="any of " + ", ".join(parts))
    arguments.add_argument("--runs", type=int, default=5, help="for the random methods")
    given = arguments.parse_args()
    print(machine(), end="\n\n")
    for part in given.parts or parts:
        parts[part](given)
