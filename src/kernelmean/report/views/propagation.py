"""The view of a `Propagation`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from kernelmean.propagation.result import Propagation
from kernelmean.report import words
from kernelmean.report.markup import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure(result: Propagation) -> Figure:
    from kernelmean.report import canvas, predictions

    return canvas.sheet(_headline(result), predictions.Predictions.of(result).all())


def notebook_html(result: Propagation) -> str:
    return render("notebook.html", propagation=result, headline=_headline(result))


def page(result: Propagation, path: str | os.PathLike[str] | None) -> str:
    from kernelmean.report import pages, predictions

    return pages.make_page("propagation.html", result, predictions.Predictions.of(result), path)


def _headline(result: Propagation) -> str:
    return " ".join(words.propagation_headline(result))
