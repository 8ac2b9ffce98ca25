"""A progress bar on standard error that appears only once work turns out to be long."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from kernelmean.core.config import settings

if TYPE_CHECKING:
    from rich.progress import Progress

DELAY = 1.0  # seconds of work before a bar appears

_tracking = ContextVar("kernelmean_tracking", default=False)


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1)`. Work inside work that is already tracked shows no bar."""
    if not settings().progress or _tracking.get():
        yield lambda amount=1: None
        return
    start, done = time.monotonic(), 0.0
    bar: Progress | None = None

    def advance(amount: float = 1) -> None:
        nonlocal bar, done
        done += amount
        if bar is None and time.monotonic() - start >= DELAY:
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            bar = Progress(console=console, transient=console.is_terminal, redirect_stdout=False)
            stack.enter_context(bar).add_task(description, total=total)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with ExitStack() as stack:
        stack.callback(_tracking.reset, _tracking.set(True))
        yield advance
