"""Brings archived rows in line with what has been forgotten, and with today's masking rules."""

from collections import defaultdict

from forge_assets.engine.copies import discard_other_caches, mask_copies
from forge_assets.engine.history import mark_stale
from forge_assets.engine.versions import code_version
from forge_assets.model.table import Row, Table
from forge_assets.store.database import run
from forge_assets.store.files import digest_of
from forge_assets.store.personal import Personal, is_among, load_personal
from forge_assets.store.tables import TableStore, encode_by_table, intact_manifest
from forge_assets.store.workspace import Workspace
from forge_assets.text import known_secrets
from forge_assets.text.known_secrets import KnownSecrets, distinctive, with_texts
from forge_assets.text.masking import mask


def scrub(archive: TableStore, tables: list[Table], workspace: Workspace) -> None:
    """Forget, then mask. Each is noted in the manifest once done, so a crash only repeats it."""
    personal = load_personal(workspace)
    forgotten = digest_of(personal.blocks)
    if archive.notes.get("forgotten") != forgotten:
        for table in tables:
            _discard_forgotten(archive, table, personal)
        archive.notes["forgotten"] = forgotten
        archive.commit()
    rules = code_version(known_secrets.__name__)
    if archive.notes.get("masking") != rules:
        if (manifest := intact_manifest(archive.folder)) and manifest.tables:
            mark_stale(workspace)
            discard_other_caches(workspace)
        secrets = KnownSecrets(_mask_again(archive, tables))
        mask_copies(workspace, lambda text: mask(secrets.mask(text)))
        archive.notes["masking"] = rules
        archive.commit()


def _mask_again(archive: TableStore, tables: list[Table]) -> set[str]:
    """Returns the secrets that were new to the rules. A session's rows all share a shard."""
    every = set[str]()
    for shard in sorted({shard for table in tables for shard in archive.files(table)}):
        found: dict[str, set[str]] = defaultdict(set)
        rows = [_masked(row, found) for table in tables for row in archive.read(table, shard)]
        paths = (
            "\n".join(str(getattr(row, "files", "")) for row in rows) if any(found.values()) else ""
        )
        found = {key: distinctive(values, paths) for key, values in found.items() if values}
        every = every.union(*found.values())
        known = {key: KnownSecrets(values) for key, values in found.items() if key and values}
        archive.add(encode_by_table(_without(row, known.get(_session_of(row))) for row in rows))
        for table in tables:
            archive.replace(table, shard, [])
    return every


def _session_of(row: Row) -> str:
    return getattr(row, "session_id", None) or ""


def _masked(row: Row, found: dict[str, set[str]]) -> Row:
    return with_texts(row, lambda text: mask(text, found[_session_of(row)]), row.key)


def _without(row: Row, secrets: KnownSecrets | None) -> Row:
    return with_texts(row, secrets.mask, row.key) if secrets else row


def _discard_forgotten(archive: TableStore, table: Table, personal: Personal) -> None:
    listed, gone = "IN (SELECT unnest(?::VARCHAR[]))", personal.forgotten_files
    if gone and (names := [name for name in cited_files(archive, table) if is_among(name, gone)]):
        archive.discard(table, f"{_cited(table)} {listed}", names)
    if "session_id" in table.key and personal.blocks:
        archive.discard(table, f"session_id {listed}", [*personal.forgotten_sessions])
        for spared, ids in personal.forgotten_ids().items():
            archive.discard(table, f"id {listed} AND session_id NOT {listed}", [*ids], [*spared])


def cited_files(archive: TableStore, table: Table) -> list[str]:
    """The source files that a table has rows of."""
    return [
        name for (name,) in run(f"SELECT DISTINCT {_cited(table)} FROM {archive.relation(table)}")
    ]


def _cited(table: Table) -> str:
    return "source" if "source" in table.__struct_fields__ else "path"
