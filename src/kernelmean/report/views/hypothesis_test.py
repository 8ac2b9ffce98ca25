"""The view of a `TwoSampleResult` or an `IndependenceResult`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kernelmean.inference.dependence.hsic import IndependenceResult
from kernelmean.inference.homogeneity.result import TwoSampleResult
from kernelmean.report import words
from kernelmean.report.markup import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure(result: TwoSampleResult | IndependenceResult) -> Figure:
    from kernelmean.report import canvas, evidence

    if isinstance(result, IndependenceResult):
        picture = evidence.null_picture(result.null_distribution, result.statistic, "dependence")
    elif result.null_distribution is None:
        picture = evidence.robustness_picture(result)
    else:
        picture = evidence.null_picture(result.null_distribution, result.statistic, "difference")
    return canvas.sheet(words.headline_of_test(result), [picture])


def notebook_html(result: TwoSampleResult | IndependenceResult) -> str:
    headline, facts = words.headline_of_test(result), words.facts_of_test(result)
    return render("notebook.html", facts=facts, headline=headline)
