from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kernelmean as km
from kernelmean.core.errors import InputError, KernelMeanWarning
from kernelmean.io.items.rankings import match_alternatives, read_preflib
from kernelmean.kernels import Kendall, Ranking


def header(names):
    named = (f"# ALTERNATIVE NAME {number}: {name}\n" for number, name in enumerate(names, 1))
    return f"# NUMBER ALTERNATIVES: {len(names)}\n" + "".join(named)


def read(folder, text, name="x.toi"):
    (folder / name).write_bytes(text.encode())
    return read_preflib(folder / name)


@given(
    st.lists(st.tuples(st.integers(1, 4), st.lists(st.integers(0, 4), min_size=4, max_size=4))),
    st.sampled_from(["", "\ufeff", "\n"]),
    st.sampled_from(["\n", "\r\n", "\r", " \n\n"]),
    st.sampled_from([",", " , "]),
)
def test_reading_gives_back_what_was_written(tmp_path_factory, votes, start, end, comma):
    names = ["tea: green", "é", "#3", "2"]
    text, expected = header(names) + "1: 1,2,3,4\n", [Ranking(names)]
    for count, places in votes:  # place 4 is unranked
        order = [tie for p in range(4) if (tie := [i for i in range(4) if places[i] == p])]
        ties = [comma.join(str(i + 1) for i in tie) for tie in order]
        text += f"{count}: {comma.join(f'{{{tie}}}' if ',' in tie else tie for tie in ties)}\n"
        expected += [Ranking([[names[i] for i in t] for t in order], alternatives=names)] * count
    assert read(tmp_path_factory.mktemp("votes"), start + text.replace("\n", end)).items == expected


@given(st.integers(0, 120), st.integers(0, 5), st.text("{},:# \n019-٣x", max_size=4))
def test_damage_gives_an_input_error_or_rankings(tmp_path_factory, where, cut, junk):
    text = header("abc") + "2: 1,{2,3}\n1: 3\n"
    with suppress(InputError):
        found = read(tmp_path_factory.mktemp("damage"), text[:where] + junk + text[where + cut :])
        assert {item.alternatives for item in found.items} == {frozenset(found.names)}


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("x.toi", "1,2,3", "expected a count and a ranking"),
        ("x.toi", "-1: 1", "expected"),
        ("x.toi", "1: 1 2", "expected"),
        ("x.toi", "1: {1,2", "expected"),
        ("x.toi", "1: 4", "no alternative 4"),
        ("x.toi", "1: 1,{1,2}", "more than once"),
        ("x.toi", f"{10**12}: 1", "limit of 10,000,000 voters"),
        ("x.toi", "# NUMBER VOTERS: many", "whole number"),
        ("x.toi", f"# NUMBER ALTERNATIVES: {10**12}", "over the limit"),
        ("x.toi", "# NUMBER ALTERNATIVES: 2", "Make the two agree"),
        ("x.toi", "# ALTERNATIVE NAME 1: z", "another name"),
        ("x.toc", "1: 1,2", "only 2 of the 3"),
        ("x.soi", "1: {1,2}", "no ties"),
    ],
)
def test_a_malformed_line_is_named(tmp_path, name, line, message):
    with pytest.raises(InputError, match=f"line 7: .*{message}"):
        read(tmp_path, f"{header('abc')}1: 1,2,3\n\n{line}\n", name)


def test_headers(tmp_path):
    assert read(tmp_path, "# NUMBER ALTERNATIVES: 2\n1: 2\n0: 1").items == [Ranking("21")]
    assert read(tmp_path, header("aab") + "1: 2").names == ("a (1)", "a (2)", "b")
    assert read(tmp_path, header("ab").replace(" ", "\xa0") + "1: 2").names == ("a", "b")
    from_zero = "# ALTERNATIVE NAME 0: a\n# ALTERNATIVE NAME 1: b\n1: 1,0"
    assert read(tmp_path, from_zero).items == [Ranking("ba")]
    with pytest.warns(KernelMeanWarning, match="declares 5 voters, but its counts add up to 2"):
        read(tmp_path, header("ab") + "# NUMBER VOTERS: 5\n2: 1")
    for text, message in ("2\n1,a\n2,b\n", "old layout"), (header("ab"), "no rankings"):
        with pytest.raises(InputError, match=message):
            read(tmp_path, text)


def test_two_files_are_matched_by_name_then_by_number(tmp_path):
    first = read(tmp_path, header("abc") + "1: 1,2,3")
    assert match_alternatives(first, read(tmp_path, header("cba") + "1: 3,2")).items == first.items
    renamed = read(tmp_path, header("acd") + "1: 1,2,3")
    with pytest.raises(InputError, match="different alternatives"):
        km.mmd(first.items, renamed.items, Kendall())
    with pytest.warns(KernelMeanWarning, match="matched by number: 'b = c', 'c = d'"):
        assert match_alternatives(first, renamed).items == first.items
    with pytest.raises(InputError, match="3 alternatives and the second 2; only one has 'c'"):
        match_alternatives(first, read(tmp_path, header("ab") + "1: 1"))


def test_real_files(data):
    dots = read_preflib(data / "rankings/dots/00024-00000001.soc").items
    assert (len(dots), dots.count(Ranking(["200", "203", "206", "209"]))) == (795, 74)
    partial, filled = (
        read_preflib(data / f"rankings/apa/00028-00000001.{kind}").items for kind in ("soi", "toc")
    )
    assert Counter(partial) == Counter(filled)
