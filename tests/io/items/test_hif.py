import json
import warnings

import pytest

import kernelmean as km
from kernelmean.io.items.edges import read_hypergraph

PAIR = [{"edge": "e", "node": 1}, {"edge": "e", "node": "b"}]


def load(tmp_path, content):
    path = tmp_path / "graph.json"
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return km.Hypergraph.from_hif(path)


def test_weights_are_read_and_a_node_in_no_edge_is_kept(tmp_path):
    edges = [{"edge": "e", "weight": 2.5}]
    graph = load(tmp_path, {"incidences": PAIR, "nodes": [{"node": "alone"}], "edges": edges})
    assert graph.weights.tolist() == [2.5]
    result = km.propagate(graph, km.Distributions.from_classes(["x"], index=[1]))
    assert result.distributions.index == ("alone", 1, "b")
    assert result.reachable.tolist() == [False, True, True]


def test_what_is_ignored_is_noted(tmp_path):
    incidences = [PAIR[0] | {"direction": "head", "weight": -2}]
    with pytest.warns(km.KernelMeanWarning, match="directions and the incidence weights"):
        load(tmp_path, {"incidences": incidences})


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("{", "not JSON"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        ([], "top level must be an object"),
        ({}, "lacks the field 'incidences'"),
        ({"incidences": [*PAIR, {"edge": 1}]}, r"incidences\[2\] lacks the field 'node'"),
        ({"incidences": [{"edge": 1, "node": True}]}, "a string or an integer"),
        ({"incidences": [], "colour": 1}, "unknown field 'colour'"),
        ({"incidences": [], "edges": [{"edge": 1, "weight": -1}]}, "not negative"),
        ({"incidences": [], "edges": [{"edge": 1, "weight": w} for w in (1, 2)]}, "and also 1"),
    ],
)
def test_refusals_give_the_reason(tmp_path, content, reason):
    with pytest.raises(km.InputError, match=reason):
        load(tmp_path, content)


def test_the_standards_own_examples(data):
    folder = data / "hypergraphs" / "hif"
    real = [path for path in folder.glob("*.json") if "schema" not in path.name]
    with warnings.catch_warnings(action="ignore", category=km.KernelMeanWarning):
        valid = [km.Hypergraph.from_hif(path) for path in [*real, *folder.glob("compliant/*")]]
    invalid = list(folder.glob("non-compliant/*"))
    assert (len(valid), len(invalid)) == (18, 16)
    for path in invalid:
        with pytest.raises(km.InputError, match=r"not valid HIF: .* (has|lacks) "):
            km.Hypergraph.from_hif(path)


def test_edge_lists(tmp_path):
    path = tmp_path / "edges.txt"
    path.write_bytes(b'\xef\xbb\xbfa, "b,c"\r\n\r\nd,a,\r\n')
    assert read_hypergraph(path).edges == [["a", "b,c"], ["d", "a"]]
    path.write_text("a\nb\n")
    with pytest.raises(km.InputError, match="commas between"):
        read_hypergraph(path)


@pytest.mark.parametrize(
    "text",
    ["a b\nb  c d \n", "a;b;\r\nb;c;d\r\n", "a,b\t\nb, c, d", "# mine, by hand\na\tb\nb\tc\td\n"],
)
def test_an_edge_list_as_people_type_it(tmp_path, text):
    path = tmp_path / "edges.txt"
    path.write_bytes(text.encode())
    assert read_hypergraph(path).edges == [["a", "b"], ["b", "c", "d"]]


def test_a_table_of_memberships_is_not_taken_for_pairs(tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text("edge_id,node\n1,1\n1,2\n2,3\n")
    with pytest.raises(km.InputError, match="table of memberships"):
        read_hypergraph(path)
