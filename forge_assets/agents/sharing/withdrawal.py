"""Deletes here what a teammate has taken back. A share can withdraw only the rows that it gave.

A share is known by the name of its subfolder, as the folder round it may move or be copied.
"""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime

from forge_assets.agents.records import CallRecord, PromptRecord, SessionRecord
from forge_assets.agents.sharing.layout import MANIFEST, TABLES, TOMBSTONES, Manifest, load_manifest
from forge_assets.engine.copies import erase_copies
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.store.database import run
from forge_assets.store.tables import WITHDRAWN, TableStore
from forge_assets.store.workspace import Workspace

_GIVEN = "list_contains(?, regexp_replace(source, '/[^/]*$', ''))"
_LISTED = " OR ".join(f"{key} IN (SELECT unnest(?::VARCHAR[]))" for key in TOMBSTONES)
_WITHDRAWN = f"{_GIVEN} AND ({_LISTED})"


def name_of(subfolder: str) -> str:
    return subfolder.rpartition("/")[2]


class Shares:
    """The teammates' subfolders that can be read now, and those that the archive has rows of."""

    def __init__(self, archive: TableStore, files: list[SourceFile]) -> None:
        self._archive, self._manifests = archive, dict[str, Manifest]()
        for file in (file for file in files if file.name.endswith(f"/{MANIFEST}")):
            with suppress(BadRecordError):  # reading the manifest reports it
                self._manifests[file.name.rpartition("/")[0]] = load_manifest(file.path)
        shared = f"SELECT DISTINCT source FROM {archive.relation(SessionRecord)} WHERE is_shared"
        self._sources = [source for (source,) in run(shared)] if self._manifests else []
        self.withdrawn: dict[str, set[str]] = defaultdict(set)
        for subfolder, manifest in self._manifests.items():
            self.withdrawn[name_of(subfolder)].update(manifest.forgotten)
        self.silent = {name_of(key) for key, each in self._manifests.items() if not each.has_text}
        """Where one copy of a share has no text, the others are not read."""
        for subfolder, manifest in [*self._manifests.items()]:
            if manifest.has_text and name_of(subfolder) in self.silent:
                del self._manifests[subfolder]

    def moved(self) -> dict[str, str]:
        """The new name of each source whose subfolder is now read in another place."""
        places = {name_of(subfolder): subfolder for subfolder in self._manifests}
        split = ((source, *source.rsplit("/", 1)) for source in self._sources)
        return {
            source: f"{places[name_of(old)]}/{rest}"
            for source, old, rest in split
            if old not in self._manifests and name_of(old) in places
        }

    def withdraw(self, workspace: Workspace) -> None:
        archive, taken = self._archive, list[tuple[str, datetime]]()
        known = {*self._manifests, *(source.rpartition("/")[0] for source in self._sources)}
        for name, gone in ((name, gone) for name, gone in self.withdrawn.items() if gone):
            subfolders = [subfolder for subfolder in known if name_of(subfolder) == name]
            given = [subfolders, *[[*gone]] * len(TOMBSTONES)]
            for table in TABLES.values():
                at = "started_at" if table is SessionRecord else '"at"'
                select = f"SELECT session_id, min({at}) FROM {archive.relation(table)}"
                if found := run(f"{select} WHERE {_WITHDRAWN} GROUP BY 1", *given):
                    archive.discard(table, _WITHDRAWN, *given)
                    taken += found
        _erase(archive, workspace, taken)


def shared_texts(archive: TableStore) -> dict[tuple[str, str, datetime], int]:
    """A hash of what a story may quote of each row from a share, by its id, session and time."""
    shared = f"source IN (SELECT source FROM {archive.relation(SessionRecord)} WHERE is_shared)"
    selects = (
        f'SELECT source || id, session_id, "at", hash({text}) '
        f"FROM {archive.relation(table)} WHERE {shared}"
        for table, text in ((PromptRecord, "text"), (CallRecord, "input"))
    )
    return {row[:3]: row[3] for row in run(" UNION ALL ".join(selects))}


def follow_changes(
    archive: TableStore, workspace: Workspace, before: dict[tuple[str, str, datetime], int]
) -> None:
    """A text that its owner has since masked or held back must go from what was made of it."""
    after = shared_texts(archive)
    _erase(archive, workspace, [key[1:] for key in before if after.get(key) != before[key]])


def _erase(archive: TableStore, workspace: Workspace, taken: list[tuple[str, datetime]]) -> None:
    if taken:
        erase_copies(workspace, {key for key, _ in taken}, min(at for _, at in taken).date())
        archive.notes[WITHDRAWN] = archive.manifest.mark
