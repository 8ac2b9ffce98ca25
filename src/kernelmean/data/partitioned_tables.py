"""Types all the partitions of a Dask dataframe alike, from an excerpt of its rows."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from kernelmean.core.errors import warn
from kernelmean.data.partitioned import Partitioned, constant, held, task
from kernelmean.data.table.column_types import UntypedFrame, typed_alike
from kernelmean.data.table.declared import NO_TYPES, Types
from kernelmean.data.table.frame import Frame

S = TypeVar("S")


def with_typed_tables(samples: Mapping[str, S], categories: Collection[str]) -> dict[str, S]:
    """Apply `typed_alike` to those samples that are tables, whether partitioned or not."""
    local = {n: s.excerpt if isinstance(s, Partitioned) else s for n, s in samples.items()}
    tables = {name: own for name, own in local.items() if isinstance(own, Frame)}
    typed: dict[str, object] = dict(samples)
    for name, table in typed_alike(tables, categories).items():
        if not isinstance(sample := samples[name], Partitioned):
            typed[name] = table
        elif isinstance(sample.excerpt, UntypedFrame):
            model = constant(table)
            parts, futures = held([task(typed_like, part, model, name) for part in sample.parts])
            typed[name] = replace(sample, parts=parts, futures=futures, excerpt=table)
    return cast(dict[str, S], typed)


def typed_like(part: Frame, model: Frame, name: str, types: Types = NO_TYPES) -> Frame:
    """Give a partition's columns the kinds of the model's, whatever its own cells suggest."""
    part = typed_alike({"the excerpt": model, name: part}, types=types)[name]
    columns = dict(part.columns)
    for title, known in model.columns.items():
        if columns[title].kind == known.kind or known.missing.all():
            continue
        if known.kind == "category":
            own = {name: part.select([title])}
            columns[title] = typed_alike(own, types={title: "category"})[name][title]
            continue
        if not columns[title].missing.all():
            example = columns[title].cell(int(columns[title].missing.argmin()))
            warn(
                f"Column {title!r} of {name} holds {known.kind}s, but one part of it has none. "
                f"Its cells there, such as {example!r:.40}, are read as missing."
            )
        columns[title] = replace(known, values=np.full(len(part), np.nan), written=None)
    return Frame(columns)
