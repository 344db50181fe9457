"""Reads a snapshot, as it is or as it was at some earlier time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from forge_assets.model.results import Values
from forge_assets.model.schema import TABLES
from forge_assets.model.settings import Settings
from forge_assets.model.table import Table, columns
from forge_assets.model.times import now
from forge_assets.store.database import CONFIG, configure, literal
from forge_assets.store.snapshots import Snapshot, nodes_query

_opening = threading.Lock()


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
        as_of: datetime,
    ) -> None:
        self.cursor = cursor
        self.snapshot = snapshot
        self.as_of = as_of
        self.settings = settings

    @property
    def is_past(self) -> bool:
        newest = self.snapshot.newest_event
        return newest is not None and self.as_of < newest

    def rows(self, sql: str, **parameters: object) -> list[Values]:
        """Run SQL with bound `$name` parameters."""
        self.cursor.execute(sql, {name: _naive(value) for name, value in parameters.items()})
        return self.fetch()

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
        return bool(self.rows(f"SELECT 1 FROM {table.table} LIMIT 1"))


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
            newest = self.snapshot.newest_event
            if as_of and newest and as_of < newest:
                cursor.execute(_views_of_the_past(Path(self.snapshot.file).stem, as_of))
            yield Graph(cursor, self.snapshot, settings, as_of or now())


def _views_of_the_past(catalog: str, as_of: datetime) -> str:
    """Temporary views that shadow the tables, so no query has to think about `--as-of`."""
    moment = f"TIMESTAMP {literal(_naive(as_of))}"
    views = {}
    for table in sorted(TABLES, key=lambda table: table.table != "status_changes"):
        selected = []
        for column in columns(table):
            value = f't."{column.name}"'
            if column.known_at:
                value = (
                    f"CASE WHEN coalesce(t.{column.known_at} <= {moment}, true) THEN {value} END"
                )
            if column.dated_status:
                latest = "SELECT arg_max(status, position) FROM status_changes WHERE node_id = t.id"
                value = f"coalesce(({latest}), {value})"
            selected.append(f'{value} AS "{column.name}"')
        if "occurred_at" in table.__struct_fields__:
            views[table.table] = (
                f'SELECT {", ".join(selected)} FROM "{catalog}".main.{table.table} t '
                f"WHERE coalesce(t.occurred_at <= {moment}, true)"
            )
    views["nodes"] = nodes_query()
    return "; ".join(f"CREATE TEMP VIEW {name} AS {query}" for name, query in views.items())


def _naive(value: object) -> object:
    return value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) else value


def _aware(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    if isinstance(value, list):
        return [_aware(item) for item in value]
    if isinstance(value, dict):
        return {name: _aware(item) for name, item in value.items()}
    return value
