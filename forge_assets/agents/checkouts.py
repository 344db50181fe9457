"""Which folders are this project: its checkout, its worktrees, and those that match a glob."""

import re
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import accumulate
from pathlib import Path

from forge_assets.model.paths import posix
from forge_assets.store.git import GitError, git
from forge_assets.store.workspace import Workspace


@dataclass(frozen=True)
class Checkouts:
    folders: tuple[str, ...]
    globs: tuple[str, ...]

    @classmethod
    def of(cls, workspace: Workspace, globs: list[str]) -> "Checkouts":
        folders = {workspace.root.as_posix()}
        with suppress(GitError):
            listed = git(workspace.root, "worktree", "list", "--porcelain")
            trees = [Path(path).resolve() for path in re.findall(r"^worktree (.*)", listed, re.M)]
            # A project may be a folder inside its repository, and so inside each worktree.
            ours = [tree for tree in trees if workspace.root.is_relative_to(tree)]
            inner = workspace.root.relative_to(
                max(ours, key=lambda tree: len(tree.parts), default=workspace.root)
            )
            folders |= {(tree / inner).as_posix() for tree in trees}
        return cls(tuple(sorted(folders)), tuple(posix(glob).rstrip("/") for glob in globs))

    def root_of(self, folder: str) -> str | None:
        """The checkout that a folder is in. Case is ignored, as Windows and macOS ignore it."""
        folder = posix(folder).rstrip("/")
        ancestors = list(accumulate(folder.split("/")[:100], lambda a, b: f"{a}/{b}"))
        known = {known.lower() for known in self.folders}
        for ancestor in reversed(ancestors):
            if ancestor.lower() in known:
                return ancestor
        for glob in self.globs:
            # The shortest match is the root, unless the glob is all wildcards.
            for ancestor in ancestors if glob.strip("*/") else ancestors[-1:]:
                if fnmatchcase(ancestor.lower(), glob.lower().removesuffix("/**") or "*"):
                    return ancestor
        return None
