"""A warning for folders with several items in each file, which may not be independent."""

from collections.abc import Sequence

import numpy as np

from kernelmean.comparison.inputs.sources import Source
from kernelmean.core.errors import warn
from kernelmean.data.table.frame import Frame
from kernelmean.design.design import Design


def warn_of_files(sources: Sequence[Source], design: Design) -> None:
    """Warn if a sample comes from several files, and the design splits a file's items."""
    owners = np.split(design.owners, np.cumsum([len(source.sample) for source in sources]))
    for source, own in zip(sources, owners, strict=False):
        if isinstance(source.sample, Frame) or "file" not in source.keys.columns:
            continue
        files = source.keys["file"].values
        if 1 < (count := len(set(files))) < len(set(zip(files, own, strict=True))):
            warn(
                f"The {len(files):,} items of {source.name} come from {count:,} files. If items "
                "from one file are more alike than others, they are not independent and the "
                "p-values are too small: give --groups file (in Python, pass the `files` of each "
                "km.read result as groups)."
            )
