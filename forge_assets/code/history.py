"""Commits, and the files that they touched."""

from bisect import bisect_left
from graphlib import TopologicalSorter

from forge_assets.code.files import FileMention, GitPath
from forge_assets.code.git_log import GitCommit
from forge_assets.code.tables import Commit, File
from forge_assets.engine.step import Rows, step
from forge_assets.model.bookkeeping import Alias
from forge_assets.model.edges import Edge, link
from forge_assets.model.paths import composed


class History:
    """The commits, with each path followed through its renames."""

    def __init__(self, commits: list[GitCommit]) -> None:
        self.by_sha = {commit.sha: commit for commit in commits}
        order = TopologicalSorter({sha: c.parents for sha, c in self.by_sha.items()}).static_order()
        self.commits = [self.by_sha[sha] for sha in order if sha in self.by_sha]
        """Parents before children."""
        self.changed: dict[str, dict[str, str]] = {}
        """For each commit, the latest name of each path that it changed."""
        self.touches: dict[str, list[GitCommit]] = {}
        """For each file, its commits, newest first."""
        later_name: dict[str, str] = {}
        for commit in reversed(self.commits):
            names = {c.path: composed(c.path) for c in commit.changes}
            names = {path: later_name.get(name, name) for path, name in names.items()}
            self.changed[commit.sha] = names
            for path in dict.fromkeys(names.values()):
                self.touches.setdefault(path, []).append(commit)
            for change in commit.changes:
                if change.status == "R" and change.old_path:
                    later_name[composed(change.old_path)] = names[change.path]
        # A path that was used again after a rename is a file in its own right.
        self.renamed = {old: new for old, new in later_name.items() if old not in self.touches}
        self._shas = sorted(self.by_sha)

    def find_commit(self, prefix: str) -> GitCommit | None:
        start = bisect_left(self._shas, prefix)
        found = [sha for sha in self._shas[start : start + 2] if sha.startswith(prefix)]
        return self.by_sha[found[0]] if len(found) == 1 else None


@step(writes=(GitPath,), adds=(Commit, Edge, FileMention, Alias))
def git_history(history: History) -> Rows:
    """Each commit, the files that it touched, and their old names."""
    for commit in history.commits:
        at = commit.authored_at
        yield (node := Commit.of(commit.sha, commit.subject, at, "git", commit.author))
        for path in history.changed[commit.sha].values():
            yield link(node.id, "touched", File.id_of(path), at, "git")
    for path, commits in sorted(history.touches.items()):
        first_seen_at = min(commit.authored_at for commit in commits)
        yield GitPath(path, path, commits[-1].authored_at, first_seen_at)
        yield FileMention(path, first_seen_at, "git")
    for old, new in sorted(history.renamed.items()):
        yield GitPath(old, new)
        yield Alias(File.id_of(old), File.id_of(new))
