"""Mixes the estimates of a conditional distribution by their held-out score (stacking)."""

from dataclasses import dataclass, field
from typing import Self, get_args

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array
from kernelmean.data.sample import Sample
from kernelmean.embedding.simplex import nearest_mixture
from kernelmean.embedding.weight_rows import WeightRows, runs
from kernelmean.learning.scalar.estimates import BinnedEmbedding, Neighbours, Part, rearranged
from kernelmean.learning.scalar.location_scale import LocationScale

PARTS: tuple[Part, ...] = get_args(Part)

_SCORED_ROWS = 1500
_ROW_CELLS = 2**14  # about the most numbers that are held for one row while it is predicted


@dataclass(frozen=True, eq=False)
class Mixture:
    """A convex combination of the plain embedding and the parts of `Neighbours`.

    Attributes:
        plain_share: The weight of the plain embedding.
        shares: The weight of each of the neighbours' parts that is in use.
    """

    plain: BinnedEmbedding
    plain_share: float = 1.0
    neighbours: Neighbours | None = None
    shares: dict[Part, float] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        plain: BinnedEmbedding,
        model: LocationScale,
        y: Array,
        codes: Array,
        rng: np.random.Generator,
    ) -> Self:
        """Choose the shares with the least held-out continuous ranked probability score.

        That score is ∫ (F(t) − 1[y ≤ t])² dt for a distribution function F and an output y. It is
        taken between the plain embedding's bins, and is the squared norm of a mixture of errors.
        `codes` holds each row's position among the distinct outputs.
        """
        neighbours, rows = Neighbours(model, y, codes), rng.permutation(len(y))[:_SCORED_ROWS]
        lengths = np.sqrt(np.abs(np.diff(plain.contents @ neighbours.support)))
        errors = np.empty((1 + len(PARTS), len(rows), len(lengths)))

        def error(masses: Array, own: Array) -> Array:
            return np.cumsum(masses - plain.members[codes[own]], axis=1)[:, :-1] * lengths

        errors[0] = error(plain.held_out(rows), rows)
        for out, part in zip(errors[1:], PARTS, strict=True):
            for run in runs(len(rows), _ROW_CELLS):
                masses = neighbours.held_out(part, rows[run]) @ plain.members
                out[run] = error(masses.toarray(), rows[run])
        # The triangular factor has the errors' inner products, in a few numbers.
        points = np.transpose(np.linalg.qr(errors.reshape(len(errors), -1).T, mode="r"))
        first, *rest = nearest_mixture(points / (np.linalg.norm(points, axis=1).mean() or 1.0))
        shares = {part: float(share) for part, share in zip(PARTS, rest, strict=True) if share}
        return cls(plain, float(first), neighbours if shares else None, shares)

    @property
    def basis(self) -> sparse.csr_array:
        """The distributions that are mixed: each single output, and then each bin's contents."""
        contents = self.plain.contents
        return sparse.vstack([sparse.eye_array(contents.shape[1]), contents], format="csr")

    def weights(self, x: Sample) -> WeightRows:
        """The probability of each distinct output at each input, computed when it is used."""
        return WeightRows(self.basis, _Masses(self, x))


class _Masses:
    """For each input, the masses that a mixture puts on single outputs, and then on bins."""

    def __init__(self, mixture: Mixture, x: Sample) -> None:
        self._mixture, self._signed = mixture, mixture.plain.signed_weights(x)
        self.shape = len(x), sum(mixture.plain.contents.shape)
        self._fitted = mixture.neighbours.model.predict(x) if mixture.neighbours else ()

    def __getitem__(self, rows: slice | Array) -> sparse.csr_array:
        positions = np.arange(self.shape[0])[rows]
        parts = [self._masses(positions[run]) for run in runs(len(positions), _ROW_CELLS)]
        return sparse.vstack(parts, format="csr")

    def _masses(self, rows: Array) -> sparse.csr_array:
        mixture = self._mixture
        on_bins = sparse.csr_array(mixture.plain_share * rearranged(self._signed[rows]))
        on_outputs = sparse.csr_array((len(rows), self.shape[1] - on_bins.shape[1]))
        if mixture.neighbours:
            locations, scales = (values[rows] for values in self._fitted)
            for part, share in mixture.shares.items():
                on_outputs += share * mixture.neighbours.predict(part, locations, scales)
        return sparse.hstack([on_outputs, on_bins], format="csr")
