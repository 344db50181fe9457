"""Gets a session out of any of OpenCode's stores: a tree of JSON files, a database or an export.

The database also holds logins, so only its session tables are ever selected from.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec
from msgspec import Raw, Struct, field

from forge_assets.agents.formats.fields import Id
from forge_assets.agents.formats.format import Database
from forge_assets.agents.formats.lines import first_decoded, read_document
from forge_assets.engine.source import BadRecordError, SourceFile, walk
from forge_assets.text.masking import mask_name

if TYPE_CHECKING:
    from sqlite3 import Connection

T = TypeVar("T")
DATABASES = "opencode*.db"
BUSY_SECONDS = 3.0
_PLAIN_ID = re.compile(r"[\w-]{1,200}", re.ASCII)
_GENERATIONS = {"session_v2": ("session_message",), "session": ("message", "part")}
"""Each table of sessions, newest first, with the tables of their contents."""

Milliseconds = Annotated[float, msgspec.Meta(ge=1e12, le=4e12)]
Count = Annotated[int, msgspec.Meta(ge=-(10**12), le=10**12)]


class Times(Struct):
    created: Milliseconds | None = None
    completed: Milliseconds | None = None
    start: Milliseconds | None = None
    end: Milliseconds | None = None


class State(Struct):
    status: str = ""
    input: Any = None
    output: Any = None
    content: Any = None
    error: Any = None
    metadata: Any = None
    time: Times = field(default_factory=Times)


class Part(Struct):
    type: str
    id: Id = ""
    text: Any = None
    synthetic: bool | None = None
    ignored: bool | None = None
    command: Any = None
    prompt: Any = None
    call_id: Id | None = field(default=None, name="callID")
    tool: Id | None = None
    name: Id | None = None
    state: State | None = None
    time: Times = field(default_factory=Times)


class Cache(Struct):
    read: Count | None = None
    write: Count | None = None


class Tokens(Struct):
    total: Count | None = None
    input: Count | None = None
    output: Count | None = None
    reasoning: Count | None = None
    cache: Cache = field(default_factory=Cache)


class Message(Struct):
    """Version 1 has a `role`. Version 2 has a `type`, and no parts but those in `content`."""

    id: Id = ""
    role: str = ""
    type: str = ""
    time: Times = field(default_factory=Times)
    parent_id: Id | None = field(default=None, name="parentID")
    model_id: str | None = field(default=None, name="modelID")
    model: Any = None
    path: Any = None
    tokens: Tokens | None = None
    cost: float | None = None
    error: Any = None
    summary: Any = None
    text: Any = None
    parts: list[Part] = field(default_factory=list, name="content")


class Session(Struct):
    id: Id
    time: Times
    directory: str | None = None
    title: str | None = None
    version: str | None = None
    parent_id: Id | None = field(default=None, name="parentID")
    fork_session_id: Id | None = None


class _Export(Struct):
    info: Session
    messages: list[Raw]


class _Exported(Struct):
    info: Raw
    parts: list[Raw] = field(default_factory=list)


class LockedError(BadRecordError):
    """Unlike damage, a lock is temporary, and it stops every session from being read."""


def load(file: SourceFile, folder: Path) -> tuple[Session, list[Message]] | None:
    """A session and its messages in order. None if a newer store in the added folder has it."""
    path = file.path
    if path.parent.is_file():
        return _from_database(file)
    if not is_in_tree(path):
        return _from_export(file)
    session = read_document(path, Session)
    if _was_migrated(session.id, path.parents[3], folder):
        return None
    return session, _from_tree(file, session.id)


def folders(path: Path) -> Iterator[str]:
    is_bare = is_in_tree(path)
    session = read_document(path, Session) if is_bare else read_document(path, _Export).info
    yield from filter(None, [session.directory])


def beside(path: str) -> list[str]:
    """The files that change when a session goes on, though its own file may not."""
    log = Path(path)
    if not is_in_tree(log):
        with suppress(OSError):  # merely reading a database leaves an empty one
            return [f"{path}-wal"] if Path(f"{path}-wal").stat().st_size else []
        return []
    storage = log.parents[2]
    messages = storage / "message" / log.stem
    with suppress(OSError, ValueError):  # only the last message is still being rewritten
        last = messages / max(os.listdir(messages))  # noqa: PTH208  (names alone are quicker)
        return [str(messages), str(last), str(storage / "part" / last.stem)]
    return []


@contextmanager
def rejecting(file: SourceFile, place: str) -> Iterator[None]:
    """A bad row or file costs only itself."""
    try:
        yield
    except BadRecordError as error:
        file.reject(None, f"{mask_name(place)}: {error}")
    except OSError as error:
        file.reject(None, f"{mask_name(place)}: it cannot be read: {error.strerror}")


def _in_order(messages: list[Message]) -> list[Message]:
    """Ids begin with the time, but only with its last 36 bits, which wrap round."""
    return sorted(messages, key=lambda message: (message.time.created or 0, message.id))


def _from_export(file: SourceFile) -> tuple[Session, list[Message]]:
    export, messages = read_document(file.path, _Export), []
    for number, raw in enumerate(export.messages, 1):
        with rejecting(file, f"message {number}"):
            entry = first_decoded(raw, _Exported)
            messages.append(message := first_decoded(entry.info, Message))
            for position, part in enumerate(entry.parts, 1):
                with rejecting(file, f"part {position} of message {number}"):
                    message.parts.append(first_decoded(part, Part))
    return export.info, _in_order(messages)


def is_in_tree(path: Path) -> bool:
    return path.parts[-4:-2] == ("storage", "session")


def _from_tree(file: SourceFile, session_id: str) -> list[Message]:
    storage, messages = file.path.parents[2], []
    for path in _files(storage, "message", session_id):
        with rejecting(file, f"message/{session_id}/{path.name}"):
            message = _document(path, Message)
            message.id = path.stem
            for part in _files(storage, "part", message.id):
                with rejecting(file, f"part/{message.id}/{part.name}"):
                    message.parts.append(_document(part, Part))
            messages.append(message)
    return _in_order(messages)


def _files(storage: Path, kind: str, key: str) -> list[Path]:
    if not _PLAIN_ID.fullmatch(key):
        raise BadRecordError("its id is not a plain name")
    folder = storage / kind / key
    if folder.is_symlink() or folder.parent.is_symlink():
        raise BadRecordError(f"its {kind} folder is a link, so it is not read")
    return [folder / name for name, _ in walk(str(folder), 0) if name.endswith(".json")]


def _document(path: Path, kind: type[T]) -> T:
    if path.is_symlink():
        raise BadRecordError("it is a link, so it is not read")
    return read_document(path, kind)


def _was_migrated(session_id: str, root: Path, folder: Path) -> bool:
    """If a database cannot say, both copies are read, and their ids make them count once."""
    for path in root.glob(DATABASES) if root.is_relative_to(folder) else ():
        if path.is_symlink():  # it may lead out of the folder, and so never be read
            continue
        with suppress(BadRecordError), _opened(path, busy_seconds=0) as database:
            if _table_of(database, session_id):
                return True
    return False


@contextmanager
def _opened(path: Path, busy_seconds: float | None = None) -> Iterator["Connection"]:
    """A read-only view of one moment, with the rows that are still in the `-wal` file."""
    import sqlite3

    if not path.is_file():
        raise BadRecordError("it is not a regular file")
    timeout = BUSY_SECONDS if busy_seconds is None else busy_seconds
    try:
        uri = f"{path.absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=timeout)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("BEGIN")
            yield database
    except (sqlite3.Error, UnicodeError) as error:  # its message may quote the file
        name = getattr(error, "sqlite_errorname", "SQLITE_ERROR")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise LockedError("the database is locked; the next command tries again") from None
        if name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY")):
            raise BadRecordError("the database cannot be opened, or its folder written") from None
        raise BadRecordError(f"the database is damaged or of an unknown kind ({name})") from None


def _session_tables(database: "Connection") -> list[str]:
    rows = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
    names = {name for (name,) in rows}
    return [table for table, contents in _GENERATIONS.items() if {table, *contents} <= names]


def _table_of(database: "Connection", session_id: str) -> str | None:
    """The newest generation that has a session."""
    for table in _session_tables(database):
        if database.execute(f"SELECT 1 FROM {table} WHERE id = ?", [session_id]).fetchone():
            return table
    return None


def _is_database(path: Path) -> bool:
    """`OPENCODE_DB` may give one any name."""
    if fnmatch(path.name.lower(), DATABASES):
        return True
    if not path.is_file():
        return False
    with suppress(OSError), path.open("rb") as stream:
        if stream.read(16) != b"SQLite format 3\0":
            return False
    try:
        with _opened(path, busy_seconds=0) as database:
            return bool(_session_tables(database))
    except BadRecordError:
        return True  # reading it gives the cause


def _sessions(path: Path) -> dict[str, str]:
    """An id becomes part of a path, so a row with a strange one goes by its number, and fails."""
    found = {}
    with _opened(path) as database:
        tables = _session_tables(database)
        if not tables and database.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise BadRecordError("the database has no session tables of a known kind")
        for table in reversed(tables):
            select = f"SELECT rowid, CAST(id AS TEXT), CAST(directory AS TEXT) FROM {table}"
            for number, key, directory in database.execute(select):
                found[key if _PLAIN_ID.fullmatch(key or "") else f"row {number}"] = directory or ""
    return found


def _mark(path: Path) -> str:
    """Rows change in place while a reply streams, and an undo deletes them."""
    try:
        with _opened(path.parent) as database:
            table = _table_of(database, path.name)
            keys = {table: "id"} | dict.fromkeys(_GENERATIONS[table], "session_id") if table else {}
            select = "SELECT count(*), max(time_updated) FROM {} WHERE {} = ?"
            rows = [database.execute(select.format(*k), [path.name]) for k in keys.items()]
            return str([row.fetchone() for row in rows])
    except LockedError:
        raise
    except BadRecordError:
        return "damaged"  # reading it gives the cause, and the other sessions may be whole


def _from_database(file: SourceFile) -> tuple[Session, list[Message]]:
    key = file.path.name
    with _opened(file.path.parent) as database:
        table = _table_of(database, key)
        if table is None:
            raise BadRecordError("its id is not a plain name, or it was deleted just now")
        fork = "fork_session_id" if table == "session_v2" else "NULL"
        texts = ("directory", "title", "version", "parent_id", fork)
        columns = ", ".join(f"CAST({name} AS TEXT)" for name in texts)
        select = f"SELECT CAST(time_created AS REAL), {columns} FROM {table} WHERE id = ?"
        created, *facts = database.execute(select, [key]).fetchone()
        return Session(key, Times(created), *facts), [*_messages(file, database, table)]


def _messages(file: SourceFile, database: "Connection", table: str) -> Iterator[Message]:
    parts = defaultdict(list)
    if table == "session_v2":
        rows = _rows(file, database, "session_message", "type", "seq")
    else:
        for place, key, message_id, _, data in _rows(file, database, "part", "message_id", "id"):
            with rejecting(file, place):
                parts[message_id].append(part := first_decoded(data, Part))
                part.id = key
        rows = _rows(file, database, "message", "NULL", "time_created, id")
    for place, key, kind, created, data in rows:
        with rejecting(file, place):
            message = first_decoded(data, Message)
            message.id, message.type, message.parts = key, kind, message.parts + parts[key]
            message.time.created = message.time.created or created
            yield message


def _rows(
    file: SourceFile, database: "Connection", table: str, column: str, order: str
) -> Iterator[tuple[str, str, str, float | None, bytes]]:
    """Where each of a session's rows is, its id, one more column, its time and its data."""
    select = f"""
        SELECT rowid, CAST(id AS TEXT), CAST({column} AS TEXT), CAST(time_created AS REAL),
            CAST(data AS BLOB)
        FROM {table} WHERE session_id = ? ORDER BY {order}
    """
    for number, key, value, created, data in database.execute(select, [file.path.name]):
        yield f"row {number} of {table}", key or "", value or "", created, data or b""


DATABASE = Database(_is_database, _sessions, _mark)
