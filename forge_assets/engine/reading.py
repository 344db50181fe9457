"""Reads files into encoded rows. Long work is shared with helper processes.

Each process goes down the same list, and claims a file by creating its result in a scratch folder.
"""

import pickle
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from forge_assets.engine.source import BadRecordError, Source, SourceFile
from forge_assets.model.progress import tracked
from forge_assets.store.files import unique_name
from forge_assets.store.helpers import Helper, helper, spare_cores
from forge_assets.store.tables import Encoded, encode_by_table

MAX_HELPERS = 3

Read = tuple[SourceFile, Encoded]


def read_files(
    changed: dict[Source, list[SourceFile]], scratch: Path
) -> Iterator[tuple[Source, Read]]:
    shared = [source for source, files in changed.items() if _is_worth_sharing(source, files)]
    # What only we can read comes first, while the helpers start.
    work = [(s, file) for s in sorted(changed, key=shared.__contains__) for file in changed[s]]
    offered = {number: file for number, (source, file) in enumerate(work) if source in shared}
    folder, left_to_helpers = scratch / unique_name(), []
    with ExitStack() as cleanup:
        helpers = _start_helpers(offered, folder, cleanup) if offered else []
        for number, (source, file) in enumerate(tracked(work, "Reading")):
            if number not in offered or _claim(folder / str(number)):
                yield source, _read(file)
            else:
                left_to_helpers.append(number)
        for process in helpers if left_to_helpers else ():
            process.wait()
    for number in left_to_helpers:
        source, file = work[number]
        try:
            done: Read = pickle.loads((folder / str(number)).read_bytes())
        except (EOFError, pickle.UnpicklingError):  # its helper died
            done = _read(file)
        yield source, done


def _is_worth_sharing(source: Source, files: list[SourceFile]) -> bool:
    if source.shared_above is None or len(files) < 2:
        return False
    return sum(map(_size, files)) > source.shared_above


def _size(file: SourceFile) -> int:
    try:
        return file.path.stat().st_size
    except OSError:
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
        file.reject(None, str(error))
    return file, {}


def _claim(result: Path) -> bool:
    try:
        result.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True


def _start_helpers(
    offered: dict[int, SourceFile], folder: Path, cleanup: ExitStack
) -> list[Helper]:
    folder.mkdir()
    (folder / "work").write_bytes(pickle.dumps(offered))
    count = min(spare_cores(), MAX_HELPERS)
    started = [cleanup.enter_context(helper(help_reading, str(folder))) for _ in range(count)]
    return [process for process in started if process]


def help_reading(folder: str) -> None:
    for number, file in pickle.loads(Path(folder, "work").read_bytes()).items():
        if _claim(result := Path(folder, str(number))):
            result.write_bytes(pickle.dumps(_read(file)))
