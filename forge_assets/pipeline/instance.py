"""The Dagster instance that the UI and CLI rebuilds share."""

import os
from pathlib import Path

from forge_assets.model.bundled import bundled
from forge_assets.model.paths import resolved
from forge_assets.store.files import write_atomically
from forge_assets.store.workspace import Workspace


def dagster_home(workspace: Workspace) -> Path:
    """`DAGSTER_HOME` if it is set, else a folder beside the archive. An edited config is kept."""
    home = resolved(os.environ.get("DAGSTER_HOME") or workspace.data / "dagster")
    if not (home / "dagster.yaml").exists():
        write_atomically(
            home / "dagster.yaml", (bundled("resources") / "dagster.yaml").read_bytes()
        )
    return home
