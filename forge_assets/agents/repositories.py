"""Which repository a folder of this machine is in, and for what time it was the project."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path

from msgspec.structs import replace

from forge_assets.agents.checkouts import Checkouts, ancestors
from forge_assets.agents.records import Tenure
from forge_assets.model.paths import composed, folded, is_absolute
from forge_assets.model.times import now
from forge_assets.store.git import GitError, git

_COMPARED_COMMITS = 1000


def top_of(folder: str) -> str | None:
    """The nearest folder that has a `.git`, going up. A path of another machine has none."""
    if not (is_absolute(folder) and Path(folder).is_absolute()):
        return None
    # Pathlib raises for too long a name.
    return next((p for p in ancestors(folder)[:0:-1] if os.path.lexists(f"{p}/.git")), None)


def made_at(top: str | None) -> datetime | None:
    """When a repository or a worktree was made. Some files in `.git` never change after that."""
    with suppress(OSError, ValueError):
        marker = Path(top or "\0", ".git")
        files = marker.iterdir() if marker.is_dir() else [marker]
        return datetime.fromtimestamp(min(file.lstat().st_mtime for file in files), UTC)
    return None


def changed_tenures(
    stored: list[Tenure], root: Path, listed: list[str], last_seen: dict[str, datetime]
) -> Iterator[Tenure]:
    """Those that began or ended since the last look. `listed` has the checkouts that git lists."""
    standing = set()
    for tenure in (tenure for tenure in stored if not tenure.gone_at):
        if Path(tenure.root).is_dir() and made_at(top_of(tenure.root)) == tenure.made_at:
            standing.add(tenure.root)
        else:
            seen = min(last_seen.get(tenure.root, tenure.since), now())
            yield replace(tenure, last_seen_at=seen, gone_at=now())
    for folder in (folder for folder in listed if folder not in standing):
        top = top_of(folder)
        # Git goes on listing a worktree that was deleted by hand, whatever has taken its place.
        if folder == root.as_posix() or _git_folder(Path(folder)) == _git_folder(root):
            made, is_worktree = made_at(top), bool(top) and Path(f"{top}/.git").is_file()
            # A clone may have been moved here since it was made.
            yield Tenure(folder, made if made and is_worktree else now(), made, is_worktree)


def _git_folder(folder: Path) -> Path | None:
    with suppress(GitError):
        return (folder / git(folder, "rev-parse", "--git-common-dir").strip()).resolve()
    return None


class OtherRepositories:
    """The repositories on this disk that are not the project's checkouts."""

    def __init__(self, root: Path, tenures: Iterable[Tenure], globs: Iterable[str]) -> None:
        self._root, self._named = root, Checkouts((), globs)
        standing = [tenure.root for tenure in tenures if not tenure.gone_at]
        # A repository that holds the project, as a home folder may be, is not another's work.
        self._ours = {folded(p) for root in (*standing, root.as_posix()) for p in ancestors(root)}
        self._top_of, self._made_at = cache(top_of), cache(made_at)

    def holding(self, folder: str, checkout: str | None, at: datetime) -> str | None:
        """The one that a folder was in at a time. `checkout` is the project's that it seems in."""
        top = self._top_of(folder)
        if top is None or folded(top) in self._ours:
            return None
        if checkout is None or (len(top) > len(checkout) and not self.is_named(top)):
            return top
        made = self._made_at(top)
        is_clone = self.is_named(checkout) and shares_history(top, self._root, made)
        return None if is_clone or (made and at < made and len(top) <= len(checkout)) else top

    def is_named(self, folder: str) -> bool:
        """Whether a `--checkout` glob matches it."""
        return any(self._named.matches([folder]))


@lru_cache(maxsize=1024)
def shares_history(top: str, root: Path, _made_at: datetime | None) -> bool:
    """Whether a repository is a clone of the project. The time tells it from an earlier one."""
    with suppress(GitError):
        commits = git(Path(top), "rev-list", f"--max-count={_COMPARED_COMMITS}", "HEAD")
        return has_any_commit(root, commits.split())
    return False


def has_any_commit(root: Path, hashes: list[str]) -> bool:
    with suppress(GitError):
        return " commit " in git(root, "cat-file", "--batch-check", stdin="\n".join(hashes))
    return False


def tracked_files(root: Path) -> tuple[str, set[str]]:
    """The project's folder in its repository, and its files."""
    with suppress(GitError):  # there may be no commit yet
        prefix, head = git(root, "rev-parse", "--show-prefix", "HEAD").split("\n")[:2]
        return prefix, _listed(root, head)
    return "", set()


@lru_cache(maxsize=1)
def _listed(root: Path, tree: str) -> set[str]:
    return {*composed(git(root, "ls-tree", "-r", "-z", "--name-only", tree)).split("\0")}
