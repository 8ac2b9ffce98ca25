"""The two samples that were passed to `compare`."""

from kernelmean.comparison.inputs.source import Source
from kernelmean.core.types import Data
from kernelmean.data.sample import as_sample


def sources_of(x: Data, y: Data, columns: object, ignore: object) -> list[Source]:
    """Convert each argument to a sample, with the name that messages call it by."""
    return [Source("x", as_sample(x, "x")), Source("y", as_sample(y, "y"))]
