"""The pictures of sequences: logos or composition, and where the changed motifs lie."""

import numpy as np
from matplotlib.axes import Axes

from kernelmean.comparison.overview.sequences import Alignment, MotifPlaces, Sequences
from kernelmean.comparison.result import Comparison
from kernelmean.core import phrases
from kernelmean.report import ticks
from kernelmean.report.charts import GREY, HATCHED, INK, SOLID, Legend, Picture, share_axis
from kernelmean.report.items.gallery import Gallery, short_names
from kernelmean.report.items.logos import letter_colours, logo
from kernelmean.report.items.texts import has_marks, typical_passages
from kernelmean.report.names import isolated
from kernelmean.report.text import labels

_LOGOS_ON_FIGURE, _CHARTS_ON_FIGURE = 3, 6


def gallery(result: Comparison, overview: Sequences) -> Gallery:
    alignment, element = overview.alignment, overview.element
    if not overview.letters:
        return Gallery()
    motifs = [_places(own, alignment is not None, result.names) for own in overview.motifs]
    if alignment is None:
        samples = [_composition(overview, result.names), *motifs]
        on_figure = samples[:_LOGOS_ON_FIGURE]  # one row
        about = f"The sequences differ in length, so their {element}s are not compared by position."
    else:
        samples = _by_position(result, overview, alignment, len(alignment.stretches))
        on_figure = _by_position(result, overview, alignment, _LOGOS_ON_FIGURE)
        # A motif that can lie anywhere leaves no trace in the logos, so it comes before them.
        if result.features and result.features[0].kind == "motif":
            samples, on_figure = motifs + samples, motifs + on_figure
        else:
            samples, on_figure = samples + motifs, on_figure + motifs
        about = f"In the logos, the height of each {element} is its share at that position."
        about += " Positions that changed are shaded, and the others are pale." * bool(
            alignment.changed
        )
    return Gallery(
        samples,
        about,
        on_figure=[
            *on_figure[:_CHARTS_ON_FIGURE],
            *typical_passages(result, monospace=element == "letter"),
        ],
        marked=has_marks(result),
        style="sequences",
    )


def _by_position(
    result: Comparison, overview: Sequences, alignment: Alignment, most: int
) -> list[Picture]:
    """At most `most` logos. If they leave positions out, a chart of the whole length follows."""
    colours = letter_colours(overview.letters, overview.composition.mean(axis=0))
    stretches = sorted(alignment.stretches[:most], key=lambda own: own.start)
    names = short_names(result, 14)
    logos = [logo(own, overview.letters, colours, alignment.changed, names) for own in stretches]
    spans = [(own.start, own.start + own.shares.shape[1]) for own in stretches]
    if sum(stop - start for start, stop in spans) >= alignment.length:
        return logos
    return [*logos, _gaps(alignment, spans)]


def _gaps(alignment: Alignment, spans: list[tuple[int, int]]) -> Picture:
    edges, gaps = alignment.edges, alignment.gaps
    changed = np.array(alignment.changed, dtype=int)

    def draw(axes: Axes) -> Legend:
        axes.stairs(gaps, edges + 0.5, fill=True, color=GREY)
        frame, ends = axes.get_xaxis_transform(), np.transpose(spans) + 0.5
        drawn = axes.hlines(
            [1] * len(spans), ends[0], ends[1], INK, lw=3, transform=frame, capstyle="projecting"
        )
        legend: Legend = [(drawn, "drawn as a logo")]
        if len(changed):
            heights = gaps[np.searchsorted(edges, changed, side="right") - 1]
            legend.append((axes.plot(changed + 1, heights, "d", color=INK, ms=4)[0], "changed"))
        axes.set_xticks(*ticks.number_ticks(1, alignment.length))
        axes.set(xlim=(0.5, alignment.length + 0.5), ylim=(0, 1.15 * gaps.max() or 1))
        axes.set_xlabel("position")
        share_axis(axes, "gap between samples")
        return legend

    alt = (
        f"Chart of the gap between the samples at each of {alignment.length:,} positions. It is "
        f"largest, at {phrases.percent(gaps.max())}, near position {edges[gaps.argmax()] + 1:,}."
    )
    remark = "The gap is the share of letters that would have to change for a position to match."
    return Picture("Along the whole length", alt, draw, remarks=(remark,))


def _composition(overview: Sequences, names: tuple[str, str]) -> Picture:
    letters, shares, element = overview.letters, overview.composition, overview.element
    short = labels(letters, 8)
    turned = sum(len(own) > 1 for own in letters) > 0

    def draw(axes: Axes) -> Legend:
        places, styles = (
            np.arange(len(letters)),
            zip(shares, (-0.2, 0.2), (SOLID, HATCHED), strict=True),
        )
        marks = [axes.bar(places + shift, own, 0.36, **style) for own, shift, style in styles]
        axes.set_xticks(places, [isolated(short[own]) for own in letters], rotation=90 * turned)
        axes.tick_params(axis="x", length=0, labelcolor=INK)
        axes.set_xlim(-0.7, len(letters) - 0.3)
        share_axis(axes, f"share of {element}s")
        return list(zip(marks, names, strict=True))

    told = "; ".join(
        f"{short[letter]} {phrases.percent(a)} and {phrases.percent(b)}"
        for letter, a, b in zip(letters, *shares, strict=True)
    )
    alt = f"Bar chart of the share of each {element}, for {' and '.join(names)}: {told}."
    return Picture("Composition", alt, draw, below=0.7 if turned else 0.44)


def _places(motif: MotifPlaces, aligned: bool, names: tuple[str, str]) -> Picture:
    edges = motif.edges + 0.5 if aligned else 100 * motif.edges
    rates = 100 * motif.rates

    def draw(axes: Axes) -> Legend:
        styles = zip(rates, (SOLID, HATCHED), strict=True)
        marks = [axes.stairs(own, edges, fill=True, **style) for own, style in styles]
        axes.set_xticks(*ticks.number_ticks(edges[0], edges[-1]))
        axes.set_xlabel("position of its start" + ", in % of the length" * (not aligned))
        axes.set_ylabel("per 100 sequences")
        axes.set_ylim(bottom=0)
        return list(zip(marks, names, strict=True))

    unit = "" if aligned else "% of the length"
    peaks = (
        f"in {name} it starts most often near {edges[own.argmax()] + aligned / 2:.0f}{unit}"
        if own.any()
        else f"it is not in {name}"
        for name, own in zip(names, rates, strict=True)
    )
    alt = f"Histogram of where {motif.name} lies: {'; '.join(peaks)}."
    return Picture(f"Where {motif.name} lies", alt, draw)
