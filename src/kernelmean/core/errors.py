"""The library's error and warning, and helpers for writing their messages."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import FrameType

_PACKAGE = str(Path(__file__).parents[1])
_notes: ContextVar[list[str] | None] = ContextVar("kernelmean_notes", default=None)
_withheld: ContextVar[list[str] | None] = ContextVar("kernelmean_withheld", default=None)


class InputError(ValueError):
    """Raised for input that cannot be used. The message says what is wrong and what to do.

    Examples:
        >>> try:
        ...     kernels.Gaussian(-1)
        ... except km.InputError as error:
        ...     print(error)
        bandwidth must be a finite number, above 0; got -1.
    """


class EmptyInput(InputError):
    """Raised for a file or a sample without rows. To a monitor, that is a finding."""


class KernelMeanWarning(UserWarning):
    """Warns of something that affects how a result should be read, such as a skipped column.

    Examples:
        >>> import warnings
        >>> with warnings.catch_warnings(action="error", category=km.KernelMeanWarning):
        ...     kernels.ShortestPath()([np.array([[0, 5], [5, 0]])])
        Traceback (most recent call last):
        kernelmean.core.errors.KernelMeanWarning: ShortestPath sees only whether two nodes ...
    """


def warn(message: str) -> None:
    """Issue a `KernelMeanWarning` that points at the caller's line, outside this package."""
    if (held := _withheld.get()) is not None:
        held.append(message)
        return
    if (notes := _notes.get()) is not None and message not in notes:
        notes.append(message)
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, KernelMeanWarning, stacklevel=level)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Yield a list that collects the messages of warnings. Nested blocks share one list."""
    notes = outer if (outer := _notes.get()) is not None else []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


@contextmanager
def withheld() -> Iterator[list[str]]:
    """Yield a list that gets the messages of warnings, none of which is issued or noted."""
    messages: list[str] = []
    token = _withheld.set(messages)
    try:
        yield messages
    finally:
        _withheld.reset(token)


def listing(values: Iterable[object], most: int = 12) -> str:
    """Quote values for a message, cutting a long list short, and the middle out of a long value."""
    values = list(values)
    texts = map(str, values[:most])
    shown = ", ".join(repr(t if len(t) <= 80 else f"{t[:50]}...{t[-27:]}") for t in texts)
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in '1 row' or '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """Escape control characters, so that text from a file cannot send codes to a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
