"""Chooses the overview that suits some items, by the kernel that compares them."""

from collections.abc import Iterator

from kernelmean.comparison.overview import graphs, images, rankings, sequences, series, texts, trees
from kernelmean.comparison.overview.records import Overview, Pool
from kernelmean.core.errors import InputError, withheld
from kernelmean.core.types import Array
from kernelmean.kernels.base import Composite, Kernel
from kernelmean.kernels.default import default_kernel
from kernelmean.kernels.encoded.kernel import Encoded
from kernelmean.kernels.graphs.attributed import Attributed
from kernelmean.kernels.graphs.base import GraphKernel
from kernelmean.kernels.rankings.kernels import RankingKernel
from kernelmean.kernels.series.kernels import GlobalAlignment, SeriesSummary
from kernelmean.kernels.strings.features import is_text
from kernelmean.kernels.strings.kernels import StringKernel
from kernelmean.kernels.trees.kernels import TreeKernel


def domain_overview(pool: Pool, whole: Kernel) -> Overview:
    if all(map(images.is_picture, pool.items)):
        return images.image_overview(pool)
    for kernel in _readers(whole, pool.items):
        match kernel:
            case StringKernel() if not is_text(pool.items):
                return sequences.sequence_overview(pool)
            case GlobalAlignment() | SeriesSummary():
                return series.series_overview(pool)
            case GraphKernel() | Attributed():
                return graphs.graph_overview(pool)
            case TreeKernel():
                return trees.tree_overview(pool)
            case RankingKernel():
                return rankings.ranking_overview(pool, kernel)
    if all(isinstance(item, str) for item in pool.items):
        return texts.text_overview(pool)
    return Overview()


def _readers(kernel: Kernel, items: Array) -> Iterator[Kernel]:
    """A kernel and its parts. The items of an encoder are read as their own domain reads them."""
    yield kernel
    for part in kernel.parts if isinstance(kernel, Composite) else ():
        yield from _readers(part, items)
    if isinstance(kernel, Encoded) and items.dtype == object:
        try:
            with withheld():  # the warnings would be about a kernel that is not in use
                default = default_kernel(items)
                default.validate({"the items": items})
        except InputError:  # an encoder may take items that no built-in kernel does
            return
        yield from _readers(default, items)
