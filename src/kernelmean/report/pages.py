"""Filling in a report's template, and saving the page."""

import os
from pathlib import Path

from kernelmean.core.errors import InputError
from kernelmean.io.writing import write_text
from kernelmean.report.canvas import data_uri
from kernelmean.report.markup import render


def make_page(
    template: str, result: object, pictures: object, path: str | os.PathLike[str] | None
) -> str:
    """Return the report as one self-contained page, and write it to `path` if that is given."""
    if not isinstance(path, str | os.PathLike | None):
        raise InputError(f"path must be a file's name, such as 'report.html'; got {path!r:.60}.")
    html = render(template, result=result, pictures=pictures, data_uri=data_uri)
    if path is not None:
        write_text(Path(path), html)
    return html
