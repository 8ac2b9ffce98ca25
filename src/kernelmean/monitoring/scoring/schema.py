"""Findings about a batch's columns and their types, which need no threshold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import TypeVar

from kernelmean.comparison.records import Finding
from kernelmean.monitoring.scoring.measure import subject
from kernelmean.monitoring.summaries.summary import ColumnSummary, Summary

Form = TypeVar("Form", bound=Hashable)

_HOLDS = {"number": "numbers", "date": "dates", "category": "text", "text": "text", "id": "text"}
# The storages that are told apart. Whether dates and truth values are stored as text depends only
# on the file's format and on the library that read it.
_STORAGES = {"number": ("numbers", "text"), "date": ("dates", "numbers")}
_VERBS = ("holds", "is stored as", "is written with")
_RARE = 0.1  # a form that at most this share of the batches have is taken for a fault
_MOST_CANDIDATES = 20  # new columns among which a renamed one is looked for


def usual_forms(forms: Iterable[tuple[Form, Summary]]) -> list[Form]:
    """The forms of accepted batches, and those too common to be faults, the commonest first."""
    forms = list(forms)
    counts = Counter(form for form, _ in forms).most_common()
    accepted = {form for form, batch in forms if batch.accepted}
    rare = max(1, _RARE * len(forms))
    return [f for f, count in counts if count > rare or count == counts[0][1] or f in accepted]


@dataclass(frozen=True, eq=False)
class Schema:
    """What is usual for each column of the reference.

    Attributes:
        present: Whether it is there, which may be both True and False.
        types: For each of the `_VERBS`, the words that follow it.
    """

    present: Mapping[str, Sequence[bool]]
    types: Mapping[str, Sequence[Sequence[str]]]

    @classmethod
    def of(cls, reference: Sequence[Summary]) -> Schema:
        present, types = {}, {}
        for name in dict.fromkeys(name for batch in reference for name in batch.columns):
            present[name] = usual_forms((name in own.columns, own) for own in reference)
            known = [(_type(own.columns[name]), own) for own in reference if name in own.columns]
            types[name] = [
                usual_forms((word, own) for words, own in known if (word := words[i]))
                for i in range(len(_VERBS))
            ]
        return cls(present, types)

    def findings(self, batch: Summary) -> Iterator[Finding]:
        """Columns that are absent or new, and columns whose type, storage or unit changed."""
        absent = [n for n, own in self.present.items() if n not in batch.columns and all(own)]
        new = [name for name in batch.columns if not any(self.present.get(name, ()))]
        for name, column in batch.columns.items():
            if name not in new and (change := self._type_change(name, column)):
                yield Finding("schema", (name,), f"{subject(name)} {change}.")
        is_swap = len(absent) == len(new) == 1
        for name in absent:
            if is_swap or (alike := get_close_matches(name, new[:_MOST_CANDIDATES], 1, 0.8)):
                other = new.pop(0 if is_swap else new.index(alike[0]))
                message = (
                    f"{subject(name)} is absent, and {other} is new. It may have been renamed."
                )
                yield Finding("schema", (name, other), message)
            else:
                yield Finding("schema", (name,), f"{subject(name)} is absent; usually it is there.")
        for name in new:
            yield Finding("schema", (name,), f"{subject(name)} is a new column.")

    def _type_change(self, name: str, column: ColumnSummary) -> str | None:
        for verb, word, usual in zip(_VERBS, _type(column), self.types[name], strict=True):
            if word and usual and word not in usual:
                return f"{verb} {word}; usually it {verb} {usual[0]}"
        return None


def _type(column: ColumnSummary) -> tuple[str | None, str | None, str | None]:
    """The words that follow each of the `_VERBS`, or None where the batch does not say."""
    stored = column.stored if column.stored in _STORAGES.get(column.role, ()) else None
    unit = (repr(column.unit) if column.unit else "no unit") if column.role == "number" else None
    return _HOLDS.get(column.role), stored, unit
