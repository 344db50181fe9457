"""Reads the files that changed into the archive and the mirror.

The mirror is part of the cache. Besides mirrored rows it holds the work queue: what each file
looked like when it was last read, and the rejects from that read. Losing it only costs a re-read.
"""

from collections import defaultdict
from dataclasses import dataclass

import msgspec

from forge_assets.engine.listing import Listing, reader_version, source_digest
from forge_assets.engine.reading import read_files
from forge_assets.engine.scrubbing import scrub
from forge_assets.engine.source import Source, SourceFile
from forge_assets.model.bookkeeping import Notice, Reject
from forge_assets.model.table import Row, Table
from forge_assets.sources import SOURCES
from forge_assets.store.database import Database, R
from forge_assets.store.files import digest_of
from forge_assets.store.personal import load_personal
from forge_assets.store.tables import Encoded, TableStore
from forge_assets.store.workspace import Workspace

CHECKOUTS = "checkouts"


class ReadFile(Row):
    """A file as it was when last read."""

    table = "read_files"
    key = ("kind", "name")
    kind: str
    name: str
    fingerprint: str
    reader: str
    cursor: str | None
    rejects: list[Reject]
    notices: list[Notice]


@dataclass(frozen=True)
class IngestReport:
    files: int
    files_read: int
    rejects: int


class Stores:
    """The archive and the mirror, opened together. Hold the lock."""

    def __init__(self, workspace: Workspace, database: Database) -> None:
        self.workspace = workspace
        self.database = database
        self.archive = TableStore(workspace.archive, database)
        self.mirror = TableStore(workspace.cache / "mirror", database, rebuildable=True)
        roots = {*self.archive.notes.get(CHECKOUTS, "").splitlines(), str(workspace.root)}
        self.archive.notes[CHECKOUTS] = "\n".join(sorted(roots))

    def of(self, table: Table) -> TableStore:
        archived = any(table in source.tables for source in SOURCES if not source.mirrored)
        return self.archive if archived else self.mirror

    def read(self, table: type[R]) -> list[R]:
        return self.of(table).read(table)


def ingested_digest(stores: Stores) -> str:
    """The `listing_digest` of the files as they were when they were last read."""
    return digest_of([stores.mirror.notes.get(source.name) for source in SOURCES])


def ingest(
    stores: Stores, listing: Listing, *, full: bool = False, retry_rejects: bool = False
) -> dict[str, IngestReport]:
    """Read what changed in the listed sources, or every file, or also those with rejects."""
    _forget_reads_if_archive_went_back(stores)
    scrub(stores.archive, load_personal(stores.workspace))
    known: dict[str, dict[str, ReadFile]] = defaultdict(dict)
    for read in stores.mirror.read(ReadFile):
        if full or (retry_rejects and read.rejects):
            read.reader = ""  # as if an older reader had read it
        known[read.kind][read.name] = read
    intakes = {
        source: _Intake(stores, source, listing[source.name], known[source.name])
        for source in SOURCES
        if source.name in listing
    }
    changed = {source: intake.changed for source, intake in intakes.items()}
    for source, (file, rows) in read_files(changed, stores.database.scratch):
        intakes[source].take(file, rows)
    reports = {source.name: intake.finish() for source, intake in intakes.items()}
    # The archive goes first: if we are killed in between, the files are merely read again.
    stores.archive.commit()
    stores.mirror.notes["archive"] = stores.archive.manifest.mark
    stores.mirror.commit()
    return reports


def _forget_reads_if_archive_went_back(stores: Stores) -> None:
    """A new or restored archive lacks rows from files that look unchanged."""
    archive_id, _, generation = stores.mirror.notes.get("archive", ":0").partition(":")
    manifest = stores.archive.manifest
    if archive_id and (archive_id != manifest.id or int(generation) > manifest.generation):
        stores.mirror.clear()


class _Intake:
    """One source's part of an ingest."""

    def __init__(
        self, stores: Stores, source: Source, files: list[SourceFile], before: dict[str, ReadFile]
    ) -> None:
        self._source, self._files, self._before = source, files, before
        self._mirror = stores.mirror
        self._store = stores.mirror if source.mirrored else stores.archive
        self._version = reader_version(source)
        self._kept: list[ReadFile] = []
        self._reads: list[ReadFile] = []
        self._replaced: set[str] = set()
        self.changed: list[SourceFile] = []
        for file in files:
            last = before.get(file.name)
            reusable = last if last and last.reader == self._version else None
            if reusable and reusable.fingerprint == file.fingerprint:
                self._kept.append(reusable)
            else:
                file.cursor = reusable.cursor if reusable else None
                self.changed.append(file)

    def take(self, file: SourceFile, rows: Encoded) -> None:
        last = self._before.get(file.name)
        self._store.add_encoded(rows)
        self._reads.append(_record_read(self._source.name, self._version, file, last))
        if last and not file.resumed:
            self._replaced.add(file.name)

    def finish(self) -> IngestReport:
        source = self._source
        if gone := sorted(self._before.keys() - {file.name for file in self._files}):
            condition = "kind = ? AND name IN (SELECT unnest(?))"
            self._mirror.discard(ReadFile, condition, source.name, gone)
        if source.mirrored and (outdated := [*gone, *self._replaced]):
            for table in source.tables:
                self._store.discard(table, "source IN (SELECT unnest(?))", outdated)
        self._mirror.add(self._reads)
        self._mirror.notes[source.name] = source_digest(source, self._files)
        rejects = sum(len(read.rejects) for read in self._kept + self._reads)
        return IngestReport(len(self._files), len(self._reads), rejects)


def _record_read(kind: str, version: str, file: SourceFile, last: ReadFile | None) -> ReadFile:
    earlier = {(reject.line, reject.cause): reject for reject in (last.rejects if last else [])}
    rejects = {}
    for reject in file.rejects:
        place = (reject.line, reject.cause)
        tries = earlier[place].attempts + 1 if place in earlier else 1
        rejects[place] = msgspec.structs.replace(reject, attempts=tries)
    return ReadFile(
        kind, file.name, file.fingerprint, version, file.cursor, [*rejects.values()], file.notices
    )
