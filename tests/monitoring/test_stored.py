"""The saved monitor. Every later release must open the files in `saved/`, so never rewrite them.

The batch files there are synthetic. Those of graphs have attributes, which `compounds.km` has
learned, and which `molecules.km` has not learned and must go on ignoring.
"""

import gzip
import json
import os
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.data.items.graphs import StoredGraph
from kernelmean.kernels.plain import from_plain
from kernelmean.monitoring.stored import file
from kernelmean.monitoring.stored.items import item_from_plain, item_to_plain
from tests.kernels.graphs.molecules import molecules
from tests.monitoring.orders import first, orders

SAVED = Path(__file__).with_name("saved")
EXPECTED = [
    (path.parent, case)
    for path in sorted(SAVED.glob("*/expected.json"))
    for case in json.loads(path.read_text())
]


def test_every_version_of_the_format_has_saved_files():
    assert {folder.name for folder, _ in EXPECTED} == {str(n + 1) for n in range(file.VERSION)}


@pytest.mark.filterwarnings("ignore::kernelmean.KernelMeanWarning")
@pytest.mark.parametrize(("folder", "case"), EXPECTED, ids=[c["batch"] for _, c in EXPECTED])
def test_a_released_monitor_opens_whole_and_gives_its_answers(folder, case, tmp_path):
    monitor = km.Monitor.load(folder / case["monitor"])
    assert monitor.to_dict().items() >= case["described"].items()
    check = monitor.check(folder / case["batch"])
    assert (check.alarm, check.score) == (case["alarm"], pytest.approx(case["score"], rel=1e-3))
    assert [[own.kind, list(own.columns)] for own in check.findings] == case["findings"]
    monitor.update(folder / case["batch"]).save(tmp_path / "updated")
    assert not km.Monitor.load(tmp_path / "updated").check(folder / case["batch"]).alarm


@pytest.mark.parametrize("path", sorted(SAVED.glob("*/kernels.json")), ids=lambda p: p.parent.name)
def test_a_stored_kernel_keeps_its_parameters_and_its_values(path):
    """A monitor's features hold only if its kernels, even their private parameters, do."""
    for case in json.loads(path.read_text()):
        values = from_plain(case["kernel"])(list(map(item_from_plain, case["items"])))
        np.testing.assert_allclose(values, case["values"], rtol=1e-5, err_msg=str(case["kernel"]))


NORMAL = kernels.Normal([0.0], [[2.0]])
ITEMS = [
    (b"ab", {"bytes": "6162"}),
    (["a", 1], {"list": ["a", 1]}),
    (("S", ("NP", "she")), {"tuple": ["S", {"tuple": ["NP", "she"]}]}),
    (frozenset("cab"), {"set": ["a", "b", "c"]}),
    ({"tall": 0.5}, {"mapping": [{"tuple": ["tall", 0.5]}]}),
    (kernels.Tree("S", ["a", "b"]), {"tree": [["S", "a", "b"], [2, 0, 0]]}),
    (kernels.Ranking([2, 1]), {"ranking": [[{"set": [2]}], [1, 2]]}),
    (StoredGraph.like(nx.path_graph(2)), {"graph": [[None, None], [1, 2], False]}),
    (StoredGraph.like(([[0, 1], [0, 0]], "CO")), {"graph": [["C", "O"], [1], True]}),
    (
        StoredGraph.like(nx.MultiDiGraph([(0, 1, {"bond": "ionic", "v": [1, 2]}), (0, 1, {})])),
        {
            "graph": [
                [None] * 2,
                [1, 1],
                True,
                {},
                {"bond": ["ionic", None], "v": [[1, 2], [None] * 2]},
            ]
        },
    ),
    (NORMAL, {"normal": [{"array": [0.0]}, {"array": [[2.0]]}]}),
]


@pytest.mark.parametrize(("item", "plain"), ITEMS)
def test_items_keep_their_stored_form(item, plain):
    assert item_to_plain(item) == plain
    assert item_from_plain(plain) == item


@pytest.mark.parametrize(
    "model",
    [
        kernels.GaussianMixture([0.4, 0.6], [[0], [1]], [[[1]], [[2]]]),
        kernels.HiddenMarkovModel([1, 0], [[0.9, 0.1], [0.2, 0.8]], [NORMAL, NORMAL]),
        kernels.LinearDynamicalSystem([[0.5]], [[1]], [[2]], [[3]], [4], [[5]]),
    ],
)
def test_models_are_stored_whole(model):
    assert item_from_plain(json.loads(json.dumps(item_to_plain(model)))) == model


@pytest.fixture
def saved(monitor, tmp_path):
    monitor.save(tmp_path / "orders.km")
    return tmp_path / "orders.km"


def test_a_loaded_monitor_gives_the_same_answers_and_the_same_file(monitor, saved, tmp_path):
    loaded, batch = km.Monitor.load(saved), orders(30).with_columns(first(40, 0, "count"))
    assert loaded.check(batch).to_dict() == monitor.check(batch).to_dict()
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


def test_a_monitor_of_graphs_keeps_their_attributes(rng, tmp_path):
    monitor = km.Monitor.learn([molecules(rng, 20) for _ in range(7)], alpha=0.125, rng=0)
    monitor.save(tmp_path / "graphs")
    batch = molecules(rng, 20, charge=3.0, double=0.8)
    check = km.Monitor.load(tmp_path / "graphs").check(batch)
    assert check.alarm
    assert check.to_dict() == monitor.check(batch).to_dict()


def test_an_attribute_of_the_wrong_length_is_damage():
    with pytest.raises(ValueError, match="too few or too many values"):
        item_from_plain({"graph": [["C", "O"], [1, 2], False, {"charge": [0.5]}, {}]})


def test_the_monitor_of_a_table_holds_no_ids_and_no_text(saved, days):
    text = gzip.decompress(saved.read_bytes()).decode()
    assert "north" in text
    assert not any(cell in text for name in ("order_id", "note") for cell in days[0][name])


def test_a_cut_or_altered_file_is_refused(saved, rng):
    content = saved.read_bytes()
    places = [
        0,
        *rng.integers(10, len(content), 20),
        len(content) - 1,
    ]  # gzip's header has 10 bytes
    flipped = (content[:i] + bytes([content[i] ^ 16]) + content[i + 1 :] for i in places)
    for damaged in *flipped, *(content[:i] for i in places), b"a,b\n1,2\n":
        saved.write_bytes(damaged)
        with pytest.raises(km.InputError, match="is damaged, or is not a saved monitor"):
            km.Monitor.load(saved)


def price(document):
    return document["batches"][0]["columns"]["price"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda own: own.update(version=2, batches="new"), "saved by a newer kernelmean"),
        (lambda own: own.update(version=0), "damaged"),
        (lambda own: own.update(format="other"), "damaged"),
        (lambda own: own.update(alpha=7), "damaged"),
        (lambda own: own.update(batches=own["batches"][:2]), "damaged"),
        (lambda own: own.pop("layout"), "damaged"),
        (lambda own: own["batches"][0].update(relations=[]), "damaged"),
        (lambda own: own["batches"][0].update(rows="many"), "damaged"),
        (lambda own: own["batches"][0].update(rows=10**400), "damaged"),
        (lambda own: price(own).update(curve=None), "damaged"),
        (lambda own: price(own).update(known=-1), "damaged"),
        (lambda own: price(own)["curve"]["values"].reverse(), "damaged"),
    ],
)
def test_a_file_whose_contents_do_not_fit_is_refused(saved, edit, message):
    document = json.loads(gzip.decompress(saved.read_bytes()))
    edit(document)
    saved.write_bytes(gzip.compress(json.dumps(document).encode()))
    with pytest.raises(km.InputError, match=message):
        km.Monitor.load(saved)


def test_an_absent_or_oversized_file_is_refused(monitor, saved, tmp_path, monkeypatch):
    with pytest.raises(km.InputError, match="Cannot read the monitor"):
        km.Monitor.load(tmp_path / "absent")
    monkeypatch.setattr(file, "MOST_BYTES", 1000)
    with pytest.raises(km.InputError, match="over 1,000 bytes"):
        km.Monitor.load(saved)
    with pytest.raises(km.InputError, match="the limit is 1,000"):
        monitor.save(saved)


def test_an_interrupted_save_leaves_the_file_as_it_was(monitor, saved, monkeypatch):
    before = saved.read_bytes()

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        monitor.update(orders(30)).save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_infinities_and_odd_names_survive(rng, tmp_path):
    batches = {f"\udcff<{day}>": np.append(rng.normal(size=40), [np.inf] * 10) for day in range(20)}
    monitor = km.Monitor.learn(batches)
    monitor.save(tmp_path / "odd")
    loaded = km.Monitor.load(tmp_path / "odd")
    assert loaded.check(np.ones(50)).to_dict() == monitor.check(np.ones(50)).to_dict()
