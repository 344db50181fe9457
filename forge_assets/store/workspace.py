"""Where a project's files are, and the lock that every writer holds."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from forge_assets.model.errors import StoreError, UsageError
from forge_assets.model.messages import Message
from forge_assets.model.paths import resolved
from forge_assets.model.settings import Settings, load_settings
from forge_assets.store.files import (
    keep_private,
    read_cached,
    reporting_disk_errors,
    write_atomically,
)
from forge_assets.store.git import GitError, git
from forge_assets.store.homes import Home, find_project

PATIENT_SECONDS = 600.0
PRIVATE_OUTPUTS = ("assets", "stories")
_DATA_WITHOUT_GIT = ".forge/assets-data"


@dataclass(frozen=True)
class Workspace:
    root: Path
    data: Path
    settings: Settings
    git_problem: str | None
    """Why there is no git history, if there is none."""
    home: Home

    @classmethod
    def find(cls, folder: Path | str | None = None, *, listed: bool = False) -> "Workspace":
        """The project that a folder is in. One `listed` by another ignores FORGE_ASSETS_DATA."""
        named = folder or os.environ.get("FORGE_ASSETS_PROJECT")
        root = resolved(named or ".")
        if not root.is_dir():
            advice = "Pass --project with the project's folder."
            raise UsageError(Message.of("wrong-folder", f"{root} is not a folder.", advice))
        problem, chosen = None, None if listed else os.environ.get("FORGE_ASSETS_DATA")
        try:
            found = git(root, "rev-parse", "--show-toplevel", "--git-common-dir").splitlines()
        except GitError as error:
            home, problem = Home(root / _DATA_WITHOUT_GIT), str(error)
            if not chosen and _data_is_in_git(root, problem):
                raise StoreError(
                    f"The archive of {root} is kept in its repository, but git failed: {problem}. "
                    "Nothing was changed. Make `git status` work there."
                ) from None
        else:
            top, common = Path(found[0]).resolve(), (root / found[1]).resolve()
            root, home = find_project(root, top, common / "forge-assets")
            if not home.path.exists() and (root / _DATA_WITHOUT_GIT).is_dir():
                _adopt(root / _DATA_WITHOUT_GIT, home.path)
        data = home.data(resolved(chosen) if chosen else None)
        return cls(root, data, load_settings(root), problem, home)

    @property
    def archive(self) -> Path:
        return self.data / "archive"

    @property
    def state(self) -> Path:
        return self.data / "state"

    @property
    def paid_replies(self) -> Path:
        return self.state / "stories"

    @property
    def cache(self) -> Path:
        return self.root / ".forge" / "assets"

    def listed_projects(self) -> dict[str, Path]:
        """The other projects in the settings, by a name that suits an asset key."""
        listed = self.settings.projects
        named = listed.items() if isinstance(listed, dict) else [("", path) for path in listed]
        projects: dict[str, Path] = {}
        for name, path in named:
            # Pathlib would raise for the home of a user that this machine does not have.
            folder = resolved(self.root / os.path.expanduser(path.replace("\\", "/")))  # noqa: PTH111
            key = re.sub(r"\W", "_", name or folder.name, flags=re.ASCII) or "project"
            if folder != self.root and folder not in projects.values():
                projects[f"{key}_{len(projects) + 1}" if key in projects else key] = folder
        return projects

    def output_folder(self, name: str) -> Path:
        """Make a folder of ours under `.forge/`, which ignores itself in git."""
        folder = self.root / ".forge" / name
        if not resolved(folder).is_relative_to(resolved(self.root / ".forge")):
            raise StoreError(f"{folder} is a link out of .forge/. Remove the link.")
        if not (folder / ".gitignore").exists():
            write_atomically(folder / ".gitignore", b"*\n")
        if name in PRIVATE_OUTPUTS:
            keep_private(folder)
        return folder

    def checkouts(self) -> list[str]:
        """The project's folder, and its place in each worktree that git lists now."""
        folders = {self.root.as_posix()}
        with suppress(GitError):
            listed = git(self.root, "worktree", "list", "--porcelain")
            trees = [Path(path).resolve() for path in re.findall(r"^worktree (.*)", listed, re.M)]
            # A project may be a folder inside its repository, and so inside each worktree.
            ours = [tree for tree in trees if self.root.is_relative_to(tree)]
            nearest = max(ours, key=lambda tree: len(tree.parts), default=self.root)
            inner = self.root.relative_to(nearest)
            folders |= {(tree / inner).as_posix() for tree in trees}
        return sorted(folders)

    def saved_digests(self) -> list[Path]:
        """The digests that we saved. Plan Forge's are in the same folder, but have no `basis`."""
        paths = sorted(self.root.glob(".forge/digests/*.json"))
        return [path for path in paths if "basis" in (read_cached(path, dict) or {})]

    @contextmanager
    def locked(
        self, wait_seconds: float = PATIENT_SECONDS, *, shared: bool = False
    ) -> Iterator[None]:
        """Hold the project's one lock. The system frees it if we are killed.

        Steps share it, so that they can run side by side. Every other writer holds it alone.
        """
        import filelock

        with ExitStack() as held:
            with reporting_disk_errors(self.data):
                if self.home.path == self.root / _DATA_WITHOUT_GIT:
                    self.output_folder(self.home.path.name)
                try:
                    lock = filelock.ReadWriteLock(
                        self.data / "lock", wait_seconds, is_singleton=False
                    )
                    held.callback(lock.close)
                    held.enter_context(lock.read_lock() if shared else lock.write_lock())
                except filelock.Timeout:
                    raise StoreError(
                        "Another forge-assets process holds the lock. Try again when it is done."
                    ) from None
                for folder in (self.archive, self.state):
                    folder.mkdir(0o700, exist_ok=True)
                    keep_private(folder)
                self.home.remember(self.data)
            if not shared:  # nobody else is at work, so a killed writer left these
                for leftover in self.cache.glob("scratch*"):
                    shutil.rmtree(leftover, ignore_errors=True)
            with reporting_disk_errors(self.cache):
                yield


def _data_is_in_git(root: Path, problem: str) -> bool:
    """Whether git failed in a repository that may hold the archive.

    Going on without git would then start a second archive, which knows nothing of `forget`.
    """
    markers = [folder / ".git" for folder in (root, *root.parents)]
    is_worktree = "not a git repository" not in problem and any(map(os.path.isfile, markers))
    return is_worktree or any(map(os.path.isdir, (m / "forge-assets" for m in markers)))


def _adopt(old: Path, new: Path) -> None:
    """After `git init`, carry the archive along, so that its history is not left behind."""
    is_chosen = resolved(os.environ.get("FORGE_ASSETS_DATA") or new) == resolved(old)
    if is_chosen or git(old, "ls-files"):  # anyone could have written a committed archive
        return
    with suppress(OSError):
        new.parent.mkdir(parents=True, exist_ok=True)
        old.rename(new)
