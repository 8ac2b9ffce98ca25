"""The view of a `Comparison`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from kernelmean.comparison.result import Comparison
from kernelmean.report.markup import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS_ON_FIGURE, _COLUMNS_ON_PAGE = 9, 12


def figure(result: Comparison) -> Figure:
    from kernelmean.report import canvas, differences

    pictures = differences.Differences.of(result, _COLUMNS_ON_FIGURE).all()
    title, changed = result.summary, sum(column.changed for column in result.columns)
    if changed > _COLUMNS_ON_FIGURE:
        title += f" Of {changed:,} changed columns, the top {_COLUMNS_ON_FIGURE} are drawn."
    return canvas.sheet(title, pictures)


def notebook_html(result: Comparison) -> str:
    return render("notebook.html", comparison=result, headline=result.summary)


def page(result: Comparison, path: str | os.PathLike[str] | None) -> str:
    from kernelmean.report import differences, pages

    pictures = differences.Differences.of(result, _COLUMNS_ON_PAGE)
    return pages.make_page("comparison.html", result, pictures, path)
