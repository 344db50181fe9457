"""Asks git about many commits or files at once, and keeps every answer that it can give."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from forge_assets.engine.step import Retry
from forge_assets.model.bookkeeping import Notice
from forge_assets.store.git import GitError, blobs, git

T = TypeVar("T")
LISTED = ("--no-walk=unsorted", "--stdin")


class Lookups:
    """One object that git cannot read fails a whole call, so a failed batch is halved."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.errors: list[GitError] = []

    def each(self, ask: Callable[[Path, list[str]], Iterable[T]], names: list[str]) -> list[T]:
        """The answers about all the names, less those that git fails on."""
        try:
            return list(ask(self.root, names)) if names else []
        except GitError as error:
            if half := len(names) // 2:
                return self.each(ask, names[:half]) + self.each(ask, names[half:])
            self.errors.append(error)
            return []

    def diffs(self, ask: Callable[[Path, list[str]], Iterable[T]], shas: list[str]) -> list[T]:
        """Like `each`, for a question that needs the contents of what commits changed."""
        with suppress(GitError):
            return list(ask(self.root, shas)) if shas else []
        return self.each(ask, self.fetched(shas, contents=True))

    def fetched(self, shas: list[str], *, contents: bool) -> list[str]:
        """The commits worth asking about. In a partial clone, trying each would take minutes."""
        with suppress(GitError):
            lacking = _lacking(self.root, shas, contents)
            # One that must fail is kept, so that its error is there to report.
            return [sha for sha in shas if sha not in lacking] + sorted(lacking)[:1]
        return shas

    def blobs(self, names: list[str], max_bytes: int) -> dict[str, bytes]:
        """The content of each named file, up to a size."""
        return dict(self.each(lambda root, some: _blobs(root, some, max_bytes), names))

    @property
    def failure(self) -> GitError | None:
        """An error that may pass by itself, unlike what a partial clone has not fetched."""
        return next((error for error in self.errors if not error.is_unfetched), None)

    def notices(self, loss: str) -> list[Notice]:
        """What a step should yield about the answers that it did not get."""
        if self.failure:
            return [Retry("git", f"{loss}: {self.failure.explained}")]
        return [Notice("git", f"{loss}: {error.explained}") for error in self.errors[:1]]


def _lacking(root: Path, shas: list[str], contents: bool) -> set[str]:
    """The commits that lack a top folder on either side, or else the content of a changed file."""
    sides = "\n".join(f"{sha}\n{sha}^@" for sha in shas)
    objects = ("--objects", "--missing=print", *(() if contents else ("--filter=tree:1",)))
    missing = set(
        re.findall(r"(?m)^\?(\w+)", git(root, "rev-list", *objects, *LISTED, stdin=sides))
    )
    listed = git(root, "log", "--format=%H %T %P", *LISTED, stdin=sides).splitlines()
    commits = [line.split() for line in listed]
    bare = {sha for sha, tree, *_ in commits if tree in missing}
    lacking = {sha for sha, _, *parents in commits if bare & {sha, *parents}} & {*shas}
    if contents and (rest := "\n".join({*shas} - lacking)):
        raw = ("--raw", "--no-abbrev", "-M100%", "--relative", "--format=%x00%H")
        for entry in git(root, "log", *raw, *LISTED, stdin=rest).split("\0")[1:]:
            pairs = re.findall(r"(?m)^:\d+ \d+ (\w+) (\w+)", entry)
            if any(old != new and missing & {old, new} for old, new in pairs):
                lacking.add(entry.split()[0])
    return lacking


def _blobs(root: Path, names: list[str], max_bytes: int) -> list[tuple[str, bytes]]:
    checked = git(root, "cat-file", "--batch-check", stdin="\n".join(names)).split("\n")
    hashes = {}
    for name, line in zip(names, checked, strict=False):
        if blob := re.fullmatch(r"(?P<hash>\w+) blob (?P<size>\d+)", line):
            if int(blob["size"]) <= max_bytes:
                hashes[name] = blob["hash"]
        elif _is_listed(root, name):
            raise GitError(f"{name} is missing")
    contents = blobs(root, list(hashes.values())) if hashes else {}
    return [(name, contents[sha]) for name, sha in hashes.items()]


def _is_listed(root: Path, name: str) -> bool:
    """Whether the commit of `commit:path` has that file. Raises if it was not fetched."""
    revision, _, path = name.partition(":")
    if is_listed := " blob " in git(root, "ls-tree", revision, "--", path):
        git(root, "cat-file", "-s", name)
    return is_listed
