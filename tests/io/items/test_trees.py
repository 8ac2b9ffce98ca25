import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelmean import InputError, KernelMeanWarning
from kernelmean.io.items.trees import read_trees
from kernelmean.kernels import Tree

NAMES = st.text("ab' (,", max_size=2)
CLADES = st.lists(st.recursive(NAMES, lambda c: st.lists(c, min_size=1, max_size=3)), min_size=1)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("trees") / "file.tree"

    def read(text):
        path.write_bytes(text.encode())
        return read_trees(path).items

    return read


def newick(clade, step=1, gap=""):
    if isinstance(clade, str):
        return "'" + clade.replace("'", "''") + "'"
    return "(" + f",{gap}".join(newick(child, step, gap) for child in clade[::step]) + f"){gap}"


def unordered(clade):
    if isinstance(clade, Tree):
        return sorted(map(unordered, clade.children), key=str) or clade.label
    return (
        clade.replace(" ", "_")
        if isinstance(clade, str)
        else sorted(map(unordered, clade), key=str)
    )


@given(CLADES, st.sampled_from([" ", "\r\n", "[a, (comment);]"]))
def test_newick_ignores_layout_and_the_order_of_children(read, clade, gap):
    first, second = read(f"\ufeff{newick(clade)};\n\n{newick(clade, -1, gap)};")
    assert first == second
    assert unordered(first) == unordered(clade)


def test_newick_drops_lengths_and_support_values(read):
    with pytest.warns(KernelMeanWarning, match="branch lengths"):
        found = read("[&R] (c:1e-3,('b b':0.1,a:[&x=1] .2)95/0.9:3)root:0;")
    assert found == read("((a,b_b),c)root") == [Tree("root", [Tree("", ["a", "b_b"]), "c"])]


def test_bracketed_trees_ignore_layout(read):
    found = read("\ufeff# sentence 1\r\n( (S (, ,)\r\n\r\n\t(: ;)) )(S(NP a)b)")
    assert list(map(str, found)) == ["(S (, ,) (: ;))", "(S (NP a) b)"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(S a)\n(S (NP a)\n(S b)", "line 2: .* never closed"),
        ("(S a)\n\n(S a))", r"line 3: '\)' is outside"),
        ("words\n(S a)", "line 1: 'words' is outside"),
        ("(a,b);\n(a,(b,c);", "line 2: ';' is out of place"),
        ("(a,b)\n(a,c);", r"line 2: '\(' is out of place"),
        ("(a,\nb c);", "line 2: 'c' is out of place"),
        ("(a:x,b);", "line 1: ':' is out of place"),
        ("('a,b);", "line 1: .* is out of place"),
        ("# nothing\n", "holds no trees"),
    ],
)
def test_a_malformed_file_gets_its_line(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.filterwarnings("ignore:The branch lengths")
@given(st.text("()a,;:1'[] \n", max_size=20))
def test_any_text_is_read_or_refused(read, text):
    try:
        found = read(text)
    except InputError:
        return
    assert {type(tree) for tree in found} == {Tree}


def test_deep_trees_are_read_up_to_the_limit(read, monkeypatch):
    text = "(" * 5000 + "a" + ",b)" * 5000 + ";"
    assert str(read(text)[0]).count("b") == 5000
    monkeypatch.setattr("kernelmean.data.items.newick.MOST_NODES", 10_000)
    with pytest.raises(InputError, match="over 10,000 nodes"):
        read(text)


def test_a_folder_names_trees_by_file(tmp_path):
    with pytest.raises(InputError, match="must end in"):
        read_trees(tmp_path)
    for name, text in {"b.mrg": "(S b)", "a.ptb": "(S a) (S c)", "README.txt": "Hello"}.items():
        (tmp_path / name).write_text(text)
    found = read_trees(tmp_path)
    assert found.ids == ["a.ptb:1", "a.ptb:2", "b.mrg:1"]
    assert list(map(str, found.items)) == ["(S a)", "(S c)", "(S b)"]


def test_real_files(data):
    ids = read_trees(data / "trees/gum").ids
    assert [sum(genre in name for name in ids) for genre in ("_news_", "_academic_")] == [765, 633]


@pytest.mark.parametrize(
    "support", ["'[pp1=0.9]'", "'[q1=0.5;pp1=1.0]'", "'0.9'", "'pp=0.9,bs=80'", "80.5/NA", "95%"]
)
def test_support_values_are_not_labels(read, support):
    assert read(f"((a,b){support},c);") == read("((a,b),c);")


def test_names_beside_support_values_are_kept(read):
    assert read("((a,b)'100.0:Aves',c);") == read("((a,b)Aves,c);") != read("((a,b),c);")
    assert read("((a,b)NA,'[c]');") != read("((a,b),'[c]');") != read("((a,b),);")
