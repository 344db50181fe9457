"""Files. Every step that names one settles its path here, and mentions it so that it is a node."""

from bisect import bisect_left
from datetime import datetime
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from msgspec.structs import astuple

from forge_assets.code.tables import File
from forge_assets.engine.step import Rows, step
from forge_assets.model.edges import Edge, EdgeType, link
from forge_assets.model.paths import composed, folded, glob_pattern, is_absolute, posix
from forge_assets.model.table import Row
from forge_assets.model.times import earliest


class GitPath(Row):
    """A path that git has had. It changes only when a file is added or renamed."""

    table = "git_paths"
    path: str
    latest: str
    added_at: datetime | None = None
    """The date of its first commit. Null for an old name."""
    first_seen_at: datetime | None = None
    """Its earliest date, which after a rebase can be a later commit's."""


class FileMention(Row):
    """A step's use of a path that is in its settled form."""

    table = "file_mentions"
    path: str
    at: datetime | None
    source: str


def file_link(
    src: str, kind: EdgeType, file: FileMention, rule: str, confidence: float
) -> tuple[FileMention, Edge]:
    return file, link(src, kind, File.id_of(file.path), file.at, rule, confidence)


@step(publishes=(File,), group="graph")
def files(mentions: list[FileMention]) -> Rows:
    """Each file cites the first source to name it, and is dated by the earliest."""
    first: dict[str, FileMention] = {}
    for mention in mentions:
        file = first.setdefault(mention.path, mention)
        file.at = file.at and earliest(file.at, mention.at)  # an undated file stays undated
    for path, at, source in map(astuple, first.values()):
        yield File(path, id=File.id_of(path), name=path, title=path, occurred_at=at, source=source)


class FileNames:
    """Turns paths, as logs and people write them, into the names of the project's files."""

    def __init__(self, paths: list[GitPath], root: Path) -> None:
        self.files = {file.path: file for file in paths if file.added_at}
        self.renamed = {file.path: file.latest for file in paths if not file.added_at}
        self._by_lower_case = {f.path.lower(): f.latest for f in reversed(paths)}
        self._sorted = sorted(self.files)
        self._root = composed(root.as_posix()).rstrip("/") + "/"

    def settle(self, logged: str) -> str | None:
        """A logged path from the root, under its latest name. None if it is not in the project."""
        path = composed(posix(logged.removeprefix("file://")))
        if path.startswith(self._root):
            path = path.removeprefix(self._root)
        elif is_absolute(path):  # logged on another machine, so find where the root was
            parts = path.split("/")
            tails = ("/".join(parts[start:]) for start in range(1, len(parts)))
            return next(filter(None, map(self.known, tails)), None)
        if path.split("/")[0] in ("..", "."):
            return None
        return self.known(path) or path

    def known(self, path: str) -> str | None:
        """The latest name of a path that git knows, in whatever case it is spelt."""
        if (path := composed(path)) in self.files:
            return path
        return self.renamed.get(path) or self._by_lower_case.get(path.lower())

    def has_folder(self, folder: str) -> bool:
        """Whether git has had a file under a folder."""
        return folded(folder) in self._folders

    @cached_property
    def _folders(self) -> set[str]:
        lowest = {path.rpartition("/")[0] for path in self._by_lower_case} - {""}
        return {f for folder in lowest for f in accumulate(folder.split("/"), "{}/{}".format)}

    def matching(self, entry: str) -> list[str]:
        """The files under a folder, or that match a glob."""
        entry = composed(entry)
        prefix = entry.split("*")[0] if "*" in entry else entry.rstrip("/") + "/"
        start, end = (bisect_left(self._sorted, bound) for bound in (prefix, prefix + "\U0010ffff"))
        under = self._sorted[start:end]
        return [*filter(glob_pattern(entry).fullmatch, under)] if under and "*" in entry else under

    def added_at(self, path: str) -> datetime | None:
        return self.files[path].added_at if path in self.files else None

    def first_seen_at(self, path: str | None) -> datetime | None:
        return self.files[path].first_seen_at if path in self.files else None
