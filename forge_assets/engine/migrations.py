"""Migrates an archive that an earlier release wrote. The caller must hold the lock."""

from collections.abc import Sequence

from forge_assets.engine.siblings import siblings
from forge_assets.engine.source import Source
from forge_assets.store.migrations import tidy_files
from forge_assets.store.personal import load_personal, save_personal
from forge_assets.store.tables import TableStore, encode_by_table, intact_manifest
from forge_assets.store.workspace import Workspace

_DONE, _RELEASE = "migrated", "0.3"


def migrate(archive: TableStore, workspace: Workspace, sources: Sequence[Source]) -> None:
    """Each part is one commit, and the note comes last, so a kill only repeats some of it."""
    if archive.notes.get(_DONE) == _RELEASE:
        return
    if intact_manifest(archive.folder):
        tidy_files(workspace, [workspace, *siblings(workspace)])
        save_personal(workspace, load_personal(workspace))
        for table in (table for source in sources for table in source.tables if table.ties):
            if "" in archive.files(table):  # format 1 had no shards, and adding rows places them
                archive.add(encode_by_table(archive.read(table, "")))
                archive.replace(table, "", [])
        archive.commit()
        for source in sources:
            if source.migrate:
                source.migrate(archive)
    archive.notes[_DONE] = _RELEASE
    archive.commit()
