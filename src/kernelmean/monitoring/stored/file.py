"""Saves and loads a monitor as gzipped JSON. The manual's page on saved monitors gives the layout.

The JSON has the fields of `_Document` and of the classes in it. To change any of them, raise
`VERSION`, convert the older JSON in `_document`, and add a file of the new version to the tests.
"""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from kernelmean.core import checks
from kernelmean.core.errors import InputError
from kernelmean.data.sample import array_of, as_sample
from kernelmean.io.writing import write_bytes
from kernelmean.kernels.plain import from_plain, to_plain
from kernelmean.monitoring.inputs.landmarks import Landmarks, Whitening
from kernelmean.monitoring.inputs.layout import Layout
from kernelmean.monitoring.inputs.watch import Watch
from kernelmean.monitoring.state import State
from kernelmean.monitoring.stored.items import item_from_plain, item_to_plain
from kernelmean.monitoring.summaries.summary import Summary

FORMAT, VERSION = "kernelmean monitor", 1
MOST_BYTES = 2**30  # of the JSON
_WAIT_SECONDS = 600  # for another update of the same file
_SIGNS_OF_DAMAGE = (
    msgspec.MsgspecError,
    ValueError,
    TypeError,
    LookupError,
    OverflowError,
    RecursionError,
)


@dataclass(frozen=True)
class _Header:
    format: str
    version: int


@dataclass(frozen=True)
class _Landmarks:
    items: list[Any]
    origins: tuple[str, ...]
    unique: tuple[bool, ...]
    kernels: list[Any]
    whitenings: tuple[Whitening, ...]


@dataclass(frozen=True)
class _Document(_Header):
    alpha: float
    contamination: float
    layout: Layout
    landmarks: _Landmarks | None
    batches: tuple[Summary, ...]


def save(state: State, path: Path) -> None:
    layout, landmarks = state.watch.layout, None
    if own := state.watch.landmarks:
        kernels, items = list(map(to_plain, own.kernels)), list(map(item_to_plain, own.items))
        landmarks = _Landmarks(items, own.origins, own.unique, kernels, own.whitenings)
    settings = FORMAT, VERSION, state.alpha, state.contamination
    document = msgspec.to_builtins(_Document(*settings, layout, landmarks, state.batches))
    content = json.dumps(document, separators=(",", ":")).encode()  # it escapes any file's name
    if len(content) > MOST_BYTES:
        raise InputError(
            f"The monitor takes {len(content):,} bytes, and the limit is {MOST_BYTES:,}. "
            "Watch fewer columns, or learn from fewer batches."
        )
    write_bytes(path, gzip.compress(content, compresslevel=6, mtime=0))


def load(path: Path) -> State:
    try:
        with gzip.open(path) as file:
            content = file.read(MOST_BYTES + 1)  # which verifies gzip's checksum at the end
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise _damaged(path, error) from None
    except OSError as error:
        raise InputError(
            f"Cannot read the monitor {path}: {error.strerror}. Check the path, or make one with "
            "`kernelmean monitor learn`."
        ) from None
    with _as_damage(path):
        if len(content) > MOST_BYTES:
            raise ValueError(f"it holds over {MOST_BYTES:,} bytes")
        plain = json.loads(content)
        header = msgspec.convert(plain, _Header)
    if header.format == FORMAT and header.version > VERSION:
        raise InputError(
            f"{path} was saved by a newer kernelmean, in version {header.version} of the format. "
            f"This one reads up to version {VERSION}. Upgrade kernelmean."
        )
    with _as_damage(path):
        return _state(_document(plain, header))


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make updates of one file take turns, so that none of them is lost."""
    if not path.is_file():
        yield
        return
    real = path.resolve()
    lock = FileLock(real.with_name(f".{real.name}.lock"), timeout=_WAIT_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another update has held {path} for ten minutes. Try again.") from None
    except OSError as error:
        raise InputError(
            f"Cannot update {path}: {error.strerror}. Check that its folder can be written to."
        ) from None
    try:
        yield
    finally:
        lock.release()


def _document(plain: object, header: _Header) -> _Document:
    if header != _Header(FORMAT, VERSION):
        raise ValueError(f"it calls itself {header.format!r:.60}, version {header.version}")
    return msgspec.convert(plain, _Document)


def _state(document: _Document) -> State:
    """Rebuild the state, and use it once, so that parts that do not fit are found now."""
    landmarks = None
    if own := document.landmarks:
        items = array_of(as_sample(list(map(item_from_plain, own.items)), "the landmarks"))
        kernels = tuple(map(from_plain, own.kernels))
        landmarks = Landmarks(items, own.origins, own.unique, kernels, own.whitenings)
        landmarks.caption(len(items) - 1)
        landmarks.described(items[:1], "the landmarks")
    state = State(
        checks.fraction(document.alpha, "alpha"),
        checks.fraction(document.contamination, "contamination", or_zero=True),
        Watch(document.layout, landmarks),
        document.batches,
    )
    _ = state.reference
    return state


@contextmanager
def _as_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except _SIGNS_OF_DAMAGE as error:
        raise _damaged(path, error) from None


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a saved monitor ({str(error).rstrip('.')}). "
        "Restore it from a copy, or learn it again."
    )
