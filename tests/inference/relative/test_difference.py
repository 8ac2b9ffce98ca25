import numpy as np
import pytest

import kernelmean as km
from kernelmean import kernels
from kernelmean.embedding.samples import Samples
from kernelmean.inference.relative import values as limits
from kernelmean.inference.relative.difference import Difference, _second_order
from kernelmean.inference.relative.procedure import RelativeTest
from kernelmean.inference.relative.values import KernelValues
from tests.level import simulate_level

KERNEL = kernels.Gaussian(1.5)


def pooled(data, kernel=KERNEL):
    return Samples.of(dict(zip("rxy", data, strict=True)), kernel)


def prepared(data, rng, kernel=KERNEL):
    samples = pooled(data, kernel)
    return KernelValues(samples, rng), samples.split(np.arange(len(samples)))


def by_definition(reference, x, y, kernel):
    to_x, to_y = (km.unbiased_mmd_squared(reference, own, kernel) for own in (x, y))
    return to_x - to_y


def drawn(rng, sizes, shift=0.0, width=1):
    each = zip(sizes, (0, shift, -shift), strict=True)
    return [rng.normal(size=(n, width)) + own for n, own in each]


@pytest.mark.parametrize("held", [0, 100])
@pytest.mark.parametrize("kernel", [KERNEL, kernels.Linear()])
def test_the_estimate_and_its_influences_equal_their_definitions(rng, monkeypatch, kernel, held):
    monkeypatch.setattr(limits, "_HELD_ROWS", held)
    data = [own + 5 for own in drawn(rng, (6, 5, 7), 1.0, width=2)]
    found = Difference.of(*prepared(data, rng, kernel))
    assert found.exact
    assert found.value == pytest.approx(by_definition(*data, kernel))
    for s, own in enumerate(data):
        others = ([*data[:s], np.delete(own, i, 0), *data[s + 1 :]] for i in range(len(own)))
        pseudo = (1 - len(own)) * np.array([by_definition(*rest, kernel) for rest in others])
        assert np.diff(found.influences[s]) == pytest.approx(np.diff(pseudo))


def test_the_second_order_terms_are_unbiased(rng):
    """Under the linear kernel on standard normal rows, ‖C‖² is the number of columns."""
    runs = (prepared(drawn(rng, (8, 6, 10), 1.0, 20), rng, kernels.Linear()) for _ in range(150))
    expected = 20 * sum(2 / (n * (n - 1)) + 4 / (8 * n) for n in (6, 10))
    assert np.mean([_second_order(*run) for run in runs]) == pytest.approx(expected, rel=0.07)


def test_the_error_of_blocks_covers_the_pairs_left_out(rng, monkeypatch):
    data = drawn(rng, (200, 150, 250), width=20)
    whole = Difference.of(*prepared(data, rng, kernels.Gaussian()))
    monkeypatch.setattr(limits, "_EXACT_ROWS", 100)
    values, rows = prepared(data, rng, kernels.Gaussian())
    cut = [Difference.of(values, rows) for _ in range(15)]
    assert not cut[0].exact
    deviation = np.sqrt(np.mean([(own.value - whole.value) ** 2 for own in cut]) + whole.error**2)
    assert 0.7 < np.mean([own.error for own in cut]) / deviation < 1.5


@pytest.mark.parametrize(
    ("sizes", "shift", "width"), [((60, 8, 30), 0, 1), ((12, 15, 30), 0, 8), ((60, 10, 60), 1, 1)]
)
def test_the_level(rng, sizes, shift, width):
    simulate_level(lambda: Difference.of(*prepared(drawn(rng, sizes, shift, width), rng)).pvalue)


def test_the_level_with_bad_rows_that_favour_x(rng):
    trusting = []

    def pvalue():
        reference, x, y = data = drawn(rng, (60, 40, 50), 1.0)
        reference[:6], x[:4], y[:5] = 1.5, -1, -2
        test = RelativeTest.of(pooled(data), (6, 4, 5), rng)
        trusting.append(test.ordinary_pvalue <= 0.05)
        return test.pvalue

    simulate_level(pvalue)
    assert np.mean(trusting) > 0.2


def test_a_copy_of_the_reference_is_closer_with_a_warning(rng):
    reference, other = rng.normal(size=(2, 80, 3))
    with pytest.warns(km.KernelMeanWarning, match="are copies of rows"):
        result = km.closer(reference, reference, other + 1, rng=0)
    assert result.closer == "x"
    assert -1 < result.difference_interval[0] < result.difference_interval[1] < 0
