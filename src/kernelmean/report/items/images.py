"""Rows of thumbnails on a figure. A page embeds the thumbnails themselves."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from PIL import Image

from kernelmean.comparison.overview.images import Thumbnail
from kernelmean.comparison.records import Row
from kernelmean.comparison.result import Comparison
from kernelmean.comparison.wording import sample_of
from kernelmean.report.charts import GREY, Legend, Picture
from kernelmean.report.items.gallery import NO_LEGEND, Gallery, listed_groups
from kernelmean.report.names import isolated
from kernelmean.report.text import labels

_ACROSS, _LABEL_WIDTH = 7, 20  # thumbnails in a row; letters under one
_PITCH = 1.5  # the distance between thumbnails, as a multiple of their size


def gallery(result: Comparison) -> Gallery:
    groups = [*listed_groups(result, _ACROSS), ("Outliers", result.outliers[:_ACROSS])]
    pictures = []
    for title, rows in groups:
        found = ((row, result._overview.excerpt(row)) for row in rows)
        if thumbnails := [(row, own) for row, own in found if isinstance(own, Thumbnail)]:
            pictures.append(_strip(result, title, thumbnails))
    return Gallery(on_figure=pictures, style="images")


def _strip(result: Comparison, title: str, thumbnails: Sequence[tuple[Row, Thumbnail]]) -> Picture:
    places = [(sample_of(result, row), row.id or f"row {row.row}") for row, _ in thumbnails]
    short = labels((text for place in places for text in place), _LABEL_WIDTH)

    def draw(axes: Axes) -> Legend:
        for i, ((_, thumbnail), place) in enumerate(zip(thumbnails, places, strict=True)):
            image, middle = Image.open(io.BytesIO(thumbnail.png)), _PITCH * (i + 0.5)
            width, height = np.divide(image.size, max(image.size))
            axes.imshow(
                np.asarray(image), extent=(middle - width / 2, middle + width / 2, 0, height)
            )
            caption = "\n".join(isolated(short[text]) for text in place)
            axes.text(middle, -0.05, caption, ha="center", va="top", size=8, color=GREY)
        axes.set(xlim=(0, _PITCH * _ACROSS), ylim=(-0.35, 1), anchor="W")
        axes.set_axis_off()
        return []

    alt = f"{title}: {'; '.join(', '.join(place) for place in places)}."
    return Picture(title, alt, draw, height=1.2, above=NO_LEGEND, wide=True)
