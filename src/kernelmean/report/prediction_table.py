"""The predictions of `kernelmean propagate` as a table, with a row for each node."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from pathlib import Path

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.sample import array_of
from kernelmean.embedding.distributions import Distributions
from kernelmean.embedding.outcomes import scale_in_names
from kernelmean.embedding.weight_rows import runs
from kernelmean.io.writing import Numerals, write_columns
from kernelmean.propagation.files import PropagationInputs
from kernelmean.propagation.result import Propagation

_QUANTILES = (5, 25, 50, 75, 95)
_MOST_LEVELS = 21  # a rating with no more values than this also gets their probabilities

Columns = dict[str, Sequence[object]]


@dataclass(frozen=True)
class PredictionTable:
    """The table. With a `coverage`, it has an interval for numeric ratings, and else `sets`."""

    result: Propagation
    inputs: PropagationInputs
    coverage: float | None
    sets: list[set[Hashable]]

    def write(self, path: Path) -> None:
        """Write the table as CSV. Rows are computed in batches, to bound the memory used."""
        result, nodes, id_name = self.result, np.arange(self.result.node_count), self.inputs.id
        header = ["labelled", "reachable", *self.columns(nodes[:1])]

        def batches() -> Iterator[list[Sequence[object]]]:
            for run in runs(len(nodes), 8 * len(header)):
                masks = result.labelled, result.reachable
                flags = (np.where(mask[run], "true", "false").tolist() for mask in masks)
                yield [result.distributions.index[run], *flags, *self.columns(nodes[run]).values()]

        write_columns(path, [f"{id_name}_id" if id_name in header else id_name, *header], batches())

    def columns(self, nodes: Array, digits: int = 12, most: int | None = None) -> Columns:
        """The columns of these nodes, with at `most` so many for the distribution itself."""
        part = self.result.distributions[nodes]
        own = (self._of_ratings if self.inputs.measures else self._of_classes)(part, digits)
        found = dict(list(own.items())[:most])
        found["evidence"] = _rounded(self.result.evidence[nodes], min(digits, 4))
        if self.coverage is None:
            return found
        if not self.inputs.measures:
            order = {outcome: i for i, outcome in enumerate(self._outcomes)}
            ordered = (sorted(self.sets[node], key=order.__getitem__) for node in nodes)
            return found | {"set": [" | ".join(map(str, chosen)) for chosen in ordered]}
        ends = part.interval(self.coverage).reshape(len(part), 2, -1)
        for j, suffix in enumerate(self._suffixes):
            found[f"low{suffix}"], found[f"high{suffix}"] = (
                _rounded(end, digits) for end in ends[:, :, j].T
            )
        return found

    @cached_property
    def _outcomes(self) -> list[Hashable]:
        return array_of(self.result.distributions.support).tolist()

    @property
    def _suffixes(self) -> list[str]:
        measures = self.inputs.measures
        return [f"_{name}" for name in measures] if len(measures) > 1 else [""]

    def _of_classes(self, part: Distributions, digits: int) -> Columns:
        """The likeliest outcome as the 'prediction', any mean, and the probabilities."""
        columns: Columns = {"prediction": part.mode().tolist()}
        if self.inputs.has_counts and (scale := scale_in_names(part.support)) is not None:
            columns["mean"] = _rounded(part.expect(scale), digits)
        return columns | _probabilities(part, self._outcomes, digits)

    def _of_ratings(self, part: Distributions, digits: int) -> Columns:
        """The mean as the 'prediction', quantiles, and the probabilities if they are few."""
        means = [_rounded(mean, digits) for mean in part.mean().reshape(len(part), -1).T]
        joined = [" ".join(row) for row in zip(*means, strict=True)]
        columns: Columns = {"prediction": means[0] if len(means) == 1 else joined}
        columns |= {f"mean{end}": mean for end, mean in zip(self._suffixes, means, strict=True)}
        levels = part.quantile(np.array(_QUANTILES) / 100).reshape(len(part), len(_QUANTILES), -1)
        for j, suffix in enumerate(self._suffixes):
            for i, q in enumerate(_QUANTILES):
                columns[f"q{q:02}{suffix}"] = _rounded(levels[:, i, j], digits)
        if len(means) > 1 or len(part.support) > _MOST_LEVELS:
            return columns
        names = [str(value).removesuffix(".0") for value in self._outcomes]
        return columns | _probabilities(part, names, digits)


def _probabilities(part: Distributions, names: Sequence[object], digits: int) -> Columns:
    shares = zip(names, part.probabilities().T, strict=True)
    return {f"p_{name}": _rounded(share, digits) for name, share in shares}


def _rounded(values: Array, digits: int) -> Numerals:
    """The values to so many significant digits, each written as Python writes a float."""
    texts = Numerals(map(float.__format__, values.tolist(), repeat(f".{digits}")))
    sizes = np.abs(values)
    # That format takes an exponent sooner than `repr` does, and gives tiny values spurious digits.
    for i in np.flatnonzero((sizes >= 10 ** (digits - 2)) | ((sizes > 0) & (sizes < 1e-300))):
        texts[i] = repr(float(texts[i]))
    return texts
