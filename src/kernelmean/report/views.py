"""Turns a result into a figure, a notebook's display or a report. `core.display` calls these.

Matplotlib is slow to import and a notebook's display does not need it, so it is imported late.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from kernelmean.comparison import wording
from kernelmean.comparison.result import Comparison
from kernelmean.core.errors import InputError
from kernelmean.io.writing import write_text
from kernelmean.propagation.result import Propagation
from kernelmean.report import words
from kernelmean.report.markup import render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS_ON_FIGURE, _COLUMNS_ON_PAGE, _LINES_IN_NOTEBOOK = 9, 12, 10


def figure(result: words.Result) -> Figure:
    from kernelmean.report import canvas, differences, evidence, predictions

    title = words.headline(result)
    if isinstance(result, Propagation):
        return canvas.sheet(title, predictions.Predictions.of(result).all())
    if not isinstance(result, Comparison):
        return canvas.sheet(title, [evidence.picture_of_test(result)])
    if (changed := sum(column.changed for column in result.columns)) > _COLUMNS_ON_FIGURE:
        title += f" Of {changed:,} changed columns, the top {_COLUMNS_ON_FIGURE} are drawn."
    return canvas.sheet(title, differences.Differences.of(result, _COLUMNS_ON_FIGURE).all())


def notebook_html(result: words.Result) -> str:
    if isinstance(result, Comparison):
        facts = wording.figures(result) + wording.findings(result, _LINES_IN_NOTEBOOK)
        lines = [*result.advice, *result.notes[:_LINES_IN_NOTEBOOK]]
    elif isinstance(result, Propagation):
        facts, lines = [], [*result.summary(), *result.notes[:_LINES_IN_NOTEBOOK]]
    else:
        facts, lines = words.facts_of_test(result), []
    return render("notebook.html", headline=words.headline(result), facts=facts, lines=lines)


def page(result: Comparison | Propagation, path: str | os.PathLike[str] | None) -> str:
    """Return the report as one self-contained page, and write it to `path` if that is given."""
    from kernelmean.report import canvas, differences, predictions

    if not isinstance(path, str | os.PathLike | None):
        raise InputError(f"path must be a file's name, such as 'report.html'; got {path!r:.60}.")
    template, pictures = (
        ("comparison.html", differences.Differences.of(result, _COLUMNS_ON_PAGE))
        if isinstance(result, Comparison)
        else ("propagation.html", predictions.Predictions.of(result))
    )
    html = render(template, result=result, pictures=pictures, data_uri=canvas.data_uri)
    if path is not None:
        write_text(Path(path), html)
    return html
