"""Base classes for results that can be drawn.

Each result names its view, a module that is imported only when a picture is asked for. A view has
the functions `figure` and `notebook_html`, and `page` if the result makes a report.
"""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Plottable:
    """A result with a picture, and a display for notebooks."""

    _view: ClassVar[str]

    def plot(self) -> Figure:
        """Draw the result.

        Returns:
            A new Matplotlib figure. It is not registered with pyplot; save it with `savefig`.
        """
        return import_module(self._view).figure(self)

    def _repr_html_(self) -> str:
        return import_module(self._view).notebook_html(self)


class Reportable(Plottable):
    """A result that also makes an HTML report."""

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Make the report, a single HTML page that needs no other file.

        Args:
            path: A file to write the page to. By default nothing is written.

        Returns:
            The text of the page.
        """
        return import_module(self._view).page(self, path)
