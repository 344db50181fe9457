"""The digest of each calendar day, saved where Plan Forge reads it."""

from datetime import date
from pathlib import Path

import msgspec

from forge_assets.model.results import Digest, Values
from forge_assets.store.files import read_cached, write_json
from forge_assets.store.workspace import Workspace


class _Saved(msgspec.Struct):
    basis: str


def digest_path(workspace: Workspace, day: date) -> Path:
    return workspace.root / ".forge" / "digests" / f"{day.isoformat()}.json"


def is_theirs(workspace: Workspace, day: date) -> bool:
    """Whether the day has a file that we did not write. `pforge digest` uses the same names."""
    path = digest_path(workspace, day)
    return path.exists() and read_cached(path, _Saved) is None


def is_saved(workspace: Workspace, day: date, basis: str) -> bool:
    """Whether the day's file was made from the same inputs."""
    return read_cached(digest_path(workspace, day), _Saved) == _Saved(basis)


def save_digest(workspace: Workspace, digest: Digest, basis: str) -> None:
    path = workspace.output_folder("digests") / f"{digest.date}.json"
    saved = digest.to_dict()
    for section in saved["sections"]:
        section["items"] = [*map(_without_titles, section["items"])]
    write_json(path, saved | {"basis": basis}, private=True)


def _without_titles(item: Values) -> Values:
    """Session titles quote prompts, and a better masking rule would never reach a saved file."""
    if "publicText" not in item:
        return item
    kept = {key: value for key, value in item.items() if not key.startswith("sessionTitle")}
    return kept | {"text": item["publicText"] or item["person"] or "Someone"}
