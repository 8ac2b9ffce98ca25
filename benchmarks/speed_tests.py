"""The permutation test's speed, on standard normal data with 10 columns."""

from functools import partial

import numpy as np
from harness import Row, best_time
from joblib.externals.loky import get_reusable_executor

import kernelmean as km

BANDWIDTH = 4.0
GAUSSIAN = km.kernels.Gaussian(BANDWIDTH)
FEW = (4, 16)  # resamples on which the slow peers are timed
EXTRAPOLATED = (
    f"peer's time extrapolated from the best of two runs of {FEW[0]} and {FEW[1]} resamples"
)


def samples(rows, shift=0.0, seed=0):
    x, y = np.random.default_rng(seed).normal(size=(2, rows, 10))
    return x, y + shift


def ours(x, y, resamples, kernel=GAUSSIAN):
    return km.two_sample_test(x, y, kernel, method="permutation", n_resamples=resamples, rng=0)


def numpy_test(x, y, resamples):
    """One Gram matrix and one matrix product, for samples of one size."""
    z, n = np.vstack([x, y]) / BANDWIDTH, len(x)
    halves = (z * z).sum(axis=1) / 2
    gram = z @ z.T
    gram -= halves
    gram -= halves[:, None]
    np.exp(gram, out=gram)
    signs = np.tile(np.repeat([1.0, -1.0], n), (resamples + 1, 1))
    signs[1:] = np.random.default_rng(0).permuted(signs[1:], axis=1)
    squares = np.einsum("ij,ij->i", signs @ gram, signs) / n**2
    return squares[0], np.mean(squares >= squares[0])


def against_numpy(data):
    x, y = samples(5000)
    our_time, result = best_time(lambda: ours(x, y, 999))
    their_time, (square, pvalue) = best_time(
        lambda: numpy_test(x, y, 999), warm_up=lambda: numpy_test(x[:500], y[:500], 99)
    )
    np.testing.assert_allclose(km.mmd(x, y, GAUSSIAN) ** 2, square, rtol=1e-6)
    np.testing.assert_allclose(result.pvalue, pvalue, atol=0.1)
    work = "permutation test, 999 resamples, N = 5,000"
    return Row(work, "NumPy, one Gram matrix and one product", our_time, their_time, 15)


def against_loop(peer, test, kernel, expected):
    """A row for a peer that permutes in a loop, and so costs the same for each resample.

    `test(x, y, resamples)` gives its statistic, and `expected(x, y)` our value for it.
    """
    x, y = samples(2000)
    our_time, _ = best_time(lambda: ours(x, y, 500, kernel))
    warm_up = partial(test, x[:100], y[:100], FEW[0])
    (short, statistic), (long, _) = (
        best_time(partial(test, x, y, count), 2, warm_up=warm_up) for count in FEW
    )
    get_reusable_executor().shutdown(kill_workers=True)  # or this process waits for them to idle
    np.testing.assert_allclose(statistic, expected(x, y), rtol=1e-5)
    if long <= short:
        raise TimeoutError("the machine's noise hides the cost of the peer's further resamples")
    their_time = long + (long - short) / (FEW[1] - FEW[0]) * (500 - FEW[1])
    work = "permutation test, 500 resamples, N = 2,000"
    return Row(work, peer, our_time, their_time, 500, EXTRAPOLATED)


def against_dcor(data):
    from dcor.homogeneity import energy_test

    def test(x, y, resamples):
        return energy_test(x, y, num_resamples=resamples, random_state=0, n_jobs=-1).statistic

    energy = km.kernels.Energy()
    return against_loop("dcor", test, energy, lambda x, y: len(x) * km.mmd(x, y, energy) ** 2)


def against_frouros(data):
    from frouros.callbacks import PermutationTestDistanceBased
    from frouros.detectors.data_drift import MMD
    from frouros.utils.kernels import rbf_kernel

    def test(x, y, resamples):
        permutations = PermutationTestDistanceBased(
            resamples, method="conservative", random_state=0
        )
        detector = MMD(kernel=partial(rbf_kernel, sigma=BANDWIDTH), callbacks=[permutations])
        detector.fit(X=x)
        return detector.compare(X=y)[0].distance

    return against_loop(
        "frouros", test, GAUSSIAN, partial(km.unbiased_mmd_squared, kernel=GAUSSIAN)
    )


def against_hyppo(data):
    from hyppo.ksample import KSample
    from scipy.spatial.distance import pdist, squareform

    energy = km.kernels.Energy()

    def test(x, y, resamples):
        peer = KSample("Dcorr", bias=True)
        return peer.test(x, y, reps=resamples, workers=-1, auto=False, random_state=0).stat

    def distance_correlation(x, y):
        """With the labels: the energy kernel's MMD, over a constant of the pooled rows."""
        distances = squareform(pdist(np.vstack([x, y])))
        distances -= distances.mean(axis=0)
        return km.mmd(x, y, energy) / np.sqrt(2 * (distances - distances.mean(1)[:, None]).std())

    return against_loop("hyppo", test, energy, distance_correlation)


def against_goodpoints(data):
    from goodpoints.ctt import ctt

    def theirs(x, y):
        return ctt(x, y, 4, B=999, lam=BANDWIDTH * 2**0.5, null_seed=0, statistic_seed=0)

    x, y = samples(10_000, shift=0.05)
    our_time, result = best_time(lambda: ours(x, y, 999))
    their_time, approximate = best_time(lambda: theirs(x, y))
    assert result.reject
    assert approximate.rejects
    work = "permutation test, 999 resamples, N = 10,000"
    return Row(work, "goodpoints CTT, g = 4", our_time, their_time, 1, "ours uses the whole kernel")


ROWS = [against_numpy, against_dcor, against_frouros, against_hyppo, against_goodpoints]
