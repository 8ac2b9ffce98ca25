"""Chooses the pictures that suit a comparison's items."""

from kernelmean.comparison.overview.graphs import Graphs
from kernelmean.comparison.overview.images import Images
from kernelmean.comparison.overview.rankings import Rankings
from kernelmean.comparison.overview.sequences import Sequences
from kernelmean.comparison.overview.series import Series
from kernelmean.comparison.overview.texts import Texts
from kernelmean.comparison.overview.trees import Trees
from kernelmean.comparison.result import Comparison
from kernelmean.report.items import graphs, images, rankings, sequences, series, texts, trees
from kernelmean.report.items.gallery import Gallery


def gallery_of(result: Comparison) -> Gallery:
    match overview := result._overview:
        case Sequences():
            return sequences.gallery(result, overview)
        case Texts():
            return texts.gallery(result)
        case Series():
            return series.gallery(result, overview)
        case Trees():
            return trees.gallery(result, overview)
        case Rankings():
            return rankings.gallery(result, overview)
        case Graphs():
            return graphs.gallery(result, overview)
        case Images():
            return images.gallery(result)
    return Gallery()
