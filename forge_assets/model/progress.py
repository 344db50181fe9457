"""Shows long work on a terminal, and nowhere else."""

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

T = TypeVar("T")
_QUIET_SECONDS = 0.3


@contextmanager
def working(task: str, *, after_seconds: float = 0) -> Iterator[None]:
    """A spinner, for work of unknown length."""
    if not sys.stderr.isatty():
        yield
        return
    with ExitStack() as shown:
        timer = threading.Timer(after_seconds, lambda: shown.enter_context(_console().status(task)))
        timer.start()
        if not after_seconds:  # show it before the work starts
            timer.join()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


def tracked(items: Sequence[T], task: str, *, announce: bool = False) -> Iterator[T]:
    """A progress bar, once the work has proved not to be quick. Off a terminal, at most a line."""
    deadline = time.monotonic() + _QUIET_SECONDS if sys.stderr.isatty() else float("inf")
    if announce and not sys.stderr.isatty():
        print(f"{task}: {len(items):,} to do, once.", file=sys.stderr)
    for done, item in enumerate(items):
        if time.monotonic() > deadline:
            from rich.progress import track

            yield from track(
                items[done:], task, len(items), done, console=_console(), transient=True
            )
            return
        yield item


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(stderr=True)
