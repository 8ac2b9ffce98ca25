"""The summaries and excerpts that a result keeps, against slow and obvious versions."""

import io
import json
import pickle
from collections import Counter
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pytest
from PIL import Image

from kernelmean import kernels
from kernelmean.comparison.overview.domains import domain_overview
from kernelmean.comparison.overview.records import Pool
from kernelmean.data.sample import objects
from kernelmean.kernels.series.features import Channel
from kernelmean.kernels.shared.dictionary import Feature
from tests.report.pages import compared


def changed(name, kind="motif", parts=(), values=(0, 1), holders=()):
    """A changed feature, by default one that is commoner in the second sample."""
    feature = Feature(name, kind, np.zeros(0), parts) if isinstance(name, str) else name
    column = SimpleNamespace(values=np.array(holders))
    return SimpleNamespace(feature=feature, change=SimpleNamespace(values=values), column=column)


def overview(kernel, x, y, features=(), weights=None):
    """The overview of two samples in which every row is listed, by its pooled position."""
    items = objects([*x, *y])
    rows = np.arange(len(items))
    weights = np.ones(len(items)) if weights is None else weights
    sides = rows[: len(x)], rows[len(x) :]
    shares = tuple(weights[side] / weights[side].sum() for side in sides)
    pool = Pool(items, rows, sides, shares, list(features), {row: row for row in rows.tolist()})
    return domain_overview(pool, kernel)


def marks(passage):
    return [(text, side) for text, side in passage.parts if side]


def strings(rng, count, length, alphabet="ACGT"):
    return ["".join(row) for row in rng.choice(list(alphabet), (count, length))]


def repeated(items, counts):
    return [item for item, count in zip(items, counts, strict=True) for _ in range(count)]


def test_letters_and_motifs_are_counted_with_their_weights(rng):
    x, y = [*strings(rng, 9, 25), "", "ACACA"], [*strings(rng, 9, 25), "AC" * 20]
    weights = rng.integers(1, 5, 21)
    features = [changed("23:G", "position"), changed("ACA")]
    found = overview(kernels.Spectrum(), x, y, features, weights)

    assert [own.start for own in found.alignment.stretches] == [20, 0]
    assert found.alignment.changed == (22,)
    shares = np.concatenate([own.shares for own in found.alignment.stretches[::-1]], axis=1)
    for side, sample in enumerate([repeated(x, weights[:11]), repeated(y, weights[11:])]):
        slow = [[np.mean([s[i : i + 1] == c for s in sample]) for c in "ACGT"] for i in range(25)]
        assert shares[side] == pytest.approx(np.array(slow))
        joined = "".join(sample)
        assert found.composition[side] == pytest.approx(
            [joined.count(c) / len(joined) for c in "ACGT"]
        )
        starts = [np.mean([s[i : i + 3] == "ACA" for s in sample]) for i in range(25)]
        assert found.motifs[0].rates[side] == pytest.approx(starts)
    assert found.alignment.gaps == pytest.approx(np.abs(shares[0] - shares[1]).sum(1) / 2, abs=1e-6)


def test_a_long_alignment_keeps_only_the_stretches_that_changed(rng):
    x, y = (strings(rng, 4, 5000, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") for _ in "xy")
    features = [changed(f"{place}:A", "position") for place in (700, 712, 5000, 1)]
    found = overview(kernels.Spectrum(), x, y, features)
    assert [own.start for own in found.alignment.stretches] == [689, 709, 4980, 0]
    assert found.letters[24:] == ("(other)",)
    assert found.alignment.stretches[0].shares.sum(axis=2) == pytest.approx(1)
    assert len(found.alignment.gaps) <= 300


def test_marks_are_on_whole_tokens_and_at_their_own_positions():
    x, y = [["log", "in", "pay", "in"], ["blog", "in", "in", "pay"]], [["a", "b", "c", "d"]]
    features = [changed("log in"), changed("4:in", "position", values=(1, 0))]
    found = overview(kernels.Spectrum(), x, y, features)
    assert marks(found.excerpts[0]) == [("log in", "b"), ("in", "a")]
    assert marks(found.excerpts[1]) == []


def test_words_are_marked_in_any_case_and_a_long_text_is_cut_around_them():
    x, y = (
        ["coffee feels fine", "no top"],
        ["A FEE to Top  up", "so " * 400 + "fee\nnow" + " x" * 200],
    )
    has = [0, 0, 1, 0]
    features = [changed("fee", "word", holders=has), changed("top up", "phrase", holders=has)]
    found = overview(kernels.Spectrum(), x, y, features)
    assert [marks(own) for own in found.excerpts.values()] == [
        [],
        [],
        [("FEE", "b"), ("Top  up", "b")],
        [("fee", "b")],
    ]
    text = "".join(part for part, _ in found.excerpts[3].parts)
    assert (text[0], text[-1], len(text)) == ("…", "…", 302)
    assert "so fee now x" in text
    assert marks(found.examples[1]) == [("Top  up", "b")]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_quartiles_of_series_are_those_of_each_step(rng, weighted):
    x, y = rng.normal(size=(2, 9, 6, 3))
    y[:, :, 2] += 5
    weights = rng.integers(1, 4, 18) if weighted else np.ones(18, dtype=int)
    span = changed(Channel("channel 2, ", np.zeros((1, 6)), 6).span(3, 6))
    found = overview(kernels.GlobalAlignment(), list(x), list(y), [span], weights)

    assert [(own.channel, own.spans) for own in found.bands] == [(1, ((0.5, 1),)), (2, ()), (0, ())]
    method = "averaged_inverted_cdf" if weighted else "linear"
    for side, sample in enumerate([repeated(x, weights[:9]), repeated(y, weights[9:])]):
        slow = np.quantile(np.array(sample)[:, :, 1], [0.25, 0.5, 0.75], axis=0, method=method)
        assert found.bands[0].quartiles[side] == pytest.approx(slow)
    assert found.excerpts[9].values == pytest.approx(y[0][:, [1, 2, 0]])


def test_series_of_unequal_lengths_are_stretched_to_a_common_one():
    x, y = ([np.repeat([0.0, top], n)[:, None] for n in (1, 2, 4)] for top in (1, 3))
    found = overview(kernels.GlobalAlignment(), x, y)
    assert found.length is None
    assert found.bands[0].quartiles[:, 1].tolist() == [[0, 0, 1, 1], [0, 0, 3, 3]]


def test_preferences_count_strict_orders_with_their_weights(rng):
    names = list("ABCDEFGHIJKL")
    orders = [rng.permutation(names)[: rng.integers(3, 13)].tolist() for _ in range(20)]
    rankings = [kernels.Ranking(order, alternatives=names) for order in orders]
    weights, features = rng.random(20), [changed("L > A", "preference", [(0, 11)])]
    found = overview(kernels.Mallows(), rankings[:10], rankings[10:], features, weights)

    def prefers(order, a, b):
        return a in order and (b not in order or order.index(a) < order.index(b))

    slow = np.array(
        [[[prefers(o, a, b) for b in found.names] for a in found.names] for o in orders]
    )
    for side, rows in enumerate([slice(10), slice(10, 20)]):
        assert found.preferences[side] == pytest.approx(np.average(slow[rows], 0, weights[rows]))
    assert (len(found.names), found.alternatives) == (10, 12)
    assert [(found.names[i], found.names[j]) for i, j in found.changed] == [("L", "A")]
    assert found.excerpts[0].quote.startswith(" > ".join(orders[0][:3]))


def nodes(node):
    return [node, *(own for child in node.children for own in nodes(child))]


def test_a_small_parse_is_kept_whole_and_a_large_one_is_folded():
    small = "(S (NP (DT the) (NN cat)) (VP ran))"
    deep, wide = "(S " * 3000 + "end" + ")" * 3000, "(S " + "(NP word) " * 3000 + ")"
    found = overview(
        kernels.SubsetTree(), [small], [deep, wide], [changed("NP → DT NN", "production")]
    )
    kept = nodes(found.excerpts[0].root)
    assert [own.label for own in kept] == ["S", "NP", "DT", "the", "NN", "cat", "VP", "ran"]
    assert [own.label for own in kept if own.side or own.folded] == ["NP"]
    assert [len(nodes(found.excerpts[row].root)) for row in (1, 2)] == [15, 1]
    assert nodes(found.excerpts[1].root)[-1].folded == "end"


def test_a_large_phylogeny_is_opened_down_to_a_changed_clade():
    clades = [f"t{i}" for i in range(512)]
    while clades[1:]:
        clades = [f"({a},{b})" for a, b in zip(clades[::2], clades[1::2], strict=True)]
    tree = clades[0] + ";"
    found = overview(kernels.SubsetTree(), [tree], [tree], [changed("(t300, t301)", "clade")])
    kept = nodes(found.excerpts[0].root)
    tips = [own for own in kept if not own.children]
    assert len(tips) == 25
    assert sum(int(own.folded.split()[0]) if own.folded else 1 for own in tips) == 512
    assert [[child.label for child in own.children] for own in kept if own.side] == [
        ["t300", "t301"]
    ]


def test_a_small_graph_is_kept_whole_and_a_large_one_is_cut_to_a_connected_piece():
    small = nx.Graph([(0, 1, {"bond": "single"}), (1, 2, {"bond": "double"})])
    nx.set_node_attributes(small, dict(enumerate("CNO")), "label")
    found = overview(kernels.Attributed(), [nx.path_graph(900), small], [nx.complete_graph(70)])
    path, piece, dense = found.excerpts.values()
    bonds = [(*(piece.node_labels[end] for end in edge),) for edge in piece.edges]
    assert dict(zip(bonds, piece.edge_labels, strict=True)) == {
        ("C", "N"): "single",
        ("N", "O"): "double",
    }
    assert (path.quote, len(path.node_labels), len(path.edges)) == (
        "900 nodes and 899 edges",
        60,
        59,
    )
    assert Counter(dense.edges.ravel().tolist()) == dict.fromkeys(range(25), 24)


def test_a_thumbnail_is_small_and_keeps_no_metadata():
    image = Image.new("RGB", (600, 300), "red")
    image.info["icc_profile"] = b"private"
    found = overview(kernels.Delta(), [image], [np.zeros((4, 4, 3), np.uint8)])
    small = Image.open(io.BytesIO(found.excerpts[0].png))
    assert (small.size, small.getpixel((0, 0)), small.info) == ((128, 64), (255, 0, 0), {})
    assert found.excerpts[1].quote == "4 × 4 pixels"


@pytest.mark.parametrize("role", ["weights", "counts"])
def test_a_result_quotes_its_own_rows_and_keeps_no_others(rng, role):
    x, y = strings(rng, 40, 12, "AACG"), strings(rng, 40, 12, "TTCG")
    weights = rng.integers(0, 3, (2, 40))
    result = compared(x, y, **{role: tuple(weights)})
    stored = pickle.dumps(result)
    kept = pickle.loads(stored)._overview

    assert result.typical
    listed = {
        {"a": x, "b": y}[row.sample][row.row - 1]: row for row in result.typical + result.outliers
    }
    assert all(kept.quote(row) == item for item, row in listed.items())
    assert {item for item in x + y if item.encode() in stored} == set(listed)
    assert not any(item in json.dumps(result.to_dict()) for item in listed)
    joined = "".join(repeated(x, weights[0]))
    assert kept.composition[0] == pytest.approx([joined.count(c) / len(joined) for c in "ACGT"])
