"""Helper processes, for work that would hold Python's one lock.

`multiprocessing` would run the script of whoever imported us again, or fork DuckDB's threads.
"""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

Helper = subprocess.Popen[bytes]


def spare_cores() -> int:
    return (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1) - 1


@contextmanager
def helper(work: Callable[..., None], *arguments: str) -> Iterator[Helper | None]:
    """Run a module's function in a new process, until the block ends. None if it cannot start."""
    script = (
        f"import gc, os, sys; gc.disable(); from {work.__module__} import {work.__name__} as work; "
        "work(*sys.argv[1:]); os._exit(0)"
    )
    try:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", script, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        yield None
        return
    try:
        yield process
    finally:
        process.kill()
        with suppress(OSError, ValueError):
            process.communicate()
