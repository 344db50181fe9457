"""Dagster's history previews rows, so it goes when rows are forgotten or masked anew."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from forge_assets.model.errors import StoreError
from forge_assets.model.paths import resolved
from forge_assets.model.times import now
from forge_assets.store.files import Versioned, read_cached, write_json
from forge_assets.store.workspace import Workspace

_FILE = "stale-history.json"


class StaleHistory(Versioned, kw_only=True):
    before: datetime
    """The runs that began before this must go."""
    is_dropped: bool = False


def mark_stale(workspace: Workspace) -> None:
    write_json(workspace.state / _FILE, StaleHistory(before=now()))


def stale_history(workspace: Workspace) -> StaleHistory | None:
    return read_cached(workspace.state / _FILE, StaleHistory)


def instance_folders(workspace: Workspace) -> list[Path]:
    """That of `DAGSTER_HOME` if it is set, and then our own."""
    named = [resolved(os.environ["DAGSTER_HOME"])] if os.environ.get("DAGSTER_HOME") else []
    return [*dict.fromkeys([*named, workspace.data / "dagster"])]


def drop_stale_history(workspace: Workspace, warn: Callable[[str], None]) -> None:
    """It takes a process of its own, as a refresh does not import Dagster."""
    stale = stale_history(workspace)
    if stale is None or stale.is_dropped:
        return
    for home in filter(Path.is_dir, instance_folders(workspace)):
        given = (str(home), stale.before.isoformat(), str(home.parent == workspace.data))
        command = [sys.executable, "-P", "-m", "forge_assets.pipeline.history", *given]
        if subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL).returncode:
            warn(
                f"Dagster's history in {home} could not be cleared of what was forgotten or "
                "masked. Its next rebuild tries again."
            )
    with suppress(StoreError):
        if stale == stale_history(workspace):
            write_json(workspace.state / _FILE, StaleHistory(before=stale.before, is_dropped=True))
