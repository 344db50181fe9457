"""Brings what an earlier release stored up to date, once. A kill only makes it run again."""

import shutil
from typing import Any

from forge_assets.model.bundled import bundled
from forge_assets.store.files import digest_of, keep_private, remove, write_atomically
from forge_assets.store.workspace import PRIVATE_OUTPUTS, Workspace

_FIRST_FORMATS = ["claude-code", "codex", "pks"]
_EARLIER_CONFIGS = ("1084e298c771d967", "12993a842c120ef4", "c292054550a0e729", "f5461ac07ae91047")
"""The digests of the Dagster configs that earlier releases wrote."""


def personal_from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """An opt-in covers only what could be kept when it was given, and each `forget` is a block."""
    folders = [
        {"formats": _FIRST_FORMATS} | folder | {"evidence": bool(folder.get("evidence"))}
        for folder in stored.get("transcripts", [])
    ]
    blocks = stored.get("blocks", [])

    def unrecorded(kind: str) -> list[str]:
        recorded = {key for block in blocks for key in block[kind]}
        return sorted({*stored.get(f"forgotten{kind.title()}", [])} - recorded)

    # The first release did not note which session a forgotten line was from.
    lines = {"ids": unrecorded("ids"), "spared": stored.get("restoredSessions", [])}
    early = [
        *({"name": name, "files": [name]} for name in unrecorded("files")),
        *({"name": session, "sessions": [session]} for session in unrecorded("sessions")),
        *([{"name": "", **lines}] if lines["ids"] else []),
    ]
    return {"transcripts": folders, "shares": stored.get("shares", []), "blocks": early + blocks}


def tidy_files(workspace: Workspace, checkouts: list[Workspace]) -> None:
    """The first release left its outputs open to every user, and kept whole snapshots."""
    for checkout in checkouts:
        outputs = (checkout.root / ".forge" / name for name in PRIVATE_OUTPUTS)
        for path in (*outputs, *checkout.saved_digests()):
            keep_private(path)
        for path in (*checkout.cache.glob("snapshot-*"), checkout.cache / "findings"):
            shutil.rmtree(path, ignore_errors=True)
        remove(checkout.cache / "STAGED")
    config = workspace.data / "dagster" / "dagster.yaml"
    if config.is_file() and digest_of(config.read_bytes()) in _EARLIER_CONFIGS:
        write_atomically(config, (bundled("resources") / "dagster.yaml").read_bytes())
