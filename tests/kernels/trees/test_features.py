from kernelmean import kernels
from kernelmean.data.sample import objects


def named(*trees):
    """The features of five copies of each tree, with their values on one copy."""
    features = kernels.SubtreeFrequencies()._dictionary(objects(trees * 5)).features
    return {(own.kind, own.name): own.values[: len(trees)].tolist() for own in features}


def test_parses_have_productions():
    features = named("(S (NP she) (VP runs))", "(S (VP (V run) (NP home)))")
    assert features["statistic", "nodes"] == [5, 6]
    assert features["statistic", "leaves"] == [2, 2]
    assert features["statistic", "depth"] == [2, 3]
    assert features["production", "S → NP VP"] == [True, False]
    assert features["production", "VP → V NP"] == [False, True]
    assert features["label", "V"] == [False, True]


def test_phylogenies_have_clades_whatever_their_shape_inside():
    features = named("(((A,B),C),D);", "((B,(C,A)),E);")
    assert {name: has for (kind, name), has in features.items() if kind == "clade"} == {
        "(A, B, C)": [True, True],
        "(A, B)": [True, False],
        "(A, C)": [False, True],
    }
    assert features["taxon", "E"] == [False, True]
