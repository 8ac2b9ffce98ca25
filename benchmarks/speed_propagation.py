"""Speed and memory of `propagate` on a planted hypergraph, as a command, and on walmart-trips."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import Row, best_time, machine, parser, peak_memory, print_table
from scipy import sparse

import kernelmean as km

NODES, CLASSES = 200_000, 10


def planted_problem(nodes=NODES, large_edges=0, seed=0):
    """The hypergraph, its labels (1% of the nodes) and every node's class.

    There are as many edges as nodes, each of 2 to 10 nodes, 70% of them inside one class. Each
    large edge holds 1% of the nodes, drawn from all classes.
    """
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 11, nodes)
    edges = np.repeat(np.arange(nodes), sizes)
    inside, own = rng.random(nodes) < 0.7, rng.integers(CLASSES, size=nodes)
    classes = np.where(inside[edges], own[edges], rng.integers(CLASSES, size=len(edges)))
    members = rng.integers(nodes // CLASSES, size=len(edges)) * CLASSES + classes
    known = rng.choice(nodes, nodes // 100, replace=False)
    large = [rng.choice(nodes, nodes // 100, replace=False) for _ in range(large_edges)]
    members = np.concatenate([members, *large])
    edges = np.concatenate([edges, nodes + np.repeat(np.arange(large_edges), nodes // 100)])
    matrix = sparse.csc_array((np.ones(len(edges), bool), (members, edges)), (nodes, edges[-1] + 1))
    truth = np.arange(nodes) % CLASSES
    labels = km.Distributions.from_classes(truth[known], index=known)
    return km.Hypergraph.from_incidence(matrix), labels, truth


def plain(graph, labels):
    result = km.propagate(graph, labels, model="transductive", calibrate=False)
    assert result.converged
    return result.distributions.probabilities()


def label_spreading(graph, labels):
    """LabelSpreading on the clique expansion, at the α that matches our default prior."""
    from sklearn.semi_supervised import LabelSpreading

    edges = sparse.csr_matrix(graph.incidence)
    cliques = edges @ sparse.diags(1 / graph.incidence.sum(axis=0)) @ edges.T
    known = np.full(len(graph.nodes), -1)
    known[list(labels.index)] = labels.mode()
    model = LabelSpreading(kernel=lambda *_: cliques, alpha=1 / 1.03, max_iter=10_000)
    model.fit(np.zeros((len(known), 1)), known)
    assert model.n_iter_ < model.max_iter
    return model.label_distributions_


def _accuracy(field, truth):
    """With each class's mass made equal, so that two normalisations can be compared."""
    return np.mean((field / field.mean(axis=0)).argmax(axis=1) == truth)


def _solve_planted(nodes, large_edges):
    plain(*planted_problem(nodes, large_edges)[:2])


def _against_spreading(work, nodes, large_edges, target):
    graph, labels, truth = planted_problem(nodes, large_edges)
    small = planted_problem(2000)[:2]
    ours, field = best_time(lambda: plain(graph, labels))
    theirs, other = best_time(
        lambda: label_spreading(graph, labels), warm_up=lambda: label_spreading(*small)
    )
    # The two normalise the Laplacian differently, so their answers agree in accuracy only.
    own, peer = _accuracy(field, truth), _accuracy(other, truth)
    assert own > peer - 0.03, (own, peer)
    memory = peak_memory(_solve_planted, nodes, large_edges)[0]
    note = f"{memory:.0f} MB; accuracy {own:.1%} against {peer:.1%}"
    return Row(work, "`LabelSpreading` on the clique expansion", ours, theirs, target, note)


def small_edges(data, nodes=NODES):
    return _against_spreading(f"plain propagation, {nodes:,} nodes", nodes, 0, 3)


def large_edges(data, nodes=NODES):
    return _against_spreading(f"the same plus 20 edges of {nodes // 100:,} nodes", nodes, 20, 10)


def defaults(data, nodes=NODES):
    graph, labels, truth = planted_problem(nodes)
    ours, result = best_time(lambda: km.propagate(graph, labels, rng=0))
    theirs = best_time(lambda: plain(graph, labels))[0]
    note = f"accuracy {np.mean(result.distributions.mode() == truth):.1%}"
    work = f"`propagate` at its defaults, {nodes:,} nodes"
    return Row(work, "our plain solve", ours, theirs, 1 / 20, note)


def write_ratings(folder, items):
    """Books with an author and a genre. Three in ten have ten ratings, as stars and unrounded."""
    import polars as pl

    rng = np.random.default_rng(0)
    authors, genres = rng.integers(items // 5, size=items), rng.integers(40, size=items)
    quality = rng.normal(0, 0.7, items // 5)[authors] + rng.normal(0, 0.4, 40)[genres]
    rated = np.repeat(np.flatnonzero(rng.random(items) < 0.3), 10)
    scores = rng.normal(3 + quality[rated], 0.7)
    books = {"id": np.arange(items), "author": authors, "genre": genres}
    ratings = {"id": rated, "stars": scores.round().clip(1, 5), "unrounded": scores}
    pl.DataFrame(books).write_csv(folder / "books.csv")
    pl.DataFrame(ratings).write_csv(folder / "ratings.csv")


def _with_and_without_out(values, items):
    """The whole command, in a process of its own."""
    words = f"books.csv --id id --edges author,genre --ratings ratings.csv --values {values}"
    command = [sys.executable, "-m", "kernelmean", "propagate", *words.split()]
    with tempfile.TemporaryDirectory() as folder:
        write_ratings(Path(folder), items)

        def run(*more):
            subprocess.run([*command, *more], cwd=folder, check=True, capture_output=True)

        ours, theirs = best_time(lambda: run("--out", "out.csv"))[0], best_time(run)[0]
    work = f"`propagate --ratings --out`, {items:,} items, {values}"
    note = f"{ours / theirs:.2f} times as long"
    return Row(work, "the same without `--out`", ours, theirs, 1 / 1.5, note)


def out_stars(data, nodes=NODES):
    return _with_and_without_out("stars", nodes // 10)


def out_unrounded(data, nodes=NODES):
    return _with_and_without_out("unrounded", nodes // 10)


ROWS = [small_edges, large_edges, defaults, out_stars, out_unrounded]


def walmart(data):
    """The accuracy on walmart-trips at the defaults, with a tenth of its nodes labelled."""
    from propagation import classes, mean_score, ours

    return mean_score(classes(data, "walmart-trips"), ours(), seeds=1)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--nodes", type=int, default=NODES)
    options = arguments.parse_args()
    print(machine(), end="\n\n")
    rows = (function(options.data, options.nodes) for function in ROWS)
    print_table(
        ["Work", "Against", "Ours, s", "Theirs, s", "Ratio", "Note"],
        (
            (r.work, r.peer, f"{r.ours:.2f}", f"{r.theirs:.2f}", f"{r.theirs / r.ours:.2f}", r.note)
            for r in rows
        ),
    )
    if options.data.is_dir():
        memory, accuracy = peak_memory(walmart, options.data)
        print(f"walmart-trips at the defaults: {memory:.0f} MB, accuracy {accuracy:.1f}%")


if __name__ == "__main__":
    main()
