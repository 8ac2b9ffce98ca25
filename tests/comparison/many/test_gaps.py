import numpy as np
import pytest

from kernelmean.comparison.explain.effects import Counts
from kernelmean.comparison.many.effects import Gaps
from kernelmean.data.table.frame import Column

LABELS, PAIR = np.repeat([0, 1], [150, 250]), np.array([[0], [1]])


def columns(rng, shift):
    values = rng.normal(size=400) + shift * LABELS
    yield Column("number", values)
    yield Column("number", values.round())
    yield Column("number", 1.0 * (values > 1))
    yield Column("number", np.where(values < -0.5, np.nan, values))
    yield Column.of_text(map(str, (2 * values).round()))


def test_the_formulas_agree_with_the_simulated_noise(rng):
    for column in columns(rng, 0.8):
        gaps = Gaps.of(column, LABELS, *PAIR)
        counts = Counts.of_columns(column.take(LABELS == 0), column.take(LABELS == 1))
        assert gaps.raw == pytest.approx(counts.raw_distance, abs=0.005)
        assert gaps.noise(0.1) == pytest.approx(counts.noise(0.9), rel=0.25)
        assert gaps.effect(True) == pytest.approx(counts.effect(True), abs=0.03)


@pytest.mark.parametrize(("shift", "effect"), [(0, 0), (1, 0.3829)])
def test_the_interval_covers(rng, shift, effect):
    covered = 0
    for _ in range(200):
        gaps = Gaps.of(next(columns(rng, shift)), LABELS, *PAIR)
        low, high = gaps.interval(gaps.scale, 0.025, 0.025)[:, 0]
        covered += low <= effect <= high
        assert high - low < 0.3
    assert covered >= 186
