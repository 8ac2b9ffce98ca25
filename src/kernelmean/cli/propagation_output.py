"""What `kernelmean propagate` prints and writes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kernelmean.cli.console import say, show_table
from kernelmean.core.types import Array
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.weight_rows import runs
from kernelmean.io.writing import write_csv
from kernelmean.propagation.files import PropagationInputs
from kernelmean.propagation.result import Propagation

_QUANTILES = (5, 25, 50, 75, 95)
_MOST_LEVELS = 21  # a rating with no more values than this also gets their probabilities
_SHOWN_ROWS, _SHOWN_COLUMNS = 5, 8


def show_propagation(result: Propagation, loaded: PropagationInputs) -> None:
    """The summary, the labels trusted least, and the first predictions."""
    for line in result.summary():
        say(line)
    least = np.argsort(result.label_weights)[:_SHOWN_ROWS]
    if len(least := least[result.label_weights[least] < 0.99]):
        suspects = [f"{result.labels.index[i]} ({result.label_weights[i]:.2g})" for i in least]
        say(f"Labels with the least weight: {', '.join(suspects)}.")
    rows = np.flatnonzero(~result.labelled)[:_SHOWN_ROWS]
    if not len(rows):
        return
    shown = result.distributions[rows]
    columns = dict(list(_columns(shown, loaded, digits=3).items())[:_SHOWN_COLUMNS])
    cells = zip(shown.index, *columns.values(), strict=True)
    say()
    show_table([loaded.id, *columns], ([str(cell) for cell in row] for row in cells))


def write_predictions(path: Path, result: Propagation, loaded: PropagationInputs) -> None:
    """A row for each node, made a run at a time."""
    distributions = result.distributions
    header = ["labelled", "reachable", *_columns(distributions[:1], loaded)]

    def rows() -> Iterator[Any]:
        for run in runs(len(distributions), 8 * len(header)):
            part = distributions[run]
            flags = (np.where(f[run], "true", "false") for f in (result.labelled, result.reachable))
            yield from zip(part.index, *flags, *_columns(part, loaded).values(), strict=True)

    write_csv(path, [f"{loaded.id}_id" if loaded.id in header else loaded.id, *header], rows())


def _columns(
    part: Distributions, loaded: PropagationInputs, digits: int = 12
) -> dict[str, list[Any]]:
    """The prediction is the likeliest outcome, or the mean of numeric ratings."""

    def rounded(values: Array) -> list[float]:
        return [float(f"{value:.{digits}g}") for value in values.tolist()]

    measures, support = loaded.measures, part.support.tolist()
    columns: dict[str, list[Any]] = {}
    if measures:
        means = [rounded(mean) for mean in part.mean().reshape(len(part), -1).T]
        joined = [" ".join(map(str, row)) for row in zip(*means, strict=True)]
        columns["prediction"] = means[0] if len(means) == 1 else joined
        suffixes = [f"_{name}" for name in measures] if len(means) > 1 else [""]
        columns |= {f"mean{suffix}": mean for suffix, mean in zip(suffixes, means, strict=True)}
        levels = part.quantile(np.array(_QUANTILES) / 100).reshape(len(part), len(_QUANTILES), -1)
        for j, suffix in enumerate(suffixes):
            columns |= {
                f"q{q:02}{suffix}": rounded(levels[:, i, j]) for i, q in enumerate(_QUANTILES)
            }
        if len(measures) > 1 or len(support) > _MOST_LEVELS:
            return columns
        support = [str(value).removesuffix(".0") for value in support]
    else:
        columns["prediction"] = part.mode().tolist()
        if scale := loaded.has_counts and _scale(support):
            columns["mean"] = rounded(part.expect(scale))
    shares = zip(support, part.probabilities().T, strict=True)
    return columns | {f"p_{outcome}": rounded(share) for outcome, share in shares}


def _scale(names: list[str]) -> list[float] | None:
    """The numbers in names that differ by nothing else, such as stars_1 to stars_5."""
    parts = [re.fullmatch(r"(\D*?)((?<!\w)-?\d+(?:\.\d+)?|\d+(?:\.\d+)?)(\D*)", n) for n in names]
    found = [part.groups() for part in parts if part]
    if len(found) < len(names) or len({(before, after) for before, _, after in found}) > 1:
        return None
    return [float(number) for _, number, _ in found]
