"""The pictures of sequences, text, series, graphs, trees, rankings and images."""

import pickle
from functools import cache

import networkx as nx
import numpy as np
import polars as pl
import pytest
from PIL import Image

from kernelmean import kernels
from kernelmean.cli.comparison_output import show_comparison
from kernelmean.report.items import layouts
from kernelmean.report.items.api import gallery_of
from tests.report.pages import AWKWARD, Page, compared

SCRIPT, MATHS, HEBREW = "<script>", r"$\frac{$", "שלום"
ROWS = 16


def sequences(rng, second):
    letters = rng.choice(list("ACGT"), (ROWS, 8))
    letters[:, 2:6] = list("GATC" if second else "TTTT")
    return ["".join(row) for row in letters]


def tokens(rng, second):
    return [[*rng.choice(AWKWARD[:5], 2), MATHS if second else SCRIPT] for _ in range(ROWS)]


def texts(rng, second):
    start = f"Refund {SCRIPT} {MATHS} {HEBREW}" if second else "thanks for the help"
    return [f"{start} {rng.integers(10**6)}" for _ in range(ROWS)]


def series(rng, second):
    return rng.normal(size=(ROWS, 8, 1)) + 9 * second * (np.arange(8) > 5)[:, None]


def graphs(rng, second):
    found = [(nx.cycle_graph if second else nx.path_graph)(n + 3, nx.DiGraph) for n in range(ROWS)]
    for graph in found:
        nx.set_node_attributes(graph, MATHS if second else SCRIPT, "label")
    return found


def parses(rng, second):
    return [kernels.Tree("S", [(MATHS if second else "NP", SCRIPT), str(i)]) for i in range(ROWS)]


def phylogenies(rng, second):
    shape = "((a,c),b,{});" if second else "((a,b),c,{});"
    return [kernels.Tree.parse(shape.format(f"t{i}")) for i in range(ROWS)]


def rankings(rng, second):
    ends = [MATHS, SCRIPT][:: 1 if second else -1]
    return [kernels.Ranking([ends[0], *rng.permutation(list("abc")), ends[1]]) for _ in range(ROWS)]


def images(rng, second):
    pixels = rng.integers(0, 50, (ROWS, 2, 2, 3), dtype=np.uint8) + np.uint8(200 * second)
    return list(map(Image.fromarray, pixels))


def brightness(pictures):
    return [[np.mean(picture), np.std(picture)] for picture in pictures]


@cache
def result_of(make, second=True):
    rng, kernel = np.random.default_rng(1), kernels.Encoded(brightness) if make is images else None
    return compared(make(rng, False), make(rng, second), kernel=kernel)


@pytest.fixture(autouse=True)
def only_the_items(monkeypatch):
    """Leave out the pictures that other tests draw, which take most of the time."""
    for picture in ("_witness", "null_picture", "robustness_picture"):
        monkeypatch.setattr(f"kernelmean.report.differences.{picture}", lambda *_: None)
    monkeypatch.setattr("kernelmean.report.items.features._CHARTS", 1)
    for limit in ("graphs._GRAPHS", "trees._PHYLOGENIES", "trees._PARSES", "images._ACROSS"):
        monkeypatch.setattr(f"kernelmean.report.items.{limit}", 1)


@pytest.mark.parametrize(
    ("make", "title", "alt", "drawn"),
    [
        (sequences, "Positions 1–8", "Sequence logos of", "position (shaded: changed)"),
        (tokens, "Positions 1–3", "Sequence logos of", MATHS),
        (texts, "The changed words in use", "Bar chart of", "100%"),
        (series, "Median curves", "farthest apart at step", "step (shaded: changed)"),
        (graphs, "Typical of y", "A graph of", MATHS),
        (parses, "Typical of y", "A parse tree with 2 leaves", MATHS),
        (phylogenies, "Typical of y", "A phylogeny with 4 leaves", "b"),
        (rankings, "Change, second minus first", f"{MATHS} above ", "+100"),
        (images, "Typical of y", "2 × 2 pixels", None),
    ],
)
def test_each_domain_has_its_plot_and_its_page(make, title, alt, drawn):
    result = pickle.loads(pickle.dumps(result_of(make)))
    assert any(axes.get_title("left").startswith(title) for axes in result.plot().axes)

    html = result.to_html()
    page = Page(html)
    assert "script" not in {tag for tag, _ in page.tags}
    assert all(image["alt"] for image in page.images)
    assert any(alt in image["alt"] for image in page.images)
    assert drawn is None or any(drawn in picture for picture in page.pictures)
    assert "Typical items" in page.text
    for feature in result.features:
        assert f"{feature.kind} {feature.effect:.2f} (" in page.text


def test_changed_words_are_marked_and_typical_texts_are_quoted(capsys):
    result = result_of(texts)
    for html in (result.to_html(), result._repr_html_()):
        assert '<mark class="b">Refund' in html
        assert f"Refund {SCRIPT} {MATHS} {HEBREW}" in Page(html).text
    show_comparison(result)
    assert f"Refund {SCRIPT} {MATHS} {HEBREW}" in capsys.readouterr().out


@pytest.mark.parametrize("make", [sequences, series, rankings])
def test_the_samples_are_drawn_even_if_they_do_not_differ(make):
    result = result_of(make, second=False)
    assert not result.features
    assert gallery_of(result).samples
    if make is series:
        assert "the gaps that you see could be chance" in result.to_html()


def test_a_column_of_text_is_drawn_by_its_words(rng):
    x, y = (pl.DataFrame({"note": texts(rng, own), "n": rng.random(ROWS)}) for own in (False, True))
    result = compared(x, y, types={"note": "text"})
    page = Page(result.to_html())
    assert result.features[0].name in page.pictures[0]
    assert f"note: {result.features[0].name}" in page.text
    assert "As in:" in page.text


@pytest.mark.parametrize(
    "graph",
    [nx.empty_graph(0), nx.empty_graph(9), nx.star_graph(9), nx.Graph([(0, 0), (1, 2), (3, 4)])],
)
def test_nodes_get_distinct_places_within_the_drawing(graph):
    points = layouts.layout(len(graph), np.array(graph.edges).reshape(-1, 2))
    assert np.all(np.abs(points) <= np.array([1, 1 / layouts.SHAPE]) + 1e-9)
    assert len(np.unique(points.round(1), axis=0)) == len(graph)
