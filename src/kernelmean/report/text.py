"""Shortens the user's text for labels and pages, and keeps different texts different."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import zip_longest
from unicodedata import east_asian_width

from kernelmean.core.errors import printable

# Persian, Indic scripts and emoji are spelt with these two invisible joiners.
_JOINER = re.compile(r"(?<=[^\x00-\u052f])([\u200c\u200d])(?=[^\x00-\u052f])")
_WORD_START = re.compile(r"[^\W_]{0,4}$")


def readable(value: object) -> str:
    """The text with its control characters shown as escapes."""
    parts = _JOINER.split(str(value))
    return "".join(part if i % 2 else printable(part) for i, part in enumerate(parts))


def shortened(value: object, most: int) -> str:
    """At most `most` printable characters. The middle is cut, as names often differ at the end."""
    text = str(value)
    text = readable(text if len(text) <= 2 * most else text[:most] + text[-most:])
    end = text[len(text) - (most - 1) // 2 :]
    return text if len(text) <= most else f"{text[: most // 2]}…{end}"


def width(text: str) -> float:
    """The approximate width of the text, measured in lower-case Latin letters."""
    return sum(2 if east_asian_width(c) in "WF" else 1.25 if c.isupper() else 1 for c in text)


def label(value: object, most: int) -> str:
    """Printable text whose width is at most `most`."""
    text = shortened(value, most)
    while width(text) > most:
        text = shortened(value, len(text) - 1)
    return text


def labels(texts: Iterable[str], most: int) -> dict[str, str]:
    """Map each text to a label of width at most `most`, which no other text has.

    Texts that `label` would make identical show the part where they differ instead. Any that are
    still identical are numbered.
    """
    found = {text: label(text, most) for text in texts}
    for group in _clashes(found):
        whole = [readable(text) for text in group]
        start = next((i for i, own in enumerate(zip_longest(*whole)) if len(set(own)) > 1), 0)
        for text, own in zip(group, whole, strict=True):
            if width(own) > most:
                found[text] = _around(own, start, most)
    for number, text in enumerate((text for group in _clashes(found) for text in group), 1):
        found[text] = f"{label(found[text], most - len(str(number)) - 3)} ({number})"
    return found


def in_lines(text: str, most: int) -> list[str]:
    """The text in two lines if it is wider than `most`. They part at a blank near the middle."""
    if width(text) <= most:
        return [text]
    blanks = (i for i, letter in enumerate(text) if letter == " ")
    fits = [i for i in blanks if max(width(text[:i]), width(text[i + 1 :])) <= most + 2]
    middle = min(fits, key=lambda i: abs(2 * i + 1 - len(text)), default=len(text) // 2)
    return [text[:middle], text[middle:].lstrip()]


def _clashes(found: dict[str, str]) -> list[list[str]]:
    """The groups of texts that share a label."""
    shared = [short for short, count in Counter(found.values()).items() if count > 1]
    return [[text for text, own in found.items() if own == short] for short in shared]


def _around(text: str, position: int, most: int) -> str:
    """The first few letters, and then as much as fits from the word at `position`."""
    head = text[: most // 5]
    word = _WORD_START.search(text, max(0, position - 4), position)
    start = word.start() if word else position
    rest = text if start <= len(head) else f"{head}…{text[start:]}"
    if width(rest) <= most:
        return rest
    rest = rest[: most - 1]
    while width(rest) > most - 1:
        rest = rest[:-1]
    return f"{rest}…"
