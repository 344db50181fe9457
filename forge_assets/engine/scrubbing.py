"""Brings archived rows in line with what has been forgotten, and with today's masking rules."""

from itertools import islice
from typing import Any

import msgspec

from forge_assets.engine.versions import code_version
from forge_assets.model.table import Table
from forge_assets.store.database import run
from forge_assets.store.files import digest_of
from forge_assets.store.personal import Personal, is_among
from forge_assets.store.tables import TableStore, encode_by_table, intact_manifest
from forge_assets.text import masking

# These join rows or name files. Masking one would break the join.
_UNMASKED_COLUMNS = (
    "source path plan fix_plan cwd checkout worktrees files orphans scope context_files sha commit"
).split()


def scrub(archive: TableStore, tables: list[Table], personal: Personal) -> None:
    """Forget, then mask. Each is noted in the manifest once done, so a crash only repeats it.

    Masking adds every row anew. That also shards the tables, and so migrates format 1.
    """
    forgotten = digest_of([personal.forgotten_files, personal.forgotten_sessions])
    if archive.notes.get("forgotten") != forgotten:
        for table in tables:
            _discard_forgotten(archive, table, personal)
        archive.notes["forgotten"] = forgotten
        archive.commit()
    ties = [table.ties for table in tables if table.ties]
    rules = digest_of([code_version(masking.__name__), _UNMASKED_COLUMNS, ties])
    if archive.notes.get("masking") != rules:
        intact_manifest(archive.folder)
        for table, shard in [(t, shard) for t in tables for shard in archive.files(t)]:
            rows = (
                _masked(msgspec.to_builtins(row), table.key) for row in archive.read(table, shard)
            )
            while batch := list(islice(rows, 10_000)):
                archive.add(encode_by_table(msgspec.convert(row, table) for row in batch))
            archive.replace(table, shard, [])
        archive.notes["masking"] = rules
        archive.commit()


def _discard_forgotten(archive: TableStore, table: Table, personal: Personal) -> None:
    listed, gone = "IN (SELECT unnest(?::VARCHAR[]))", {*personal.forgotten_files}
    if gone and (names := [name for name in cited_files(archive, table) if is_among(name, gone)]):
        archive.discard(table, f"{_cited(table)} {listed}", names)
    if "session_id" in table.key and personal.forgotten_sessions:
        archive.discard(table, f"session_id {listed}", personal.forgotten_sessions)
        ids = personal.forgotten_ids, personal.restored_sessions
        archive.discard(table, f"id {listed} AND session_id NOT {listed}", *ids)


def cited_files(archive: TableStore, table: Table) -> list[str]:
    """The source files that a table has rows of."""
    return [
        name for (name,) in run(f"SELECT DISTINCT {_cited(table)} FROM {archive.relation(table)}")
    ]


def _cited(table: Table) -> str:
    return "source" if "source" in table.__struct_fields__ else "path"


def _masked(value: Any, key: tuple[str, ...] = ()) -> Any:
    if isinstance(value, dict):
        unmasked = (*key, *_UNMASKED_COLUMNS)
        return {
            name: inner if name in unmasked or name.endswith("_id") else _masked(inner)
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [_masked(inner) for inner in value]
    return masking.mask(value) if isinstance(value, str) else value
