"""Batches that are prepared apart give the values of batches prepared together."""

import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import kernelmean as km
from kernelmean import kernels
from kernelmean.kernels.apart import NamedFeatures, prepare_apart, sums_apart
from tests.kernels.built_in import CASES, IDS, graphs, strings, trees


@pytest.mark.parametrize(("kernel", "draw"), CASES, ids=IDS)
@settings(max_examples=15)
@given(seed=st.integers(0, 10**6))
def test_unseen_batches_meet_as_if_they_were_prepared_together(kernel, draw, seed):
    rng = np.random.default_rng(seed)
    kernel, x, y = kernel.fit(draw(rng, 6)), draw(rng, 4), draw(rng, 3)
    a, b, expected = prepare_apart(kernel, x), prepare_apart(kernel, y), kernel(x, y)
    np.testing.assert_allclose(sums_apart(kernel, a, b), expected, atol=1e-10)
    left, right = rng.normal(size=(4, 2)), rng.normal(size=(3, 1))
    found = sums_apart(kernel, a, b, left=left, right=right)
    np.testing.assert_allclose(found, left.T @ expected @ right, atol=1e-9)


@pytest.mark.parametrize(
    ("kernel", "draw"),
    [
        (kernels.WordFrequencies(), strings),
        (kernels.SubtreeFrequencies(), trees),
        (kernels.Normalized(kernels.WeisfeilerLehman()), graphs),
    ],
)
def test_a_batch_of_counts_can_be_reduced_to_its_mean(kernel, draw, rng):
    x, y = draw(rng, 9), draw(rng, 5)
    batch = prepare_apart(kernel, x)
    mean = NamedFeatures(sparse.csr_array(batch.matrix.mean(axis=0)[None]), batch.keys)
    found = sums_apart(kernel, mean, prepare_apart(kernel, y))
    np.testing.assert_allclose(found[0], kernel(x, y).mean(axis=0), atol=1e-12)


def test_fingerprints_are_the_same_in_another_process():
    script = (
        "from kernelmean.kernels import Spectrum; from kernelmean.kernels.apart import *;"
        "print(*prepare_apart(Spectrum(2), ['abc']).keys)"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", script], text=True, env=environment)
    here = prepare_apart(kernels.Spectrum(2), ["abc"]).keys
    assert list(map(int, printed.split())) == here.tolist()


def test_the_users_own_kernels_keep_their_values():
    class Doubled(kernels.Spectrum):
        def tile(self, a, b):
            return 2 * super().tile(a, b)

    for kernel in Doubled(1), kernels.Normalized(Doubled(1)), kernels.Function(str.__eq__):
        batches = prepare_apart(kernel, ["ab", "b"]), prepare_apart(kernel, ["b", "c"])
        np.testing.assert_allclose(sums_apart(kernel, *batches), kernel(["ab", "b"], ["b", "c"]))


def test_what_cannot_be_prepared_apart_is_explained():
    with pytest.raises(km.InputError, match=r"kernel\.fit"):
        prepare_apart(kernels.Gaussian(), [1.0])
    with pytest.raises(km.InputError, match="cannot be matched across batches"):
        prepare_apart(kernels.Spectrum(1), [[object()]])
