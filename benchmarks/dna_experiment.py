"""The DNA experiment of Szabó's MONK talk: exon-intron (EI) against intron-exon (IE) junctions.

Each run draws N sequences a side without replacement, and takes T − q from the three-way split
with 150 permutations at level 0.05. It should be positive between classes and negative within.
The kernel is fixed at Subsequence(3, 0.8), so the third that would tune it is not used. The data
are from Towell, Noordewier and Shavlik (UCI).
"""

import math
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import harness
import numpy as np
from matplotlib.figure import Figure

import kernelmean as km
from kernelmean import kernels
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.three_way import split_blocks
from kernelmean.robust.monk import descent
from kernelmean.robust.monk.discrepancy import shuffled_blocks

PAIRS = ("EI", "IE"), ("EI", "EI"), ("IE", "IE")
METHODS = "V-statistic", "BCD", "BCD-Fast", "our solver"
PERMUTATIONS, ALPHA = 150, 0.05


def load(data):
    """The kernel on row numbers, and the rows of each class."""
    lines = (data / "sequences" / "splice.data").read_text().splitlines()
    records = [[cell.strip() for cell in line.split(",")] for line in lines]
    classes, _, sequences = zip(*(r for r in records if r[0] in PAIRS[0]), strict=True)
    gram = kernels.Subsequence(length=3, decay=0.8)(list(sequences))
    rows = {name: np.flatnonzero(np.array(classes) == name) for name in PAIRS[0]}
    return kernels.Precomputed(gram), rows


# Millions of calls to monk_mmd would take hours, so the next three take all the permutations of
# a run at once. `places[b, i]` is where permutation b puts row i, and `shuffles[t, q]` holds the
# weights of block q on those places. `checked_shuffles` holds them to the library's solvers.


def plain(gram, places):
    weights = np.repeat([2, -2], len(gram) // 2)[places] / len(gram)
    return np.sqrt(np.einsum("bi,bi->b", weights @ gram, weights))


def bcd(gram, places, shuffles):
    each, witness = np.arange(len(places))[:, None], np.zeros(places.shape)
    for blocks in shuffles:
        weights = blocks[median_block(witness @ blocks.T)[:, None], places]
        values = weights @ gram
        witness[each, places] = values / np.sqrt(np.einsum("bi,bi->b", values, weights))[:, None]
    return np.maximum(np.median(witness @ blocks.T, axis=1), 0.0)


def bcd_fast(gram, places, shuffles):
    each, scales = np.arange(len(places)), np.zeros((len(places), shuffles.shape[1]))
    for blocks in shuffles[: descent.FAST_SHUFFLES]:
        weights = blocks[:, places]
        norms = np.sqrt(np.einsum("qbi,qbi->bq", weights @ gram, weights))
        for _ in range(len(blocks) + 1):
            median = median_block(scales * norms**2)
            scales[each, median] = 1 / norms[each, median]
    return norms[each, median]


def median_block(values):
    return np.argsort(values, kind="stable")[:, values.shape[1] // 2]


def checked_shuffles(kernel, third, rng):
    """Blocks for each iteration. The rows come in random order, so all runs can share them."""
    rows, order = np.arange(2 * third), rng.permutation(2 * third)
    samples = Samples.of({"x": order[:third], "y": order[third:]}, kernel)
    count = split_blocks(third)
    dealt = [shuffled_blocks(samples, count, rng) for _ in range(descent.BCD_ITERATIONS)]
    shuffles = np.array([np.eye(count)[blocks.labels].T * blocks.weights for blocks in dealt])
    gram, places = kernel(rows), np.argsort(order)[None]
    expected = (
        km.mmd(*np.split(order, 2), kernel),
        descent.bcd(samples, dealt)[0],
        descent.bcd_fast(samples, dealt[: descent.FAST_SHUFFLES])[0],
    )
    np.testing.assert_allclose(statistics(gram, places, shuffles)[:, 0], expected, atol=1e-6)
    return shuffles


def statistics(gram, places, shuffles):
    return np.array([plain(gram, places), *(f(gram, places, shuffles) for f in (bcd, bcd_fast))])


def one_run(kernel, x, y, shuffles, rng):
    """T − q for each method, then 1 if the permutation test rejects."""
    _, second, last = (np.r_[a, b] for a, b in zip(np.split(x, 3), np.split(y, 3), strict=True))
    as_drawn = np.arange(len(last))[None]
    places = rng.permuted(as_drawn.repeat(PERMUTATIONS, axis=0), axis=1)
    null = statistics(kernel.matrix[np.ix_(second, second)], places, shuffles)
    quantiles = np.sort(null)[:, -math.floor(ALPHA * (PERMUTATIONS + 1))]
    observed = statistics(kernel.matrix[np.ix_(last, last)], as_drawn, shuffles)[:, 0]
    test = partial(km.two_sample_test, x, y, kernel, n_resamples=PERMUTATIONS, alpha=ALPHA, rng=rng)
    return [
        *(observed - quantiles),
        test(method="monk").statistic,
        test(method="permutation").reject,
    ]


def simulate(data, runs, cell):
    (first, second), size = cell
    rng = np.random.default_rng([PAIRS.index(cell[0]), size])
    with km.config(threads=1):
        kernel, rows = load(data)
        shuffles, found = checked_shuffles(kernel, size // 3, rng), []
        for _ in range(runs):
            drawn = {name: rng.permutation(own) for name, own in rows.items()}
            found.append(one_run(kernel, drawn[first][:size], drawn[second][-size:], shuffles, rng))
    return np.array(found, dtype=float)


def table_row(cell, found):
    splits = [f"{c.mean():.2f} ± {c.std():.2f} ({np.mean(c > 0):.1%})" for c in found.T[:-1]]
    return ["–".join(cell[0]), cell[1], *splits, f"{found[:, -1].mean():.1%}"]


def draw(results, sizes, runs):
    figure = Figure(figsize=(12, 7), layout="constrained")
    grid = figure.subplots(2, len(PAIRS), sharex=True, sharey="row")
    for pair, (top, bottom) in zip(PAIRS, grid.T, strict=True):
        found = np.array([results[pair, size] for size in sizes])
        means, deviations, rates = found.mean(axis=1), found.std(axis=1), (found > 0).mean(axis=1)
        for j, method in enumerate(METHODS):
            apart = np.array(sizes) + (j - 1.5) * max(sizes) / 80
            top.errorbar(apart, means[:, j], deviations[:, j], marker="o", capsize=3)
            bottom.plot(sizes, rates[:, j], marker="o", label=f"split, {method}")
        bottom.plot(sizes, rates[:, -1], "k--s", label="permutation test")
        top.axhline(0, color="grey", linewidth=1)
        bottom.axhline(ALPHA, color="grey", linewidth=1)
        top.set_title(" against ".join(pair))
        bottom.set(xlabel="N", xticks=sizes)
    grid[0, 0].set_ylabel("T − q, mean ± standard deviation")
    grid[1, 0].set_ylabel("share of runs that reject")
    figure.suptitle(f"Splice junctions under the subsequence kernel, {runs:,} runs")
    figure.legend(*bottom.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def main():
    parser = harness.parser(__doc__)
    parser.add_argument("--runs", type=int, default=4000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[30, 60, 150])
    options = parser.parse_args()
    if any(size % 3 or not 30 <= size <= 381 for size in options.sizes):
        parser.error("each size must be a multiple of 3, from 30 to 381")
    cells = [(pair, size) for pair in PAIRS for size in options.sizes]
    with ProcessPoolExecutor() as processes:
        found = processes.map(partial(simulate, options.data, options.runs), cells)
        results = dict(zip(cells, found, strict=True))
    print("T − q as mean ± standard deviation, and the share of runs that reject\n")
    header = ["Classes", "N", *METHODS, "permutation test"]
    harness.print_table(header, (table_row(*result) for result in results.items()))
    options.out.mkdir(parents=True, exist_ok=True)
    path = options.out / "dna_experiment.png"
    draw(results, options.sizes, options.runs).savefig(path, dpi=130)
    print(f"The plot is in {path}")


if __name__ == "__main__":
    main()
