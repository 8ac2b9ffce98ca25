"""Runs the command as a process, so that its exit status can be trusted in a pipeline.

The status is 1 for a failed check and nothing else, 2 for bad input, 3 for a bug, and 130 after
Ctrl-C.
"""

import gc
import io
import os
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TextIO

import typer

from kernelmean.cli.console import INTERRUPTED, exit_status
from kernelmean.core.errors import InputError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_NEW_OBJECTS = 200_000  # that are made between two runs of the garbage collector


def run(command: Callable[[], None]) -> None:
    sys.stdout, sys.stderr = _guarded(sys.stdout), _guarded(sys.stderr)
    sys.unraisablehook = _stop_if_interrupted
    # Imports make many objects and little garbage. Searching those, again and again and then at
    # exit, would take a fifth of a small job's time.
    gc.set_threshold(_NEW_OBJECTS)
    try:
        with exit_status():
            command()
    except typer.Exit as end:
        sys.exit(end.exit_code)
    finally:
        gc.freeze()


class _Output(io.FileIO):
    """A standard stream that discards the rest of its output once a write has failed.

    Typer and Rich would exit with 1 when the reader closes the pipe, as `head` does.
    """

    _failed = False

    def write(self, data: "ReadableBuffer") -> int:
        try:
            if not self._failed:
                return super().write(data)
        except OSError as error:
            self._failed = True
            if self.fileno() == 1 and not isinstance(error, BrokenPipeError):
                raise InputError(f"Cannot write to standard output: {error.strerror}.") from None
        return memoryview(data).nbytes


def _guarded(stream: TextIO | None) -> TextIO:
    if stream is None:  # closed by the shell
        return open(os.devnull, "w")
    if stream.isatty():
        return stream
    output = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(output, stream.encoding, stream.errors, line_buffering=True)


def _stop_if_interrupted(event: "sys.UnraisableHookArgs") -> None:
    """Python ignores a Ctrl-C that arrives in a callback from C, as it can while Numba compiles."""
    if event.exc_type is KeyboardInterrupt:
        os._exit(INTERRUPTED)
    sys.__unraisablehook__(event)
