"""Lists the sessions on a ref of checkpoints. Each checkpoint stores a session's log so far."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from itertools import count, takewhile
from pathlib import Path
from typing import Annotated

import msgspec

from forge_assets.agents.formats.lines import side_text
from forge_assets.engine.versions import code_version
from forge_assets.model.errors import StoreError
from forge_assets.store.files import digest_of, read_cached, write_atomically
from forge_assets.store.git import GitError, blobs, git
from forge_assets.store.personal import ENTIRE_REF, ENTIRE_REFS
from forge_assets.store.workspace import Workspace

METADATA = "metadata.json"
FETCH_REFS = f"git fetch origin '{ENTIRE_REFS}/*:{ENTIRE_REFS}/*'"
# A long log goes on in `.001` and so on. A subagent's is in the folder of its whole checkpoint.
_LOG = re.compile(
    r"(?P<folder>(?:.*/)?)(?:full|tasks/[^/]+/(?P<agent>agent-[\w-]{1,150}))\.jsonl"
    r"(?:\.(?P<chunk>\d{3,6}))?"
)
_MAX_METADATA_BYTES = 4_000_000
_DATE = re.compile(r"^\d{4}-\d\d-\d\d-(?=.{36}$)")
_Name = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]{0,150}\Z")]


class _Metadata(msgspec.Struct):
    checkpoint_id: _Name
    session_id: _Name
    created_at: datetime | None = None
    files_touched: list[str] | None = None


class Log(msgspec.Struct):
    chunks: list[str]
    """Their blobs, up to the first that this clone lacks."""
    size: int


class StoredSession(msgspec.Struct):
    id: str
    logs: dict[str, Log] = msgspec.field(default_factory=dict)
    """The largest copy of its own log, under "", and of each subagent's, under its name."""
    neighbours: set[str] = msgspec.field(default_factory=set)
    """The other sessions of its checkpoints that have subagents, which may be theirs."""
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
    names = [f"refs/heads/{ref}", f"refs/remotes/{remote}/{ref}", f"refs/remotes/{ref}", ref]
    if ref == ENTIRE_REF:
        names.append(ENTIRE_REFS)
    tips = git(root, "for-each-ref", "--format=%(objectname)", "--", *names).split()
    named = "" if tips else git(root, "cat-file", "--batch-check", stdin=f"{ref}^{{commit}}")
    return sorted({*tips, *re.findall(r"^(\w+) commit ", named)})


def lacks_refs(root: Path) -> bool:
    """Whether the team has a ref for each checkpoint, and this clone none: git leaves them out."""
    uses_refs = '"git-refs"' in side_text(root / ".entire/settings.json")
    return uses_refs and not git(root, "for-each-ref", "--count=1", ENTIRE_REFS)


def load_index(workspace: Workspace, ref: str, remote: str | None) -> Index:
    """Every command needs it, so it is kept until the ref moves or a missing blob arrives."""
    root, path = workspace.root, workspace.cache / f"checkpoints-{digest_of(ref)}.json"
    tips, index = tips_of(root, ref, remote), read_cached(path, Index)
    basis = digest_of([tips, code_version(__name__)])
    is_current = index and index.basis == basis
    if index and is_current and (not index.missing or index.missing == _missing(root, tips)):
        return index
    index = Index(basis, {}, _missing(root, tips))
    if tips:
        _fill(index, root, tips)
    with suppress(StoreError):
        workspace.output_folder("assets")
        write_atomically(path, msgspec.json.encode(index))
    return index


def _missing(root: Path, tips: list[str]) -> list[str]:
    options = ("--objects", "--no-walk", "--missing=print", "--quiet", "--stdin")
    listed = git(root, "rev-list", *options, stdin="\n".join(tips))
    return sorted(re.findall(r"^\?(\w+)", listed, re.M))


def _fill(index: Index, root: Path, tips: list[str]) -> None:
    """There may be thousands of tips, so each git command is given them all."""
    files, added = _files(root, tips), _additions(root, tips)
    present = "\n".join({*files.values()} - {*index.missing})
    checked = git(root, "cat-file", "--batch-check", stdin=present)
    sizes = {blob: int(size) for blob, size in re.findall(r"(\w+) blob (\d+)", checked)}
    logs = [found for path in files if (found := _LOG.fullmatch(path)) and not found["chunk"]]
    own = {log[0]: files.get(log["folder"] + METADATA, "") for log in logs if not log["agent"]}
    metadata = blobs(root, [b for b in own.values() if 0 < sizes.get(b, 0) < _MAX_METADATA_BYTES])
    members = defaultdict[str, list[StoredSession]](list)
    first = {path: added.get(_place(path), (0, None)) for path in own}
    for path, (_, author) in sorted(first.items(), key=lambda item: item[1][0]):
        try:
            about = msgspec.json.decode(metadata.get(own[path], b""), type=_Metadata)
        except (ValueError, RecursionError):
            index.unreadable += 1
            continue
        key = _DATE.sub("", about.session_id)  # early releases put the date first
        session = index.sessions.setdefault(key, StoredSession(key, created_at=about.created_at))
        session.checkpoints.add(about.checkpoint_id)
        session.touched.update(about.files_touched or ())
        session.author = session.author or author
        _offer(session, "", _chunks(files, path), sizes)
        members[re.sub(r"(?<=/)(\d{1,3}/)?[^/]+$", "", path)].append(session)
    for log in (log for log in logs if log["agent"]):
        for session in (sessions := members[log["folder"]]):
            session.neighbours |= {other.id for other in sessions} - {session.id}
            _offer(session, log["agent"], _chunks(files, log[0]), sizes)


def _chunks(files: dict[str, str], path: str) -> list[str]:
    later = (files.get(f"{path}.{number:03}", "") for number in count(1))
    return [files[path], *takewhile(bool, later)]


def _offer(session: StoredSession, name: str, chunks: list[str], sizes: dict[str, int]) -> None:
    held = [*takewhile(sizes.__contains__, chunks)]
    session.lacks_blobs |= held != chunks
    log = Log(held, sum(sizes[blob] for blob in held))
    if held and (name not in session.logs or log.size > session.logs[name].size):
        session.logs[name] = log


def _files(root: Path, tips: list[str]) -> dict[str, str]:
    """The blob of each log and each `metadata.json`, by `TIP/PATH`."""
    empty = git(root, "hash-object", "-t", "tree", "--stdin").strip()
    asked = "".join(f"{tip}^{{tree}}\n" for tip in tips)
    trees = git(root, "cat-file", "--batch-check=%(objectname)", stdin=asked).splitlines()
    pairs = "".join(f"{empty} {tree}\n" for tree in trees)
    listed = git(root, "diff-tree", "--stdin", "-r", "--", ":/", stdin=pairs)
    listings = dict(re.findall(rf"^{empty} (\w+)\n((?::.*\n)*)", listed, re.M))
    return {
        f"{tip}/{path}": blob
        for tip, tree in zip(tips, trees, strict=True)
        for blob, path in re.findall(r"(\w+) A\t(.*)", listings.get(tree, ""))
        if path.endswith(METADATA) or _LOG.fullmatch(path)
    }


def _place(path: str) -> str:
    """A branch's copies share commits, and its paths name their checkpoint, so the tip is cut."""
    return path.partition("/")[2] if path.count("/") > 2 else path


def _additions(root: Path, tips: list[str]) -> dict[str, tuple[int, str | None]]:
    """When the file in each place was first added, and by whom."""
    options = ("--name-only", "--diff-filter=A", "--no-renames", "--stdin", "--")
    form = "--format=%x00%S %ct %an <%ae>%n%D"
    added: dict[str, tuple[int, str | None]] = {}
    for entry in git(root, "log", form, *options, stdin="\n".join(tips)).split("\0")[1:]:
        first, labels, *paths = entry.split("\n")
        tip, seconds, author = first.split(" ", 2)
        # The oldest commit of a shallow clone seems to have added everything.
        if "grafted" not in labels.split(", "):
            places = (_place(f"{tip}/{path}") for path in paths)
            added |= dict.fromkeys(places, (int(seconds or 0), author))
    return added
