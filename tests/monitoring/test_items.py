"""Monitors of items without columns, on every domain."""

import networkx as nx
import numpy as np
import polars as pl
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.data.items.graphs import StoredGraph
from tests.level import RUNS, most_rejections


def letters(rng, odd, size=12):
    return rng.choice(list("abcd"), size, p=[0.7, 0.1, 0.1, 0.1] if odd else None).tolist()


DOMAINS = {
    "strings": lambda rng, odd: "".join(letters(rng, odd)),
    "tokens": letters,
    "series": lambda rng, odd: rng.normal(2 * odd, size=(rng.integers(4, 7), 1)),
    "graphs": lambda rng, odd: nx.gnp_random_graph(6, 0.3 + 0.5 * odd, seed=int(rng.integers(1e9))),
    "trees": lambda rng, odd: kernels.Tree("S", [tuple(letters(rng, odd, 3)) for _ in range(3)]),
    "rankings": lambda rng, odd: kernels.Ranking(np.argsort(rng.normal(2 * odd * np.arange(4)))),
    "sets": lambda rng, odd: set(rng.choice(6 if odd else 15, 4).tolist()),
    "models": lambda rng, odd: kernels.Normal(rng.normal(2 * odd, size=2), np.eye(2)),
}


def batch(rng, draw, odd=False, size=24):
    return [draw(rng, odd) for _ in range(size)]


@pytest.mark.parametrize("domain", DOMAINS)
def test_each_domain_is_monitored_saved_and_loaded(domain, rng, tmp_path):
    draw = DOMAINS[domain]
    reference = [batch(rng, draw) for _ in range(9)]
    monitor = km.Monitor.learn(reference, alpha=0.1, rng=0)
    odd = batch(rng, draw, odd=True)
    check = monitor.check(odd)
    assert any(own.message.startswith("The items are more like") for own in check.findings)
    assert not monitor.check(reference[0]).alarm  # although it holds landmarks
    monitor.save(tmp_path / "monitor")
    loaded = km.Monitor.load(tmp_path / "monitor")
    assert loaded.check(odd).to_dict() == check.to_dict()
    assert not loaded.update(odd).check(odd).alarm


@pytest.mark.filterwarnings("ignore:.*reference batches:kernelmean.KernelMeanWarning")
def test_alarms_on_items_hold_the_level(rng):
    def draw():
        return rng.normal(0.2 * rng.normal(size=2), size=(40, 2))

    alarms = 0
    for _ in range(RUNS // 25):
        monitor = km.Monitor.learn([draw() for _ in range(20)], kernel=kernels.Gaussian(), rng=rng)
        alarms += len(monitor.scan([draw() for _ in range(25)]).alarms)
    assert alarms <= most_rejections(0.05)


def test_a_table_with_only_text_is_monitored_as_strings(rng):
    def texts(odd=False):
        return pl.DataFrame({"message": batch(rng, DOMAINS["strings"], odd, size=40)})

    monitor = km.Monitor.learn([texts() for _ in range(20)], rng=0)
    _, near, _, far, _ = monitor.check(texts(odd=True)).columns[0].summary.split("'")
    assert near.count("a") > 6 > far.count("a")
    with pytest.raises(km.InputError, match="has no column 'message'"):
        monitor.check(texts().rename({"message": "other"}))


def test_items_are_the_same_in_another_form(rng):
    def learned(draw):
        return km.Monitor.learn([batch(rng, draw) for _ in range(9)], alpha=0.1, rng=0)

    def read(rng, odd):
        return "".join(rng.choice(list("acgt"), 12))

    def graph(rng, odd):
        return nx.path_graph(rng.integers(2, 5))

    for draw, other_form in (read, str.upper), (graph, StoredGraph.like):
        monitor, items = learned(draw), batch(rng, draw)
        assert monitor.check(list(map(other_form, items))).score == monitor.check(items).score


def test_a_ranking_is_named_by_its_order(rng):
    def draw(rng, odd):
        return kernels.Ranking(list(rng.permutation(3)[:1] * (not odd)), alternatives=range(3))

    monitor = km.Monitor.learn([batch(rng, draw) for _ in range(9)], alpha=0.1, rng=0)
    assert "more like 0 > {1, 2} (item" in str(monitor.check(batch(rng, draw, odd=True)))


def test_items_with_a_nan_are_counted(rng):
    *reference, last = rng.normal(size=(21, 40, 3))
    last[:20, 0] = np.nan
    check = km.Monitor.learn(reference, kernel=kernels.Gaussian(), rng=0).check(last)
    assert check.findings[0].message == "A NaN or an infinity is in 50% of items; usually 0%."


def test_another_kind_of_batch_is_refused(rng, monitor):
    strings = km.Monitor.learn([batch(rng, DOMAINS["strings"]) for _ in range(20)], rng=0)
    with pytest.raises(km.InputError, match="is a table"):
        strings.check(pl.DataFrame({"a": [1, 2]}))
    with pytest.raises(km.InputError, match="the batch"):
        strings.check([nx.path_graph(3)])
    with pytest.raises(km.InputError, match="is not a table"):
        monitor.check(["a", "b"])


def test_a_kernel_of_your_own_works_but_is_not_saved(rng, tmp_path):
    kernel = kernels.Function(lambda a, b: float(a[0] == b[0]))
    reference = [batch(rng, DOMAINS["strings"], size=10) for _ in range(9)]
    monitor = km.Monitor.learn(reference, kernel=kernel, alpha=0.1, rng=0)
    assert monitor.check(["z" * 12] * 10).alarm
    with pytest.raises(km.InputError, match="cannot be stored as plain data"):
        monitor.save(tmp_path / "monitor")
    assert not list(tmp_path.iterdir())
