"""What is made from the archive and kept outside it: digests, stories and other checkouts' caches.

When the archive loses rows or masks more, these follow. The caller must hold the lock.
"""

import json
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from forge_assets.engine.siblings import siblings
from forge_assets.model.table import key_of
from forge_assets.model.text import decode, markdown_text, slug
from forge_assets.store.files import read_cached, remove, write_atomically, write_json
from forge_assets.store.snapshots import discard_builds
from forge_assets.store.workspace import Workspace
from forge_assets.text.known_secrets import with_texts

_STORIES, _EXPORTED = ".forge/stories", ".forge/graph/snapshot.json"
_ESCAPED = re.compile(r"\\([^\w\s]|_)")
Masker = Callable[[str], str]


def erase_copies(workspace: Workspace, sessions: set[str], since: date | None = None) -> None:
    """Delete what may quote some sessions. Other sessions' paid replies stay.

    With `since`, the digests of earlier days stay too.
    """
    for path in workspace.paid_replies.glob("*.json"):
        if not sessions.isdisjoint(
            map(key_of, (read_cached(path, dict) or {}).get("sessions", ()))
        ):
            path.unlink()
    first_day = str(since - timedelta(days=1)) if since else ""  # a digest's day is local
    for checkout in (workspace, *siblings(workspace)):
        for path in checkout.saved_digests():
            if path.stem >= first_day:
                path.unlink(missing_ok=True)
        shutil.rmtree(checkout.root / _STORIES / "wiki", ignore_errors=True)
        for session in sessions:
            for path in checkout.root.glob(f"{_STORIES}/extracts/{slug(session)}.*"):
                path.unlink()
    discard_other_caches(workspace)


def discard_other_caches(workspace: Workspace) -> None:
    """Another worktree may not be refreshed for months."""
    for other in siblings(workspace):
        discard_builds(other.cache)
        shutil.rmtree(other.cache / "mirror", ignore_errors=True)
        remove(other.root / _EXPORTED)


def mask_copies(workspace: Workspace, mask: Masker) -> None:
    for path in workspace.paid_replies.glob("*.json"):
        _mask_json(path, mask)
    for checkout in (workspace, *siblings(workspace)):
        for path in checkout.saved_digests():
            _mask_json(path, mask)
        for path in checkout.root.glob(f"{_STORIES}/*/*.*"):
            if (rewrite := _REWRITERS.get(path.suffix)) and not path.is_symlink():
                rewrite(path, mask)


def _mask_json(path: Path, mask: Masker) -> None:
    values = read_cached(path, dict) or {}
    if (masked := with_texts(values, lambda text: _masked_nested(text, mask))) != values:
        write_json(path, masked, private=True)


def _masked_nested(text: str, mask: Masker) -> str:
    """A model's reply is JSON in a string. Its strings are masked one by one, so it stays JSON."""
    start, end = text.find("{"), text.rfind("}") + 1
    try:
        values = json.loads(text[start:end])
    except (ValueError, RecursionError):
        return mask(text)
    masked = with_texts(values, mask)
    inner = text[start:end] if masked == values else json.dumps(masked, ensure_ascii=False)
    return mask(text[:start]) + inner + mask(text[end:])


def _mask_yaml(path: Path, mask: Masker) -> None:
    import yaml

    with suppress(yaml.YAMLError):
        values = yaml.safe_load(decode(path.read_bytes()))
        if (masked := with_texts(values, mask)) != values:
            text = yaml.safe_dump(masked, sort_keys=False, allow_unicode=True)
            write_atomically(path, text.encode())


def _mask_markdown(path: Path, mask: Masker) -> None:
    """Markdown's escapes would hide a secret from the rules."""
    lines = decode(path.read_bytes()).split("\n")
    masked = []
    for line in lines:
        marker, _, plain = _ESCAPED.sub(r"\1", line).partition(" ")
        masked.append(line if mask(plain) == plain else f"{marker} {markdown_text(mask(plain))}")
    if masked != lines:
        write_atomically(path, "\n".join(masked).encode())


_REWRITERS = {".json": _mask_json, ".yaml": _mask_yaml, ".md": _mask_markdown}
