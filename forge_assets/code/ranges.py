"""Reads a range of commits, as a reviewer would name it."""

import re
from pathlib import Path
from typing import NamedTuple

from forge_assets.code.git_log import DEFAULT_BRANCHES
from forge_assets.model.errors import UsageError
from forge_assets.store.git import GitError, git


class Range(NamedTuple):
    base: str
    tip: str


def commit_range(root: Path, typed: str | None) -> Range:
    """The two ends of what was typed, or of the current branch.

    `A..B` and `A...B` start where the two part. A branch starts where it left the default branch.
    A commit that is already on the default branch, such as a merge, starts at its first parent.
    """
    start, dots, end = (typed or "").replace("...", "..").partition("..")
    tip = _sha(root, (end if dots else start) or "HEAD")
    if dots:
        return Range(_fork(root, _sha(root, start or "HEAD"), tip), tip)
    if not (default := next(filter(None, (find_commit(root, n) for n in DEFAULT_BRANCHES)), None)):
        raise UsageError("There is no main or master branch. Give a range, such as trunk..HEAD.")
    base = _fork(root, default, tip)
    if typed and base == tip:
        base = find_commit(root, f"{tip}^") or _empty_tree(root)
    return Range(base, tip)


def range_of(root: Path, shas: list[str]) -> Range:
    """The shortest range that holds some commits of one branch."""
    ends = (
        git(root, "merge-base", how, *shas).split()[0] for how in ("--octopus", "--independent")
    )
    return Range(find_commit(root, f"{next(ends)}^") or _empty_tree(root), next(ends))


def _empty_tree(root: Path) -> str:
    return git(root, "hash-object", "-t", "tree", "--stdin").strip()


def find_commit(root: Path, name: str) -> str | None:
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}").strip()
    except GitError:
        return None


def find_branch(root: Path, name: str) -> str | None:
    """Its commit, even if only a remote has a branch of that name."""
    names = [f"refs/heads/{name}", *(f"refs/remotes/{remote}/{name}" for remote in remotes(root))]
    return next(filter(None, (find_commit(root, each) for each in names)), None)


def remotes(root: Path) -> dict[str, str]:
    """The address of each, with `origin` first."""
    listed = re.findall(r"(?m)^(\S+)\t(.*) \(fetch\)", git(root, "remote", "-v"))
    return dict(sorted(listed, key=lambda remote: remote[0] != "origin"))


def _sha(root: Path, name: str) -> str:
    if sha := find_commit(root, name) or find_branch(root, name):
        return sha
    raise UsageError(f"Git knows no commit or branch {name!r:.80}. If it is new, run `git fetch`.")


def _fork(root: Path, other: str, tip: str) -> str:
    try:
        return git(root, "merge-base", tip, other).strip()
    except GitError:
        raise UsageError("The two ends share no commit. The clone may be shallow.") from None
