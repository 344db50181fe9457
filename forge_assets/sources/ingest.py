"""Reads the files that changed into the archive and the mirror.

The mirror is part of the cache. Besides mirrored rows it holds the work queue: what each file
looked like when it was last read, and the rejects from that read. Losing it only costs a re-read.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec

from forge_assets.model.bookkeeping import Notice, Reject
from forge_assets.model.progress import tracked
from forge_assets.model.table import Row, Table
from forge_assets.sources import SOURCES, masking
from forge_assets.sources.base import BadRecordError, Source, SourceFile
from forge_assets.sources.scrubbing import scrub
from forge_assets.store.database import Database, R
from forge_assets.store.files import digest_of
from forge_assets.store.personal import load_personal
from forge_assets.store.tables import TableStore
from forge_assets.store.workspace import Workspace

CHECKOUTS = "checkouts"
Listing = dict[str, list[SourceFile]]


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


def list_files(workspace: Workspace, sources: Iterable[Source] = SOURCES) -> Listing:
    personal = load_personal(workspace)
    return {s.name: [f for f in s.find(workspace) if not personal.forgets(f.name)] for s in sources}


def reader_version(source: Source) -> str:
    return f"{source.version}.{masking.VERSION}"


def listing_digest(listing: Listing) -> str:
    return digest_of([_digest(source, listing[source.name]) for source in SOURCES])


def ingested_digest(stores: Stores) -> str:
    """The `listing_digest` of the files as they were when they were last read."""
    return digest_of([stores.mirror.notes.get(source.name) for source in SOURCES])


def _digest(source: Source, files: list[SourceFile]) -> str:
    return digest_of([reader_version(source), [(file.name, file.fingerprint) for file in files]])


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
            reads = _ingest_source(stores, source, listing[source.name], before)
            changed = sum(file is not before.get(file.name) for file in reads)
            rejects = sum(len(file.rejects) for file in reads)
            reports[source.name] = IngestReport(len(reads), changed, rejects)
    # The archive goes first: if we are killed in between, the files are merely read again.
    stores.archive.commit()
    manifest = stores.archive.manifest
    stores.mirror.notes["archive"] = f"{manifest.id}:{manifest.generation}"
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
) -> Sequence[ReadFile]:
    store = stores.mirror if source.mirrored else stores.archive
    version = reader_version(source)
    reads, outdated = [], before.keys() - {file.name for file in files}
    if outdated:
        condition = "kind = ? AND name IN (SELECT unnest(?))"
        stores.mirror.discard(ReadFile, condition, source.name, sorted(outdated))
    for file in tracked(files, f"Reading {source.name}"):
        last = before.get(file.name)
        reusable = last if last and last.reader == version else None
        if reusable and reusable.fingerprint == file.fingerprint:
            reads.append(reusable)
            continue
        file.cursor = reusable.cursor if reusable else None
        store.add(_read(file))
        outdated |= set() if file.resumed or last is None else {file.name}
        reads.append(_record_read(source.name, version, file, last))
        stores.mirror.add(reads[-1:])
    if source.mirrored and outdated:
        for table in source.tables:
            store.discard(table, "source IN (SELECT unnest(?))", sorted(outdated))
    stores.mirror.notes[source.name] = _digest(source, files)
    return reads


def _read(file: SourceFile) -> list[Row]:
    try:
        return list(file.read(file))
    except FileNotFoundError:
        if file.path.is_symlink():
            file.reject(None, "it is a link to nothing")
    except OSError as error:
        file.reject(None, f"it cannot be read: {error.strerror or 'it is damaged'}")
    except BadRecordError as error:
        file.reject(None, str(error))
    return []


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
