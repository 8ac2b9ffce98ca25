"""Type aliases shared by every layer."""

from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # these are slow to import, or optional
    import scipy.sparse
    import torch

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = "scipy.sparse.csr_array"
Matrix: TypeAlias = "Array | Sparse"
Tensor: TypeAlias = "torch.Tensor"
Data: TypeAlias = object  # a sample as the user holds it; `as_sample` checks and converts it
Seed: TypeAlias = int | np.random.Generator | None
