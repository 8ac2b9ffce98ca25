"""Draws pictures on Matplotlib figures, independently of the user's own settings."""

import base64
import io
import textwrap
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

from matplotlib import font_manager, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from kernelmean.report.charts import GREY, INK, Picture
from kernelmean.report.names import Names
from kernelmean.report.text import labels, shortened

_WIDTH, _WIDE = 3.5, 7.0  # inches, for one picture and for a wide one
_RIGHT = 0.22
_COLUMNS = 3
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "hatch.linewidth": 0.5,
    "svg.fonttype": "none",  # text stays text, so the browser finds a font for any script
    "svg.hashsalt": "kernelmean",
}
_WIDE_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
)
_lock = threading.RLock()  # Matplotlib's settings are global


class ResultFigure(Figure):
    """A figure that a notebook can show, although it is not registered with pyplot."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


def sheet(title: Sequence[str], pictures: Sequence[Picture], names: Names) -> Figure:
    """The pictures in a grid, under the paragraphs of a title."""
    columns = 2 if len(pictures) == 4 else min(_COLUMNS, len(pictures))
    columns = _COLUMNS if any(picture.wide for picture in pictures) else columns
    rows = _rows(pictures, columns)
    heights = [row[0].height if row[0].wide else max(1.6, *(p.height for p in row)) for row in rows]
    margins = sum(0.6 if row[0].wide else 1.25 for row in rows)
    width = max(5.5, (_WIDTH + 0.4) * columns)
    lines = title_lines(title, names, width)
    headings = labels((picture.title for picture in pictures if not picture.wide), 36)
    headings |= labels((picture.title for picture in pictures if picture.wide), 80)
    with for_screen():
        size = width, sum(heights) + margins + 0.25 * len(lines)
        figure = ResultFigure(size, layout="constrained")
        figure.suptitle("\n".join(lines), fontsize=11)
        grid = figure.add_gridspec(len(rows), columns, height_ratios=heights, hspace=0.06)
        for i, row in enumerate(rows):
            for j, picture in enumerate(row):
                axes = figure.add_subplot(grid[i, :] if picture.wide else grid[i, j])
                _draw(axes, picture, indent=0)
                heading, pad = names.plain(headings[picture.title]), 72 * picture.above - 1
                axes.set_title(heading, loc="left", pad=pad, size=10, weight="bold")
        figure.draw_without_rendering()  # create the ticks while these settings apply
    return figure


def _rows(pictures: Sequence[Picture], columns: int) -> list[list[Picture]]:
    rows: list[list[Picture]] = []
    for picture in pictures:
        if not rows or picture.wide or rows[-1][0].wide or len(rows[-1]) == columns:
            rows.append([])
        rows[-1].append(picture)
    return rows


def title_lines(title: Sequence[str], names: Names, width: float) -> list[str]:
    """The paragraphs of a title, wrapped for a figure that is `width` inches wide."""
    paragraphs = (shortened(names.abridged(paragraph), 400) for paragraph in title)
    return [names.plain(line) for own in paragraphs for line in textwrap.wrap(own, int(11 * width))]


def data_uri(picture: Picture) -> str:
    """The picture, without its title, as an SVG image to put in a page."""
    whole, height = (
        _WIDE if picture.wide else _WIDTH,
        picture.above + picture.height + picture.below,
    )
    with for_page():
        figure = Figure((whole, height))
        width = whole - picture.margin - _RIGHT
        axes = figure.add_axes(
            (
                picture.margin / whole,
                picture.below / height,
                width / whole,
                picture.height / height,
            )
        )
        _draw(axes, picture, indent=0.05 - picture.margin)
        return svg_uri(figure)


def svg_uri(figure: Figure) -> str:
    """A figure as an SVG image to put in a page. Call it within `for_page`."""
    file = io.BytesIO()
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(file, format="svg", metadata=metadata)
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def _draw(axes: Axes, picture: Picture, indent: float) -> None:
    entries = picture.draw(axes)
    if not entries:
        return
    short = labels((name for _, name in entries), 40)
    axes.legend(
        [mark for mark, _ in entries],
        [short[name] for _, name in entries],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        bbox_transform=axes.transAxes
        + ScaledTranslation(indent, 0.05, axes.figure.dpi_scale_trans),
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        labelspacing=0.3,
    )


def for_screen() -> AbstractContextManager[None]:
    """The settings for a figure that Matplotlib will draw with the installed fonts."""
    installed = font_manager.get_font_names()
    return _styled(["DejaVu Sans", *(font for font in _WIDE_FONTS if font in installed)])


def for_page() -> AbstractContextManager[None]:
    """The settings for a picture whose text a browser will draw."""
    return _styled(["DejaVu Sans", "sans-serif"])


@contextmanager
def _styled(fonts: list[str]) -> Iterator[None]:
    settings = _STYLE | {"font.family": fonts, "font.sans-serif": ["Arial", "DejaVu Sans"]}
    with _lock, style.context(settings, after_reset=True), warnings.catch_warnings():
        # Here text is only measured. A missing glyph matters when it is drawn, and warns then.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield
