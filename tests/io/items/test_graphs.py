import gzip
from contextlib import suppress
from xml.sax.saxutils import escape

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelmean.core.errors import InputError, KernelMeanWarning
from kernelmean.data.items.graphs import StoredGraph
from kernelmean.io.items.graphml import read_graphml
from kernelmean.io.items.tu import is_tu, read_tu
from kernelmean.kernels import ShortestPath, WeisfeilerLehman

TU = {
    "A": "1, 2\n2, 1\n3, 4\n4, 3\n4, 5\n5, 4\n",
    "graph_indicator": "1\n1\n2\n2\n2\n",
    "node_labels": "0\n1\n0\n0\n2\n",
    "graph_labels": "1\n-1\n",
}
HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="n" for="node" attr.name="label"><default>C</default></key>
<key id="g" for="graph" attr.name="class"/>
"""
SAVINGS = st.tuples(st.sampled_from(["", "\ufeff", "\n"]), st.sampled_from(["\n", "\r\n", "\n \n"]))


@st.composite
def labelled_graphs(draw):
    labels = draw(st.lists(st.sampled_from(["0", "1", "é<&"]), min_size=1, max_size=5))
    node = st.integers(0, len(labels) - 1)
    return labels, sorted({tuple(sorted(e)) for e in draw(st.lists(st.tuples(node, node)))})


def stored(labels, edges=(), arrows=(), **attributes):
    arcs = sorted({*edges, *((v, u) for u, v in edges), *arrows})
    return StoredGraph.of(labels, np.array(arcs, int).reshape(-1, 2), bool(arrows), **attributes)


def save(path, text, saving=("", "\n")):
    path.write_bytes((saving[0] + text.replace("\n", saving[1])).encode())
    return path


def write_tu(folder, files, saving=("", "\n")):
    for role, text in files.items():
        save(folder / f"X_{role}.txt", text, saving)
    return folder


@given(st.lists(labelled_graphs(), max_size=4), SAVINGS)
def test_both_formats_give_back_what_was_written(tmp_path_factory, graphs, saving):
    folder, files, body, first = tmp_path_factory.mktemp("graphs"), dict.fromkeys(TU, ""), "", 1
    graphs = [*graphs, (["0", "1"], [(0, 1)])]
    for number, (labels, edges) in enumerate(graphs, 1):
        files["A"] += "".join(f"{u + first}, {v + first}\n" for u, v in edges)
        files["graph_indicator"] += f"{number}\n" * len(labels)
        files["node_labels"] += "".join(f"{label}\n" for label in labels)
        files["graph_labels"] += f"{number % 2}\n"
        first += len(labels)
        body += f'<graph edgedefault="undirected">\n<data key="g">{number % 2}</data>\n'
        body += "".join(f'<edge source="v{u}" target="v{v}"/>\n' for u, v in edges)
        for node, label in enumerate(labels):
            body += f'<node id="v{node}">\n<data key="n">{escape(label)}</data></node>\n'
        body += "</graph>\n"
    xml = save(folder / "x.graphml", f"{HEAD}{body}</graphml>\n", saving)
    for found in read_tu(write_tu(folder, files, saving)), read_graphml(xml):
        assert found.items == [stored(*graph) for graph in graphs]
        assert found.ids == [str(number + 1) for number in range(len(graphs))]
        assert found.classes == files["graph_labels"].split()


@given(st.integers(0, 400), st.integers(0, 9), st.text('<>/"=&, \n01-.x', max_size=4))
def test_damage_gives_an_input_error_or_graphs(tmp_path_factory, where, cut, junk):
    def damaged(text):
        return text[: where % len(text)] + junk + text[where % len(text) + cut :]

    folder = tmp_path_factory.mktemp("damage")
    xml = HEAD + '<graph><node id="a"><data key="n">N</data></node><edge source="a" target="a"/>'
    with suppress(InputError, KernelMeanWarning):
        found = read_graphml(save(folder / "x.graphml", damaged(xml + "</graph></graphml>")))
        assert WeisfeilerLehman()(found.items).shape == (1, 1)
    for role in TU:
        with suppress(InputError, KernelMeanWarning):
            found = read_tu(write_tu(folder, TU | {role: damaged(TU[role])}))
            assert len(WeisfeilerLehman()(found.items)) == len(found.classes)


@pytest.mark.parametrize(
    ("role", "text", "message"),
    [
        ("A", "1, 2\n\n2, x\n", "X_A.txt, line 3: expected the numbers of two nodes"),
        ("A", "1, 2, 3\n", "line 1: expected"),
        ("A", "1, 2\n1.5, 2\n", "line 2: expected"),
        ("A", "1, 2\n0, 1\n", "line 2: there is no node 0"),
        ("A", f"1, {10**30}\n", "line 1: expected"),
        ("A", "\n1, 2\n2, 3\n", "line 3: this edge joins graph 1 to graph 2"),
        ("graph_indicator", f"1\n1\n2\n2\n{10**12}\n", "line 5: .* where graph 3 should"),
        ("graph_indicator", "\n", "is empty"),
        ("node_labels", "1\n", "1 line, but the data set has 5 nodes"),
        ("edge_labels", "1\n", "1 line, but the data set has 6 edges"),
        ("node_attributes", "1, 2\n" * 4 + "1\n", "line 5: expected 2 numbers"),
        ("edge_attributes", "1\n\nx\n" * 3, "line 3: expected 1 number, but found 'x'"),
        ("graph_labels", "1\n2\n3\n", "3 lines, but the data set has 2 graphs"),
    ],
)
def test_malformed_tu_files(tmp_path, role, text, message):
    with pytest.raises(InputError, match=message):
        read_tu(write_tu(tmp_path, TU | {role: text}))


def test_finding_a_tu_data_set(tmp_path):
    assert not is_tu(save(tmp_path / "group_A.txt", "ACGT\n"))
    with pytest.raises(InputError, match="not a TU data set"):
        read_tu(tmp_path)
    save(tmp_path / "Y_graph_indicator.TXT", "2\n1\n2\n")
    (tmp_path / "Y_A.txt.gz").write_bytes(gzip.compress(b"3 1\n"))
    assert is_tu(write_tu(tmp_path, TU))
    with pytest.raises(InputError, match="'X', 'Y'"):
        read_tu(tmp_path)
    found = read_tu(tmp_path / "Y_A.txt.gz")
    assert found.items == [stored([None]), stored([None, None], [(0, 1)])]
    assert found.classes is None


def test_an_empty_list_of_edges_gets_a_warning(tmp_path):
    with pytest.warns(KernelMeanWarning, match="no graph has an edge"):
        assert read_tu(write_tu(tmp_path, TU | {"A": ""})).items[0] == stored(["0", "1"])


def test_a_list_of_edges_that_is_cut_short_gets_a_warning(tmp_path):
    edges = "".join(f"{2 * i + 1}, {2 * i + 2}\n" for i in range(6))
    owners = "".join(f"{i}\n{i}\n" for i in range(1, 10))
    with pytest.warns(KernelMeanWarning, match="up to 6 of 9"):
        read_tu(write_tu(tmp_path, {"A": edges, "graph_indicator": owners}))


def test_mutag(data):
    found = read_tu(data / "graphs" / "MUTAG")
    assert {own.name for graph in found.items for own in graph.edge_attributes} == {"label"}
    assert (len(found.items), found.classes.count("1")) == (188, 125)
    assert sum(len(graph.labels) for graph in found.items) == 3371


def test_a_folder_of_files_from_networkx(tmp_path):
    graphs = [nx.path_graph(4), nx.DiGraph([(0, 1), (1, 2)]), nx.star_graph(3)]
    for number, graph in enumerate(graphs):
        nx.set_node_attributes(graph, {node: node % 2 for node in graph}, "label")
        nx.write_graphml(graph, tmp_path / f"{number}.graphml{'.gz' * (number == 2)}")
    found = read_graphml(tmp_path)
    assert found.ids == ["0.graphml", "1.graphml", "2.graphml.gz"]
    for kernel in WeisfeilerLehman(), ShortestPath():
        np.testing.assert_array_equal(kernel(found.items), kernel(graphs))


def test_defaults_drawings_and_encodings(tmp_path):
    body = (
        '<graph id="G" edgedefault="directed"><node id="a"><data key="g"><y:node xmlns:y="y"/>'
        '</data></node><node id="b"><data key="n">é</data></node><edge source="a" target="b"/>'
        '<edge source="a" target="a" directed="false"/></graph></graphml>'
    )
    path = tmp_path / "x.graphml"
    for declared, used, told in ("UTF-16", "utf-16", None), ("UTF-8", "cp1252", "cp1252"):
        path.write_bytes((HEAD.replace("UTF-8", declared) + body).encode(used))
        with pytest.warns(KernelMeanWarning, match="Ignored the drawings"):
            found = read_graphml(path, told)
        assert (found.items, found.ids) == ([stored(["C", "é"], [(0, 0)], [(0, 1)])], ["G"])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<graph>\n<node id="a">\n</graph>', "line 8: not valid XML"),
        ('<graph>\n<edge source="a" target="b"/>\n</graph>', "line 7: this graph has no node 'a'"),
        ('<graph><node id="a"/>\n<node id="a"/></graph>', "line 7: node 'a' appears twice"),
        ("<graph><node/></graph>", "<node> has no id"),
        ('<node id="a"/>', "cannot stand inside <graphml>"),
        ('<graph><data key="z"/></graph>', "declares 'z'"),
        ('<graph><node id="a"><graph/></node></graph>', "nested graphs"),
        ("<graph><hyperedge/></graph>", "hyperedges"),
        ("<desc>" * 1000, "limit of 100"),
        ("", "holds no <graph>"),
    ],
    ids=lambda value: value[:30],
)
def test_malformed_graphml(tmp_path, body, message):
    with pytest.raises(InputError, match=message):
        read_graphml(save(tmp_path / "x.graphml", f"\n{HEAD}{body}</graphml>"))


def test_entities_are_refused(tmp_path):
    text = '<!DOCTYPE graphml [\n<!ENTITY a "x">]><graphml><graph id="&a;"/></graphml>'
    with pytest.raises(InputError, match="line 2: XML entities"):
        read_graphml(save(tmp_path / "x.graphml", text))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda graph: graph.graph.update(energy=1.5), "Ignored 'energy' of the graphs"),
        (lambda graph: graph.graph.update({"class": "a"}), "Only 1 of the graphs"),
    ],
)
def test_what_is_left_unread_gets_a_warning(tmp_path, change, message):
    graph = nx.MultiGraph(nx.path_graph(3))
    nx.write_graphml(graph, tmp_path / "a.graphml")
    change(graph)
    nx.write_graphml(graph, tmp_path / "b.graphml")
    with pytest.warns(KernelMeanWarning, match=message):
        read_graphml(tmp_path)


def test_forms_that_networkx_alone_would_refuse_or_retype(tmp_path):
    text = """<graphml><key id="Label" for="node" attr.type="int"/><key id="self" for="node"/>
    <key id="c" attr.name="class"><default>inactive</default></key>
    <graph><node id="a" yfiles.foldertype="group"><data key="Label"> 07 </data><port name="p"/>
    </node><node id="b"><data key="self">x</data></node><node id="c"/>
    <edge source="a" target="b"/><edge source="b" target="c" directed="true"/></graph></graphml>"""
    found = read_graphml(save(tmp_path / "x.graphml", text))
    others = {"self": [None, "x", None]}
    assert found.items == [stored(["07", None, None], [(0, 1)], [(1, 2)], of_nodes=others)]
    assert found.classes == ["inactive"]


def test_tu_attributes_of_whole_graphs_are_named(tmp_path):
    with pytest.warns(KernelMeanWarning, match="Ignored .*X_graph_attributes.txt"):
        read_tu(write_tu(tmp_path, TU | {"graph_attributes": "1\n2\n"}))


def test_tu_attributes_follow_their_nodes_and_edges(tmp_path):
    files = {
        "A": "4, 3\n1, 2\n2, 1\n4, 5\n1, 2\n4, 5\n",  # a repeated line, and a parallel edge
        "edge_labels": "a\nb\nb\nc\nb\nd\n",
        "edge_attributes": "0.5\n1\n1\n2\n1\n3\n",
        "node_attributes": "".join(f"{node}, {node / 4}\n" for node in range(5)),
    }
    first, second = nx.MultiGraph(), nx.MultiGraph()
    for node, label in enumerate("01002"):
        (first if node < 2 else second).add_node(node, label=label, attribute=[node, node / 4])
    first.add_edge(0, 1, label="b", attribute=1)
    for u, v, label, number in (2, 3, "a", 0.5), (3, 4, "c", 2), (3, 4, "d", 3):
        second.add_edge(u, v, label=label, attribute=number)
    found = read_tu(write_tu(tmp_path, TU | files))
    assert found.items == [StoredGraph.like(first), StoredGraph.like(second)]


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph])
def test_graphml_keeps_every_attribute(tmp_path, kind):
    graph = nx.path_graph(3, kind)
    graph.add_node(0, Element="C", charge=-0.25, ring=True)
    graph.add_node(2, Element="Na", charge=2.0, ring=False)
    graph.add_edge(1, 0, label="double", weight=2.5)
    nx.write_graphml(graph, tmp_path / "x.graphml")
    assert read_graphml(tmp_path / "x.graphml").items == [StoredGraph.like(graph)]


def test_graphml_defaults_and_mixed_edges_keep_their_attributes(tmp_path):
    text = """<graphml><key id="bond" for="edge"><default>single</default></key><graph>
    <node id="a"/><node id="b"/><edge source="a" target="b"><data key="bond">double</data></edge>
    <edge source="b" target="b" directed="true"/></graph></graphml>"""
    bonds = {"bond": ["double", "double", "single"]}
    expected = stored([None, None], [(0, 1)], [(1, 1)], of_arcs=bonds)
    assert read_graphml(save(tmp_path / "x.graphml", text)).items == [expected]


def test_equal_numbers_are_equal_labels(tmp_path):
    for name, labels in {"a": [1, 10, 0], "b": [1.0, 10.0, 0.0], "c": ["1.00", "10", "0."]}.items():
        graph = nx.path_graph(3)
        nx.set_node_attributes(graph, dict(enumerate(labels)), "label")
        nx.write_graphml(graph, tmp_path / f"{name}.xml")
    save(tmp_path / "notes.xml", "<notes/>")
    found = read_graphml(tmp_path)
    assert [graph.labels for graph in found.items] == [("1", "10", "0")] * 3
    assert found.files == [str(tmp_path / f"{name}.xml") for name in "abc"]
    floats = read_tu(write_tu(tmp_path, TU | {"node_labels": "0.0\n1.0\n0\n0\n2\n"}))
    assert floats.items[0].labels == ("0", "1")
