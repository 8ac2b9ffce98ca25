import numpy as np
import pytest

from kernelmean.data.sample import objects
from kernelmean.kernels.series.features import join_spans, series_dictionary


def named(series):
    return {own.name: own for own in series_dictionary(objects(series)).features}


def test_the_summaries_match_their_definitions(rng):
    series = [rng.normal(size=(length, 2)).cumsum(axis=0) for length in rng.integers(3, 30, 20)]
    features = named(series)
    for i, values in enumerate(own[:, 1] for own in series):
        centred = values - values.mean()
        expected = {
            "level": values.mean(),
            "spread": values.std(),
            "trend": np.polyfit(np.linspace(0, 1, len(values)), values, 1)[0],
            "autocorrelation": centred[1:] @ centred[:-1] / (centred @ centred),
        }
        found = {name: features[f"channel 2, {name}"].values[i] for name in expected}
        assert found == pytest.approx(expected)


@pytest.mark.parametrize("length", [13, 512])
def test_a_span_is_the_mean_of_the_steps_that_it_names(rng, length):
    series = rng.normal(size=(5, length))
    spans = [own for own in named(series).values() if own.kind == "span"]
    assert len(spans) > length
    for span in spans:
        steps = [int(step) for step in span.name.split()[1].split("–")]
        np.testing.assert_allclose(span.values, series[:, steps[0] - 1 : steps[-1]].mean(axis=1))


def test_series_of_different_lengths_are_stretched():
    features = named([np.arange(4.0), np.arange(8.0), np.arange(2.0)])
    assert features["50–100% of the length"].values.tolist() == [2.5, 5.5, 1]


def test_the_rounding_in_standardised_series_is_no_feature(rng):
    series = rng.normal(size=(30, 20))
    series = (series - series.mean(axis=1, keepdims=True)) / series.std(axis=1, keepdims=True)
    assert {"level", "spread"}.isdisjoint(named(series.round(6)))


def test_spans_that_touch_are_joined_and_a_vaguer_one_is_left_out(rng):
    features = named(rng.normal(size=(5, 32)))
    clearest_first = "steps 5–8", "step 9", "steps 1–16", "step 20", "level"
    joined = join_spans([features[name] for name in clearest_first])
    assert [(own.name, len(pieces)) for own, pieces in joined] == [
        ("level", 1),
        ("steps 5–9", 2),
        ("step 20", 1),
    ]
