"""What `result.features` names on real and planted differences, and how often on random splits."""

import warnings
from functools import cache
from unittest.mock import patch

import harness
import numpy as np
import polars as pl

import kernelmean as km
from kernelmean.inference.homogeneity.family import Family
from kernelmean.kernels.strings.features import words_of

ALPHA = 0.05
SIZE, NEW = 1000, 50  # the messages of a sample, and those of the new intent
PROTEIN = "ACDEFGHIKLMNPQRSTVWY"


# A problem draws two samples, and returns them with a check that a result shows what was planted.


def first_name(result):
    return result.features[0].name if result.features else None


def planted(rng, motif="TGACGTCA", share=0.3, alphabet="ACGT"):
    """500 random strings of 100 letters a side, with the motif in a share of the second side."""
    strings = ["".join(row) for row in rng.choice(list(alphabet), (1000, 100))]
    for i in range(500, 500 + round(500 * share)):
        place = rng.integers(101 - len(motif))
        strings[i] = strings[i][:place] + motif + strings[i][place + len(motif) :]
    return strings[:500], strings[500:], lambda result: first_name(result) == motif


@cache
def banking(data):
    return [own.to_numpy() for own in pl.read_csv(data / "text" / "banking77.csv")]


def with_new_intent(texts, intents, rng):
    """Two samples, and a mask of the corpus's messages of the intent that only the second has."""
    names, sizes = np.unique(intents, return_counts=True)
    is_new = intents == rng.choice(names[sizes >= NEW])
    rest, new = (rng.permutation(texts[own]).tolist() for own in (~is_new, is_new))
    return rest[:SIZE], rest[SIZE : 2 * SIZE - NEW] + new[:NEW], is_new


def is_of_intent(row):
    return row.sample == "b" and row.row > SIZE - NEW


def new_intent(rng, data):
    first, second, _ = with_new_intent(*banking(data), rng)

    def marks_it(name):
        """Whether most of the second side's messages that have these words are of the intent."""
        has = np.array([f" {name} " in f" {' '.join(words_of(text))} " for text in second])
        return has[-NEW:].sum() > has[:-NEW].sum()

    def is_shown(result):
        typical = map(is_of_intent, result.typical)
        return any(typical) or any(marks_it(own.name) for own in result.features)

    return first, second, is_shown


def classes(data):
    """Two classes of each real data set."""
    lines = (data / "sequences" / "splice.data").read_text().splitlines()
    rows = [[cell.strip() for cell in line.split(",")] for line in lines if line]
    yield "splice, EI and N", *([row[2] for row in rows if row[0] == own] for own in ("EI", "N"))
    table = np.loadtxt(data / "series" / "GunPoint_TRAIN.tsv")
    yield "GunPoint", *(list(table[table[:, 0] == own, 1:, None]) for own in (1, 2))
    graphs = km.read(data / "graphs" / "MUTAG")
    labels = np.loadtxt(data / "graphs" / "MUTAG" / "MUTAG_graph_labels.txt")
    yield "MUTAG", *([graphs[i] for i in np.flatnonzero(labels == own)] for own in (-1, 1))
    genres = (sorted((data / "trees" / "gum").glob(f"*_{own}_*")) for own in ("news", "academic"))
    yield "GUM", *([tree for path in paths for tree in km.read(path)] for paths in genres)
    yield "APA", *(km.read(data / "rankings" / "apa" / f"00028-0000000{i}.soi") for i in (1, 2))


def real(data):
    rows = (
        (title, "; ".join(own.name for own in km.compare(x, y, rng=0).features[:5]))
        for title, x, y in classes(data)
    )
    harness.print_table(["Data", "The first five features"], rows)


def power(data, runs):
    problems = {
        "`TGACGTCA` in 30% of DNA": planted,
        "`TGACGTCA` in 8% of DNA": lambda rng: planted(rng, share=0.08),
        "`KDELW` in 8% of proteins": lambda rng: planted(rng, "KDELW", 0.08, PROTEIN),
        "A new intent in 5% of messages": lambda rng: new_intent(rng, data),
    }

    def outcome(problem, rng):
        x, y, is_shown = problem(rng)
        result = km.compare(x, y, rng=rng)
        with patch.object(Family, "tested_features", None):
            without = km.compare(x, y, rng=rng)
        pvalues = result.pvalue, without.pvalue, result.robust_pvalue, without.robust_pvalue
        return is_shown(result), *(own <= ALPHA for own in pvalues)

    def rows():
        for title, problem in problems.items():
            found = [outcome(problem, np.random.default_rng(seed)) for seed in range(runs)]
            yield title, runs, *(f"{share:.2f}" for share in np.mean(found, axis=0))

    tests = "Ordinary test", "without features", "Robust test", "without features"
    harness.print_table(["Problem", "Runs", "Shown", *tests], rows())


def level(data, runs):
    """Each run draws at most 200 items from both classes, and deals them 2 to 3 at random."""
    pools = {title: [*x, *y] for title, x, y in classes(data)} | {"banking77": banking(data)[0]}

    def is_named(pool, rng):
        items = [pool[i] for i in rng.permutation(len(pool))[:200]]
        cut = 2 * len(items) // 5
        # The kernel does not affect the features' p-values, and that of series is slow.
        kernel = km.kernels.SeriesSummary() if isinstance(items[0], np.ndarray) else None
        return bool(km.compare(items[:cut], items[cut:], kernel, rng=rng).features)

    rows = (
        (title, runs, np.mean([is_named(pool, np.random.default_rng(i)) for i in range(runs)]))
        for title, pool in pools.items()
    )
    harness.print_table(["Random splits of", "Runs", "Share with a feature named"], rows)


if __name__ == "__main__":
    arguments = harness.parser(__doc__)
    arguments.add_argument("--only", choices=["real", "power", "level"], help="run one part")
    arguments.add_argument("--runs", type=int, default=100)
    given = arguments.parse_args()
    warnings.simplefilter("ignore", km.KernelMeanWarning)
    if given.only in (None, "real"):
        real(given.data)
    if given.only in (None, "power"):
        power(given.data, given.runs)
    if given.only in (None, "level"):
        level(given.data, given.runs)
