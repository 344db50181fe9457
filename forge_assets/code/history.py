"""Commits and files. Every other rule names a file or a commit through here."""

from bisect import bisect_left
from collections import defaultdict
from datetime import datetime
from functools import cached_property
from graphlib import TopologicalSorter

from forge_assets.code.git_log import GitCommit
from forge_assets.code.tables import Commit, File
from forge_assets.graph.builder import GraphBuilder
from forge_assets.model.bookkeeping import Alias
from forge_assets.model.paths import glob_pattern, is_absolute, posix


class History:
    def __init__(self, graph: GraphBuilder) -> None:
        self.graph = graph
        self.by_sha = {commit.sha: commit for commit in graph.read(GitCommit)}
        order = TopologicalSorter({sha: c.parents for sha, c in self.by_sha.items()}).static_order()
        self.commits = [self.by_sha[sha] for sha in order if sha in self.by_sha]
        """Parents before children."""
        self.changed: dict[str, dict[str, str]] = {}
        """For each commit, the latest name of each path that it changed."""
        self.touches: dict[str, list[GitCommit]] = defaultdict(list)
        """For each file, its commits, newest first."""
        self.renamed: dict[str, str] = {}
        self._shas = sorted(self.by_sha)
        self._files: dict[str, File] = {}
        self._stubs: set[str] = set()
        self._link_commits()

    def _link_commits(self) -> None:
        later_name: dict[str, str] = {}
        for commit in reversed(self.commits):
            commit_id, at = f"Commit:{commit.sha}", commit.authored_at
            self.graph.add(_commit(commit.sha, commit.subject, at, "git", commit.author))
            names = {
                change.path: later_name.get(change.path, change.path) for change in commit.changes
            }
            self.changed[commit.sha] = names
            for path in names.values():
                self.touches[path].append(commit)
                self.graph.link(commit_id, "touched", self.file_id(path, at, "git"), at, "git")
            for change in commit.changes:
                if change.status == "R" and change.old_path:
                    later_name[change.old_path] = names[change.path]
        # A path that was used again after a rename is a file in its own right.
        self.renamed = {old: new for old, new in later_name.items() if old not in self.touches}
        for old, new in self.renamed.items():
            self.graph.add(Alias(f"File:{old}", f"File:{new}"))

    def file_id(self, path: str, at: datetime | None, source: str) -> str:
        """The node of a path that is already in its settled form."""
        file = self._files.get(path)
        if file is None:
            file = File(
                path, id=f"File:{path}", name=path, title=path, occurred_at=at, source=source
            )
            self._files[path] = self.graph.add(file)
        elif at and file.occurred_at and at < file.occurred_at:
            file.occurred_at = at
        return file.id

    def settle(self, logged: str) -> str | None:
        """A logged path from the root, under its latest name. None if it is not in the project."""
        path = posix(logged.removeprefix("file://"))
        root = self.graph.root.as_posix().rstrip("/") + "/"
        if path.startswith(root):
            path = path.removeprefix(root)
        elif is_absolute(path):  # logged on another machine, so find where the root was
            parts = path.split("/")
            tails = ("/".join(parts[start:]) for start in range(1, len(parts)))
            return next(filter(None, map(self.known, tails)), None)
        if path.split("/")[0] in ("..", "."):
            return None
        return self.known(path) or path

    def known(self, path: str) -> str | None:
        """The latest name of a path that git knows, in whatever case it is spelt."""
        if path in self.touches:
            return path
        return self.renamed.get(path) or self._by_lower_case.get(path.lower())

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        names = self.renamed | {path: path for path in self.touches}
        return {path.lower(): latest for path, latest in names.items()}

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self.touches)

    def matching(self, entry: str) -> list[str]:
        """The files under a folder, or that match a glob."""
        prefix = entry.split("*")[0] if "*" in entry else entry.rstrip("/") + "/"
        start, end = (bisect_left(self._paths, bound) for bound in (prefix, prefix + "\U0010ffff"))
        under = self._paths[start:end]
        return [*filter(glob_pattern(entry).fullmatch, under)] if under and "*" in entry else under

    def find_commit(self, prefix: str) -> GitCommit | None:
        start = bisect_left(self._shas, prefix)
        found = [sha for sha in self._shas[start : start + 2] if sha.startswith(prefix)]
        return self.by_sha[found[0]] if len(found) == 1 else None

    def stub(self, sha: str, title: str, at: datetime, source: str) -> str:
        """A commit that a log names and the repository lacks, as after a rebase."""
        if sha not in self._stubs:
            self._stubs.add(sha)
            self.graph.add(_commit(sha, title, at, source, None))
        return f"Commit:{sha}"


def _commit(sha: str, title: str, at: datetime, source: str, author: str | None) -> Commit:
    stub = source != "git"
    return Commit(
        sha,
        author,
        stub,
        id=f"Commit:{sha}",
        name=sha[:7],
        title=title,
        occurred_at=at,
        source=source,
    )
