"""The unadjusted p-values of columns: their far tail, and the false discovery rate."""

from dataclasses import replace

import harness
import numpy as np
import polars as pl
from scipy import stats

from kernelmean import kernels
from kernelmean.data.table.frame import Column, Frame
from kernelmean.design.arguments import design_for
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.columns.evidence import ColumnTests, bin_tables
from kernelmean.inference.homogeneity.columns.raw import refined_pvalues, tail_pvalues
from kernelmean.inference.resampling import benjamini_hochberg

LEVELS = 1e-3, 1e-4, 1e-5
DESIGNS = {
    "12 and 12": (12, 12, {}),
    "40 and 30": (40, 30, {}),
    "8 and 120": (8, 120, {}),
    "25 pairs": (25, 25, {"paired": True}),
    "15 and 45 groups of 4": (60, 180, {"groups": (np.arange(60) // 4, np.arange(60, 240) // 4)}),
}


def column_tests(frame, n, count, rng, **design):
    samples = Samples.of({"x": np.zeros(n), "y": np.zeros(len(frame) - n)}, kernels.Delta())
    return ColumnTests(frame, design_for(samples, **design).relabellings(samples, count, rng), rng)


def kinds_of_column(rng, n):
    z, u = rng.normal(size=n), rng.random(n)
    numbers = {
        "continuous": z,
        "tied": z.round(),
        "zero-inflated": (u < 0.2) * np.exp(z),
        "missing": np.where(u < 0.2, np.nan, z),
    }
    categories = Column.of_text(map(str, rng.geometric(0.4, n)))
    return Frame(
        {name: Column("number", own) for name, own in numbers.items()} | {"category": categories}
    )


def smallest_of_thousands(tests, position):
    """The smallest p-value in each set of 1,000 relabellings.

    Each relabelling is a null data set, for which the other 999 are its permutations. Only the one
    with the most evidence can have a p-value of 0.001 or less.
    """
    column, every = list(tests.scores.values())[position], tests.relabellings
    sums = bin_tables([column], every)[0] @ column.scores
    for rows in np.arange(len(every)).reshape(-1, 1000):
        rows = np.roll(rows, -tests.evidence[rows, position].argmax())
        own, evidence = replace(every, labels=every.labels[rows]), tests.evidence[rows, position]
        yield from refined_pvalues(
            evidence[:, None], own, lambda _, own=own: tail_pvalues([column], [sums], own)
        )


def calibration(rounds, rng):
    for title, (n, m, design) in DESIGNS.items():
        found = {}
        for _ in range(rounds):
            tests = column_tests(kinds_of_column(rng, n + m), n, 49_999, rng, **design)
            for position, name in enumerate(tests.scores):
                found.setdefault(name, []).extend(smallest_of_thousands(tests, position))
        for name, own in found.items():
            ratios = (np.sum(np.array(own) <= p) / (1000 * len(own) * p) for p in LEVELS)
            yield title, name, f"{1000 * len(own):,}", *(f"{r:.2f}" for r in ratios), "1 or less"


def raw_pvalues(x, y, rng):
    tests = column_tests(Frame.of_matrix(np.vstack([x, y])), len(x), 999, rng)
    return np.array(list(tests.raw_pvalues().values()))


def discoveries(runs, rng, width=400):
    """Half the columns are counts, and `shared` is the correlation within sets of 20 columns."""
    for n, m, changed, shared in (
        (20, 20, 0, 0),
        (20, 20, 20, 0),
        (15, 60, 80, 0),
        (20, 20, 20, 0.5),
    ):
        false, power, by_ranks = [], [], []
        for _ in range(runs):
            z = np.sqrt(shared) * np.tile(rng.normal(size=(n + m, width // 20)), 20)
            z += np.sqrt(1 - shared) * rng.normal(size=z.shape)
            z[n:, :changed] += 1.2
            z[:, ::2] = np.floor(np.exp(z[:, ::2]))
            found = benjamini_hochberg(raw_pvalues(z[:n], z[n:], rng)) <= 0.05
            theirs = benjamini_hochberg(stats.mannwhitneyu(z[:n], z[n:]).pvalue) <= 0.05
            false.append(found[changed:].sum() / max(found.sum(), 1))
            power.append(found[:changed].sum())
            by_ranks.append(theirs[:changed].sum())
        rate = f"{np.mean(false):.3f} ± {stats.sem(false):.3f}"
        yield (
            f"{n} and {m}",
            f"{changed} of {width}",
            shared,
            runs,
            rate,
            "0.05 or less",
            f"{np.mean(power):.1f}",
            f"{np.mean(by_ranks):.1f}",
        )


def genes(folder, rng):
    table = pl.read_csv(folder / "tables" / "tissue_genes.csv.gz")
    x, y = (
        table.filter(tissue=own).drop("tissue").to_numpy() for own in ("cerebellum", "hippocampus")
    )
    raw, ranks = raw_pvalues(x, y, rng), stats.mannwhitneyu(x, y).pvalue
    ours, theirs = (np.sum(benjamini_hochberg(own) <= 0.05) for own in (raw, ranks))
    yield ours, theirs, f"{ours / theirs:.2f}", "0.9 or more", len(set(raw)), len(set(ranks))


if __name__ == "__main__":
    arguments = harness.parser(__doc__)
    arguments.add_argument("--rounds", type=int, default=20, help="of 50,000 null data sets each")
    arguments.add_argument("--runs", type=int, default=40, help="for the false discovery rate")
    given, rng = arguments.parse_args(), np.random.default_rng(0)
    header = ["Genes found", "By Mann–Whitney", "Ratio", "Target", "Distinct p-values", "Theirs"]
    harness.print_table(header, genes(given.data, rng))
    header = ["Design", "Column", "Null data sets", *(f"P(p ≤ {p:g}) / {p:g}" for p in LEVELS)]
    harness.print_table([*header, "Target"], calibration(given.rounds, rng))
    header = ["Rows", "Changed", "Correlation", "Runs", "False discovery rate", "Target"]
    harness.print_table([*header, "Found", "By Mann–Whitney"], discoveries(given.runs, rng))
