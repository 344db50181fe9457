"""Reads what diffs and Codex's patches change."""

import re
from collections.abc import Iterator

from forge_assets.agents.events import Edited, Event, Touched
from forge_assets.agents.tables import Operation

CHANGES: dict[str, Operation] = {"add": "write", "update": "edit", "delete": "delete"}
_HEADER = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.M)


def sides(diff: list[str]) -> tuple[str, str]:
    """The text that a diff's lines remove, and the text that they add."""
    old = "\n".join([line[1:] for line in diff if line[:1] == "-"])
    return old, "\n".join([line[1:] for line in diff if line[:1] == "+"])


def diff_sides(diff: str) -> tuple[str, str] | None:
    """The `sides` of a unified diff, or None if it has no hunk."""
    hunks = diff.partition("\n@@")[2]
    return sides(hunks.split("\n")) if hunks else None


def patch_events(call_id: str, patch: str, folder: str = "") -> Iterator[Event]:
    parts, seen = _HEADER.split(patch), set()
    for header, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        op, path = CHANGES.get(header.split()[0].lower(), "write"), path.strip()
        if (header, path) not in seen:
            seen.add((header, path))
            yield Touched(call_id, op, path, folder)
        old, new = sides(body.split("\n"))
        yield Edited(call_id, path, None if header == "Add File" else old, new, folder)
