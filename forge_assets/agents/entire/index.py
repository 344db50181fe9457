"""Lists the sessions on a ref of checkpoints. Each checkpoint stores a session's log so far."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from forge_assets.engine.versions import code_version
from forge_assets.model.errors import StoreError
from forge_assets.store.files import digest_of, read_cached, write_atomically
from forge_assets.store.git import GitError, blobs, git
from forge_assets.store.workspace import Workspace

LOG, METADATA = "full.jsonl", "metadata.json"
_MAX_METADATA_BYTES = 4_000_000
_DATE = re.compile(r"^\d{4}-\d\d-\d\d-(?=.{36}$)")
_Name = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]{0,150}\Z")]


class _Metadata(msgspec.Struct):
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
    """A hash of the ref's tips and of this code."""
    sessions: dict[str, StoredSession]
    missing: list[str]
    """The objects that this clone lacks, as a partial clone may."""
    unreadable: int = 0
    """How many logs have no `metadata.json` that names their session."""


def remotes_of(root: Path) -> list[str]:
    """In the order in which they were added, so the one that was cloned comes first."""
    with suppress(GitError):  # git fails if there is none
        keys = git(root, "config", "--local", "--name-only", "--get-regexp", r"^remote\..*\.url$")
        return [*dict.fromkeys(re.findall(r"^remote\.(.*)\.url$", keys, re.M))]
    return []


def remotes_with(root: Path, ref: str) -> list[str]:
    listed = git(root, "for-each-ref", "--format=%(refname)", f"refs/remotes/*/{ref}").split()
    return [remote for remote in remotes_of(root) if f"refs/remotes/{remote}/{ref}" in listed]


def tips_of(root: Path, ref: str, remote: str | None) -> list[str]:
    """A branch's local copy and the chosen remote's may each hold what the other lacks."""
    remote = remote or next(iter(remotes_of(root)), "origin")
    names = (f"refs/heads/{ref}", f"refs/remotes/{remote}/{ref}", f"refs/remotes/{ref}", ref)
    tips = git(root, "for-each-ref", "--format=%(objectname)", "--", *names).split()
    named = "" if tips else git(root, "cat-file", "--batch-check", stdin=f"{ref}^{{commit}}")
    return sorted({*tips, *re.findall(r"^(\w+) commit ", named)})


def load_index(workspace: Workspace, ref: str, remote: str | None) -> Index:
    """Every command needs it, so it is kept until the ref moves or a missing blob arrives."""
    root, path = workspace.root, workspace.cache / f"checkpoints-{digest_of(ref)}.json"
    tips, index = tips_of(root, ref, remote), read_cached(path, Index)
    basis = digest_of([tips, code_version(__name__)])
    is_current = index and index.basis == basis
    if index and is_current and (not index.missing or index.missing == _missing(root, tips)):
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
    listed = git(root, "rev-list", *options, stdin="\n".join(tips))
    return sorted(re.findall(r"^\?(\w+)", listed, re.M))


def _add_tip(index: Index, root: Path, tip: str) -> None:
    listing = git(root, "ls-tree", "-r", "-z", "--full-tree", tip)
    entries = re.findall(rf"blob (\w+)\t((?:[^\0]*/)?(?:{LOG}|{METADATA}))\0", listing)
    files = {path: blob for blob, path in entries}
    present = "\n".join({*files.values()} - {*index.missing})
    checked = git(root, "cat-file", "--batch-check", stdin=present)
    sizes = {blob: int(size) for blob, size in re.findall(r"(\w+) blob (\d+)", checked)}
    logs = [path for path in files if path.endswith(LOG)]
    beside = {path: files.get(path.removesuffix(LOG) + METADATA, "") for path in logs}
    readable = [blob for blob in beside.values() if 0 < sizes.get(blob, 0) < _MAX_METADATA_BYTES]
    metadata = blobs(root, readable)
    added = _additions(root, tip)
    for path in sorted(logs, key=lambda path: added[path].seconds if path in added else 0):
        try:
            about = msgspec.json.decode(metadata.get(beside[path], b""), type=_Metadata)
        except (ValueError, RecursionError):
            index.unreadable += 1
            continue
        key = _DATE.sub("", about.session_id)  # early releases put the date first
        session = index.sessions.setdefault(key, StoredSession(key, created_at=about.created_at))
        session.checkpoints.add(about.checkpoint_id)
        session.touched.update(about.files_touched or ())
        session.author = session.author or (added[path].author if path in added else None)
        session.lacks_blobs |= files[path] not in sizes
        if sizes.get(files[path], -1) > session.size:
            session.blob, session.size = files[path], sizes[files[path]]


class _Addition(NamedTuple):
    seconds: int
    author: str


def _additions(root: Path, tip: str) -> dict[str, _Addition]:
    """When each file was first added, and by whom."""
    # The oldest commit of a shallow clone seems to have added everything.
    is_shallow = git(root, "rev-parse", "--is-shallow-repository").strip() == "true"
    options = ("--name-only", "--diff-filter=A", "--no-renames", f"--min-parents={is_shallow:d}")
    log = git(root, "log", "--format=%x00%ct %an <%ae>", *options, tip, "--")
    added: dict[str, _Addition] = {}
    for first, *paths in (entry.split("\n") for entry in log.split("\0")[1:]):
        seconds, _, author = first.partition(" ")
        added |= dict.fromkeys(paths, _Addition(int(seconds or 0), author))
    return added
