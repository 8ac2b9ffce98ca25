"""Type aliases shared by every layer."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Data: TypeAlias = object  # a sample as the user holds it; `as_sample` checks and converts it
Seed: TypeAlias = int | np.random.Generator | None
