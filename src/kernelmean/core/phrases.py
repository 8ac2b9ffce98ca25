"""Numbers as a reader wants to see them."""

import math
import sys

import numpy as np


def number(value: float, digits: int = 3) -> str:
    """A number to about `digits` significant figures, with all of its whole part."""
    if abs(value) >= sys.float_info.max:  # it stands for an infinity that is compared as a value
        value = math.copysign(math.inf, value)
    if not math.isfinite(value) or not 1e-4 <= abs(value) < 1e12:
        return f"{value + 0.0:.{digits}g}"
    comma = "," if abs(value) >= 10_000 else ""  # so that a year reads as one
    text = f"{value:{comma}.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def told_apart(a: float, b: float) -> tuple[str, str]:
    """Two numbers, with enough digits to show about two figures of their difference."""
    gap = abs(a - b)
    if not 0 < gap < math.inf:
        return number(a), number(b)
    digits = min(15, max(3, math.ceil(math.log10(max(abs(a), abs(b)) / gap)) + 2))
    return number(a, digits), number(b, digits)


def percent(share: float, *, down: bool = False) -> str:
    """A share as a percentage, which is 0% or 100% only if it is exactly that."""
    if down and share > 0:
        step = 10.0 ** (math.floor(math.log10(share)) - 1)
        share = math.floor(round(share / step, 9)) * step
    return ">99%" if 0.995 <= share < 1 else f"{number(100 * share, 2)}%"


def shares(pair: tuple[float, float]) -> str:
    """The change from one share to another, as in '8.5% → 60%'."""
    texts = [percent(share) for share in pair]
    if texts[0] == texts[1]:
        texts = [f"{text}%" for text in told_apart(100 * pair[0], 100 * pair[1])]
    return " → ".join(texts)


def score(value: float) -> str:
    """A monitor's score, with enough digits to show on which side of 1 it is."""
    text = f"{value:.2f}" if value < 10 else number(value)
    return told_apart(value, 1)[0] if text == "1.00" else text


def pvalue(value: float) -> str:
    return "<1e-15" if value < 1e-15 else f"{value:.2g}"


def clock(seconds: float) -> str:
    """Seconds as a time of day or a duration, such as 14:05:30 or -96:29:20."""
    minutes, second = divmod(abs(round(seconds)), 60)
    return f"{'-' * (round(seconds) < 0)}{minutes // 60:02}:{minutes % 60:02}:{second:02}"


def date(seconds: float) -> str:
    """Seconds since 1970 as a date, with the time unless it is midnight."""
    return str(np.datetime64(round(seconds), "s")).removesuffix("T00:00:00").replace("T", " ")
