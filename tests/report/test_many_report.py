import numpy as np
import pytest

import kernelmean as km
from kernelmean.report.distance_charts import similar_together
from tests.report.pages import AWKWARD, Page


@pytest.mark.parametrize("control", [None, AWKWARD[1]])
def test_names_stay_text(rng, control):
    samples = {name: rng.normal(size=40) + 3 * (name == "_hidden") for name in AWKWARD}
    result = km.compare_many(samples, control=control, rng=0)
    page = Page(result.to_html())
    assert "Different: _hidden differs from" in page.text
    assert AWKWARD[0] in page.text
    assert not {"script", "b onclick"} & {tag for tag, _ in page.tags}
    assert "\x1b" not in page.text + repr(result) + result._repr_html_()
    assert "<script" not in result._repr_html_()
    assert len(page.text) < 20_000
    assert any("distance (MMD)" in text for text in page.picture("_hidden"))


def test_the_bars_are_the_sorted_distances_from_the_control(rng):
    samples = {f"dose {dose}": rng.normal(dose, size=40) for dose in (1, 0, 3, 2)}
    result = km.compare_many(samples, control="dose 0", rng=0)
    (axes,) = result.plot().axes
    assert [own.get_text() for own in axes.get_yticklabels()] == ["dose 3", "dose 2", "dose 1"]
    assert [bar.get_width() for bar in axes.patches] == result.distances[1, [2, 3, 0]].tolist()


def test_similar_samples_become_neighbours():
    places = np.array([0, 10, 1, 11, 2.5])
    ordered = places[similar_together(np.abs(places[:, None] - places))]
    assert ordered.tolist() in (sorted(places), sorted(places, reverse=True))
