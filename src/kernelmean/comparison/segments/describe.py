"""Puts a slice, and the change within it, into a `Segment`."""

import math
import sys
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from kernelmean.comparison.explain.columns import column_change, value_text
from kernelmean.comparison.explain.sides import Sides
from kernelmean.comparison.inputs.study import Study
from kernelmean.comparison.intervals.effects import EffectIntervals
from kernelmean.comparison.segments.contrast import Rows
from kernelmean.comparison.segments.record import Condition, Segment, Value
from kernelmean.comparison.segments.search import Found
from kernelmean.core.types import Array
from kernelmean.data.table.frame import Column, Frame
from kernelmean.design.sampling import standardised
from kernelmean.inference.homogeneity.options import Options


def described(
    study: Study, name: str, found: Found, segments: Frame, matched: Rows, options: Options
) -> Segment:
    """Describe a slice. `segments` and `matched` hold the described rows of the study."""
    inside = matched.take(found.inside)
    part = _within(study, name, inside)
    assert part.cells is not None
    pvalue = max(math.exp(-found.evidence), sys.float_info.min)
    change = column_change(part, name, Sides.of(part, part.cells[name]), pvalue, changed=True)
    (change,) = EffectIntervals(part, [change], options.alpha, options.rng).of_columns()
    conditions = {title: _condition(segments[title], mask) for title, mask in found.masks.items()}
    place = " and ".join(f"{title} is {text}" for title, (_, text) in conditions.items())
    a, b = np.bincount(inside.labels).tolist()
    return Segment(
        where={title: condition for title, (condition, _) in conditions.items()},
        column=name,
        rows=a + b,
        sizes=(a, b),
        effect=change.effect,
        effect_interval=change.effect_interval,
        pvalue=pvalue,
        summary=f"{name}, where {place}: {change.summary}",
        place=place,
        change=change.summary,
    )


def _within(study: Study, name: str, inside: Rows) -> Study:
    """The study of one column in one slice, weighted so that both samples have the same mix."""
    assert study.cells is not None
    samples, conditions = study.described.take(inside.positions), study.conditions
    if inside.strata.any() and not inside.paired:
        weights = np.zeros(len(study.design.units))
        weights[samples.rows] = standardised(inside.weights, inside.labels, inside.strata)
        samples = replace(samples, weights=weights[samples.rows]).take(weights[samples.rows] > 0)
        conditions = replace(conditions, sampling=replace(conditions.sampling, weights=weights))
    return replace(
        study,
        cells=study.cells.select([name]),
        usable=samples,
        family=replace(study.family, members=[samples]),
        conditions=conditions,
    )


def _condition(column: Column, mask: Array) -> tuple[Condition, str]:
    """The condition that selects the rows of a mask, and the same in words."""
    own = column.take(mask)
    if own.missing.any():
        return None, "missing"
    if column.kind == "category":
        return (level := column.levels[own.values[0]]), level
    low, high = ends = own.values.min(), own.values.max()
    below, above = column.values[column.values < low], column.values[column.values > high]
    is_text = column.kind == "date" or column.notation.clock
    if low < high and not is_text:
        ends = _rounded(low, below.max(initial=-np.inf)), _rounded(high, above.min(initial=np.inf))
    texts = [value_text(column, end) for end in ends]
    values: list[Value] = [*texts] if is_text else [*map(float, ends)]
    if low == high:
        return values[0], texts[0]
    opens = not len(below), not len(above)
    words = {
        (False, False): f"from {texts[0]} to {texts[1]}",
        (False, True): f"at least {texts[0]}",
        (True, False): f"at most {texts[1]}",
        (True, True): "not missing",
    }
    return (None if opens[0] else values[0], None if opens[1] else values[1]), words[opens]


def _rounded(end: float, beyond: float) -> float:
    """An end of a range, moved outwards to fewer digits without reaching the value `beyond` it."""
    way = ROUND_FLOOR if beyond < end else ROUND_CEILING
    shorter = (float(Context(digits, way).create_decimal(str(end))) for digits in range(3, 17))
    return next((own for own in shorter if beyond < own <= end or end <= own < beyond), end)
