"""Names columns, and matches names regardless of letter case, spaces and underscores."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from kernelmean.core.errors import InputError, counted, listing, warn
from kernelmean.io.tables.source import Source


def key(name: str) -> str:
    """The form in which names are compared."""
    return re.sub(r"[\s_]+|(?<=\w)-(?=[^\W\d])", "", unicodedata.normalize("NFKC", name)).casefold()


def matching(titles: Iterable[str], names: Iterable[str]) -> set[str]:
    """For each name, the title that equals it, or else all the titles that resemble it."""
    alike = defaultdict(set)
    for title in titles:
        alike[key(title)].add(title)
    return {t for n in names for t in ({n} if n in alike[key(n)] else alike[key(n)])}


def column_names(sources: Sequence[Source]) -> list[list[str]]:
    """A distinct name for each column of each table, spelled as in the first that has it."""
    model = next((source for source in sources if source.named), None)
    known: dict[str, list[str]] = defaultdict(list)
    tables = []
    for source in sources:
        names = _distinct(source) if source.named else _borrowed(source, model)
        own = set(names)
        keys = Counter(map(key, names))
        for j, name in enumerate(names):
            earlier = known[key(name)]
            if name in earlier:
                continue
            if len(earlier) == 1 and keys[key(name)] == 1 and earlier[0] not in own:
                names[j] = earlier[0]
            else:
                earlier.append(name)
        tables.append(names)
    return tables


def _distinct(source: Source) -> list[str]:
    names = [" ".join(title.split()) or f"Unnamed: {j}" for j, title in enumerate(source.titles)]
    taken, seen, renamed = set(names), Counter[str](), []
    for j, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} ({seen[name]})" in taken:
                seen[name] += 1
            names[j] = f"{name} ({seen[name]})"
            renamed.append(names[j])
    if renamed:
        warn(f"{source.label} repeats a column name. The later ones are {listing(renamed)}.")
    return names


def _borrowed(source: Source, model: Source | None) -> list[str]:
    """Names for a table without a header: those of another table, or numbers."""
    width = len(source.titles)
    if model is None:
        return [f"column{j + 1}" for j in range(width)]
    names = _distinct(model)
    if not width - source.margin <= len(names) - model.margin <= width:
        raise InputError(
            f"{source.label} has no header and {counted(width, 'column')}, but {model.label} has "
            f"{len(names):,}, so they cannot be matched. Add a header, or name its line: --header."
        )
    warn(f"{source.label} has no header: its columns take the names in {model.label}, in order.")
    return [*names, *(f"Unnamed: {j}" for j in range(len(names), width))][:width]
