from kernelmean.comparison.explain.balance import Balance
from kernelmean.report.balance import love_plot
from kernelmean.report.canvas import data_uri
from tests.report.pages import AWKWARD, Page


def covariate(name, after=0.01):
    effects = {"effect_before": 0.3, "effect_after": 0.02}
    return Balance(name=name, smd_before=0.8, smd_after=after, balanced=after < 0.1, **effects)


def test_names_stay_text_and_long_ones_are_listed():
    picture = love_plot([*map(covariate, AWKWARD)])
    (texts,) = Page(f'<img src="{data_uri(picture)}">').pictures
    assert {AWKWARD[1], AWKWARD[2], "before weighting", "after weighting"} <= set(texts)
    assert "long" * 2000 in picture.cut_names


def test_an_unbalanced_covariate_is_drawn_however_many_there_are():
    picture = love_plot([*(covariate(f"z{i}") for i in range(40)), covariate("last", 0.5)])
    assert "last 0.80 and 0.50" in picture.alt
    assert "Not drawn: 11 more covariates." in picture.remarks
