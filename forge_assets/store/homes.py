"""Which project a folder belongs to, and where its DATA is: the folder with its archive and state.

Each project has a home in git's own folder, which is also its default DATA. A note there says where
DATA really is, so that a renamed project, or a process with another environment, finds the archive.
"""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from forge_assets.model.errors import StoreError
from forge_assets.model.paths import resolved
from forge_assets.model.settings import FILE_NAME
from forge_assets.store.files import Versioned, digest_of, read_cached, read_versioned, write_json
from forge_assets.store.git import GitError, git

NOTE = "location.json"


class Location(Versioned, kw_only=True):
    folder: str = "."
    """The project's folder, from the top of its repository."""
    data: str = "."
    """Its DATA, from its home."""


class Home(NamedTuple):
    path: Path
    folder: str = "."
    former: Path | None = None
    """The home that it had before its folder was renamed."""

    def data(self, chosen: Path | None) -> Path:
        """Where DATA is, given FORGE_ASSETS_DATA. Raises rather than start a second archive."""
        home = self.former or self.path
        noted = read_versioned(home / NOTE, Location) or Location()
        known = resolved(home / noted.data)
        if chosen is None and noted.data != "." and not (known / "archive").is_dir():
            raise StoreError(
                f"This project's archive was in {known}, which is gone. Set FORGE_ASSETS_DATA to "
                f"its new place, or delete {home / NOTE} to start afresh."
            )
        if chosen is None or chosen == known or not (known / "archive").is_dir():
            return chosen or known
        # The chosen archive is a copy of the default one, or was made before there were notes.
        if noted.data == "." and (chosen / "archive").is_dir():
            return chosen
        raise StoreError(
            f"FORGE_ASSETS_DATA is {chosen}, but this project's archive is in {known}. Nothing was "
            "changed. Unset the variable, or move that folder's contents to the new place."
        )

    def remember(self, data: Path) -> None:
        """Note where DATA is. A repository that cannot be written to goes without."""
        # A relative path still holds after the clone has moved.
        beside = f"../{data.name}" if data.parent == self.path.parent else str(data)
        location = Location(folder=self.folder, data="." if data == self.path else beside)
        with suppress(StoreError):
            if location != (read_cached(self.path / NOTE, Location) or Location()):
                write_json(self.path / NOTE, location)


def find_project(start: Path, top: Path, top_home: Path) -> tuple[Path, Home]:
    """The nearest folder that is a project, going up to the top of the repository."""
    renamed: dict[str, Path] | None = None
    for root in (folder for folder in (start, *start.parents) if top in folder.parents):
        folder = root.relative_to(top).as_posix()
        home = top_home / "projects" / digest_of(folder)
        if home.is_dir():
            return root, Home(home, folder)
        departed = _departed(top, top_home)
        if renamed is None:
            renamed = {_renamed_to(top, old): former for old, former in departed.items()}
        cached = (old_home for old_home in departed.values() if _has_cache_of(root, old_home))
        former = renamed.get(folder) or next(cached, None)
        if former or (root / ".forge").is_dir() or (root / FILE_NAME).is_file():
            return root, Home(home, folder, former)
    return top, Home(top_home)


def _departed(top: Path, top_home: Path) -> dict[str, Path]:
    """The homes of the projects whose folder is gone, or holds only what git left behind."""
    notes = {path: read_cached(path, Location) for path in top_home.glob(f"projects/*/{NOTE}")}
    return {
        note.folder: path.parent
        for path, note in sorted(notes.items())
        if note and not any(e.name != ".forge" for e in (top / note.folder).glob("*"))
    }


def _renamed_to(top: Path, old: str) -> str:
    """The folder to which git saw most of a folder's files move, or "" if it saw none."""
    with suppress(GitError):
        base = "HEAD"
        if not git(top, "ls-tree", base, "--", old):
            base = git(top, "rev-list", "-1", base, "--", f":(literal){old}").strip() + "^"
        listing = ("diff", "--cached", "-M", "-z", "--name-status", "--diff-filter=R", base, "--")
        fields = git(top, *listing).split("\0")
        moves = Counter(
            after.removesuffix(before[len(old) :])
            for before, after in zip(fields[1::3], fields[2::3], strict=True)
            if before.startswith(f"{old}/") and after.endswith(before[len(old) :])
        )
        return max(moves, key=moves.__getitem__, default="")
    return ""


def _has_cache_of(root: Path, home: Path) -> bool:
    """Whether a folder's cache was made with this home's archive, and so moved with the folder."""
    data = home / (read_cached(home / NOTE, Location) or Location()).data
    archive = read_cached(data / "archive/manifest.json", dict) or {}
    mirror = read_cached(root / ".forge/assets/mirror/manifest.json", dict) or {}
    return "id" in archive and f"{archive['id']}:" in str(mirror.get("notes"))
