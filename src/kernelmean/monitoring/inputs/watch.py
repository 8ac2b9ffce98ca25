"""Takes a batch from what the user gave to its summary."""

from __future__ import annotations

from dataclasses import dataclass, replace

from kernelmean.core.errors import InputError, withheld
from kernelmean.core.types import Array
from kernelmean.data.items.graphs import StoredGraph, is_graph
from kernelmean.data.sample import Sample, array_of, objects
from kernelmean.data.table.frame import Frame
from kernelmean.io.items.sequences import case_folded
from kernelmean.io.options import ReadOptions
from kernelmean.monitoring.inputs.batches import Batch
from kernelmean.monitoring.inputs.landmarks import ROLES, Landmarks
from kernelmean.monitoring.inputs.layout import Layout
from kernelmean.monitoring.summaries.summary import Summary, repeated_share, summarise


@dataclass(frozen=True, eq=False)
class Watch:
    """The `layout` of a monitor, and its `landmarks` if it watches items without columns."""

    layout: Layout
    landmarks: Landmarks | None

    def summarised(self, batch: Batch, options: ReadOptions) -> tuple[Summary, Watch]:
        """The batch's summary, and this watch as it would be if the batch joined the reference."""
        sample = self.layout.read(batch, options, as_items=self.landmarks is not None)
        if not len(sample):
            return Summary(batch.name, 0), self
        if self.landmarks is not None:
            return self._of_items(batch, sample, self.landmarks), self
        if not isinstance(sample, Frame):
            raise InputError(f"{batch.name} is not a table, but the monitor learned from tables.")
        layout = self.layout.grown(sample)
        if layout.roles != self.layout.roles:  # a new column of ids is to be read as written
            with withheld():
                table = layout.read(Batch(batch.name, sample), options, as_items=False)
            sample = table if isinstance(table, Frame) else sample
        roles = layout.roles_in(sample)
        summary = summarise(batch.name, len(sample), sample, roles, layout.pairs, layout.empty)
        return summary, replace(self, layout=layout)

    def _of_items(self, batch: Batch, sample: Sample, landmarks: Landmarks) -> Summary:
        title = self.layout.text
        if title is not None and isinstance(sample, Frame):
            if title not in sample.columns:
                raise InputError(f"{batch.name} has no column {title!r}, which holds the texts.")
            sample = texts_of(sample, title)
        sample = landmarks.in_same_case(sample)
        table, embeddings = landmarks.described(sample, batch.name)
        summary = summarise(batch.name, len(sample), table, ROLES, ())
        if all(map(is_graph, array_of(sample))):  # NetworkX graphs are equal only to themselves
            sample = objects([StoredGraph.like(graph) for graph in array_of(sample)])
        return replace(summary, repeated=repeated_share(sample), embeddings=embeddings)


def texts_of(table: Frame, title: str) -> Array:
    """The cells of a column as strings, in which a missing cell is empty."""
    column = table[title]
    return objects(case_folded(column.texts("") if column.levels else [""] * len(table)))
