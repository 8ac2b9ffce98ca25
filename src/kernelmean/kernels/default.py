"""The kernel that `kernel=None` stands for, by the type of the data.

The default depends on the type alone, so either of two samples gives the same one. Each domain is
imported only when it is met.
"""

from collections import Counter
from collections.abc import Set
from numbers import Real
from typing import Any

import numpy as np

from kernelmean.core.errors import InputError
from kernelmean.data.missing import is_missing
from kernelmean.data.sample import Sample, head, is_numeric
from kernelmean.data.table.frame import Frame
from kernelmean.kernels.base import Kernel, as_kernel
from kernelmean.kernels.normalized import Normalized
from kernelmean.kernels.vectors.kernels import Gaussian
from kernelmean.kernels.vectors.table import Table

_LOOKED_AT = 200  # items that vote on the type; the kernel then checks every item
_RESOLUTION = 300  # steps of a series that are aligned
_SMALL = 300  # nodes of a graph, up to which all its shortest paths are cheap

_CHOICES = (
    "Choose one from kernelmean.kernels: GlobalAlignment() for time series, MeanMap(Gaussian()) "
    "for sets of points, Spectrum() or Subsequence() for tokens, Kendall() or Mallows() for "
    "rankings, Delta() for labels, or Function(f) for anything else."
)


def resolve_kernel(kernel: Any, sample: Sample, name: str = "kernel") -> Kernel:
    """The kernel that the user gave, or the default for this sample. It may need fitting."""
    return default_kernel(sample) if kernel is None else as_kernel(kernel, name)


def default_kernel(sample: Sample) -> Kernel:
    """A bounded kernel for the sample's type of item, with 1 on its diagonal."""
    match _domain(sample):
        case "table":
            return Table()
        case "strings":
            from kernelmean.kernels.strings.kernels import WordFrequencies

            return WordFrequencies()
        case "series":
            from kernelmean.kernels.series.kernels import GlobalAlignment

            return GlobalAlignment(resolution=_RESOLUTION)
        case "trees":
            from kernelmean.kernels.trees.kernels import SubtreeFrequencies

            return SubtreeFrequencies()
        case "graphs":
            from kernelmean.kernels.graphs.counting import WeisfeilerLehman

            return Normalized(WeisfeilerLehman())
        case "rankings":
            from kernelmean.kernels.rankings.kernels import Mallows

            return Mallows()
        case "sets":
            from kernelmean.kernels.sets.fuzzy import FuzzyCrossProduct

            return Normalized(FuzzyCrossProduct())
        case "models":
            from kernelmean.kernels.densities.probability_product import ProbabilityProduct

            return Normalized(ProbabilityProduct())
    return Gaussian()


def other_defaults(sample: Sample) -> list[Kernel]:
    """The kernels, not yet fitted, that the adaptive tests try beside the default one.

    They also depend on the items' sizes, so pass the pooled sample.
    """
    match _domain(sample):
        case "strings":
            from kernelmean.kernels.strings.kernels import SameLetters, WordFrequencies

            others: list[Kernel] = [WordFrequencies((1,)), WordFrequencies((5,))]
            lengths = np.array([len(item) for item in sample])
            # Places mean something in aligned strings, which share a length, and in short codes.
            aligned = np.mean(lengths == np.median(lengths)) >= 0.5 or np.median(lengths) <= 30
            return [*others, SameLetters()] if aligned else others
        case "series":
            from kernelmean.kernels.series.kernels import SeriesSummary

            return [SeriesSummary()]
        case "trees":
            from kernelmean.kernels.trees.kernels import SubtreeFrequencies

            return [SubtreeFrequencies((depth,)) for depth in (0, 1, None)]
        case "graphs":
            from kernelmean.kernels.graphs.counting import ShortestPath, WeisfeilerLehman

            others = [Normalized(WeisfeilerLehman(1))]
            small = max(map(_nodes, sample)) <= _SMALL
            return [*others, Normalized(ShortestPath())] if small else others
        case "rankings":
            from kernelmean.kernels.rankings.kernels import Kendall

            return [Kendall()]
    return []


def _nodes(graph: Any) -> int:
    graph = graph[0] if isinstance(graph, tuple | list) and len(graph) == 2 else graph
    return int(graph.shape[0]) if hasattr(graph, "shape") else len(graph)


def _domain(sample: Sample) -> str:
    """The type of most items, so that a few spoiled ones get that kernel's own error."""
    if isinstance(sample := head(sample), Frame):
        return "table"
    if is_numeric(sample):
        return "series" if sample.ndim == 3 else "numbers"
    items = [item for item in sample[:: len(sample) // _LOOKED_AT + 1] if not is_missing(item)]
    votes = Counter(map(_item_domain, items))
    if votes.pop("empty", 0) and not votes:
        return "strings"
    domain = max(votes, key=lambda name: (votes[name], name == "numbers"), default="numbers")
    if domain == "unknown":
        item = next(item for item in items if _item_domain(item) == domain)
        raise InputError(f"There is no default kernel for {type(item).__name__} items. {_CHOICES}")
    if domain == "rows" and _is_ragged(sample):
        raise InputError(
            "The rows are lists of numbers of different lengths, so the kernel is not obvious. "
            f"If they are vectors, give them one length. {_CHOICES}"
        )
    return domain


def _is_ragged(sample: Sample) -> bool:
    return len({len(row) for row in sample if _is_row(row)}) > 1


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple) or getattr(item, "ndim", 0) > 0


def _item_domain(item: Any) -> str:
    if isinstance(item, str | bytes) or type(item).__module__ in ("Bio.Seq", "Bio.SeqRecord"):
        return "strings"
    if isinstance(item, Real | np.bool_):
        return "numbers"
    if isinstance(item, Set):
        return "sets"
    from kernelmean.data.items import graphs, rankings, trees
    from kernelmean.kernels.densities import models

    if isinstance(item, trees.Tree) or callable(getattr(item, "label", None)):
        return "trees"
    if isinstance(item, rankings.Ranking):
        return "rankings"
    if type(item).__module__ == models.__name__:
        return "models"
    if graphs.is_graph(item):
        return "graphs"
    if isinstance(item, list | tuple):
        return _list_domain(item)
    if hasattr(item, "__array__") and getattr(item, "ndim", 0) in (1, 2):
        return _list_domain(np.asarray(item)[:_LOOKED_AT].tolist())
    return "unknown"


def _list_domain(item: Any) -> str:
    parts = [part for part in item if part is not None]
    if not parts:
        return "empty"
    if any(map(_is_row, parts)):
        if isinstance(parts[0], str):
            return "trees"
        numbers = _is_row(parts[0]) and all(isinstance(cell, Real) for cell in parts[0])
        return "series" if numbers else "unknown"
    return "strings" if all(isinstance(part, str | bytes) for part in parts) else "rows"
