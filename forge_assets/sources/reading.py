"""Reads files into encoded rows. Long work is shared with helper processes.

Each process goes down the same list, and claims a file by creating its result in a scratch folder.
`multiprocessing` would run the script of whoever imported us again, or fork DuckDB's threads.
"""

import gc
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from forge_assets.model.progress import tracked
from forge_assets.sources.base import BadRecordError, Source, SourceFile
from forge_assets.store.files import unique_name
from forge_assets.store.tables import Encoded, encode_by_table

ALONE_SECONDS = 0.1
"""How long to read before asking for help."""
MAX_HELPERS = 3
_HELP = f"from {__name__} import help_with; help_with()"

Read = tuple[SourceFile, Encoded]


def read_files(source: Source, files: list[SourceFile], scratch: Path) -> Iterator[Read]:
    deadline, left_to_helpers = time.monotonic() + ALONE_SECONDS, []
    folder = scratch / unique_name()
    helpers: list[subprocess.Popen[bytes]] = []
    with ExitStack() as cleanup:
        for number, file in enumerate(tracked(files, f"Reading {source.name}")):
            if source.parallel and time.monotonic() >= deadline:
                helpers, deadline = _start_helpers(files, number, folder, cleanup), float("inf")
            if not helpers or _claim(folder / str(number)):
                yield _read(file)
            else:
                left_to_helpers.append(number)
        for helper in helpers if left_to_helpers else ():
            helper.wait()
    for number in left_to_helpers:
        try:
            done: Read = pickle.loads((folder / str(number)).read_bytes())
        except (EOFError, pickle.UnpicklingError):  # its helper died
            done = _read(files[number])
        yield done


def _read(file: SourceFile) -> Read:
    try:
        return file, encode_by_table(file.read(file))
    except FileNotFoundError:
        if file.path.is_symlink():
            file.reject(None, "it is a link to nothing")
    except OSError as error:
        file.reject(None, f"it cannot be read: {error.strerror or 'it is damaged'}")
    except BadRecordError as error:
        file.reject(None, str(error))
    return file, {}


def _claim(result: Path) -> bool:
    try:
        result.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _start_helpers(
    files: list[SourceFile], first: int, folder: Path, cleanup: ExitStack
) -> list[subprocess.Popen[bytes]]:
    folder.mkdir()
    (folder / "work").write_bytes(pickle.dumps(list(enumerate(files))[first:]))
    command, helpers = [sys.executable, "-P", "-c", _HELP, str(folder)], []
    for _ in range(min(_cores() - 1, MAX_HELPERS)):
        with suppress(OSError):
            quiet = subprocess.DEVNULL
            helper = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
            helpers.append(cleanup.enter_context(helper))
            cleanup.callback(helper.kill)
    return helpers


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def help_with() -> None:
    """What a helper runs."""
    gc.disable()
    folder = Path(sys.argv[1])
    for number, file in pickle.loads((folder / "work").read_bytes()):
        if _claim(result := folder / str(number)):
            result.write_bytes(pickle.dumps(_read(file)))
    os._exit(0)  # the parent is waiting
