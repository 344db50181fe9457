"""Records that people edit in place. The archive keeps each version, and the files say which holds.

A record's own dates cannot say so: a correction may move them back, and reopening removes one.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from forge_assets.engine.source import ReadFile, SourceFile
from forge_assets.model.table import Row
from forge_assets.store.files import digest_of


class Version(Row, kw_only=True):
    written_ns: int | None = None
    """When the file that last held it was written."""

    @property
    def mark(self) -> str:
        return digest_of([getattr(self, name) for name in self.key])


V = TypeVar("V", bound=Version)


def versioned(read: Callable[[SourceFile], Iterable[Row]]) -> Callable[[SourceFile], Iterator[Row]]:
    """Make a reader date its versions, and list them in the file's cursor.

    The cursor belongs to this checkout, while worktrees share the archive.
    """

    def read_versions(file: SourceFile) -> Iterator[Row]:
        versions = [row for row in read(file) if isinstance(row, Version)]
        status = file.path.stat()
        file.cursor = " ".join(version.mark for version in versions)
        for version in versions:
            version.written_ns = max(status.st_mtime_ns, status.st_ctime_ns)
            yield version

    return read_versions


def held_marks(files: list[ReadFile]) -> set[str]:
    """The marks of the versions that the files hold now."""
    return {mark for file in files for mark in (file.cursor or "").split()}


def last_written(versions: list[V]) -> list[V]:
    last = max(version.written_ns or 0 for version in versions)
    return [version for version in versions if (version.written_ns or 0) == last]


def standing(versions: list[V], held: set[str]) -> list[V]:
    """Of one record's versions, those that the files hold, or else the last that they held."""
    return [version for version in versions if version.mark in held] or last_written(versions)
