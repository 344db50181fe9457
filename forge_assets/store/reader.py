"""Reads a snapshot, as it is or as it was at some earlier time."""

import re
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

import duckdb

from forge_assets.model.bookkeeping import StatusChange
from forge_assets.model.results import Values
from forge_assets.model.settings import Settings
from forge_assets.model.table import Node, Table
from forge_assets.model.times import now
from forge_assets.store.database import (
    column_names,
    connect,
    execute,
    fetch,
    literal,
    naive,
    nodes_query,
    parquet,
    to_arrow,
    unglobbed,
)
from forge_assets.store.past import as_it_was
from forge_assets.store.snapshots import TABLES, Snapshot

T = TypeVar("T")
MAX_LOADED_BYTES = 100_000_000
KEPT_ANSWERS = 256


def is_damage(error: duckdb.Error) -> bool:
    """Whether a file is at fault, not the query. A page that cannot be decoded has no class."""
    names_file = re.search(r"-[0-9a-f]{16}\.parquet", str(error).partition("\n")[0])
    return type(error) in (duckdb.Error, duckdb.IOException) or bool(names_file)


class OpenSnapshot:
    """A connection that can read a snapshot's files, and reach no other."""

    def __init__(
        self, cache: Path, snapshot: Snapshot, tables: Sequence[Table], *, in_memory: bool = False
    ) -> None:
        """A query on files pays for opening each. So a server loads the tables, if they fit."""
        self.cache, self.snapshot, self.tables = cache, snapshot, tables
        self._files = {
            t: [cache / TABLES / name for name in snapshot.tables[t.table]] for t in tables
        }
        self._views: set[str] = set()
        self._creating = threading.Lock()
        self.slot: Callable[[Hashable], tuple[threading.Lock, list[object]]]
        self.slot = lru_cache(KEPT_ANSWERS)(lambda _: (threading.Lock(), []))
        paths = [path for paths in self._files.values() for path in paths]
        sizes = (path.stat().st_size for path in paths if path.exists())
        self.is_loaded = in_memory and sum(sizes) < MAX_LOADED_BYTES
        allowed = {*map(Path.as_posix, paths), *map(unglobbed, paths)}
        self._connection = connect(memory_limit="2GB")
        self._connection.execute(
            f"SET allowed_paths = [{', '.join(map(literal, allowed))}]; "
            "SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false; "
            "SET enable_external_access = false; SET lock_configuration = true"
        )

    def create_views(self, tables: Iterable[Table], *, nodes: bool) -> None:
        """Views are made when a query first names them, as each opens a file."""
        with self._creating:
            selects = {
                t.table: f"FROM {parquet(t, self._files[t])}"
                for t in tables
                if t.table not in self._views
            }
            if nodes and "nodes" not in self._views:
                selects["nodes"] = nodes_query(self.tables)
            for name, select in selects.items():
                kind = "TABLE" if self.is_loaded and name != "nodes" else "VIEW"
                self._connection.execute(f"CREATE {kind} {name} AS {select}")
                self._views.add(name)

    @contextmanager
    def view(self, settings: Settings, as_of: datetime | None) -> Iterator["Graph"]:
        """With no `as_of`, show every row, even one that a wrong clock dated in the future."""
        with self._creating:
            cursor = self._connection.cursor()
        with cursor:
            yield Graph(self, cursor, settings, as_of)


class Graph:
    """One thread's view of a snapshot. Its tables hold nothing later than `as_of`."""

    def __init__(
        self,
        opened: OpenSnapshot,
        cursor: duckdb.DuckDBPyConnection,
        settings: Settings,
        as_of: datetime | None,
    ) -> None:
        self.cache, self.snapshot, self.tables = opened.cache, opened.snapshot, opened.tables
        self.cursor, self.settings, self.as_of = cursor, settings, as_of or now()
        newest = self.snapshot.newest_event
        self.is_past = bool(as_of and newest and as_of < newest)
        self._prepared: set[Table] = set()
        self._opened = opened

    def rows(self, sql: str, **parameters: object) -> list[Values]:
        """Run SQL with bound `$name` parameters."""
        self.prepare(sql)
        return fetch(execute(self.cursor, sql, parameters))

    def rows_as(self, kind: Callable[..., T], sql: str, **parameters: object) -> list[T]:
        """Typed rows. `kind` is a struct or a typed dict with a field for each column."""
        return [kind(**row) for row in self.rows(sql, **parameters)]

    def keep(self, key: Hashable, compute: Callable[[], T]) -> T:
        """An answer is made once for each snapshot and time, and who asks meanwhile waits for it.

        The caller must not change it.
        """
        lock, answers = self._opened.slot((key, self.is_past and self.as_of))
        with lock:
            if not answers:
                answers.append(compute())
        return cast(T, answers[0])

    def arrow(self, sql: str) -> Any:
        self.prepare(sql)
        return to_arrow(self.cursor, sql)

    def prepare(self, sql: str | None = None) -> None:
        """Make the views that a query may need, or all of them."""
        words = set(re.findall(r"\w+", sql or ""))
        nodes = sql is None or "nodes" in words
        named = {
            t
            for t in self.tables
            if sql is None or t.table in words or (nodes and issubclass(t, Node))
        }
        new = named - self._prepared
        self._prepared |= new
        self._opened.create_views([*new, *([StatusChange] if self.is_past else [])], nodes=nodes)
        if self.is_past:  # temporary views shadow the whole tables, for this cursor alone
            for table in (table for table in new if "occurred_at" in table.__struct_fields__):
                self.cursor.execute(
                    f"CREATE TEMP VIEW {table.table} AS {as_it_was(table, naive(self.as_of))}"
                )
            if nodes:
                self.cursor.execute(
                    f"CREATE TEMP VIEW IF NOT EXISTS nodes AS {nodes_query(self.tables)}"
                )

    def fetch(self, limit: int | None = None) -> list[Values]:
        return fetch(self.cursor, limit)

    def column_names(self) -> list[str]:
        """Those of the last result."""
        return column_names(self.cursor)

    def has(self, table: Table) -> bool:
        sql = f"SELECT 1 FROM {table.table} LIMIT 1"
        return bool(self.snapshot.tables[table.table] and self.keep(sql, lambda: self.rows(sql)))
