"""Whether a snapshot still matches its sources. Every read command runs this, so it is light."""

from pathlib import Path

from forge_assets.sources.ingest import Listing, list_files, listing_digest
from forge_assets.store.files import digest_of
from forge_assets.store.snapshots import Origin, Snapshot
from forge_assets.store.tables import Manifest, read_manifest
from forge_assets.store.workspace import Workspace


def snapshot_json_path(workspace: Workspace) -> Path:
    return workspace.root / ".forge" / "graph" / "snapshot.json"


def archive_version(manifest: Manifest | None) -> str:
    return f"{manifest.id}:{manifest.generation}" if manifest else ""


def live_origin(workspace: Workspace, listing: Listing) -> Origin:
    archive = archive_version(read_manifest(workspace.archive))
    return Origin(archive, listing_digest(listing), digest_of(workspace.settings))


def is_current(workspace: Workspace, snapshot: Snapshot) -> bool:
    unchanged = snapshot.origin == live_origin(workspace, list_files(workspace))
    return unchanged and snapshot_json_path(workspace).exists()
