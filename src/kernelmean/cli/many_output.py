"""Prints a comparison of many samples, and refuses the flags that need only two."""

from collections.abc import Mapping, Sequence

from kernelmean.cli.console import say, show_table
from kernelmean.comparison.many import wording
from kernelmean.comparison.many.result import ManyComparison
from kernelmean.comparison.wording import confidence
from kernelmean.core import phrases
from kernelmean.core.errors import InputError, counted

_SHOWN = 15  # lines of each table
_ONLY_FOR_TWO = {
    "--fail-on": "findings describe a change from one table to another",
    "--outliers": "outliers are listed only when two samples are compared",
    "--margin": "equivalence is shown for one pair of samples at a time",
    "--segments": "segments are searched for a change from one sample to another",
}


def refuse_flags(given: Mapping[str, object]) -> None:
    """Refuse any of these flags that has a value, since they need exactly two samples."""
    for flag, value in given.items():
        if value is not None:
            raise InputError(
                f"{flag} needs two samples, because {_ONLY_FOR_TWO[flag]}. Choose two values of "
                "--by with --levels."
            )


def show_many(result: ManyComparison) -> None:
    say(result.summary)
    say()
    for label, value in wording.figures(result):
        say(f"  {label:<18}{value}")
    _show_contrasts(result)
    _show_columns(result)
    say()
    say(" ".join(result.advice))


def _show_contrasts(result: ManyComparison) -> None:
    contrasts = result.contrasts
    if len(contrasts) > _SHOWN:  # a long list is cut after those in which a test rejects
        found = sum(min(own.pvalue, own.robust_pvalue) <= result.alpha for own in contrasts)
        contrasts = contrasts[: min(max(found, 3), _SHOWN)]
    effects, ordinary, robust = zip(*map(wording.figures_of, contrasts), strict=True)
    table: dict[str, Sequence[str]] = {
        "samples": [" → ".join(own.names) for own in contrasts],
        "verdict": [wording.verdict_of(own) for own in contrasts],
        f"effect ({confidence(result.alpha)})": effects,
        "p": ordinary,
        "robust p": robust,
        "largest change": [wording.change_of(own) for own in contrasts],
    }
    heading = "Contrasts, with p-values adjusted for their number:"
    _show(heading, table, [3, 4], len(result.contrasts))


def _show_columns(result: ManyComparison) -> None:
    changed = [column for column in result.columns if column.changed]
    shown, total = changed[:_SHOWN], counted(len(result.columns), "column")
    table = {
        "column": [own.name for own in shown],
        f"effect ({confidence(result.alpha)})": [wording.column_effect(own) for own in shown],
        "p": [phrases.pvalue(own.pvalue) for own in shown],
        "standing out": [wording.standing_out(own, result) for own in shown],
        "largest change": [wording.largest_change(own, result) for own in shown],
    }
    if changed:
        _show(f"{len(changed):,} of {total} changed:", table, [2], len(changed))
    elif result.columns:
        say()
        say(f"No single column shows a change ({total} compared).")


def _show(
    heading: str, table: Mapping[str, Sequence[str]], right: Sequence[int], total: int
) -> None:
    """Print the columns of the table that are not empty, and count the lines left out of it."""
    say()
    say(heading)
    table = {title: cells for title, cells in table.items() if any(cells)}
    rows = list(zip(*table.values(), strict=True))
    show_table(list(table), rows, right)
    if total > len(rows):
        say(f"  and {total - len(rows):,} more; --json lists them all")
