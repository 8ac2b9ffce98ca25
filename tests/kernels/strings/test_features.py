from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kernelmean.data.sample import objects
from kernelmean.kernels.strings.features import is_text, string_dictionary, words_of
from kernelmean.kernels.strings.letters import encode
from kernelmean.kernels.strings.motifs import common_runs, count_runs

STRINGS = st.lists(st.text("abc", max_size=25), min_size=1, max_size=12)


def named(items):
    return {(own.kind, own.name): own for own in string_dictionary(objects(items)).features}


def all_runs(coded, longest):
    return [
        Counter(
            tuple(coded.values[first:end].tolist())
            for first in range(start, start + length)
            for end in range(first + 1, min(first + longest, start + length) + 1)
        )
        for start, length in zip(coded.starts, coded.lengths, strict=True)
    ]


@given(STRINGS, st.integers(1, 6))
def test_the_runs_are_the_common_ones_that_no_longer_run_replaces(strings, longest):
    coded, _ = encode(strings)
    each = all_runs(coded, longest)
    common = {run: count for run, count in sum(each, Counter()).items() if count >= 5}

    def is_replaced(run):
        longer = (count for own, count in common.items() if run in (own[1:], own[:-1]))
        return len(run) > 1 and max(longer, default=0) >= 0.8 * common[run]

    runs = common_runs(coded, longest, 10_000)
    assert sorted(runs) == sorted(run for run in common if not is_replaced(run))
    assert count_runs(coded, runs).tolist() == [[own[run] for own in each] for run in runs]


@given(STRINGS, st.randoms())
def test_the_features_do_not_depend_on_the_order_of_the_strings(strings, random):
    order = random.sample(range(len(strings)), len(strings))
    before, after = named(strings), named([strings[i] for i in order])
    assert list(before) == list(after)
    assert all(np.array_equal(before[key].values[order], after[key].values) for key in before)


def test_an_over_represented_motif_is_among_the_few_that_are_kept(rng):
    strings = ["".join(row) for row in rng.choice(list("ACGT"), (300, 60))]
    strings[:15] = [own[: i + 9] + "GATTACA" + own[i + 16 :] for i, own in enumerate(strings[:15])]
    runs = common_runs(encode(strings)[0], 32, 20)
    assert "GATTACA" in {"".join("ACGT"[code] for code in run) for run in runs}


def test_copies_of_one_message_make_its_words_common():
    features = named(["thanks for your order"] * 9 + ["refund failed again"] * 6)
    assert features["phrase", "refund failed"].values.sum() == 6
    assert named(["yes", "no", "refund"] * 5)["motif", "refund"].values.sum() == 5


def test_positions_count_from_one_and_allow_for_a_string_of_another_length():
    features = named(["AC"] * 6 + ["AG"] * 6 + ["A"])
    assert features["position", "2:G"].values.tolist() == [False] * 6 + [True] * 6 + [False]
    assert ("position", "1:A") not in features


def test_a_term_that_every_item_has_is_measured_by_its_rate():
    feature = named(["AAAC", "AAAAAAAC", "AAGGC"])["letter", "A"]
    assert (feature.values.tolist(), feature.remark) == ([75, 87.5, 40], "per 100 letters")


def test_text_has_words_and_phrases_whatever_their_case():
    texts = [f"{'Top' if i % 2 else 'top'} up number {i}" for i in range(6)] + ["up top", ""]
    features = named(texts)
    assert features["phrase", "top up"].values.tolist() == [True] * 6 + [False] * 2
    assert features["word", "top"].values.sum() == 7
    assert features["statistic", "length"].values.tolist() == list(map(len, texts))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't pay £5, OK?", ["don't", "pay", "£", "5", ",", "ok", "?"]),
        ("हिन्दी भाषा।", ["हिन्दी", "भाषा", "।"]),
        ("l’été «chaud»", ["l’été", "«", "chaud", "»"]),
    ],
)
def test_words(text, words):
    assert words_of(text) == words


def test_text_is_told_from_sequences():
    assert is_text(objects(["a b", "c d", "e", "", "", ""]))
    assert not is_text(objects(["ACGT", "AC GT", "TTTT"]))
    assert not is_text(objects([["a b"], ["c d"]]))
