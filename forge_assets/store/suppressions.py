"""Findings and digest items that someone has asked not to see for a while."""

from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from forge_assets.model.errors import StoreError
from forge_assets.model.times import now
from forge_assets.store.files import Versioned, read_versioned, write_json
from forge_assets.store.workspace import Workspace


class _Entry(msgspec.Struct):
    id: str
    until: datetime


class _File(Versioned, kw_only=True):
    suppressions: list[_Entry]


def _path(workspace: Workspace) -> Path:
    return workspace.root / ".forge" / "patterns-suppressions.json"


def _in_force(workspace: Workspace, moment: datetime) -> dict[str, datetime]:
    stored = read_versioned(_path(workspace), _File)
    entries = stored.suppressions if stored else []
    expiries = {e.id: e.until if e.until.tzinfo else e.until.replace(tzinfo=UTC) for e in entries}
    return {item_id: until for item_id, until in expiries.items() if until > moment}


def suppressions_in_force(
    workspace: Workspace, as_of: datetime, warn: Callable[[str], None]
) -> dict[str, datetime]:
    """Each hidden id and its expiry. Like settings, they are today's even in a view of the past."""
    try:
        return _in_force(workspace, max(as_of, now()))
    except StoreError as error:
        warn(f"Nothing is hidden, because {error}")
        return {}


def set_suppression(workspace: Workspace, item_id: str, until: datetime | None) -> bool:
    """Hide an item until a time, or show it again. Returns whether it was hidden before."""
    with workspace.locked():
        expiries = _in_force(workspace, now())
        was_hidden = expiries.pop(item_id, None) is not None
        if until:
            expiries[item_id] = until
        if until or was_hidden:
            entries = [_Entry(*entry) for entry in sorted(expiries.items())]
            write_json(_path(workspace), _File(suppressions=entries))
        return was_hidden
