"""Finds the user's names within sentences, to isolate right-to-left ones and shorten long ones.

Figures that follow a Hebrew or Arabic word are laid out from right to left, so that "8.5% → 60%"
would be displayed as "60% → 8.5%". Isolating the word prevents that.
"""

import re
from collections.abc import Iterable, Iterator

from markupsafe import Markup

from kernelmean.report.text import labels, readable, shortened

_LONGEST_NAME, _LONGEST_TEXT, _LONGEST_IN_FULL = 100, 1000, 2000

# A character of one of the Unicode blocks that are set aside for right-to-left scripts.
_RTL = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefe\U00010800-\U00010fff\U0001e800-\U0001efff]"
_PHRASE = rf"""{_RTL}(?:[ 0-9_./'"\u200c\u200d-]*{_RTL})*"""


class Names:
    """The names that one page or figure may show.

    Attributes:
        in_full: The text behind each shortened name that has been put into HTML so far.
    """

    def __init__(self, names: Iterable[str] = ()) -> None:
        names = list(dict.fromkeys(names))
        long = (name for name in names if len(readable(name)) > _LONGEST_NAME)
        self._short = labels(long, _LONGEST_NAME)
        self.in_full: dict[str, str] = {}
        special = [name for name in names if name in self._short or re.search(_RTL, name)]
        known = "|".join(map(re.escape, sorted(special, key=len, reverse=True))) or "(?!)"
        # A known name does not count if it is only the first word of some other phrase.
        self._pattern = re.compile(rf"((?<!\w)(?:{known})(?!\w| {_RTL})|{_PHRASE})")

    def name_html(self, name: object) -> Markup:
        """One name, in a <bdi> element, which isolates it from the text around it."""
        text = str(name)
        if text in self._short:
            self.in_full[self._short[text]] = shortened(text, _LONGEST_IN_FULL)
        return Markup("<bdi>{}</bdi>").format(self._shown(text))

    def html(self, sentence: object) -> Markup:
        """A sentence as HTML, with the names in it isolated."""
        parts = self._parts(sentence)
        return Markup().join(self.name_html(part) if is_name else part for part, is_name in parts)

    def plain(self, sentence: object) -> str:
        """The same for a picture or an attribute, which cannot hold elements."""
        parts = self._parts(sentence)
        return "".join(isolated(self._shown(part)) if is_name else part for part, is_name in parts)

    def abridged(self, sentence: str) -> str:
        """A sentence with its long names shortened, and nothing isolated yet."""
        return "".join(self._shown(part) for part, _ in self._parts(sentence))

    def clauses(self, sentence: str) -> list[str]:
        """A sentence cut at its semicolons, except those within long or right-to-left names."""
        found = [""]
        for i, part in enumerate(self._pattern.split(sentence)):
            first, *others = [part] if i % 2 else part.split("; ")
            found[-1:] = [found[-1] + first, *others]
        return found

    def _shown(self, name: str) -> str:
        return self._short.get(name) or shortened(name, _LONGEST_TEXT)

    def _parts(self, sentence: object) -> Iterator[tuple[str, bool]]:
        for i, part in enumerate(self._pattern.split(str(sentence))):
            yield (part, True) if i % 2 else (shortened(part, _LONGEST_TEXT), False)


def isolated(name: str) -> str:
    """The name between invisible marks that keep it from reordering the text around it.

    These are Unicode's older embedding marks, because many fonts draw the newer isolates as boxes.
    """
    if not re.search(_RTL, name):
        return name
    embedding = "\u202b" if is_right_to_left(name) else "\u202a"
    return f"\u200e{embedding}{name}\u202c\u200e"


def is_right_to_left(text: str) -> bool:
    """Whether the first letter of the text is of a right-to-left script."""
    return bool(re.match(rf"[\W\d_]*{_RTL}", text))
