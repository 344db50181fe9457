"""Reads the files that changed into the archive and the mirror.

The mirror is part of the cache. Besides mirrored rows it holds the work queue: what each file
looked like when it was last read, and the rejects from that read. Losing it only costs a re-read.
"""

from collections import Counter
from collections.abc import Sequence

from forge_assets.engine.listing import Listing, source_digest
from forge_assets.engine.migrations import migrate
from forge_assets.engine.reading import read_files
from forge_assets.engine.scrubbing import scrub
from forge_assets.engine.siblings import CHECKOUTS
from forge_assets.engine.source import ReadFile, Source, SourceFile
from forge_assets.engine.versions import code_version
from forge_assets.model.table import Table
from forge_assets.store.database import Scratch
from forge_assets.store.tables import TableStore
from forge_assets.store.workspace import Workspace


class Stores:
    """The archive and the mirror, opened together. The caller must hold the lock."""

    def __init__(self, workspace: Workspace, sources: Sequence[Source], scratch: Scratch) -> None:
        self.workspace, self.sources = workspace, sources
        self.archived = list(
            dict.fromkeys(t for s in sources for t in s.tables if not s.mirrors(t))
        )
        self.archive = TableStore(workspace.archive, scratch, self.archived)
        self.mirror = TableStore(workspace.cache / "mirror", scratch, rebuildable=True)
        # A new or restored archive lacks rows from files that look unchanged.
        archive_id, _, generation = self.mirror.notes.get("archive", ":0").partition(":")
        manifest = self.archive.manifest
        if archive_id != manifest.id or int(generation) > manifest.generation:
            self.mirror.open(None)

    def of(self, table: Table) -> TableStore:
        return self.archive if table in self.archived else self.mirror


def ingest(
    stores: Stores, listing: Listing, *, full: bool = False, retry_rejects: bool = False
) -> Counter[Source]:
    """Read what changed, or every file, or also those with rejects. Counts the files read."""
    archive, mirror, counts = stores.archive, stores.mirror, Counter[Source]()
    migrate(archive, stores.workspace, stores.sources)
    roots = {*archive.notes.get(CHECKOUTS, "").splitlines(), str(stores.workspace.root)}
    archive.notes[CHECKOUTS] = "\n".join(sorted(roots))
    scrub(archive, stores.archived, stores.workspace)
    for source, files in listing.items():
        digest = source_digest(source, files)
        if full or retry_rejects or digest != mirror.notes.get(source.name):
            counts[source] = _ingest_source(stores, source, files, full, retry_rejects)
            mirror.notes[source.name] = "" if any(file.retry for file in files) else digest
    # The archive goes first: if we are killed in between, the files are merely read again.
    archive.commit()
    mirror.notes["archive"] = archive.manifest.mark
    mirror.commit()
    return counts


def _ingest_source(
    stores: Stores, source: Source, files: list[SourceFile], full: bool, retry_rejects: bool
) -> int:
    store = stores.mirror if source.mirrored else stores.archive
    reader = code_version(source.module)
    before = {read.name: read for read in stores.mirror.read(ReadFile, source.name)}
    again = source.prepare(store, files, before) if source.prepare and files else set()
    reads, changed = {}, []
    for file in files:
        last = before.get(file.name)
        if last and last.reader == reader and not (full or (retry_rejects and last.rejects)):
            if last.fingerprint == file.fingerprint and file.name not in again:
                reads[file.name] = last
                continue
            file.cursor = last.cursor
        changed.append(file)
    standing = set(reads)  # the files whose earlier mirrored rows still hold
    just_read = []
    for file, rows in read_files(changed):
        just_read.append(file)
        for table, lines in rows.items():
            stores.of(table).add({table: lines})
        records = sum(rows[table].count(b"\n") for table in rows if table not in source.followed)
        reads[file.name] = _as_read(file, reader, records, before.get(file.name))
        if file.resumed:
            standing.add(file.name)
    if source.finish and just_read:
        source.finish(store, just_read, files)
    if outdated := sorted(before.keys() - standing):
        for table in filter(source.mirrors, source.tables):
            stores.mirror.discard(table, "source IN (SELECT unnest(?))", outdated)
    stores.mirror.replace(ReadFile, source.name, [reads[file.name] for file in files])
    return len(changed)


def _as_read(file: SourceFile, reader: str, records: int, last: ReadFile | None) -> ReadFile:
    """The work queue's entry for a file. One to be retried has no fingerprint, so looks changed."""
    earlier = {
        (reject.line, reject.cause): reject.attempts for reject in (last.rejects if last else [])
    }
    rejects = {(reject.line, reject.cause): reject for reject in file.rejects}
    for place, reject in rejects.items():
        reject.attempts = earlier.get(place, 0) + 1
    fingerprint = "" if file.retry else file.fingerprint
    return ReadFile(
        file.name, fingerprint, reader, file.cursor, records, [*rejects.values()], file.notices
    )
