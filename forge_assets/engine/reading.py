"""Reads files into encoded rows. Long work is shared among processes."""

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
        from joblib import Parallel, cpu_count, delayed

        pool = Parallel(
            min(cpu_count(), MAX_PROCESSES), return_as="generator", idle_worker_timeout=5
        )
        reads = pool(map(delayed(_read), files))
    try:
        yield from (read for read, _ in zip(reads, tracked(files, "Reading"), strict=True))
    except BrokenExecutor:
        raise ForgeAssetsError(
            "A process that read the logs was killed. Run the command again."
        ) from None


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
