"""The Dagster instance that the UI and CLI rebuilds share."""

from pathlib import Path

from forge_assets.engine.history import instance_folders
from forge_assets.model.bundled import bundled
from forge_assets.store.files import write_atomically
from forge_assets.store.workspace import Workspace


def dagster_home(workspace: Workspace) -> Path:
    """`DAGSTER_HOME` if it is set, else a folder beside the archive. An edited config is kept."""
    home = instance_folders(workspace)[0]
    config = home / "dagster.yaml"
    if not config.exists():
        write_atomically(config, (bundled("resources") / "dagster.yaml").read_bytes())
    return home
