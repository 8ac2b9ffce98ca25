import json

import numpy as np
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.design.arguments import design_for
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.family import Family
from kernelmean.inference.homogeneity.options import Options
from kernelmean.inference.homogeneity.ordinary import OrdinaryTest
from tests.level import simulate_level


def sequences(rng, count, alphabet="ACGT", length=40, motif="", share=0.0):
    strings = ["".join(row) for row in rng.choice(list(alphabet), (count, length))]
    for i in range(int(share * count)):
        place = rng.integers(length - len(motif) + 1)
        strings[i] = strings[i][:place] + motif + strings[i][place + len(motif) :]
    return strings


@pytest.mark.parametrize(
    ("alphabet", "motif"), [("ACGT", "TGACGTCA"), ("ACDEFGHIKLMNPQRSTVWY", "KDELW")]
)
def test_a_planted_motif_is_named_once_and_whole(rng, alphabet, motif):
    x, y = sequences(rng, 150, alphabet), sequences(rng, 150, alphabet, motif=motif, share=0.4)
    result = km.compare(x, y, rng=0)
    [feature] = result.features
    shares = [np.mean([motif in own for own in side]) for side in (x, y)]
    assert (feature.name, feature.kind, feature.column) == (motif, "motif", None)
    assert feature.values == pytest.approx(shares)
    assert feature.difference == pytest.approx(shares[1] - shares[0])
    assert feature.effect_interval[0] < 0.4 < feature.effect_interval[1]
    assert result.effect >= feature.effect
    assert motif in result.findings[0].message
    assert f"{motif}, effect" in repr(result)
    assert json.loads(json.dumps(result.to_dict()))["features"][0]["name"] == motif


def test_a_feature_gets_the_figures_of_a_column(rng):
    x, y = (["a" * length for length in rng.integers(20, 40 + more, 60)] for more in (0, 30))
    feature = next(own for own in km.compare(x, y, rng=0).features if own.name == "length")
    [column] = km.compare(list(map(len, x)), list(map(len, y)), rng=0).columns
    assert (feature.effect, feature.difference) == (column.effect, column.difference)
    assert feature.summary == f"in letters: {column.summary}"


def test_a_bump_in_series_is_one_span(rng):
    x, y = rng.normal(size=(2, 60, 24, 1))
    y[:, 8:14] += 1.5
    features = km.compare(x, y, kernels.SeriesSummary(), rng=0).features
    assert [own.name for own in features if own.kind == "span"] == ["steps 9–14"]


def test_a_shift_of_whole_series_is_listed_once(rng):
    x, y = rng.normal(size=(2, 60, 8, 1))
    [feature] = km.compare(x, y + 3, kernels.SeriesSummary(), rng=0).features
    assert feature.name in ("level", "steps 1–8")


def test_a_swap_in_rankings_is_a_preference(rng):
    x, y = np.arange(4) * 2 + rng.normal(size=(2, 100, 4))
    y[:, [1, 2]] = y[:, [2, 1]]
    x, y = ([kernels.Ranking(["ABCD"[j] for j in row.argsort()]) for row in own] for own in (x, y))
    assert km.compare(x, y, rng=0).features[0].name == "B > C"


def test_a_motif_that_only_marks_a_stratum_is_not_named(rng):
    x, y = (sequences(rng, 100, length=12, motif="GATTACA", share=own) for own in (0.2, 0.7))
    sites = [np.arange(100) < count for count in (20, 70)]
    assert km.compare(x, y, rng=0).features[0].name == "GATTACA"
    assert km.compare(x, y, strata=sites, rng=0).features == ()


def test_features_are_named_on_random_splits_no_more_often_than_alpha(rng):
    """The samples are of unequal size, and the features are chosen anew from each pooled one."""

    def pvalue():
        x, y = (sequences(rng, count, "AC", 4) for count in (8, 24))
        samples = Samples.of({"x": x, "y": y}, kernel)
        test = OrdinaryTest(Family.of(samples, [kernel]), design_for(samples), options)
        return min(test.features.pvalues().values())

    kernel = kernels.Spectrum(1)
    options = Options(alpha=0.05, n_resamples=39, contamination=(0, 0), rng=rng)
    simulate_level(pvalue)


@pytest.mark.filterwarnings("ignore:Merged")
def test_the_splice_site_is_named(data):
    lines = (data / "sequences" / "splice.data").read_text().split("\n")
    rows = [[cell.strip() for cell in line.split(",")] for line in lines if line]
    x, y = ([row[2] for row in rows if row[0] == kind][:200] for kind in ("EI", "N"))
    assert {"31:G", "32:T"} == {own.name for own in km.compare(x, y, rng=0).features[:2]}
