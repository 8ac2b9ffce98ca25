"""Base classes for results that can be drawn.

The drawing is done in `report`, which is a higher layer. It is imported by name, and only
when a picture is asked for.
"""

from __future__ import annotations

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Plottable:
    """A result with a picture, and a display for notebooks."""

    _views = "kernelmean.report.views"  # the module with its `figure`, `notebook_html` and `page`

    def plot(self) -> Figure:
        """Draw the result.

        Returns:
            A new Matplotlib figure. It is not registered with pyplot; save it with `savefig`.
        """
        return import_module(self._views).figure(self)

    def _repr_html_(self) -> str:
        return import_module(self._views).notebook_html(self)


class Reportable(Plottable):
    """A result that also makes an HTML report."""

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Make the report, a single HTML page that needs no other file.

        Args:
            path: A file to write the page to. By default nothing is written.

        Returns:
            The text of the page.
        """
        return import_module(self._views).page(self, path)
