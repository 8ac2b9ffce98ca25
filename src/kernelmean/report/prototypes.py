"""The report of `kernelmean prototypes`."""

from pathlib import Path

from kernelmean.core.errors import listing
from kernelmean.learning.compression.prototypes import Prototypes
from kernelmean.report import settings
from kernelmean.report.chosen_rows import ChosenRows
from kernelmean.report.markup import render, saved
from kernelmean.report.names import Names

_MOST_ROWS, _MOST_COLUMNS = 500, 60  # of each table


def page(result: Prototypes, chosen: ChosenRows, seed: int, path: Path) -> None:
    """Write the report as one self-contained page."""
    facts = [("Columns used", listing(chosen.used, _MOST_COLUMNS))] if chosen.used else []
    facts += [
        ("Measure of similarity", settings.kernel_words(result.kernel)),
        ("Seed", settings.seed_words(seed)),
    ]
    html = render(
        "prototypes.html",
        Names([chosen.name, *chosen.columns[:_MOST_COLUMNS]]),
        result=result,
        chosen=chosen,
        headline=f"Prototypes of {chosen.name}",
        facts=facts,
        most_rows=_MOST_ROWS,
        most_columns=_MOST_COLUMNS,
    )
    saved(html, path)
