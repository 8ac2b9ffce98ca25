"""A comparison types, stacks and prepares its data once, as a profiler's call counts show."""

import cProfile
import pstats
from collections import Counter

import numpy as np
import polars as pl
import pytest

import kernelmean as km
from kernelmean import kernels


def calls_in_compare(*arguments):
    """How often each of our functions is called, by name."""
    profile, counts = cProfile.Profile(), Counter()
    profile.runcall(km.compare, *arguments, rng=0)
    for (file, _, name), (count, *_) in pstats.Stats(profile).stats.items():
        if file.startswith(km.__path__[0]):
            counts[name] += count
    return counts


@pytest.mark.parametrize("from_files", [False, True])
def test_tables_are_typed_stacked_and_prepared_once(from_files, rng, tmp_path):
    samples = [
        pl.DataFrame({"v": rng.normal(mean, 1, 80), "kind": rng.choice(["a", "b"], 80)})
        for mean in (0, 1)
    ]
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    for table, path in zip(samples, paths, strict=True):
        table.write_csv(path)
    calls = calls_in_compare(*(paths if from_files else samples))
    steps = ["type_tables", "stack_frames", "nonfinite_rows", "choose", "prepare"]
    assert {step: calls[step] for step in steps} == dict.fromkeys(steps, 1)


def test_arrays_are_stacked_and_prepared_once(rng):
    calls = calls_in_compare(*rng.normal(size=(2, 80, 3)))
    steps = ["stack", "nonfinite_rows", "choose", "prepare"]
    assert {step: calls[step] for step in steps} == dict.fromkeys(steps, 1)


def test_a_kernel_that_needs_no_centring_is_prepared_once(rng):
    x, y = (["".join(row) for row in rows] for rows in rng.choice(list("ACGT"), (2, 40, 30)))
    assert calls_in_compare(x, y, kernels.Spectrum(2))["prepare"] == 1


def test_a_column_with_merged_duplicates_is_described_once(rng):
    x, y = (np.repeat(values, 3) for values in rng.normal(size=(2, 100)))
    with pytest.warns(km.KernelMeanWarning, match="Merged"):
        assert calls_in_compare(x, y)["_numbers"] == 1
