"""Reads the files that changed into the archive and the mirror.

The mirror is part of the cache. Besides mirrored rows it holds the work queue: what each file
looked like when it was last read, and the rejects from that read. Losing it only costs a re-read.
"""

from dataclasses import dataclass

import msgspec

from forge_assets.model.bookkeeping import Notice, Reject
from forge_assets.model.table import Row, Table
from forge_assets.sources import SOURCES
from forge_assets.sources.base import Source, SourceFile
from forge_assets.sources.listing import Listing, reader_version, source_digest
from forge_assets.sources.reading import read_files
from forge_assets.sources.scrubbing import scrub
from forge_assets.store.database import Database, R
from forge_assets.store.files import digest_of
from forge_assets.store.personal import load_personal
from forge_assets.store.tables import TableStore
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
    known = {(file.kind, file.name): file for file in stores.mirror.read(ReadFile)}
    for file in known.values():
        if full or (retry_rejects and file.rejects):
            file.reader = ""  # as if an older reader had read it
    reports = {}
    for source in SOURCES:
        if source.name in listing:
            before = {name: file for (kind, name), file in known.items() if kind == source.name}
            reports[source.name] = _ingest_source(stores, source, listing[source.name], before)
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


def _ingest_source(
    stores: Stores, source: Source, files: list[SourceFile], before: dict[str, ReadFile]
) -> IngestReport:
    store, version = stores.mirror if source.mirrored else stores.archive, reader_version(source)
    outdated = before.keys() - {file.name for file in files}
    if outdated:
        condition = "kind = ? AND name IN (SELECT unnest(?))"
        stores.mirror.discard(ReadFile, condition, source.name, sorted(outdated))
    kept, changed, reads = [], [], []
    for file in files:
        last = before.get(file.name)
        reusable = last if last and last.reader == version else None
        if reusable and reusable.fingerprint == file.fingerprint:
            kept.append(reusable)
        else:
            file.cursor = reusable.cursor if reusable else None
            changed.append(file)
    for file, rows in read_files(source, changed, stores.database.scratch):
        store.add_encoded(rows)
        reads.append(_record_read(source.name, version, file, before.get(file.name)))
        if file.name in before and not file.resumed:
            outdated.add(file.name)
    stores.mirror.add(reads)
    if source.mirrored and outdated:
        for table in source.tables:
            store.discard(table, "source IN (SELECT unnest(?))", sorted(outdated))
    stores.mirror.notes[source.name] = source_digest(source, files)
    return IngestReport(len(files), len(reads), sum(len(read.rejects) for read in kept + reads))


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
