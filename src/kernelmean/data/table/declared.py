"""The types that a user may declare for columns, in place of those that would be inferred."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TypeAlias

from kernelmean.core.errors import InputError, listing
from kernelmean.data.table.frame import Kind

Types: TypeAlias = Mapping[str, str]  # from a column's name to a key of `KINDS`

NO_TYPES: Types = MappingProxyType({})
KINDS: Mapping[str, Kind] = {
    "number": "number",
    "category": "category",
    "date": "date",
    "text": "category",
    "vector": "category",
    "id": "category",
}


def checked_types(given: object) -> dict[str, str]:
    """Check the user's `types`, which may be None, and write each type in lower case."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(
            "types must map the names of columns to their types, as in {'zip': 'category'}; "
            f"got {given!r:.60}."
        )
    types = {str(name): str(word).strip().lower() for name, word in given.items()}
    for name, word in types.items():
        if word not in KINDS:
            raise InputError(
                f"Column {name!r} cannot have the type {word!r:.60}. Choose from {listing(KINDS)}."
            )
    return types


def kept_as_written(types: Types) -> set[str]:
    """The columns whose cells a reader must not convert to numbers, so that 007 is not 7."""
    return {name for name, word in types.items() if KINDS[word] == "category"}
