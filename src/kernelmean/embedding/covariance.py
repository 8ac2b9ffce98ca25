"""The empirical cross-covariance operator."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kernelmean.core.errors import InputError, counted
from kernelmean.core.types import Array, Data
from kernelmean.data.sample import Sample
from kernelmean.embedding.embedding import Embedding
from kernelmean.embedding.outcomes import ItemFunction, fitted_kernel, paired, values_at
from kernelmean.embedding.weight_rows import runs
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Blocks
from kernelmean.kernels.base import Kernel, finite


@dataclass(frozen=True, eq=False, repr=False)
class CrossCovariance:
    """The operator C = (1/n) Σᵢ (k(xᵢ, ·) − μₓ) ⊗ (l(yᵢ, ·) − μᵧ), from `cross_covariance`.

    It maps functions of y to functions of x. Give a function as an `Embedding` under the kernel of
    its side, as a Python function of one item, or as the list of its values on the sample.

    Attributes:
        x: The items xᵢ.
        y: The items yᵢ.
        kernel: The fitted kernel k on x.
        output_kernel: The fitted kernel l on y.

    Examples:
        >>> km.cross_covariance([0, 2], [0, 6]).inner(lambda x: x, lambda y: y**2)
        18.0
    """

    x: Sample
    y: Sample
    kernel: Kernel
    output_kernel: Kernel

    def __call__(self, g: ItemFunction) -> Embedding:
        """Apply the operator.

        Args:
            g: A function of y.

        Returns:
            Cg, which is the function x′ ↦ Cov(k(X, x′), g(Y)).
        """
        weights = _centred_values(g, self.y, self.output_kernel, "g") / len(self.y)
        return Embedding(self.x, weights, self.kernel)

    def inner(self, f: ItemFunction, g: ItemFunction) -> float:
        """Compute the covariance of two functions.

        Args:
            f: A function of x.
            g: A function of y.

        Returns:
            ⟨f, Cg⟩ = Cov(f(X), g(Y)), with the divisor n.
        """
        return float(_centred_values(f, self.x, self.kernel, "f") @ self(g).weights)

    def adjoint(self) -> CrossCovariance:
        """Return the adjoint operator, which maps functions of x to functions of y."""
        return CrossCovariance(self.y, self.x, self.output_kernel, self.kernel)

    def norm(self) -> float:
        """Return the Hilbert–Schmidt norm, √tr(HKH · HLH) / n. Its square is the HSIC."""
        count = len(self.x)
        left, right = _centred_rows(self.kernel, self.x), _centred_rows(self.output_kernel, self.y)
        square = sum(np.vdot(left(rows), right(rows)) for rows in runs(count, count))
        return math.sqrt(max(finite(np.array(square), self.kernel).item(), 0.0)) / count

    def __repr__(self) -> str:
        kernels = f"kernel={self.kernel!r}, output_kernel={self.output_kernel!r}"
        return f"CrossCovariance({counted(len(self.x), 'pair')}, {kernels})"


def cross_covariance(
    x: Data, y: Data, kernel: Kernel | None = None, output_kernel: Kernel | None = None
) -> CrossCovariance:
    """Estimate the cross-covariance operator of the pairs (xᵢ, yᵢ).

    Args:
        x: A sample.
        y: A sample of the same length, of any type.
        kernel: The kernel on x. The default is `Delta()` for booleans and for strings that name
            classes, and otherwise the kernel for x's type.
        output_kernel: The kernel on y, with the same defaults.

    Returns:
        The operator, with each kernel fitted on its own side.

    Examples:
        >>> km.cross_covariance([0, 2], [0, 6], kernels.Linear(), kernels.Linear()).norm()
        3.0
    """
    x, y = paired(x, y)
    return CrossCovariance(
        x, y, fitted_kernel(kernel, x, "x"), fitted_kernel(output_kernel, y, "y")
    )


def _centred_values(f: ItemFunction, sample: Sample, kernel: Kernel, name: str) -> Array:
    if isinstance(f, Embedding) and f.kernel != kernel:
        raise InputError(
            f"{name} has the kernel {f.kernel!r}, but its side of the operator has {kernel!r}. "
            "Embed f with the operator's .kernel, and g with its .output_kernel."
        )
    values = values_at(f, sample, name)
    if values.size != len(sample):
        raise InputError(f"{name} must give one number for each item; it gave {values[0].size}.")
    return values.ravel() - values.mean()


def _centred_rows(kernel: Kernel, sample: Sample) -> Callable[[slice], Array]:
    """A function that computes rows of the centred Gram matrix HKH."""
    items, count = kernel.prepare_centred(sample), len(sample)
    means = kernel_sums(kernel, items, items, left=Blocks.column(np.full(count, 1 / count)))

    def make(rows: slice) -> Array:
        part = finite(kernel_sums(kernel, items[rows], items), kernel) - means
        return part - part.mean(axis=1, keepdims=True)

    return make
