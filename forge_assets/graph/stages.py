"""The stages of a build. Dagster calls them one by one; a refresh calls them all at once."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from forge_assets.graph.freshness import live_origin, origin_of, snapshot_json_path
from forge_assets.graph.link import link
from forge_assets.graph.snapshot_json import write_snapshot_json
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.sources.ingest import Stores, ingest, ingested_digest, list_files
from forge_assets.store import snapshots
from forge_assets.store.database import open_database
from forge_assets.store.files import remove, write_json
from forge_assets.store.snapshots import STAGED, Snapshot
from forge_assets.store.workspace import PATIENT_SECONDS, Workspace


@contextmanager
def open_stores(workspace: Workspace, database_file: Path | None = None) -> Iterator[Stores]:
    """Hold the lock."""
    with open_database(workspace.output_folder("assets"), database_file) as database:
        yield Stores(workspace, database)


def stage(workspace: Workspace) -> Snapshot:
    """Link what has been ingested, and leave the result aside to be checked."""
    with workspace.locked():
        with _new_snapshot(workspace) as (stores, path):
            staged = _link(workspace, stores, path)
        write_json(workspace.cache / STAGED, staged)
        snapshots.prune(workspace.cache)
        return staged


def staged_snapshot(workspace: Workspace) -> Snapshot:
    staged = snapshots.read_pointer(workspace.cache, STAGED)
    if staged is None:
        raise ForgeAssetsError("No graph is staged. Materialize the nodes and edges first.")
    return staged


def publish_staged(workspace: Workspace) -> Snapshot:
    with workspace.locked():
        return _publish(workspace, staged_snapshot(workspace))


def refresh(
    workspace: Workspace,
    *,
    wait_seconds: float = PATIENT_SECONDS,
    retry_rejects: bool = False,
    full: bool = False,
) -> Snapshot:
    """Ingest, link and publish, unless another process has just done so."""
    with workspace.locked(wait_seconds):
        listing = list_files(workspace)
        current = snapshots.read_pointer(workspace.cache)
        if (
            current
            and current.origin == live_origin(workspace, listing)
            and not (retry_rejects or full)
        ):
            if not snapshot_json_path(workspace).exists():
                write_snapshot_json(workspace, workspace.cache / current.file)
            return current
        with _new_snapshot(workspace) as (stores, path):
            ingest(stores, listing, retry_rejects=retry_rejects, full=full)
            staged = _link(workspace, stores, path)
        try:
            return _publish(workspace, staged)
        finally:
            if snapshots.read_pointer(workspace.cache) != staged:
                remove(path)


@contextmanager
def _new_snapshot(workspace: Workspace) -> Iterator[tuple[Stores, Path]]:
    path = snapshots.new_file(workspace.cache)
    gc.disable()  # a build makes a great many objects and no cycles worth collecting
    try:
        with open_stores(workspace, path) as stores:
            yield stores, path
    except BaseException:
        remove(path)
        raise
    finally:
        gc.enable()


def _link(workspace: Workspace, stores: Stores, path: Path) -> Snapshot:
    link(workspace, stores)
    origin = origin_of(workspace, stores.archive.manifest, ingested_digest(stores))
    return snapshots.describe(stores.database, path, origin)


def _publish(workspace: Workspace, staged: Snapshot) -> Snapshot:
    current = snapshots.publish(workspace.cache, staged)
    write_snapshot_json(workspace, workspace.cache / current.file)
    return current
