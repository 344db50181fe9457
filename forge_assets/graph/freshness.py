"""Whether a snapshot still matches its sources. Every read command runs this, so it is light."""

from pathlib import Path

from forge_assets.engine.listing import Listing, listing_digest
from forge_assets.model import masking
from forge_assets.store.files import digest_of
from forge_assets.store.personal import load_personal
from forge_assets.store.snapshots import Origin, Snapshot
from forge_assets.store.tables import Manifest, read_manifest
from forge_assets.store.workspace import Workspace


def snapshot_json_path(workspace: Workspace) -> Path:
    return workspace.root / ".forge" / "graph" / "snapshot.json"


def origin_of(workspace: Workspace, manifest: Manifest | None, sources: str) -> Origin:
    settings = digest_of([workspace.settings, load_personal(workspace)])
    return Origin(manifest.mark if manifest else "", sources, settings, masking.VERSION)


def live_origin(workspace: Workspace, listing: Listing) -> Origin:
    return origin_of(workspace, read_manifest(workspace.archive), listing_digest(listing))


def is_current(workspace: Workspace, snapshot: Snapshot, listing: Listing) -> bool:
    unchanged = snapshot.origin == live_origin(workspace, listing)
    return unchanged and snapshot_json_path(workspace).exists()
