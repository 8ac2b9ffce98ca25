"""Prepares batches of items separately, so that they can be compared later.

`Kernel.prepare` numbers the words, categories and labels of its own sample, so the results of two
calls cannot be combined. `prepare_apart` gives a form that does not depend on other batches:

- A kernel that counts substructures, normalised or not, gives `NamedFeatures`. Their columns are
  identified by fingerprints, so rows can be summed and stored without the items.
- For any other kernel the items themselves are kept, and are prepared when they are compared.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from kernelmean.core.types import Array, Data
from kernelmean.data.sample import Sample, array_of
from kernelmean.engine.sums import kernel_sums
from kernelmean.engine.weights import Weights
from kernelmean.kernels.base import Kernel, joined, prepared_together, require_fitted
from kernelmean.kernels.normalized import Normalized, inverse_roots, unit_rows
from kernelmean.kernels.plain import is_built_in
from kernelmean.kernels.shared.counts import CountKernel, ProductKernel, feature_items
from kernelmean.kernels.shared.fingerprints import fingerprints


@dataclass(frozen=True, eq=False)
class NamedFeatures:
    """A row of features for each item, and a 64-bit fingerprint of what each column counts."""

    matrix: sparse.csr_array
    keys: Array


Batch: TypeAlias = NamedFeatures | Sample


def prepare_apart(kernel: Kernel, data: Data) -> Batch:
    """Prepare a batch for comparison with any other from an equal kernel, in any process."""
    require_fitted(kernel)
    sample = joined(kernel, batch=data)[0]
    return _named_features(kernel, sample) or sample


def sums_apart(
    kernel: Kernel, x: Batch, y: Batch, *, left: Weights = None, right: Weights = None
) -> Array:
    """Compute `kernel_sums` for two batches from `prepare_apart`."""
    if not (isinstance(x, NamedFeatures) and isinstance(y, NamedFeatures)):
        return kernel_sums(kernel, *prepared_together(kernel, x=x, y=y), left=left, right=right)
    keys = np.union1d(x.keys, y.keys)
    items = feature_items(sparse.vstack([_widened(x, keys), _widened(y, keys)], format="csr"))
    count = x.matrix.shape[0]
    return kernel_sums(ProductKernel(), items[:count], items[count:], left=left, right=right)


def _named_features(kernel: Kernel, sample: Sample) -> NamedFeatures | None:
    if not is_built_in(kernel):  # a subclass may have changed the values
        return None
    if isinstance(kernel, CountKernel):
        matrix, names = kernel._counts(array_of(sample))
        keys = fingerprints(names)
        return NamedFeatures(matrix[:, : len(keys)], keys)
    if isinstance(kernel, Normalized) and (inner := _named_features(kernel.parts[0], sample)):
        matrix = unit_rows(inner.matrix, inverse_roots((inner.matrix**2).sum(axis=1)))
        return NamedFeatures(matrix, np.append(inner.keys, fingerprints([repr(kernel)])))
    return None


def _widened(features: NamedFeatures, keys: Array) -> sparse.csr_array:
    """Rearrange the matrix so that it has one column for each of these sorted keys."""
    matrix, columns = features.matrix, np.searchsorted(keys, features.keys)
    entries = matrix.data, columns[matrix.indices], matrix.indptr
    return sparse.csr_array(entries, (matrix.shape[0], max(len(keys), 1)))
