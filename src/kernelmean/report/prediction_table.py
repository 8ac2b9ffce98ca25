"""The predictions of `kernelmean propagate` as a table, with a row for each node."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import array_of
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.weight_rows import runs
from kernelmean.io.writing import write_csv
from kernelmean.propagation.files import PropagationInputs
from kernelmean.propagation.result import Propagation

_QUANTILES = (5, 25, 50, 75, 95)
_MOST_LEVELS = 21  # a rating with no more values than this also gets their probabilities


def write_predictions(path: Path, result: Propagation, inputs: PropagationInputs) -> None:
    """Write the table as CSV. Rows are computed in batches, to bound the memory used."""
    distributions = result.distributions
    header = ["labelled", "reachable", *prediction_columns(distributions[:1], inputs)]

    def rows() -> Iterator[Sequence[object]]:
        for run in runs(len(distributions), 8 * len(header)):
            part = distributions[run]
            flags = (np.where(f[run], "true", "false") for f in (result.labelled, result.reachable))
            columns = prediction_columns(part, inputs).values()
            yield from zip(part.index, *flags, *columns, strict=True)

    write_csv(path, [f"{inputs.id}_id" if inputs.id in header else inputs.id, *header], rows())


def prediction_columns(
    part: Distributions, inputs: PropagationInputs, digits: int = 12
) -> dict[str, Sequence[object]]:
    """The columns by name. 'prediction' is the likeliest outcome, or the mean rating."""

    def rounded(values: Array) -> list[float]:
        return [float(f"{value:.{digits}g}") for value in values.tolist()]

    measures, support = inputs.measures, array_of(part.support).tolist()
    columns: dict[str, Sequence[object]] = {}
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
        if scale := inputs.has_counts and _scale(support):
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
