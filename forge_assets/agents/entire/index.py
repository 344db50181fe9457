"""Lists the sessions on a ref of checkpoints. Each checkpoint stores a session's log so far."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec

from forge_assets.engine.versions import code_version
from forge_assets.model.errors import StoreError
from forge_assets.store.files import digest_of, read_cached, write_atomically
from forge_assets.store.git import blobs, git
from forge_assets.store.workspace import Workspace

LOG, ABOUT = "full.jsonl", "metadata.json"
_MAX_ABOUT_BYTES = 4_000_000
_DATE = re.compile(r"^\d{4}-\d\d-\d\d-(?=.{36}$)")
_Name = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]{0,150}\Z")]


class _About(msgspec.Struct):
    checkpoint_id: _Name
    session_id: _Name
    created_at: datetime | None = None
    files_touched: list[str] | None = None


class StoredSession(msgspec.Struct):
    id: str
    blob: str | None = None
    """Its largest log that this clone has."""
    size: int = -1
    created_at: datetime | None = None
    author: str | None = None
    """Who made its first checkpoint, as `Name <address>`."""
    lacks_blobs: bool = False
    checkpoints: set[str] = msgspec.field(default_factory=set)
    touched: set[str] = msgspec.field(default_factory=set)


class Index(msgspec.Struct):
    basis: str
    sessions: dict[str, StoredSession]
    missing: list[str]
    unreadable: int = 0
    """How many logs have no `metadata.json` that names their session."""


def tips_of(root: Path, ref: str) -> list[str]:
    """A branch's local and remote-tracking copies may each hold what the other lacks."""
    names = (f"refs/heads/{ref}", f"refs/remotes/*/{ref}", f"refs/remotes/{ref}", ref)
    tips = git(root, "for-each-ref", "--format=%(objectname)", "--", *names).split()
    named = "" if tips else git(root, "cat-file", "--batch-check", stdin=f"{ref}^{{commit}}")
    return sorted({*tips, *re.findall(r"^(\w+) commit ", named)})


def load_index(workspace: Workspace, ref: str) -> Index:
    """Every command needs it, so it is kept until the ref moves or a missing blob arrives."""
    root, path = workspace.root, workspace.cache / f"checkpoints-{digest_of(ref)}.json"
    tips, index = tips_of(root, ref), read_cached(path, Index)
    basis = digest_of([tips, code_version(__name__)])
    if (
        index
        and index.basis == basis
        and (not index.missing or index.missing == _missing(root, tips))
    ):
        return index
    index = Index(basis, {}, _missing(root, tips))
    for tip in tips:
        _add_tip(index, root, tip)
    with suppress(StoreError):
        workspace.output_folder("assets")
        write_atomically(path, msgspec.json.encode(index))
    return index


def _missing(root: Path, tips: list[str]) -> list[str]:
    options = ("--objects", "--no-walk", "--missing=print", "--quiet", "--stdin")
    return sorted(
        re.findall(r"^\?(\w+)", git(root, "rev-list", *options, stdin="\n".join(tips)), re.M)
    )


def _add_tip(index: Index, root: Path, tip: str) -> None:
    listing = git(root, "ls-tree", "-r", "-z", "--full-tree", tip)
    entries = re.findall(rf"blob (\w+)\t((?:[^\0]*/)?(?:{LOG}|{ABOUT}))\0", listing)
    files = {path: blob for blob, path in entries}
    present = "\n".join({*files.values()} - {*index.missing})
    checked = git(root, "cat-file", "--batch-check", stdin=present)
    sizes = {blob: int(size) for blob, size in re.findall(r"(\w+) blob (\d+)", checked)}
    logs = {
        path: files.get(path.removesuffix(LOG) + ABOUT, "") for path in files if path.endswith(LOG)
    }
    abouts = blobs(root, [b for b in logs.values() if 0 < sizes.get(b, 0) < _MAX_ABOUT_BYTES])
    authors = {path: pair for pair in _authors(root, tip) for path in pair[2]}
    for path in sorted(logs, key=lambda path: authors[path][0] if path in authors else 0):
        try:
            about = msgspec.json.decode(abouts.get(logs[path], b""), type=_About)
        except (ValueError, RecursionError):
            index.unreadable += 1
            continue
        key = _DATE.sub("", about.session_id)  # early releases put the date first
        session = index.sessions.setdefault(key, StoredSession(key, created_at=about.created_at))
        session.checkpoints.add(about.checkpoint_id)
        session.touched.update(about.files_touched or ())
        session.author = session.author or (authors[path][1] if path in authors else None)
        session.lacks_blobs |= files[path] not in sizes
        if sizes.get(files[path], -1) > session.size:
            session.blob, session.size = files[path], sizes[files[path]]


def _authors(root: Path, tip: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each commit's time, its author, and the files that it added."""
    # The oldest commit of a shallow clone seems to have added everything.
    is_shallow = git(root, "rev-parse", "--is-shallow-repository").strip() == "true"
    options = ("--name-only", "--diff-filter=A", "--no-renames", f"--min-parents={is_shallow:d}")
    log = git(root, "log", "--format=%x00%ct %an <%ae>", *options, tip, "--")
    for first, *paths in (entry.split("\n") for entry in log.split("\0")[1:]):
        seconds, _, author = first.partition(" ")
        yield int(seconds or 0), author, paths
