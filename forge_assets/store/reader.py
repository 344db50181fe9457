"""Reads a snapshot, as it is or as it was at some earlier time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from forge_assets.model.results import Values
from forge_assets.model.settings import Settings
from forge_assets.model.table import Table
from forge_assets.model.times import now
from forge_assets.store.database import CONFIG, configure
from forge_assets.store.past import Past
from forge_assets.store.snapshots import Snapshot

_opening = threading.Lock()
_statements: dict[str, duckdb.Statement] = {}
_MAX_STATEMENTS = 500


def is_damage(error: duckdb.Error) -> bool:
    """Whether the file is at fault, not the query. A bad checksum has no class of its own."""
    kinds = (duckdb.IOException, duckdb.FatalException, duckdb.SerializationException)
    return isinstance(error, kinds) or "Corrupt database" in str(error)


class Graph:
    """One thread's view of a snapshot. Its tables hold nothing later than `as_of`."""

    def __init__(
        self,
        cursor: duckdb.DuckDBPyConnection,
        snapshot: Snapshot,
        settings: Settings,
        as_of: datetime | None,
    ) -> None:
        self.cursor = cursor
        self.snapshot = snapshot
        self.as_of = as_of or now()
        self.settings = settings
        self._has: dict[Table, bool] = {}
        newest = snapshot.newest_event
        self.is_past = bool(as_of and newest and as_of < newest)
        catalog, moment = snapshot.file.removesuffix(".duckdb"), _naive(as_of)
        self._past = Past(catalog, moment) if self.is_past else None

    def rows(self, sql: str, **parameters: object) -> list[Values]:
        """Run SQL with bound `$name` parameters."""
        self.execute(sql, **parameters)
        return self.fetch()

    def execute(self, sql: str, **parameters: object) -> duckdb.DuckDBPyConnection:
        self._hide_later_rows(sql)
        values = {name: _naive(value) for name, value in parameters.items()}
        return self.cursor.execute(self._parsed(sql), values)

    def arrow(self, sql: str) -> Any:
        self._hide_later_rows(sql)
        return self.cursor.sql(sql).to_arrow_table()

    def _hide_later_rows(self, sql: str) -> None:
        for view in self._past.views_for(sql) if self._past else ():
            self.cursor.execute(view)

    def _parsed(self, sql: str) -> duckdb.Statement:
        """Parsing is a fifth of a small query's time."""
        statement = _statements.get(sql) or self.cursor.extract_statements(sql)[0]
        if len(_statements) < _MAX_STATEMENTS:
            _statements[sql] = statement
        return statement

    def fetch(self, limit: int | None = None) -> list[Values]:
        names = self.column_names()
        found = self.cursor.fetchall() if limit is None else self.cursor.fetchmany(limit)
        rows = [dict(zip(names, row, strict=True)) for row in found]
        for name, column in zip(names, self.cursor.description, strict=True):
            if "TIMESTAMP" in str(column[1]):
                for row in rows:
                    row[name] = _aware(row[name])
        return rows

    def column_names(self) -> list[str]:
        """The last result's columns. A repeated name gets a number, so that no value is lost."""
        names: list[str] = []
        for name, *_ in self.cursor.description:
            names.append(f"{name}_{len(names) + 1}" if name in names else name)
        return names

    def has(self, table: Table) -> bool:
        if table not in self._has:
            self._has[table] = bool(self.rows(f"SELECT 1 FROM {table.table} LIMIT 1"))
        return self._has[table]


class OpenSnapshot:
    """A read-only connection that can reach no other file."""

    def __init__(self, cache: Path, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._connection = duckdb.connect(
            cache / snapshot.file,
            read_only=True,
            config=CONFIG | {"temp_directory": "", "memory_limit": "2GB"},
        )
        with _opening:  # connections to one file share their settings, and these can be set once
            locked = self._connection.execute("SELECT current_setting('lock_configuration')")
            if locked.fetchone() == (False,):
                configure(self._connection)
                self._connection.execute(
                    "SET enable_external_access = false; SET lock_configuration = true"
                )

    @contextmanager
    def view(self, settings: Settings, as_of: datetime | None) -> Iterator[Graph]:
        """With no `as_of`, show every row, even one that a wrong clock dated in the future."""
        with self._connection.cursor() as cursor:
            yield Graph(cursor, self.snapshot, settings, as_of)


def _naive(value: Any) -> Any:
    return value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) else value


def _aware(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    if isinstance(value, list):
        return [_aware(item) for item in value]
    if isinstance(value, dict):
        return {name: _aware(item) for name, item in value.items()}
    return value
