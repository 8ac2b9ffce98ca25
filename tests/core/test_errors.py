from kernelmean.core.errors import listing


def test_a_long_value_is_visibly_cut_and_keeps_its_ending():
    assert listing(["a" * 80]) == repr("a" * 80)
    shown = listing(["a" * 200 + "_before"])
    assert shown == repr("a" * 50 + "..." + "a" * 20 + "_before")
