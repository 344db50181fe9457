"""Reads files into encoded rows. Long work is shared among processes."""

import gc
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import suppress

from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.progress import tracked
from forge_assets.store.tables import Encoded, encode_by_table

SHARED_ABOVE_BYTES = 50_000_000
"""Below this, starting the processes takes longer than they save."""
MAX_PROCESSES = 4

Read = tuple[SourceFile, Encoded]


def read_files(files: list[SourceFile]) -> Iterator[Read]:
    """Each file, with what reading it had to say, and its rows. They come in order."""
    reads: Iterable[Read] = map(_read, files)
    if len(files) > 1 and sum(map(_size, files)) > SHARED_ABOVE_BYTES:
        reads = _read_in_processes(files)
    try:
        yield from (read for read, _ in zip(reads, tracked(files, "Reading"), strict=True))
    except BrokenExecutor:
        raise ForgeAssetsError(
            "A process that read the logs was killed. Run the command again."
        ) from None


def _read_in_processes(files: list[SourceFile]) -> Iterator[Read]:
    # Unlike the standard pool, this does not run the caller's script again in each process.
    from loky import cpu_count, get_reusable_executor

    processes = min(cpu_count(), MAX_PROCESSES)
    pool = get_reusable_executor(processes, timeout=5, initializer=_seldom_collect)
    yield from pool.map(_read, files, chunksize=1 + len(files) // 100)


def _seldom_collect() -> None:
    """Rows make many objects and no cycles, and what is imported stays."""
    gc.set_threshold(100_000)
    gc.freeze()


def _size(file: SourceFile) -> int:
    with suppress(OSError):
        return file.path.stat().st_size if file.size is None else file.size
    return 0


def _read(file: SourceFile) -> Read:
    try:
        return file, encode_by_table(file.read(file))
    except FileNotFoundError:
        if file.path.is_symlink():
            file.reject(None, "it is a link to nothing")
    except OSError as error:
        file.reject(None, f"it cannot be read: {error.strerror or 'it is damaged'}")
    except BadRecordError as error:
        file.reject(None, error)
    return file, {}
