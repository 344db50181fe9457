"""Refreshes a graph: ingest, steps, checks, and the switch to a new snapshot."""

from concurrent.futures import ThreadPoolExecutor
from shutil import rmtree

from forge_assets.engine.checks import suite_problems, verify
from forge_assets.engine.ingest import ingest
from forge_assets.engine.listing import Listing, listing_digest
from forge_assets.engine.runner import Build, open_build
from forge_assets.engine.step import Catalog
from forge_assets.model.bookkeeping import Reject
from forge_assets.model.errors import CheckError
from forge_assets.model.progress import working
from forge_assets.model.times import latest, now
from forge_assets.store.files import digest_of
from forge_assets.store.personal import load_personal
from forge_assets.store.snapshots import STEPS, Origin, Snapshot, put_in_service, read_pointer
from forge_assets.store.tables import WITHDRAWN, Manifest, intact_manifest, read_manifest
from forge_assets.store.workspace import Workspace

NO_SHARD = "none"
"""No shard has this name, so it selects only the rows that are outside all of them."""


def live_origin(catalog: Catalog, workspace: Workspace, listing: Listing) -> Origin:
    """The origin that a snapshot would have if it were made now."""
    return _origin(catalog, workspace, read_manifest(workspace.archive), listing_digest(listing))


def _origin(
    catalog: Catalog, workspace: Workspace, archive: Manifest | None, sources: str
) -> Origin:
    withdrawn = archive and archive.notes.get(WITHDRAWN)
    settings = digest_of([workspace.settings, load_personal(workspace), withdrawn])
    return Origin(archive.mark if archive else "", sources, settings, catalog.version)


def distrust_caches(workspace: Workspace) -> None:
    """Check the whole archive, and have every step run again. The caller must hold the lock."""
    intact_manifest(workspace.archive)
    rmtree(workspace.cache / STEPS, ignore_errors=True)


def refresh(
    catalog: Catalog,
    workspace: Workspace,
    listing: Listing,
    *,
    retry_rejects: bool = False,
    full: bool = False,
) -> Snapshot:
    """Ingest the listed files, and publish. The caller must hold the lock."""
    if full:
        distrust_caches(workspace)
    with open_build(catalog, workspace) as build:
        ingest(build.stores, listing, retry_rejects=retry_rejects, full=full)
        with working("Linking and checking the graph", after_seconds=1):
            return publish(build)


def publish(build: Build) -> Snapshot:
    """Run the steps that are out of date, check what is new, and put the result in service."""
    catalog, workspace, stores = build.catalog, build.workspace, build.stores
    if blocks := suite_problems(catalog, workspace)[0]:
        raise CheckError(blocks[0])
    with ThreadPoolExecutor(1) as beside:
        # These mostly wait for git. One that fails here runs again below, and raises there.
        for step in (step for step in catalog.steps if step.group == "ingest"):
            beside.submit(build.outputs, step)
        for step in sorted(catalog.steps, key=lambda step: not step.per_shard):
            build.outputs(step)
    build.save()
    last = read_pointer(workspace.cache)
    unchanged = last.files if last and last.origin.code == catalog.version else set()
    files = {table: build.paths(table) for table in catalog.tables}
    verify(files, unchanged, build.scratch)
    sources = digest_of([stores.mirror.notes.get(source.name) for source in catalog.sources])
    if build.unfinished:  # no listing matches this, so the next read refreshes
        sources = ""
    snapshot = Snapshot(
        tables={table.table: [path.name for path in paths] for table, paths in files.items()},
        origin=_origin(catalog, workspace, stores.archive.manifest, sources),
        built_at=now(),
        newest_event=latest(*(part.newest for table in files for part in build.parts(table))),
        rejects=sum(part.rows for part in build.parts(Reject)),
    )
    catalog.export(workspace, {table: build.paths(table, NO_SHARD) for table in files})
    needed = {
        part.file
        for step in catalog.steps
        for table in step.outputs
        for part in build.parts(table, only=step)
    }
    put_in_service(workspace.cache, snapshot, needed)
    return snapshot
