"""What a `Propagation` keeps of its fit, in order to answer later questions."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kernelmean.core.errors import InputError, warn
from kernelmean.core.types import Array
from kernelmean.embedding.distributions import Distributions
from kernelmean.propagation.graph.hypergraph import Hypergraph
from kernelmean.propagation.models.labelled_graph import LabelledGraph
from kernelmean.propagation.selection.fitting import Fitter
from kernelmean.propagation.selection.hiding import Hiding
from kernelmean.propagation.selection.outer_folds import OuterFolds
from kernelmean.propagation.uncertainty import evidence, next_labels, sets
from kernelmean.propagation.uncertainty.attribution import Attribution
from kernelmean.propagation.uncertainty.explanation import EdgeWeight, Explanation, LabelWeight

_NEGLIGIBLE = 1e-6  # a weight this small is within the solver's error


@dataclass(frozen=True, eq=False)
class Fitted:
    """Each answer is computed on first use, from `seed`, so it never depends on earlier calls."""

    hypergraph: Hypergraph
    labels: Distributions
    fitter: Fitter
    attribution: Attribution
    hiding: Hiding | None
    seed: int

    @property
    def graph(self) -> LabelledGraph:
        return self.attribution.graph

    @cached_property
    def labelled(self) -> Array:
        return np.isin(np.arange(len(self.hypergraph.nodes)), self.graph.rows)

    @cached_property
    def outer_folds(self) -> OuterFolds:
        fitter, rows = replace(self.fitter, rng=np.random.default_rng(self.seed)), self.graph.rows
        return OuterFolds.run(fitter, self.labels, rows, self.hiding or fitter.plan(rows))

    @cached_property
    def evidence(self) -> Array:
        return evidence.evidence(self.graph)

    @cached_property
    def labels_in_edges(self) -> Array:
        return self.graph.laplacian.count_in_edges(self.graph.rows).astype(int)

    def sets(self, coverage: float) -> list[set[Hashable]]:
        if self.fitter.points is not None:
            raise InputError(
                "Sets need outcomes that are classes, under the kernel Delta(). For numbers, use "
                "result.distributions.interval(coverage)."
            )
        with self._solving():
            least = sets.threshold(self.outer_folds, coverage) if len(self.labels) > 1 else 0.0
        if least == 0:
            warn(
                f"The labels are too few to rule out any class at a coverage of {coverage:g}, so "
                "each unlabelled node's set holds them all. Add labels, or lower the coverage."
            )
        elif self.outer_folds.hiding.bias == "optimistic":
            warn(
                "The unlabelled nodes are further from the labels than any hidden label could be, "
                "so the sets may cover less than was asked for."
            )
        return sets.sets_above(self.attribution.distributions, least, self.labelled)

    def label_next(self, count: int) -> list[Hashable]:
        with self._solving():
            chosen = next_labels.next_labels(self.graph, count, np.random.default_rng(self.seed))
        return [self.hypergraph.nodes[node] for node in chosen]

    def explain(self, node: Hashable, count: int) -> Explanation:
        if node not in self.hypergraph.nodes:
            examples = ", ".join(f"{own!r:.40}" for own in self.hypergraph.nodes[:3])
            raise InputError(f"No node has the id {node!r:.60}. Give an id such as {examples}.")
        row = self.hypergraph.positions([node])
        with self._solving():
            weights, edges = (
                self.attribution.label_weights(row[0]),
                self.attribution.edge_weights(row),
            )
        labels = tuple(
            LabelWeight(self.hypergraph.nodes[self.graph.rows[i]], float(weights[i]))
            for i in np.argsort(-weights, kind="stable")[:count]
            if weights[i] > _NEGLIGIBLE
        )
        strongest = np.argsort(-np.abs(edges.data), kind="stable")[:count]
        own = tuple(self._edge(row[0], edges.indices[i], edges.data[i]) for i in strongest)
        shares = self.attribution.shares(row)[0].tolist()
        name, known = self.hypergraph.nodes[row[0]], float(self.evidence[row[0]])
        return Explanation(name, known, labels, own, *shares)

    def edge_name(self, edge: int) -> Hashable:
        names, position = self.hypergraph._edge_names, int(self.graph.laplacian.edges[edge])
        return position if names is None else names[position]

    def _edge(self, node: int, edge: int, weight: float) -> EdgeWeight:
        others = int(self.graph.laplacian.sizes[edge]) - 1
        labelled = int(self.labels_in_edges[edge] - self.labelled[node])
        return EdgeWeight(self.edge_name(edge), float(weight) + 0.0, others, labelled)

    @contextmanager
    def _solving(self) -> Iterator[None]:
        yield
        if not self.graph.laplacian.converged:
            warn("The solver did not converge, so this answer may be inaccurate.")
