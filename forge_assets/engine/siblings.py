"""The other checkouts that use a project's archive. Each has a cache of its own."""

from dataclasses import replace
from pathlib import Path

from forge_assets.store.tables import read_manifest
from forge_assets.store.workspace import Workspace

CHECKOUTS = "checkouts"
"""The archive's note of each folder that has ingested into it."""


def siblings(workspace: Workspace) -> list[Workspace]:
    manifest = read_manifest(workspace.archive)
    noted = manifest.notes.get(CHECKOUTS, "").splitlines() if manifest else []
    roots = {*map(Path, [*noted, *workspace.checkouts()])} - {workspace.root}
    return [replace(workspace, root=root) for root in sorted(roots) if root.is_dir()]
