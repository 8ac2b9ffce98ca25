"""Shortens the user's text for labels and pages."""

from unicodedata import east_asian_width

from kernelmean.core.errors import printable


def shortened(value: object, most: int) -> str:
    """At most `most` printable characters. The middle is cut, as names often differ at the end."""
    text = str(value)
    text = printable(text if len(text) <= 2 * most else text[:most] + text[-most:])
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def width(text: str) -> float:
    """The approximate width of the text, measured in lower-case Latin letters."""
    return sum(2 if east_asian_width(c) in "WF" else 1.25 if c.isupper() else 1 for c in text)


def label(value: object, most: int) -> str:
    """Printable text whose width is at most `most`."""
    text = shortened(value, most)
    while width(text) > most:
        text = shortened(value, len(text) - 1)
    return text
