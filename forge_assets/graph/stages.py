"""The stages of a build. Dagster calls them one by one; a refresh calls them all at once."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from forge_assets.delivery.snapshot_json import writing_snapshot_json
from forge_assets.engine.checks import verify
from forge_assets.engine.ingest import Stores, ingest, ingested_digest
from forge_assets.engine.listing import Listing, list_files
from forge_assets.graph.freshness import is_current, origin_of
from forge_assets.graph.link import link
from forge_assets.model.errors import CheckError, ForgeAssetsError
from forge_assets.model.progress import working
from forge_assets.store import snapshots
from forge_assets.store.database import Database, open_database
from forge_assets.store.files import remove, write_json
from forge_assets.store.snapshots import STAGED, Snapshot
from forge_assets.store.workspace import PATIENT_SECONDS, Workspace


@contextmanager
def open_stores(workspace: Workspace) -> Iterator[Stores]:
    """Hold the lock."""
    was_collecting = gc.isenabled()
    gc.disable()  # a build makes a great many objects and no cycles worth collecting
    try:
        with open_database(workspace.output_folder("assets")) as database:
            yield Stores(workspace, database)
    finally:
        if was_collecting:
            gc.enable()


def stage(workspace: Workspace) -> Snapshot:
    """Link what has been ingested, and leave the result aside to be checked."""
    with workspace.locked(), _new_file(workspace) as path, open_stores(workspace) as stores:
        staged = _link(stores, path)
        write_json(workspace.cache / STAGED, staged)
        snapshots.prune(workspace.cache)
        return staged


def staged_snapshot(workspace: Workspace) -> Snapshot:
    staged = snapshots.read_pointer(workspace.cache, STAGED)
    if staged is None:
        raise ForgeAssetsError("No graph is staged. Materialize the nodes and edges first.")
    return staged


def publish_staged(workspace: Workspace) -> Snapshot:
    with workspace.locked(), open_database(workspace.output_folder("assets")) as database:
        return _publish(workspace, database, staged_snapshot(workspace))


def refresh(
    workspace: Workspace,
    *,
    wait_seconds: float = PATIENT_SECONDS,
    retry_rejects: bool = False,
    full: bool = False,
    seen: tuple[Snapshot, Listing] | None = None,
) -> Snapshot:
    """Ingest, link and publish, unless another process has just done so.

    `seen` is a stale snapshot and the listing that showed it, which serves if none came since.
    """
    with workspace.locked(wait_seconds):
        current = snapshots.read_pointer(workspace.cache)
        listing = seen[1] if seen and seen[0] == current else list_files(workspace)
        if current and not (retry_rejects or full) and is_current(workspace, current, listing):
            return current
        with _new_file(workspace) as path, open_stores(workspace) as stores:
            ingest(stores, listing, retry_rejects=retry_rejects, full=full)
            with working("Linking and checking the graph", after_seconds=1):
                return _publish(workspace, stores.database, _link(stores, path))


@contextmanager
def _new_file(workspace: Workspace) -> Iterator[Path]:
    """A name for a snapshot. The file goes again unless a pointer has come to name it."""
    path = snapshots.new_file(workspace.cache)
    try:
        yield path
    finally:
        if path.name not in snapshots.files_in_use(workspace.cache):
            remove(path)


def _link(stores: Stores, path: Path) -> Snapshot:
    stores.database.attach(path, to_write=True)
    link(stores)
    stores.database.execute("CHECKPOINT graph")
    origin = origin_of(stores.workspace, stores.archive.manifest, ingested_digest(stores))
    return snapshots.describe(stores.database, path, origin)


def _publish(workspace: Workspace, database: Database, staged: Snapshot) -> Snapshot:
    """Verify a snapshot as it is on disk, and put it in service unless a newer one is."""
    current = snapshots.read_pointer(workspace.cache)
    newest = current if current and current.sequence >= staged.sequence else staged
    with _refusing_damage():
        database.attach(workspace.cache / newest.file)
    with writing_snapshot_json(workspace, database):
        if newest is staged:
            with _refusing_damage():
                verify(database)
            snapshots.put_in_service(workspace.cache, staged)
    return newest


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise CheckError(f"The staged graph is unreadable ({error}). Rebuild it.") from None
