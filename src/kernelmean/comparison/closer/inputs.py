"""Reads, types and pools the three samples of `closer`, and warns of copied rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kernelmean.comparison.inputs.columns import select
from kernelmean.comparison.inputs.sources import Source, named_sources
from kernelmean.core import phrases
from kernelmean.core.errors import InputError, counted, warn
from kernelmean.core.types import Data
from kernelmean.design.design import Design
from kernelmean.design.duplicates import sample_keys
from kernelmean.design.order import in_canonical_order
from kernelmean.design.repeats import Repeats
from kernelmean.embedding.samples import Samples
from kernelmean.inference.homogeneity.allowance import allowed
from kernelmean.inference.relative.difference import FEWEST_ROWS
from kernelmean.io.contents import Wanted
from kernelmean.kernels.base import Kernel

ROLES = "reference", "x", "y"
_CHANCE = 0.002  # the level of the tests for copied rows


def sources_of_three(data: Mapping[str, Data], wanted: Wanted) -> tuple[list[Source], Wanted]:
    """Convert the arguments of `closer` to samples with different names."""
    sources, wanted = named_sources(data, wanted)
    if len({source.name for source in sources}) < len(sources):
        sources = [
            replace(s, name=f"{s.name} ({role})") for s, role in zip(sources, ROLES, strict=True)
        ]
    return sources, wanted


def pooled(sources: Sequence[Source], wanted: Wanted, kernel: Kernel | None) -> Samples:
    """The finite rows of the wanted columns, in an order that does not depend on the user's."""
    values, kernel, _, _ = select({own.name: own.sample for own in sources}, kernel, wanted)
    sizes = {own.name: len(own.sample) for own in sources}
    samples = Samples.of_stacked(values, sizes, kernel, drop_nonfinite=True)
    return in_canonical_order(samples, Design.of_rows(samples))[0]


def bad_rows(samples: Samples, sources: Sequence[Source], shares: Sequence[float]) -> list[int]:
    """How many of the finite rows of each sample may be bad. Enough others must remain."""
    counts = []
    each = zip(sources, shares, samples.positions(samples.unusable), strict=True)
    for source, share, dropped in each:
        name, size = source.name, len(source.sample)
        most = allowed(share, size)
        if len(dropped) > most:
            raise InputError(
                f"{name} has a NaN or an infinity in {len(dropped):,} of its {size:,} rows, first "
                f"at row {source.row(dropped[0])} (counted from 1), and contamination={share:g} "
                f"allows {most:,}. Mend or remove those rows, or raise contamination."
            )
        if size - most < FEWEST_ROWS:
            raise InputError(
                f"{name} has {counted(size, 'row')}, and the test needs {FEWEST_ROWS} in each "
                f"sample{f' besides the {most:,} that may be bad' * bool(most)}. Give more rows."
            )
        if len(dropped):
            warn(f"Left out {counted(len(dropped), 'row')} of {name} with a NaN or an infinity.")
        counts.append(most - len(dropped))
    return counts


def warn_of_copies(samples: Samples) -> None:
    """Warn if x or y holds more rows of the reference than chance explains."""
    if (keys := sample_keys(samples)) is None:
        return
    reference, *others = samples.split(keys)
    for name, own in zip(samples.names[1:], others, strict=True):
        repeats = Repeats.of([reference, own])
        if repeats.sharing_pvalue(0) <= _CHANCE:
            share = phrases.percent(repeats.shared_rows / len(own))
            warn(
                f"{repeats.shared_rows:,} rows of {name} ({share}) are copies of rows of "
                f"{samples.names[0]}, which is more than chance explains. Copies make a sample "
                "look closer than it is. Use reference rows that it was not made from."
            )
