"""How honest `propagate` is: counts, evaluation, confidence, sets, evidence and next labels."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import polars as pl
from harness import best_time, parser, peak_memory, print_table
from propagation import CORA, classes, goodbooks, split, with_words
from scipy import sparse
from scipy.stats import norm, spearmanr
from sklearn.linear_model import RidgeCV
from speed_propagation import planted_problem

import kernelmean as km
from kernelmean.propagation.models import additive, precision
from kernelmean.propagation.selection import fitting, planning
from kernelmean.propagation.uncertainty import next_labels as chooser


def catalogue(rng, books=2000, edges=("author", "genre")):
    """Books whose ratings depend on an author and a genre: graph, true shares and authors."""
    author, genre = rng.integers(books // 8, size=books), rng.integers(8, size=books)
    quality = rng.normal(0, 0.6, books // 8)[author] + rng.normal(0, 0.3, 8)[genre]
    quality += rng.normal(3.5, 0.25, books)
    truth = np.diff(norm.cdf([-np.inf, 1.5, 2.5, 3.5, 4.5, np.inf], loc=quality[:, None]))
    table = pl.DataFrame({"author": author, "genre": genre})
    return km.Hypergraph.from_table(table, edges), truth, author


def real_books(data):
    task, books = goodbooks(data), pl.read_csv(data / "crowd/goodbooks/books.csv")
    first = books["authors"].str.split(", ").list.first().rank("dense").to_numpy() - 1
    return task.graph, task.truth.probabilities(), first


def error(guess, truth):
    return ((guess - truth) ** 2).sum(axis=1).mean()


def mean_over(seeds, measure):
    return np.mean([measure(np.random.default_rng(seed)) for seed in range(seeds)], axis=0)


def few_ratings(options):
    """30% of the items are rated. Ridge regression on the groups is weighted by the counts."""
    books = real_books(options.data)
    problems = {
        "2,000 simulated books": catalogue,
        "10,000 simulated books": lambda rng: catalogue(rng, 10_000),
        "goodbooks, thinned": lambda rng: books,
    }
    laws = {
        "log-normal, median 3": lambda rng, n: np.ceil(rng.lognormal(1, 1.6, n)).astype(int),
        "1 to 3, or 500": lambda rng, n: np.where(rng.random(n) < 0.8, rng.integers(1, 4, n), 500),
    }

    def errors(rng, problem, law):
        graph, truth, _ = problem(rng)
        known, rest = np.split(rng.permutation(len(truth)), [int(0.3 * len(truth))])
        sizes = law(rng, len(known))
        counts = rng.multinomial(sizes, truth[known])
        shares, design = counts / sizes[:, None], sparse.csr_array(graph.incidence)
        ridge = RidgeCV(np.logspace(-1, 3, 9)).fit(design[known], shares, sizes)
        both = (km.Distributions.from_counts(own, index=known) for own in (shares, counts))
        guesses = [km.propagate(graph, own, rng=rng).distributions.probabilities() for own in both]
        return [1000 * error(own[rest], truth[rest]) for own in (ridge.predict(design), *guesses)]

    def row(name, law):
        found = mean_over(options.seeds, lambda rng: errors(rng, problems[name], laws[law]))
        return name, law, *(f"{own:.2f}" for own in found), f"{found[2] / found[0]:.3f}"

    header = "Data", "Ratings of an item", "Ridge", "Equal weights", "propagate", "Ratio to ridge"
    print_table(header, (row(name, law) for name in problems for law in laws))


def by_groups(rng, problem, groups, within=1.0):
    """A share of the groups is labelled, and a share of the items `within` each of those."""
    graph, truth, group = problem
    chosen = rng.random(group.max() + 1) < groups
    return graph, truth, chosen[group] & (rng.random(len(group)) < within)


def by_edges(rng, task):
    """Random edges lose all their labels, until half of the nodes have none."""
    known, members = np.ones(len(task.truth), bool), task.graph.incidence
    for edge in rng.permutation(members.shape[1]):
        known[members[:, [edge]].indices] = False
        if known.mean() < 0.5:
            break
    return task.graph, task.truth.probabilities(), known


def by_degree(rng, task):
    degrees = task.graph.incidence.sum(axis=1)
    known = rng.random(len(degrees)) < 0.1 * degrees / degrees.mean()
    return task.graph, task.truth.probabilities(), known


def one_region(rng):
    """A smooth field on a square, of which one half is labelled."""
    x = rng.random((1000, 2))
    truth = np.exp(-((np.arange(5) - 2 - np.sin(9 * x[:, :1]) - np.cos(7 * x[:, 1:])) ** 2) / 2)
    return km.Hypergraph.from_neighbors(x, 6), truth / truth.sum(axis=1)[:, None], x[:, 0] < 0.5


def communities(rng, count=40, size=50):
    """Small edges, 95% of them inside a community. Half of the communities have no labels."""
    own = np.repeat(np.arange(count), size)
    inside = [c * size + rng.choice(size, 3) for c in rng.integers(count, size=len(own))]
    across = rng.integers(len(own), size=(len(own) // 20, 3)).tolist()
    graph = km.Hypergraph([*inside, *across], nodes=range(len(own)))
    return by_groups(rng, (graph, np.eye(4)[rng.integers(4, size=count)[own]], own), 0.5, 0.5)


def evaluation(options):
    """The gain over the labelled mean that `evaluate` claims, and the real one."""
    books, (authors, citations) = real_books(options.data), (classes(options.data, n) for n in CORA)
    problems = {
        "authors: half of them": lambda r: by_groups(r, catalogue(r, edges="author"), 0.5),
        "authors and genres: at random": lambda r: by_groups(r, catalogue(r), 1, 0.3),
        "authors and genres: half of the authors": lambda r: by_groups(r, catalogue(r), 0.5),
        "the same, and half of their books": lambda r: by_groups(r, catalogue(r), 0.5, 0.5),
        "goodbooks: 30% of the first authors": lambda r: by_groups(r, books, 0.3),
        "Cora co-authorship: whole edges": lambda r: by_edges(r, authors),
        "Cora co-citation: in proportion to degree": lambda r: by_degree(r, citations),
        "communities: half of them": communities,
        "neighbours: one half of a square": one_region,
    }

    def gains(rng, problem):
        graph, truth, known = problem(rng)
        labels = km.Distributions.from_counts(truth[known], index=np.flatnonzero(known))
        result = km.propagate(graph, labels, evaluate=True, rng=rng)
        guess, mean = result.distributions.probabilities()[~known], truth[known].mean(axis=0)
        real = 1 - error(guess, truth[~known]) / error(mean, truth[~known])
        claimed = result.evaluation.improvement
        return 100 * np.array([claimed, real, abs(claimed - real), bool(result.evaluation.bias)])

    def row(name):
        found = mean_over(options.seeds, lambda rng: gains(rng, problems[name]))
        return name, *(f"{own:.1f}" for own in found)

    header = "What is labelled", "Claimed, %", "Real, %", "Mean gap, points", "Warned of bias, %"
    print_table(header, map(row, problems))


def fitted(task, seed):
    """The result on one split, the scored nodes and their true distributions."""
    labels, scored = split(task, seed)
    result = km.propagate(task.graph, labels, features=task.features, rng=seed)
    return result, scored, task.truth.probabilities()[scored]


def confidence(options):
    """Errors among confident predictions on mushroom, over 20 splits."""

    def rows(share):
        task = replace(classes(options.data, "mushroom"), labelled=share, scored=1 - share)
        tops, wrong = [], []
        for result, scored, truth in (fitted(task, seed) for seed in range(20)):
            guess = result.distributions.probabilities()[scored]
            tops.append(guess.max(axis=1))
            wrong.append(guess.argmax(axis=1) != truth.argmax(axis=1))
        for least in 0.95, 0.99:
            sure = np.array(tops) > least
            errors, counts = (sure & wrong).sum(axis=1), sure.sum(axis=1)
            rates = errors.sum() / max(counts.sum(), 1), max(errors / np.maximum(counts, 1))
            yield f"{share:.0%}", least, f"{sure.mean():.0%}", *(f"{rate:.2%}" for rate in rates)

    header = "Labelled", "Above", "Share of predictions", "Errors among them", "In the worst split"
    print_table(header, (row for share in (0.01, 0.02, 0.05) for row in rows(share)))


def sets(options):
    """The coverage and size of `sets(0.9)`, and the rank correlation of evidence with error."""
    tasks = {name: classes(options.data, name) for name in (*CORA, "20news-w100")}
    tasks["cora-cocitation, words"] = with_words(options.data, "cora-cocitation")
    tasks["goodbooks"] = goodbooks(options.data)

    def figures(task, seed):
        result, scored, truth = fitted(task, seed)
        every, outcomes = result.sets(0.9), task.truth.support.tolist()
        held = np.array([[outcome in every[node] for outcome in outcomes] for node in scored])
        errors = ((result.distributions.probabilities()[scored] - truth) ** 2).sum(axis=1)
        correlation = spearmanr(result.evidence[scored], errors).statistic
        return (held * truth).sum(axis=1).mean(), held.sum(axis=1).mean(), correlation

    def row(name):
        found = np.array([figures(tasks[name], seed) for seed in range(options.seeds)])
        coverage, size, correlation = found.mean(axis=0)
        return (
            name,
            f"{coverage:.3f}",
            f"{found[:, 0].min():.3f}",
            f"{size:.2f}",
            f"{correlation:.2f}",
        )

    print_table(["Data", "Coverage", "Least", "Mean size", "Evidence with error"], map(row, tasks))


def next_labels(options):
    """Accuracy on the nodes left unlabelled, with 20 random labels and then 50 more."""

    def accuracies(rng, task):
        order, truth = rng.permutation(len(task.truth)).tolist(), task.truth.mode()
        chosen = km.propagate(task.graph, task.truth[order[:20]], rng=rng).label_next(50)
        for known in order[:70], order[:20] + chosen:
            result = km.propagate(task.graph, task.truth[known], rng=rng)
            yield 100 * np.mean((result.distributions.mode() == truth)[~result.labelled])

    def row(name):
        task = classes(options.data, name)
        random, chosen = mean_over(2 * options.seeds, lambda rng: [*accuracies(rng, task)])
        return name, f"{random:.1f}", f"{chosen:.1f}", f"{chosen - random:+.1f}"

    names = *CORA, "20news-w100", "mushroom"
    print_table(["Data", "At random, %", "label_next, %", "Gain"], map(row, names))


def parts(options):
    """The squared error or the log loss with and without each part, where that part matters."""
    news, cora = (classes(options.data, name) for name in ("20news-w100", "cora-cocitation"))
    words = with_words(options.data, "cora-coauthorship")

    def ratings(rng, books, authors):
        graph, truth, known = by_groups(rng, catalogue(rng, books), authors, 0.3 / authors)
        counts = rng.multinomial(rng.choice([1, 2, 3, 2, 500], known.sum()), truth[known])
        labels = km.Distributions.from_counts(counts, index=np.flatnonzero(known))
        guess = km.propagate(graph, labels, rng=rng).distributions.probabilities()
        return error(guess[~known], truth[~known])

    def new_authors(rng):
        """The author decides the class, and the genre says nothing."""
        author, genre = np.arange(600) // 10, rng.integers(5, size=600)
        table = pl.DataFrame({"author": author, "genre": genre})
        graph, known = km.Hypergraph.from_table(table, table.columns), author < 30
        truth = np.eye(3)[rng.integers(3, size=60)[author]]
        labels = km.Distributions.from_counts(truth[known], index=np.flatnonzero(known))
        guess = km.propagate(graph, labels, rng=rng).distributions.probabilities()
        return error(guess[~known], truth[~known])

    def log_loss(rng):
        result, scored, truth = fitted(words, rng.integers(2**31))
        given = (result.distributions.probabilities()[scored] * truth).sum(axis=1)
        return -np.log(np.maximum(given, 1e-4)).mean()

    def chosen(rng, task):
        first = rng.permutation(len(task.truth))[:20].tolist()
        more = km.propagate(task.graph, task.truth[first], rng=rng).label_next(50)
        result = km.propagate(task.graph, task.truth[first + more], rng=rng)
        rest = ~result.labelled
        return error(result.distributions.probabilities()[rest], task.truth.probabilities()[rest])

    measures = {
        "10,000 books": lambda rng: ratings(rng, 10_000, 1),
        "2,000 books": lambda rng: ratings(rng, 2000, 1),
        "books of 30% of the authors": lambda rng: ratings(rng, 2000, 0.3),
        "new authors, useless genres": new_authors,
        "Cora with words, log loss": log_loss,
        "Cora co-citation": lambda rng: chosen(rng, cora),
        "20 Newsgroups": lambda rng: chosen(rng, news),
    }
    changes = [
        ("the additive model", "10,000 books", additive, "objection", lambda graph: "left out"),
        ("the quarter in τ₀²", "2,000 books", precision, "_UNEXPLAINED", 1.0),
        ("calibrating on blocks", "books of 30% of the authors", planning, "_CLEAR", np.inf),
        ("calibrating on blocks", "new authors, useless genres", planning, "_CLEAR", np.inf),
        ("tempering", "Cora with words, log loss", fitting.Fitter, "_tempering", lambda *_: None),
        ("the factor 5 in label_next", "Cora co-citation", chooser, "_DAMPING", 1.0),
        ("its random ties", "20 Newsgroups", chooser, "_JITTER", 0.0),
    ]

    def row(part, problem, *change):
        with patch.object(*change):
            without = mean_over(options.seeds, measures[problem])
        return part, problem, f"{mean_over(options.seeds, measures[problem]):.4f}", f"{without:.4f}"

    print_table(["Part", "Problem", "With", "Without"], (row(*change) for change in changes))


def _seconds():
    graph, labels, _ = planted_problem()
    seconds, result = best_time(lambda: km.propagate(graph, labels, rng=0), repeats=1)
    calls = {
        "evidence": lambda: result.evidence,
        "explain": lambda: result.explain(1),
        "label_next(50)": lambda: result.label_next(50),
        "sets(0.9)": result.sets,
        "to_html": result.to_html,
    }
    first_calls = {name: best_time(call, 1, warm_up=int)[0] for name, call in calls.items()}
    return {"propagate": seconds} | first_calls


def speed(options):
    """The first call of each, in turn, at 200,000 nodes."""
    memory, seconds = peak_memory(_seconds)
    print_table(["Call", "Seconds"], ((name, f"{own:.1f}") for name, own in seconds.items()))
    print(f"Peak memory: {memory:.0f} MB")


TABLES = {
    table.__name__: table
    for table in (few_ratings, evaluation, confidence, sets, next_labels, parts, speed)
}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=10)
    arguments.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    options = arguments.parse_args()
    for name in options.only:
        print(TABLES[name].__doc__)
        TABLES[name](options)


if __name__ == "__main__":
    main()
