"""A snapshot is a small pointer file that lists each table's immutable Parquet files."""

import shutil
from datetime import datetime
from pathlib import Path

import msgspec

from forge_assets.store.files import FileName, read_cached, remove, write_json

CURRENT = "CURRENT"
TABLES, STEPS = "tables", "steps"
"""The folders of the cache that hold what steps made."""


class Origin(msgspec.Struct, frozen=True):
    """What a snapshot was made from. If any of it differs now, the snapshot is stale."""

    archive: str
    sources: str
    settings: str
    code: str


class Snapshot(msgspec.Struct, frozen=True):
    tables: dict[str, list[FileName]]
    origin: Origin
    built_at: datetime
    newest_event: datetime | None
    rejects: int

    @property
    def files(self) -> set[str]:
        return {name for names in self.tables.values() for name in names}


def read_pointer(cache: Path) -> Snapshot | None:
    return read_cached(cache / CURRENT, Snapshot)


def put_in_service(cache: Path, snapshot: Snapshot, needed: set[str]) -> None:
    """Switch readers over, and delete the files not `needed`. The caller must hold the lock."""
    last = read_pointer(cache)
    write_json(cache / CURRENT, snapshot)
    # A reader may still be on the last snapshot. But after a change of code or settings, that
    # could hold what has since been masked or forgotten.
    new = snapshot.origin
    if last and (last.origin.code, last.origin.settings) == (new.code, new.settings):
        needed = needed | last.files
    for path in cache.glob(f"{TABLES}/*"):
        if path.name not in needed:
            remove(path)
    _remove(cache, ".*.part")  # left by a kill


def discard_builds(cache: Path) -> None:
    """Delete all that steps made. The next refresh runs every step."""
    _remove(cache, CURRENT, STEPS, TABLES)


def _remove(cache: Path, *patterns: str) -> None:
    for path in [path for pattern in patterns for path in cache.glob(pattern)]:
        shutil.rmtree(path, ignore_errors=True)
        remove(path)
