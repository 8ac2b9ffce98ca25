"""Keeps a warning that every batch would give from being repeated for each."""

import re
from collections.abc import Iterable

from kernelmean.core.errors import warn


class FirstNotes:
    """Issues the first warning of each kind. Two are of one kind if they begin alike."""

    def __init__(self) -> None:
        self._kinds: dict[str, str] = {}
        self._has_skipped = False

    def issue(self, messages: Iterable[str], batch: str) -> None:
        for message in messages:
            # What follows the name of a column, from the first count or place on, may differ.
            quoted, rest = re.split(r"(?:(?<=\w')|$)", message.replace(batch, ""), maxsplit=1)
            kind = quoted + re.split(r"\d", rest)[0]
            if kind not in self._kinds:
                warn(self._kinds.setdefault(kind, message))
            elif self._kinds[kind] != message and not self._has_skipped:
                self._has_skipped = True
                warn("Later batches give notes like those above, which are not repeated.")
