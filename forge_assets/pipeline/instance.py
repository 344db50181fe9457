"""The Dagster instance that the UI and CLI rebuilds share."""

from pathlib import Path

from forge_assets.engine.history import instance_folders
from forge_assets.model.bundled import bundled
from forge_assets.store.files import digest_of, write_atomically
from forge_assets.store.workspace import Workspace

_EARLIER_CONFIGS = ("1084e298c771d967", "12993a842c120ef4", "c292054550a0e729", "f5461ac07ae91047")
"""The digests of the configs that earlier releases wrote."""


def dagster_home(workspace: Workspace) -> Path:
    """`DAGSTER_HOME` if it is set, else a folder beside the archive. An edited config is kept."""
    home = instance_folders(workspace)[0]
    config = home / "dagster.yaml"
    if not config.exists() or digest_of(config.read_bytes()) in _EARLIER_CONFIGS:
        write_atomically(config, (bundled("resources") / "dagster.yaml").read_bytes())
    return home
