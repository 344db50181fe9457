"""Mirrors git history: the commits reachable from HEAD or the default branch."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import msgspec

from forge_assets.code.lookups import LISTED, Lookups
from forge_assets.code.moves import moves
from forge_assets.engine.source import BadRecordError, ReadFile, Source, SourceFile, fingerprint
from forge_assets.model.table import Row
from forge_assets.store.files import digest_of
from forge_assets.store.git import UNFETCHED, GitError, git
from forge_assets.store.workspace import Workspace
from forge_assets.text.masking import mask_name, preview

DEFAULT_BRANCHES = ("refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master")
LOG = ("log", "-z", "--relative", "--no-ext-diff", "--no-textconv", "--no-notes", "-l1000")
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
    folder: str | None = None
    """The project's folder in the repository, if it had another name then."""


class DefaultTip(Row):
    """A commit that the default branch has pointed at. Each descends from those before it."""

    table = "default_tips"
    key = ("sha",)
    sha: str
    source: str


def _find(workspace: Workspace) -> Iterator[SourceFile]:
    if workspace.git_problem:
        return
    try:
        state = _state(workspace.root)
    except GitError as error:
        state = f"unreadable: {error}"
    yield SourceFile("git", "git", state, _read_history, workspace)


def _state(root: Path) -> str:
    """Three lines: the tips, what else changes history, and what a partial clone has fetched."""
    listed = git(root, "config", "-z", "--list").split("\0")
    settings = {key: value for key, _, value in (entry.partition("\n") for entry in listed)}
    names = [f"{name}^{{commit}}" for name in ("HEAD", *DEFAULT_BRANCHES)]
    asked = "\n".join([settings.get("mailmap.blob", ""), "HEAD:./", *names])
    lines = git(root, "cat-file", "--batch-check=%(objectname)", stdin=asked).splitlines()
    mailmap, tree, head, remote, *local = (None if " " in line else line for line in lines)
    # This fails before the first commit. It still names a HEAD whose commit is unreadable.
    with suppress(GitError):
        head = head or git(root, "rev-parse", "--verify", "HEAD").strip()
    tips = [tip or "-" for tip in (head, remote, next(filter(None, local), None))]
    places = ("--show-toplevel", "--git-path", "shallow", "--git-path", "objects/pack")
    top, shallow, packs = (root / line for line in git(root, "rev-parse", *places).splitlines())
    mailmaps = (".mailmap", settings.get("mailmap.file") or ".mailmap")
    people = digest_of([mailmap, [fingerprint(top / os.path.expanduser(m)) for m in mailmaps]])  # noqa: PTH111
    cut = f" shallow {shallow.read_text().split()}" if shallow.is_file() else ""
    is_partial = any(packs.glob("*.promisor"))
    fetched = digest_of(sorted(path.name for path in packs.glob("*.pack") if is_partial))
    folder = digest_of([root.relative_to(top).parts, bool(tree)]) if top in root.parents else ""
    return f"{' '.join(tips)}\n{people}{folder}{cut}\n{fetched}"


def _read_history(file: SourceFile) -> Iterator[Row]:
    file.resumed = file.retry = True  # if git fails, the history that we have still stands
    if file.fingerprint.startswith("unreadable"):
        raise BadRecordError(f"git history is {file.fingerprint}")
    try:
        yield from _history(file, file.workspace.root)
    except GitError as error:
        raise BadRecordError(f"git history is unreadable: {error.explained}") from None


def _history(file: SourceFile, root: Path) -> list[Row]:
    """The commits that are new since the cursor, or all of them if history was rewritten.

    The cursor has the three lines of `_state`, but the third is empty unless some commit lacks
    what a partial clone had not fetched.
    """
    tips, shape, fetched = file.fingerprint.split("\n")
    if "shallow" in shape:
        file.notice(
            "The clone is shallow, so older commits are missing. Run `git fetch --unshallow`."
        )
    current = [tip for tip in tips.split() if tip != "-"]
    default = _default_tip(root, *(None if tip == "-" else tip for tip in tips.split()))
    known, known_shape, lacked = (file.cursor or "\n\n").split("\n")
    known_tips = known.split()
    only_grew = (
        known_shape == shape
        and lacked in ("", fetched)
        and _only_grew(root, known_tips, current)
        and _only_grew(root, known_tips[:1], default)
    )
    old, lookups = known_tips if only_grew else [], Lookups(root)
    try:
        commits = _log(root, "-M", "--name-status", *current, "--not", *old) if current else []
    except GitError:
        commits = _salvaged(lookups, current, old)
    seen = {*old, *(commit.sha for commit in commits)}
    # Commits that follow on from the known tips are later than any move.
    if not old or any(not seen.issuperset(commit.parents) for commit in commits):
        with suppress(GitError):
            commits = _with_former_folders(root, commits, current)
    lacks = any(error.is_unfetched for error in lookups.errors) or (only_grew and lacked)
    if lacks:
        file.notice(f"Some commits lack their files or their renames: {UNFETCHED}.")
    file.cursor = f"{' '.join([*default, *current])}\n{shape}\n{fetched if lacks else ''}"
    file.resumed, file.retry = only_grew, lookups.failure is not None
    if lookups.failure:
        file.cursor = None
        file.reject(None, f"some commits or their files are missing: {lookups.failure.explained}")
    return [*commits, *(DefaultTip(sha, "git") for sha in default)]


def _log(root: Path, *arguments: str, shas: Sequence[str] = ()) -> list[GitCommit]:
    return list(_commits(git(root, *LOG, _FORMAT, *arguments, "--", stdin="\n".join(shas))))


def _with_former_folders(root: Path, commits: list[GitCommit], tips: list[str]) -> list[GitCommit]:
    """A commit that has no part in the project's folder may be from before that was renamed."""
    by_sha = {commit.sha: commit for commit in commits}
    for move in moves(root, git(root, "rev-parse", "--show-prefix").removesuffix("\n"), tips):
        later = git(root, "rev-list", "--ancestry-path", *tips, f"^{move.sha}", "--").split()
        if moved := by_sha.get(move.sha):
            moved.changes = [
                FileChange("M", change.path) if change.path in move.changed else change
                for change in moved.changes
                if change.path not in move.unchanged
            ]
        empty = {sha for sha, commit in by_sha.items() if not commit.changes} - {move.sha, *later}
        options = (f"--relative={move.folder}", "-M", "--name-status", *LISTED)
        for commit in _log(root, *options, shas=sorted(empty)) if empty else ():
            commit.folder, by_sha[commit.sha] = move.folder, commit
    return list(by_sha.values())


def _salvaged(lookups: Lookups, tips: list[str], old: list[str]) -> list[GitCommit]:
    """Each commit with as much as git can tell: its message, its paths, and then its renames."""

    def read(shas: list[str], *options: str) -> dict[str, GitCommit]:
        found = lookups.each(lambda root, some: _log(root, *options, *LISTED, shas=some), shas)
        return {commit.sha: commit for commit in found}

    commits = read(_reachable(lookups.root, tips, old))
    if lookups.failure and not commits:
        raise lookups.failure
    whole = lookups.fetched(list(commits), contents=False)
    commits |= read(whole, "-M100%", "--name-status")  # exact renames need no contents
    moves = [sha for sha, c in commits.items() if {"A", "D"} <= {x.status for x in c.changes}]
    return list((commits | read(moves, "-M", "--name-status")).values())


def _reachable(root: Path, tips: list[str], old: list[str]) -> list[str]:
    """The commits to read. Git stops at an unreadable one, so we walk on from those it named."""
    seen: dict[str, None] = {}
    waiting = list(tips)
    while waiting:
        if (tip := waiting.pop()) in seen:
            continue
        try:
            listed = git(root, "rev-list", "--parents", tip, "--not", *old, "--")
        except GitError as error:
            listed = f"{tip}\n{error.output}"
            with suppress(GitError):
                listed += git(root, "log", "--no-walk", "--format=%H %P", tip, "--")
            waiting += listed.split()
        seen |= dict.fromkeys(line.partition(" ")[0] for line in listed.splitlines())
    return list(seen)


def _default_tip(root: Path, head: str | None, remote: str | None, local: str | None) -> list[str]:
    """The remote's tip, unless the local copy of its branch is ahead. Empty before any commit."""
    if remote and local and remote != local and _only_grew(root, [remote], [local]):
        name = git(root, "rev-parse", "--symbolic-full-name", DEFAULT_BRANCHES[0]).strip()
        if name.endswith(("/main", "/master")):
            return [local]
    return [tip for tip in (remote, local, head) if tip][:1]


def _only_grew(root: Path, known: list[str], tips: list[str]) -> bool:
    """Whether every commit that the `known` tips reach is still reached from `tips`."""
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
            address_hash(address or author),
        )


def address_hash(address: str) -> str:
    return digest_of([address.lower()])


def git_time(seconds: str) -> datetime:
    """A commit's date may be anything, so one that is malformed or absurdly late is clamped."""
    clamped = min(int(seconds), _LATEST_SECOND) if seconds.isdigit() else 0
    return datetime.fromtimestamp(clamped, UTC)


SOURCE = Source(
    name="git",
    doc="Commits reachable from HEAD or the default branch, with the paths that they changed.",
    tables=(GitCommit, DefaultTip),
    find=_find,
    module=__name__,
    mirrored=True,
    steady=True,
)


class Repository:
    """For a step that asks git. It runs again when git has changed, as after a fetch."""

    def __init__(self, root: Path, _state: Annotated[list[ReadFile], SOURCE]) -> None:
        self._root = root

    def lookups(self) -> Lookups:
        return Lookups(self._root)
