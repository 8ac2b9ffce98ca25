"""The reading steps that `kernelmean reweight` and `kernelmean prototypes` share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kernelmean import kernels
from kernelmean.comparison.inputs.columns import select
from kernelmean.comparison.inputs.sources import as_read, source_of
from kernelmean.embedding.samples import Samples
from kernelmean.io.contents import Contents, Wanted, read_contents
from kernelmean.io.options import ReadOptions
from kernelmean.kernels.base import Kernel


def read_pooled(
    paths: Sequence[Path],
    wanted: Wanted,
    reading: ReadOptions,
    kernel: Kernel | None,
    encoder: str | None,
    *,
    drop_nonfinite: bool,
) -> tuple[list[Contents], Samples]:
    """The files with their cells as they are stored, and their pooled rows under the kernel."""
    files = read_contents(paths, replace(wanted, verbatim=True), reading)
    if encoder is not None:
        kernel = kernels.Encoded(encoder, kernel)
    sources = [source_of(file) for file in files]
    given = {own.name: own.sample for own in sources}
    values, kernel, _, _ = select(given, kernel, as_read(sources, wanted))
    sizes = {name: len(sample) for name, sample in given.items()}
    return files, Samples.of_stacked(values, sizes, kernel, drop_nonfinite=drop_nonfinite)
