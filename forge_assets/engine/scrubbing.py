"""Brings archived rows in line with what has been forgotten, and with today's masking rules."""

from typing import Any

import msgspec

from forge_assets.agents.records import TranscriptRow
from forge_assets.model import masking
from forge_assets.model.table import Table
from forge_assets.sources import SOURCES
from forge_assets.store.files import digest_of
from forge_assets.store.personal import Personal
from forge_assets.store.tables import TableStore

_ARCHIVED = list(
    dict.fromkeys(t for source in SOURCES if not source.mirrored for t in source.tables)
)
# These join rows or name files. Masking one would break the join.
_NAMES = ("source", "path", "plan", "cwd", "checkout", "files", "orphans", "scope", "sha", "commit")


def scrub(archive: TableStore, personal: Personal) -> None:
    """Each step is noted in the manifest, so one that a crash cut short is done again."""
    forgotten = digest_of([personal.forgotten_files, personal.forgotten_sessions])
    if archive.notes.get("forgotten") != forgotten:
        for table in _ARCHIVED:
            _discard_forgotten(archive, table, personal)
        archive.notes["forgotten"] = forgotten
        archive.commit()
    if archive.notes.get("masking") != str(masking.VERSION):
        for table in _ARCHIVED:
            rows = [_masked(msgspec.to_builtins(row), table.key) for row in archive.read(table)]
            archive.add(msgspec.convert(row, table) for row in rows)
        archive.notes["masking"] = str(masking.VERSION)
        archive.commit()


def _discard_forgotten(archive: TableStore, table: Table, personal: Personal) -> None:
    cited = "source" if "source" in table.__struct_fields__ else "path"
    for name in personal.forgotten_files:
        archive.discard(table, f"{cited} = ? OR starts_with({cited}, ?)", name, f"{name}/")
    if issubclass(table, TranscriptRow) and personal.forgotten_sessions:
        archive.discard(table, "session_id IN (SELECT unnest(?))", personal.forgotten_sessions)
        archive.discard(table, "id IN (SELECT unnest(?::VARCHAR[]))", personal.forgotten_ids)


def _masked(value: Any, kept: tuple[str, ...] = ()) -> Any:
    if isinstance(value, dict):
        return {
            name: inner if name in (*kept, *_NAMES) or name.endswith("_id") else _masked(inner)
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [_masked(inner) for inner in value]
    return masking.mask(value) if isinstance(value, str) else value
