"""A canonical order for the rows, so that a seeded result does not depend on the user's order.

Sorting alone would not do. A seed fixes the positions that a split picks, so on sorted rows it
would pick the same quantiles of every data set, and an unlucky seed would always be biased. The
sorted units are therefore shuffled, with a seed that is computed from all the rows.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np

from kernelmean.core.types import Array
from kernelmean.data.digests import digests
from kernelmean.data.equality import dense_ranks, row_codes
from kernelmean.data.partitioned import Partitioned
from kernelmean.data.sample import AnySample, head, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.design.design import Design
from kernelmean.embedding.samples import Samples


def in_canonical_order(
    samples: Samples, design: Design, ignored: Container[str] = (), ties: Iterable[Array] = ()
) -> tuple[Samples, Design]:
    """Reorder the rows of each sample, and renumber the units and pairs, by their content alone.

    The rows of a group stay together, and both samples list their pairs in one order. Runs are
    defined by the user's order, so they keep it. The `ignored` columns of a table, such as row
    numbers, must be ones that no statistic reads. `ties` are further columns, with a value for
    each given row, that order the rows which are otherwise equal.
    """
    if design.unit == "run":
        return samples, design
    columns = chain(_columns(samples.values, ignored), (own[samples.rows] for own in ties))
    codes = row_codes(columns, len(samples))
    hashes = _hashes(samples, design, codes)
    places = _shuffled_places(hashes, design.owners[samples.unusable])[design.owners]
    labels = np.repeat(np.arange(len(samples.names)), samples.given_sizes)
    units = dense_ranks(labels * len(places) + places)
    order = np.argsort(units[samples.rows] * len(codes) + codes)
    design = replace(design, units=units, strata=places if design.paired else design.strata)
    return samples.at(samples.rows[order]), design


def _columns(values: AnySample, ignored: Container[str]) -> Iterator[Array]:
    """The columns that tell rows apart. Each is computed only if rows are still tied."""
    first = head(values)

    def of_rows(function: Callable[[Any], Any]) -> Any:
        return values.map(function) if isinstance(values, Partitioned) else function(values)

    if isinstance(first, Frame):
        names = [name for name in first.columns if name not in ignored]
        # Numbers come first, so that the names of categories rarely matter.
        for name in sorted(names, key=lambda name: (first[name].kind == "category", name)):
            yield of_rows(methodcaller("select", [name]))[name].values
    elif is_numeric(first):
        for cell in np.ndindex(first.shape[1:]):
            yield of_rows(itemgetter((slice(None), *cell)))
    else:
        yield of_rows(digests)


def _hashes(samples: Samples, design: Design, codes: Array) -> Array:
    """Hash each unit or pair, by adding a fixed random number for each row's code and label."""
    kinds = codes * len(samples.names) + samples.labels
    numbers = np.random.default_rng(0).integers(2**64, size=kinds.max() + 1, dtype=np.uint64)
    hashes = np.zeros(design.owners.max() + 1, dtype=np.uint64)
    np.add.at(hashes, design.owners[samples.rows], numbers[kinds])
    return hashes


def _shuffled_places(hashes: Array, broken: Array) -> Array:
    """A place for each hash, in an order that changes completely if any one of them changes.

    The `broken` units, which hold an unusable row, come last and do not affect the others.
    """
    order, places = np.argsort(hashes), np.empty(len(hashes), dtype=int)
    is_broken = np.isin(order, broken)
    intact = np.random.default_rng(hashes[order[~is_broken]].sum()).permutation(order[~is_broken])
    places[np.append(intact, order[is_broken])] = np.arange(len(hashes))
    return places
