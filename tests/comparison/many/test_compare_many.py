import json

import numpy as np
import pandas as pd
import pytest

import kernelmean as km
from kernelmean.comparison.many.api import compare_many
from kernelmean.comparison.many.decisions import Decisions


def table(rng, rows=60, shift=0.0):
    return pd.DataFrame({"v": rng.normal(shift, size=rows), "c": rng.choice(list("xyz"), rows)})


@pytest.fixture
def arms(rng):
    return {"ctrl": table(rng), "low": table(rng, 45), "high": table(rng, 80, shift=2)}


def different(result):
    return {own.names for own in result.contrasts if own.verdict == "different"}


def test_the_result_names_the_sample_and_the_column(arms):
    result = compare_many(arms, rng=0)
    assert different(result) == {("ctrl", "high"), ("low", "high")}
    assert (result.verdict, result.stand_out, result.sizes) == (
        "different",
        ("high",),
        (60, 45, 80),
    )
    assert result.pvalue == 0.001 > result.robust_pvalue
    first, (v, c) = result.contrasts[0], result.columns
    assert (first.column, first.effect) == ("v", result.effect)
    assert "median" in first.summary
    assert first.effect_interval[0] < 0.68 < first.effect_interval[1]
    assert (v.name, v.changed, v.stand_out, c.changed) == ("v", True, ("high",), False)
    assert v.raw_pvalue < 1e-9
    assert repr(result).startswith("Different: high differs from each of the 2 other samples")
    found = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (found["type"], found["contrasts"][2]["names"]) == ("many-comparison", ["ctrl", "low"])


def test_the_distances_are_mmds(rng):
    samples, kernel = dict(enumerate(rng.normal(size=(3, 30, 2)))), km.kernels.Gaussian(1.0)
    expected = [[km.mmd(x, y, kernel) for x in samples.values()] for y in samples.values()]
    found = compare_many(samples, kernel, rng=0).distances
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_large_samples_get_approximate_distances(rng, monkeypatch):
    samples = {i: rng.normal(i, size=n) for i, n in enumerate([900, 700, 10])}
    exact = compare_many(samples, rng=0)
    monkeypatch.setattr("kernelmean.comparison.many.distances._EXACT_ROWS", 100)
    monkeypatch.setattr("kernelmean.inference.homogeneity.many.contrasts._PART_ROWS", 300)
    found = compare_many(samples, rng=0)
    assert exact.distances_exact
    assert not found.distances_exact
    np.testing.assert_allclose(found.distances, exact.distances, atol=0.01)
    assert ("0", "1") in different(found)
    assert ("0", "2") in different(found)


def test_one_of_a_hundred_is_found_against_a_control(rng):
    samples = dict(enumerate(rng.normal(size=(100, 50))))
    samples[7] += 2
    result = compare_many(samples, control=3, rng=0)
    assert different(result) == {("3", "7")}
    assert len(result.contrasts) == 99


def test_the_order_of_the_rows_does_not_matter(arms):
    shuffled = {name: own.sample(frac=1, random_state=1) for name, own in arms.items()}
    one, other = compare_many(arms, rng=0), compare_many(shuffled, rng=0)
    assert (one.contrasts, one.columns) == (other.contrasts, other.columns)


def test_bad_rows_are_not_a_difference(rng):
    samples = dict(enumerate(rng.normal(size=(3, 400))))
    samples[1][:80] = 50
    assert compare_many(samples, contamination=0, rng=0).verdict == "different"
    result = compare_many(samples, contamination=0.2, rng=0)
    assert result.verdict == result.contrasts[0].verdict == "inconclusive"
    assert "bad rows (up to 20% of each sample) are not ruled out" in result.summary


def test_the_verdict_never_contradicts_the_contrasts(rng):
    for _ in range(300):
        omnibus, (ordinary, extra, smallest) = rng.random() ** 3, rng.random((3, 3)) ** 4
        found = Decisions.of(omnibus, ordinary, ordinary + extra, smallest / 20, 0.05)
        assert (found.word == "different") == ("different" in found.words)
        assert found.word != "not-detected" or set(found.words) == {"not-detected"}
        assert omnibus <= 0.05 or found.ordinary.min() > 0.05


def test_a_motif_in_strings(rng):
    samples = {i: ["".join(rng.choice(list("ACGT"), 40)) for _ in range(40)] for i in range(4)}
    samples[2] = [own[:15] + "TGACGTCA" + own[23:] for own in samples[2]]
    result = compare_many(samples, control=0, rng=0)
    assert different(result) == {("0", "2")}
    assert result.effect > 0.5
    assert not result.columns


def test_a_correlation_among_many_columns(rng):
    samples = dict(enumerate(rng.normal(size=(3, 250, 12))))
    samples[1][:, 0] = 0.95 * samples[1][:, 5] + 0.31 * samples[1][:, 0]
    result = compare_many(samples, control=0, rng=0)
    assert different(result) == {("0", "1")}
    assert result.effect > 0.2
    assert result.contrasts[0].summary.startswith("0 with 5: rank correlation")


def test_a_change_is_not_put_in_a_contrast_that_shows_none(rng):
    base = rng.normal(size=20)
    samples = {"ctrl": base, "down": base - 0.55, "up": base + 0.55}
    result = compare_many(samples, control="ctrl", rng=0)
    assert {own.verdict for own in result.contrasts} == {"not-detected"}
    [column] = result.columns
    assert (column.changed, column.between, column.summary) == (True, None, "")
    assert "not clearly against ctrl" in result.to_html()


def test_one_huge_weight_leaves_too_few_rows(rng):
    samples = {name: rng.normal(mean, size=100) for name, mean in {"a": 3, "b": 0, "c": 0}.items()}
    weights = rng.uniform(0.5, 2, (3, 100))
    weights[0, 3] = 1e6
    with pytest.warns(km.KernelMeanWarning):
        result = compare_many(samples, weights=weights, rng=0)
    kish = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1)
    assert result.to_dict()["effective_sizes"] == pytest.approx(kish)
    assert "from 1 (in a)" in repr(result)
    assert (result.verdict, result.too_small) == ("inconclusive", True)
    heavy, small = result.notes
    assert "In a, row 4 " in heavy
    assert "too few rows in 'a', given their weights" in small


def test_the_false_discovery_rate_names_more_columns(rng):
    samples = dict(enumerate(rng.normal(size=(3, 30, 20))))
    samples[1][:, :15] += 0.8
    fwer, fdr = (
        sum(own.changed for own in compare_many(samples, correction=how, rng=0).columns)
        for how in ("fwer", "fdr")
    )
    assert fwer < fdr <= 17


def test_groups_and_copies_are_not_independent_evidence(rng):
    samples = {name: np.repeat(rng.normal(size=(25, 2)), 8, axis=0) for name in "abcd"}
    with pytest.warns(km.KernelMeanWarning) as notes:
        assert compare_many(samples, rng=0).verdict == "not-detected"
    assert "Merged 700 duplicate rows" in str(notes[0].message)
    groups = {name: np.arange(200) // 8 + 25 * i for i, name in enumerate("dcba")}
    samples["b"] += 3
    result = compare_many(samples, groups=groups, rng=0)
    assert (result.unit, result.stand_out, len(different(result))) == ("group", ("b",), 3)


def test_counts_are_repeated_rows():
    counts = {"a": [40, 60], "b": [42, 58], "c": [90, 10]}
    tables = {name: pd.DataFrame({"ok": ["no", "yes"], "n": own}) for name, own in counts.items()}
    result = compare_many(tables, counts="n", rng=0)
    assert (result.sizes, result.stand_out, result.counts) == ((100, 100, 100), ("c",), "n")


def test_a_confounder_is_adjusted_for(rng):
    samples = {}
    for name, centre, shift in ("a", 0, 0), ("b", 0.8, 0), ("c", 0, 1):
        z = rng.normal(centre, size=200)
        samples[name] = pd.DataFrame({"z": z, "v": z + rng.normal(shift, 0.5, 200)})
    assert len(different(compare_many(samples, control="a", ignore="z", rng=0))) == 2
    result = compare_many(samples, control="a", adjust="z", rng=0)
    assert different(result) == {("a", "c")}
    assert (result.adjust, result.contrasts[0].column) == (("z",), "v")


def test_paths_are_typed_together(arms, tmp_path):
    for name, own in arms.items():
        own.to_csv(tmp_path / f"{name}.csv", index=False)
    paths = {name: tmp_path / f"{name}.csv" for name in arms}
    result = compare_many(paths | {"again": paths["low"]}, control="ctrl", columns="V", rng=0)
    assert different(result) == {("ctrl", "high")}
    assert result.names[-1] == "again"


def test_row_numbers_and_unshared_columns_are_left_out_once(rng):
    sizes = 30, 40, 50, 90, 95, 99
    samples = {n: table(rng, n).sample(frac=1, random_state=0).assign(n=range(n)) for n in sizes}
    del samples[40]["c"]
    with pytest.warns(km.KernelMeanWarning):
        result = compare_many(samples, rng=0)
    assert [own.name for own in result.columns] == ["v"]
    assert len(result.notes) == 2


def test_samples_that_are_too_small_get_a_note(rng):
    samples = {"a": rng.normal(size=30), "b": rng.normal(size=30), "c": [0.1, 0.2], "d": [9.0]}
    with pytest.warns(km.KernelMeanWarning):
        result = compare_many(samples, rng=0)
    assert (result.verdict, result.too_small, result.names) == ("inconclusive", True, tuple("abc"))
    assert "only 1 row: 'd'" in result.notes[0]
    assert "too few rows in 'c'" in result.notes[1]


ROWS = np.arange(5.0)
THREE = dict.fromkeys("abc", ROWS)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ([ROWS, ROWS], {}, "must map names to samples"),
        ({"a": ROWS}, {}, "two samples or more"),
        ({1: ROWS, "1": ROWS}, {}, "read the same"),
        (dict.fromkeys(range(201), ROWS), {}, "At most 200"),
        (dict.fromkeys(range(50), ROWS[:1]), {}, "have only 1 row"),
        (THREE, {"control": "A"}, "the samples are 'a', 'b', 'c'"),
        (THREE, {"contamination": (0.1, 0.1)}, "contamination must be"),
        (THREE, {"correction": "holm"}, "correction must be"),
        (THREE, {"groups": {"a": ROWS}}, "an array for each sample"),
        (THREE, {"weights": [ROWS, ROWS]}, "must be 3 arrays"),
        (dict.fromkeys(range(17), ROWS), {"weights": [ROWS + 1] * 17}, "at most 120"),
    ],
)
def test_bad_input(samples, options, message):
    with pytest.raises(km.InputError, match=message):
        compare_many(samples, **options)
