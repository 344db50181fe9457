"""Mirrors git history: the commits reachable from HEAD or the default branch."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from forge_assets.engine.source import BadRecordError, Source, SourceFile
from forge_assets.model.masking import mask_name, preview
from forge_assets.model.table import Row
from forge_assets.store.files import digest_of
from forge_assets.store.git import GitError, git
from forge_assets.store.workspace import Workspace

DEFAULT_BRANCHES = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")
_LOG = ("log", "-z", "--relative", "--no-ext-diff", "--no-textconv", "--no-notes", "-M", "-l1000")
# An empty field opens each commit. With -z no path is empty, and no message can hold a zero byte.
_FORMAT = "--format=%x00%H %at %ct %P%x00%aN%x00%aE%x00%B"
_LATEST_SECOND = 7_000_000_000


class FileChange(msgspec.Struct, gc=False):
    status: str
    path: str
    old_path: str | None = None


class GitCommit(Row):
    table = "git_commits"
    key = ("sha",)
    sha: str
    source: str
    parents: list[str]
    authored_at: datetime
    committed_at: datetime
    author: str
    subject: str
    body: str
    changes: list[FileChange]
    address_hash: str = ""
    """Tells which author names share an e-mail address, which is not kept."""


class DefaultTip(Row):
    """A commit that the default branch has pointed at. Each descends from those before it."""

    table = "default_tips"
    key = ("sha",)
    sha: str
    source: str


class FileLines(msgspec.Struct, gc=False):
    path: str
    added: int
    removed: int


class LineCounts(Row):
    """The lines that a commit changed in each file."""

    table = "line_counts"
    key = ("sha",)
    sha: str
    files: list[FileLines]


def _find(workspace: Workspace) -> Iterator[SourceFile]:
    if workspace.git_problem:
        return
    try:
        state = _state(workspace.root)
    except GitError as error:
        state = f"unreadable: {error}"
    yield SourceFile("git", "git", state, _read_history, workspace)


def _state(root: Path) -> str:
    """HEAD, the remote and local default branches, then what else changes history."""
    names = "".join(f"{name}^{{commit}}\n" for name in ("HEAD", *DEFAULT_BRANCHES))
    lines = git(root, "cat-file", "--batch-check=%(objectname)", stdin=names).splitlines()
    head, remote, *local = (None if " " in line else line for line in lines)
    tips = [tip or "-" for tip in (head, remote, next(filter(None, local), None))]
    shallow = root / git(root, "rev-parse", "--git-path", "shallow").strip()
    return f"{' '.join(tips)}\n{shallow.read_text().split() if shallow.is_file() else ''}"


def _read_history(file: SourceFile) -> Iterator[Row]:
    root = file.workspace.root
    tips, _, shape = file.fingerprint.partition("\n")
    file.resumed = True  # if git fails, the history that we have still stands
    if tips.startswith("unreadable"):
        raise BadRecordError(f"git history is {tips}")
    if shape:
        file.notice(
            "The clone is shallow, so older commits are missing. Run `git fetch --unshallow`."
        )
    current = [tip for tip in tips.split() if tip != "-"]
    default = _default_tip(root, *(None if tip == "-" else tip for tip in tips.split()))
    known, _, known_shape = (file.cursor or "").partition("\n")
    known_tips = known.split()
    only_grew = (
        known_shape == shape
        and _only_grew(root, known_tips, current)
        and _only_grew(root, known_tips[:1], default)
    )
    revisions = [*current, "--not", *(known_tips if only_grew else [])]
    try:
        log = git(root, *_LOG, "--name-status", _FORMAT, *revisions, "--") if current else ""
    except GitError as error:
        raise BadRecordError(f"git history is unreadable: {error}") from None
    yield from _commits(log)
    yield from (DefaultTip(sha, "git") for sha in default)
    file.cursor, file.resumed = f"{' '.join([*default, *current])}\n{shape}", only_grew


def _default_tip(root: Path, head: str | None, remote: str | None, local: str | None) -> list[str]:
    """The remote's, unless the local copy of that branch is ahead. None before any commit."""
    if remote and local and remote != local and _only_grew(root, [remote], [local]):
        name = git(root, "rev-parse", "--symbolic-full-name", DEFAULT_BRANCHES[0]).strip()
        if name.endswith(("/main", "/master")):
            return [local]
    return [tip for tip in (remote, local, head) if tip][:1]


def _only_grew(root: Path, known: list[str], tips: list[str]) -> bool:
    try:
        return bool(known) and not git(root, "rev-list", "-1", *known, "--not", *tips, "--")
    except GitError:  # an old tip has been collected
        return False


def _commits(log: str) -> Iterator[GitCommit]:
    fields = iter(log.split("\0")[1:])
    for header in fields:
        sha, authored, committed, *parents = header.rstrip().split(" ")
        author, address, message = next(fields), next(fields), next(fields)
        changes = []
        while status := next(fields, "").strip()[:1]:
            old_path = mask_name(next(fields)) if status in "RC" else None
            changes.append(FileChange(status, mask_name(next(fields)), old_path))
        subject, _, body = message.strip().partition("\n")
        yield GitCommit(
            sha,
            "git",
            parents,
            git_time(authored),
            git_time(committed),
            preview(author, 200),
            preview(subject, 500),
            preview(body, 8000),
            changes,
            digest_of([address.lower() or author]),
        )


def git_time(seconds: str) -> datetime:
    return datetime.fromtimestamp(
        min(int(seconds), _LATEST_SECOND) if seconds.isdigit() else 0, UTC
    )


def count_lines(root: Path, shas: list[str]) -> list[LineCounts]:
    """Count the lines added and removed. This is thirty times dearer than paths alone."""
    log = git(
        root, *_LOG, "--numstat", "--format=%H", "--no-walk", "--stdin", stdin="\n".join(shas)
    )
    counts = {sha: LineCounts(sha, []) for sha in shas}
    fields, sha = iter(log.split("\0")), ""
    for field in fields:
        if change := re.fullmatch(r"\n?(\d+|-)\t(\d+|-)\t(.*)", field, re.S):
            path = change[3] or (next(fields), next(fields))[1]  # a rename lists both paths next
            added, removed = (0 if n == "-" else int(n) for n in (change[1], change[2]))
            counts[sha].files.append(FileLines(mask_name(path), added, removed))
        else:
            sha = field.strip()
    return list(counts.values())


SOURCE = Source(
    name="git",
    doc="Commits reachable from HEAD or the default branch, with the paths that they changed.",
    tables=(GitCommit, DefaultTip),
    find=_find,
    module=__name__,
    mirrored=True,
    steady=True,
)
