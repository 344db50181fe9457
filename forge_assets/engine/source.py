"""What a source is, and how its files are found and opened."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from forge_assets.model.bookkeeping import Notice, NoticeKind, Reject
from forge_assets.model.paths import glob_pattern, resolved
from forge_assets.model.table import Row, Table
from forge_assets.model.text import decode
from forge_assets.store.tables import TableStore
from forge_assets.store.workspace import Workspace
from forge_assets.text.masking import mask_name

MAX_FILE_BYTES = 256_000_000
MAX_PROSE_BYTES = 16_000_000
MAX_FOLDER_DEPTH = 20
MAX_REJECTS_PER_FILE = 1000


class BadRecordError(Exception):
    """A record or file cannot be read. The message is the cause, and never quotes the input."""


class BadFieldError(BadRecordError):
    """A field is missing or has the wrong type. Many of these mean that a format has changed."""


@dataclass(slots=True)
class SourceFile:
    """One unit of ingest work, and what reading it had to say."""

    name: str
    """How rows and rejects cite it: from the project's root, with `/`."""
    location: str
    fingerprint: str
    read: "Reader"
    workspace: Workspace
    surroundings: str = ""
    """When this changes, its source is prepared again, but the file need not be read."""
    context: Any = None
    """What its reader needs to know. Its source's `prepare` may add to that."""
    cursor: str | None = None
    """Where the last read stopped. A reader that can resume moves it on."""
    resumed: bool = False
    """Set by a reader that went on from the cursor, so what it gave before still stands."""
    retry: bool = False
    """Set by a reader that met a failure which may pass. The next refresh reads the file again."""
    size: int | None = None
    """How many bytes it takes to read, if it is not one file on disk."""
    rejects: list[Reject] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    secrets: dict[str, set[str]] = field(default_factory=dict)
    """What its reader masked, by session. It is never stored."""

    @property
    def path(self) -> Path:
        return Path(self.location)

    def another(self, name: str, fingerprint: str, read: "Reader") -> "SourceFile":
        """A unit of work in the same surroundings."""
        return SourceFile(
            name, name, fingerprint, read, self.workspace, self.surroundings, self.context
        )

    def reject(self, line: int | None, cause: str | BadRecordError) -> None:
        if len(self.rejects) >= MAX_REJECTS_PER_FILE:
            line, cause = None, f"more than {MAX_REJECTS_PER_FILE:,} records are bad"
        if len(self.rejects) <= MAX_REJECTS_PER_FILE:
            self.rejects.append(
                Reject(self.name, line, str(cause), 1, isinstance(cause, BadFieldError))
            )

    def notice(self, message: str, kind: NoticeKind = "other") -> None:
        self.notices.append(Notice(self.name, message, kind))

    def text(self, max_bytes: int = MAX_FILE_BYTES) -> str:
        target = resolved(self.location)
        if not target.is_relative_to(self.workspace.root) or target.name.lower() == "secrets.json":
            raise BadRecordError("it links out of the project or to its secrets, so it is not read")
        status = target.stat()
        if not stat.S_ISREG(status.st_mode):
            raise BadRecordError("it is not a regular file")
        if status.st_size > max_bytes:
            raise BadRecordError(f"it is over the limit of {max_bytes // 1_000_000} MB")
        return decode(target.read_bytes())

    def prose(self, max_bytes: int = MAX_PROSE_BYTES) -> str:
        """The text of a document, which unlike a log has no records to salvage."""
        text = self.text(max_bytes)
        if "\0" in text:
            raise BadRecordError("it is not a text file")
        return text.replace("\xa0", " ")


Reader = Callable[[SourceFile], Iterable[Row]]
Finder = Callable[[Workspace], Iterable[SourceFile]]


class ReadFile(Row):
    """A source file that still exists, as it was when last read."""

    table = "read_files"
    key = ("name",)
    name: str
    fingerprint: str
    reader: str
    cursor: str | None
    records: int
    rejects: list[Reject]
    notices: list[Notice]


@dataclass(frozen=True, eq=False)
class Source:
    """A kind of input. When the code of its `module` changes, every file is read again."""

    name: str
    doc: str
    tables: tuple[Table, ...]
    find: Finder
    module: str
    mirrored: bool = False
    """Rows follow their file, and go when it goes. Otherwise they are archived for good."""
    followed: tuple[Table, ...] = ()
    """Tables that are mirrored though the source is archived. Each checkout has its own rows."""
    private: bool = False
    """Its text must not be shown in Dagster."""
    steady: bool = False
    """A project that has it adds to it every few days, so silence is worth a warning."""
    folder: str = ""
    """Where its files are. That tells its rows from another source's in the same table."""
    prepare: Callable[[TableStore, list[SourceFile], dict[str, ReadFile]], set[str]] | None = None
    """Sees the store and the last reads before any file is read, and names files to read again."""
    finish: Callable[[TableStore, list[SourceFile], list[SourceFile]], None] | None = None
    """Sees the store, the files that were just read, and all the files."""
    migrate: Callable[[TableStore], None] | None = None
    """Brings the rows that an earlier release archived up to date, once."""

    def mirrors(self, table: Table) -> bool:
        return self.mirrored or table in self.followed


def files_in(folder: str, readers: Mapping[str, Reader | None]) -> Finder:
    """Find the files under a folder. The first glob that matches names the reader, if any."""
    deepest = max(MAX_FOLDER_DEPTH if "**" in glob else glob.count("/") for glob in readers)

    def find(workspace: Workspace) -> Iterator[SourceFile]:
        patterns = [(glob_pattern(glob).fullmatch, reader) for glob, reader in readers.items()]
        for inner, entry in walk(str(workspace.root / folder), deepest):
            name = f"{folder}/{inner}".rstrip("/")
            if isinstance(entry, str):
                yield SourceFile(mask_name(name), name, entry, _refusal(entry), workspace)
            elif reader := next((read for matches, read in patterns if matches(inner)), None):
                yield SourceFile(mask_name(name), entry.path, fingerprint(entry), reader, workspace)

    return find


def walk(
    folder: str, depth: int, prefix: str = "", hidden: tuple[str, ...] = ()
) -> Iterator[tuple[str, os.DirEntry[str] | str]]:
    """Yield the files under a folder, and the cause for each folder that cannot be listed.

    A name that starts with a dot is passed over, unless it is among `hidden`.
    """
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        yield prefix, f"the folder cannot be listed: {error.strerror}"
        return
    for entry in entries:
        if entry.name.startswith(".") and entry.name not in hidden:
            continue
        if not entry.is_dir(follow_symlinks=False):
            yield prefix + entry.name, entry
        elif depth:
            yield from walk(entry.path, depth - 1, f"{prefix}{entry.name}/", hidden)


def fingerprint(entry: os.DirEntry[str] | Path) -> str:
    try:
        status = entry.stat()
    except OSError:
        return "gone"
    # The change time also catches a rewrite that keeps the size and resets the modified time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def _refusal(cause: str) -> Reader:
    def refuse(_: SourceFile) -> Iterable[Row]:
        raise BadRecordError(cause)

    return refuse
