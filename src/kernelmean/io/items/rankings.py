"""Reads rankings in PrefLib's formats: soc, soi, toc and toi."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from kernelmean.core.errors import EmptyInput, InputError, listing, warn
from kernelmean.data.items.rankings import Ranking
from kernelmean.io.items.collection import Collection
from kernelmean.io.text import extension, numbered_lines, read_text

MOST_BYTES = 2**28
MOST_ALTERNATIVES = 100_000
MOST_VOTERS = 10_000_000
MOST_CELLS = 200_000_000  # voters × alternatives

_NUMBER = r"\s*+[0-9]{1,30}+\s*+"
_PLACE = rf"(?:{_NUMBER}|\s*+\{{{_NUMBER}(?:,{_NUMBER})*+\}}\s*+)"
_VOTES = re.compile(rf"({_NUMBER}):((?:{_PLACE}(?:,{_PLACE})*+,?)?)")
_HEADER = re.compile(r"#\s*+([A-Za-z\s]++)([0-9]{0,30})\s*+:(.*)")


@dataclass(frozen=True, eq=False)
class Ballots(Collection):
    """One `Ranking` for each voter, and the alternatives' names in the order of their numbers."""

    items: Sequence[Ranking]
    names: tuple[str, ...] = ()


def read_preflib(path: Path, encoding: str | None = None) -> Ballots:
    """Read one ranking for each voter, so that a line with the count 74 gives 74 of them."""
    text = read_text(path, encoding, most=MOST_BYTES)
    lines = [(n, line.strip()) for n, line in numbered_lines(text)]
    header = _Header(path, [(n, line) for n, line in lines if line.startswith("#")])
    names = header.names()
    alternatives = frozenset(names.values())
    most = min(MOST_VOTERS, MOST_CELLS // max(len(names), 1))
    items: list[Ranking] = []
    for number, line in lines:
        if line.startswith("#"):
            continue
        try:
            count, order = _votes(line, names, header.kind)
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        if len(items) + count > most:
            raise InputError(
                f"{path}, line {number}: the counts pass the limit of {most:,} voters for "
                f"{len(names):,} alternatives. Check the count, or sample the voters."
            )
        items += [Ranking(order, alternatives=alternatives)] * count
    if not items:
        raise EmptyInput(f"{path} holds no rankings. It needs lines such as '74: 1,2,3'.")
    if (voters := header.count("NUMBER VOTERS")) not in (None, len(items)):
        warn(
            f"{path} declares {voters:,} voters, but its counts add up to {len(items):,}. "
            "Check that the file is whole."
        )
    return Ballots(items, names=tuple(names.values()))


def match_alternatives(first: Collection, second: Collection) -> Collection:
    """Rename the second file's alternatives to match the first's, if both are PrefLib files.

    Files with the same names need no change. If the names differ, the files must have equally
    many alternatives, which are then matched by number, with a warning.
    """
    if not isinstance(first, Ballots) or not isinstance(second, Ballots):
        return second
    if not (odd := set(first.names) ^ set(second.names)):
        return second
    if len(first.names) != len(second.names):
        raise InputError(
            f"The first file ranks {len(first.names):,} alternatives and the second "
            f"{len(second.names):,}; only one has {listing(sorted(odd))}. Rankings of different "
            "things cannot be compared: cut both files down to the alternatives that they share."
        )
    renamed: dict[Hashable, str] = dict(zip(second.names, first.names, strict=True))
    pairs = [f"{new} = {old}" for old, new in renamed.items() if old != new]
    warn(
        f"The files name their alternatives differently, so they are matched by number: "
        f"{listing(pairs, 6)}. The answer means nothing unless these correspond."
    )
    alternatives = frozenset(first.names)
    rankings = {
        ranking: Ranking(
            [[renamed[name] for name in place] for place in ranking.order],
            alternatives=alternatives,
        )
        for ranking in set(second.items)
    }
    return replace(second, items=[rankings[item] for item in second.items], names=first.names)


class _Header:
    """The lines such as '# NUMBER VOTERS: 795'. Any other line that starts with # is a comment."""

    def __init__(self, path: Path, lines: list[tuple[int, str]]) -> None:
        self.path = path
        self.fields: dict[str, tuple[int, str]] = {}
        self.named: dict[int, str] = {}
        for number, line in lines:
            if not (match := _HEADER.fullmatch(line)):
                continue
            key, value = " ".join(match[1].upper().split()), match[3].strip()
            if key != "ALTERNATIVE NAME" or not match[2]:
                self.fields[key] = number, value
            elif self.named.setdefault(int(match[2]), value) != value:
                raise InputError(
                    f"{path}, line {number}: alternative {match[2]} already has another name. "
                    "Keep one, and each election in a file of its own."
                )
        self.kind = self.fields.get("DATA TYPE", (0, extension(path)[1:]))[1].lower()

    def count(self, key: str) -> int | None:
        number, value = self.fields.get(key, (0, ""))
        if value and not re.fullmatch(_NUMBER, value):
            raise InputError(
                f"{self.path}, line {number}: {key} must be a whole number; got {value[:60]!r}."
            )
        return int(value) if value else None

    def names(self) -> dict[int, str]:
        """Each alternative's name by its number. A repeated name gets its number appended."""
        count = self.count("NUMBER ALTERNATIVES") or len(self.named)
        line = self.fields.get("NUMBER ALTERNATIVES", (1,))[0]
        if not count:
            raise InputError(
                f"{self.path}, line {line}: a PrefLib file starts with lines such as '# NUMBER "
                "ALTERNATIVES: 4'. Add that line; if the file has PrefLib's old layout, without "
                "# lines, download it again."
            )
        if count > MOST_ALTERNATIVES:
            raise InputError(
                f"{self.path}, line {line}: {count:,} alternatives is over the limit of "
                f"{MOST_ALTERNATIVES:,}. Check the number."
            )
        numbers = sorted(self.named) if len(self.named) == count else range(1, count + 1)
        if not self.named.keys() <= set(numbers):
            raise InputError(
                f"{self.path}, line {line}: there are {count:,} alternatives, but those numbered "
                f"{listing(sorted(self.named))} have names. Make the two agree."
            )
        names = {number: self.named.get(number) or str(number) for number in numbers}
        while repeated := {name for name, uses in Counter(names.values()).items() if uses > 1}:
            names = {n: f"{name} ({n})" if name in repeated else name for n, name in names.items()}
        return names


def _votes(line: str, names: dict[int, str], kind: str) -> tuple[int, list[list[str]]]:
    if not (match := _VOTES.fullmatch(line)):
        raise InputError(
            f"expected a count and a ranking, as in '74: 1,{{2,3}},4', but found {line[:60]!r}."
        )
    texts = re.findall(r"\{[^}]*\}|[0-9]+", match[2])
    places = [list(map(int, text.strip("{}").split(","))) for text in texts]
    ranked = Counter(number for place in places for number in place)
    for number, uses in ranked.items():
        if number not in names:
            raise InputError(f"the header has no alternative {number}. Add it, or mend the line.")
        if uses > 1:
            raise InputError(f"alternative {number} is ranked more than once. Mend the line.")
    if kind in ("soc", "toc") and len(ranked) < len(names):
        raise InputError(
            f"only {len(ranked):,} of the {len(names):,} alternatives are ranked, but {kind} files "
            f"rank them all. Mend the line, or make the file's DATA TYPE {kind[:2]}i."
        )
    if kind in ("soc", "soi") and len(places) < len(ranked):
        raise InputError(
            f"{kind} files have no ties. Mend the line, or make the file's DATA TYPE t{kind[1:]}."
        )
    return int(match[1]), [[names[number] for number in place] for place in places]
