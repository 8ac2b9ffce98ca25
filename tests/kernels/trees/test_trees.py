import copy
import math
import pickle
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelmean as km
from kernelmean.data.items import trees as tree_items
from kernelmean.kernels import LabelledTree, Normalized, SubsetTree, Tree, check_kernel
from kernelmean.kernels.trees.kernels import SubtreeFrequencies

KERNELS = [SubsetTree(), LabelledTree(), SubtreeFrequencies()]


def draw(rng, depth=3):
    degree = rng.integers(4 if depth < 3 else 3) if depth else 0
    return Tree(rng.choice(["a", "b"]), [draw(rng, depth - 1) for _ in range(degree)])


def nodes(tree):
    return [tree, *(node for child in tree.children for node in nodes(child))]


def subset_trees(node):
    """The fragments rooted here, each with its number of productions."""
    options = [[(child.label, 0), *subset_trees(child)] for child in node.children]
    return [
        ((node.label, *(part for part, _ in parts)), 1 + sum(size for _, size in parts))
        for parts in (product(*options) if options else [])
    ]


def connected_subtrees(node):
    """The subtrees rooted here, each with its number of nodes."""
    options = [[(None, 0), *connected_subtrees(child)] for child in node.children]
    return [
        ((node.label, *(part for part, size in parts if size)), 1 + sum(size for _, size in parts))
        for parts in product(*options)
    ]


@pytest.mark.parametrize("decay", [0.4, 1.0])
@pytest.mark.parametrize(
    ("kind", "fragments"), [(SubsetTree, subset_trees), (LabelledTree, connected_subtrees)]
)
def test_it_equals_enumeration(rng, kind, fragments, decay):
    sample = [draw(rng) for _ in range(24)]
    found = [Counter(f for node in nodes(tree) for f in fragments(node)) for tree in sample]
    expected = [
        [sum(a[f] * b[f] * decay ** f[1] for f in a.keys() & b.keys()) for b in found]
        for a in found
    ]
    np.testing.assert_allclose(kind(decay)(sample), expected, rtol=1e-12)


def test_subtree_frequencies_equal_their_definition(rng):
    def cut(node, depth):
        return node.label, *(cut(child, depth - 1) for child in node.children if depth)

    sample, expected = [draw(rng, 4) for _ in range(8)], 0
    for depth in (0, 1, 2, 99):
        found = [Counter(cut(node, depth) for node in nodes(tree)) for tree in sample]
        roots = [{u: math.sqrt(n / c.total()) for u, n in c.items()} for c in found]
        expected += np.array([[sum(a[u] * b.get(u, 0) for u in a) for b in roots] for a in roots])
    np.testing.assert_allclose(SubtreeFrequencies()(sample), expected / 4)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_it_passes_the_check(rng, kernel):
    sample = [Tree("a"), *(draw(rng) for _ in range(30))]
    check_kernel(kernel, sample)
    check_kernel(Normalized(kernel), sample)


class LikeNltk(list):
    def label(self):
        return "S"


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_every_form_of_a_tree_is_the_same(kernel):
    tree = Tree("S", [Tree("NP", ["she"]), "runs"])
    forms = [
        "(S (NP she) runs)",
        "( (S\r\n  (NP she) (runs)) )",
        ("S", ("NP", "she"), "runs"),
        ["S", ["NP", "she"], "runs"],
        ("S", [("NP", ["she"]), ("runs", [])]),
        LikeNltk([("NP", "she"), "runs"]),
    ]
    np.testing.assert_allclose(kernel(forms), kernel.evaluate(tree, tree))
    assert kernel([(1, 2, 3)], [("1", "2", "3")]) == kernel(["(1 2 3)"])


def test_a_deep_tree_needs_no_recursion():
    depth = 5000
    text = "".join(f"(n{i} " for i in range(depth)) + "leaf" + ")" * depth
    tree = Tree.parse(text)
    assert repr(tree) == f"<Tree {text}>"
    assert len({tree, pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree)}) == 1
    assert SubsetTree(1.0)([tree]) == depth * (depth + 1) / 2
    assert LabelledTree()([tree]) == (depth + 1) * (depth + 2) / 2


def test_a_comb_of_one_label():
    comb = Tree("a")
    for _ in range(300):
        comb = Tree("a", [comb, Tree("a", ["a"])])
    mirror = Tree("a")
    for _ in range(300):
        mirror = Tree("a", [Tree("a", ["a"]), mirror])
    assert SubsetTree()([comb]) == pytest.approx(SubsetTree()([mirror]))
    assert LabelledTree(0.1)([comb]) == pytest.approx(LabelledTree(0.1)([mirror]))


def test_too_many_nodes_are_refused(monkeypatch):
    monkeypatch.setattr(tree_items, "MOST_NODES", 50)
    monkeypatch.setattr("kernelmean.data.items.brackets.MOST_NODES", 50)
    for item in ["(a" * 51 + ")" * 51, ("a",) * 51]:
        with pytest.raises(km.InputError, match="over 50 nodes"):
            SubsetTree()([item])


LABELS = st.text("ab;é'", min_size=1, max_size=3)
TREES = st.recursive(LABELS.map(Tree), lambda t: st.builds(Tree, LABELS, st.lists(t, max_size=3)))


@given(TREES)
def test_printing_and_parsing_are_inverses(tree):
    assert Tree.parse(str(tree)) == tree


@pytest.mark.parametrize("item", ["(a (b)", "(a))", "a", "", "(a) (b)", None, 3, [], ("a", 0.5)])
def test_an_unsuitable_item_is_named(item):
    with pytest.raises(km.InputError, match="row 1 of y"):
        km.mmd(["(a b)"], ["(a b)", item], SubsetTree())
