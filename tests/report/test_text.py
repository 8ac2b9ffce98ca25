import pytest

from kernelmean.report.text import in_lines, label, labels, readable, width

SIDE = "the same words " * 3


@pytest.mark.parametrize(
    "texts",
    [
        [f"{SIDE}{i}{SIDE}" for i in range(30)],
        [f"{SIDE}{i}{SIDE}{j}{SIDE}" for i in "ab" for j in "ab"],
        ["価" * 30 + middle + "格" * 30 for middle in "東西"],
        ["a" * length for length in (19, 20, 21, 5000)],
        ["tab\t", "tab\\t"],
    ],
    ids=["one place", "two places", "wide", "lengths", "escapes"],
)
def test_labels_fit_and_stay_distinct(texts):
    found = labels(texts, 19)
    assert len({found[text] for text in texts}) == len(texts)
    assert max(map(width, found.values())) <= 19


def test_labels_show_where_texts_differ():
    texts = [f"Department of the {side} regional office" for side in ("north", "south")]
    found = labels([*texts, "Head office"], 19)
    assert list(found.values()) == ["Dep…north regiona…", "Dep…south regiona…", "Head office"]


def test_joiners_stay_and_direction_overrides_are_escaped():
    persian = "می\u200cروم"
    assert readable(persian) == persian
    assert readable("a\u202eb\u200cc") == r"a\u202eb\u200cc"


@pytest.mark.parametrize("most", [1, 2, 4])
def test_a_label_fits_in_very_little_room(most):
    assert width(label("価格価格価格", most)) <= most


def test_a_long_label_is_parted_at_a_blank():
    assert in_lines("green tea > black coffee", 14) == ["green tea >", "black coffee"]
    assert in_lines("ACGTACGT", 4) == ["ACGT", "ACGT"]
