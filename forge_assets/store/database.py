"""Moves typed rows in and out of Parquet files, through DuckDB.

Rows cross as JSON Lines in a scratch folder. That is six times faster than a bound parameter,
and it spares a refresh the import of pyarrow and pandas.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import duckdb
import msgspec

from forge_assets.model.table import Node, R, Table, columns
from forge_assets.store.files import unique_name

T = TypeVar("T")
Connection = duckdb.DuckDBPyConnection
Files = Mapping[Table, Sequence[Path]]
LINES = ".jsonl"
encode_rows = msgspec.json.Encoder().encode_lines


def connect(name: str = "", **config: str) -> duckdb.DuckDBPyConnection:
    """A database in memory, which downloads no extension and spills nothing to disk."""
    offline = dict.fromkeys(("autoinstall_known_extensions", "autoload_known_extensions"), "false")
    return duckdb.connect(f":memory:{name}", config={"temp_directory": "", **offline, **config})


@cache
def _shared() -> duckdb.DuckDBPyConnection:
    """The one database for our own SQL. It is named, so that racing threads get the same one."""
    return connect("work", enable_external_file_cache="false")


def cursor() -> duckdb.DuckDBPyConnection:
    """A connection for our own SQL. All share one database, as starting one is slow."""
    return _shared().cursor().execute("SET enable_progress_bar = false")


def run(sql: str, *parameters: object) -> list[Any]:
    with cursor() as connection:
        return connection.execute(sql, parameters).fetchall()


def select(kind: Callable[..., T], sql: str, **parameters: object) -> list[T]:
    """Typed rows. `kind` is a struct or a typed dict with a field for each column."""
    with cursor() as connection:
        return [kind(**row) for row in fetch(execute(connection, sql, parameters))]


def execute(connection: Connection, sql: str, parameters: Mapping[str, object]) -> Connection:
    """Run SQL with bound `$name` parameters. Stored times are in UTC, and have no zone."""
    return connection.execute(sql, {name: naive(value) for name, value in parameters.items()})


def fetch(result: Connection, limit: int | None = None) -> list[dict[str, Any]]:
    names = column_names(result)
    found = result.fetchall() if limit is None else result.fetchmany(limit)
    rows = [dict(zip(names, row, strict=True)) for row in found]
    for name, column in zip(names, result.description, strict=True):
        if "TIMESTAMP" in str(column[1]):
            for row in rows:
                row[name] = _aware(row[name])
    return rows


def column_names(result: Connection) -> list[str]:
    """A repeated name gets a number, so that no value is lost."""
    names: list[str] = []
    for name, *_ in result.description:
        names.append(f"{name}_{len(names) + 1}" if name in names else name)
    return names


def naive(value: Any) -> Any:
    return value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) else value


def _aware(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    if isinstance(value, list):
        return [_aware(item) for item in value]
    if isinstance(value, dict):
        return {name: _aware(item) for name, item in value.items()}
    return value


def literal(value: object) -> str:
    """Quote a value for the few places where SQL takes no parameter."""
    return "'" + str(value).replace("'", "''") + "'"


def unglobbed(path: Path) -> str:
    """DuckDB would take `[`, `*` and `?` in a folder's name for a glob."""
    return path.as_posix().replace("[", "[[]").replace("*", "[*]").replace("?", "[?]")


def parquet(table: Table, paths: Sequence[Path], *, archived: bool = False) -> str:
    """SQL for the rows of some files. In the archive, a column declared since is null."""
    typed = ", ".join(f'NULL::{c.sql_type} AS "{c.name}"' for c in columns(table))
    empty = f"(SELECT {typed} LIMIT 0)"
    if not paths:
        return empty
    if paths[0].suffix == LINES:
        return json_lines(table, *paths)
    names = ", ".join(literal(unglobbed(path)) for path in paths)
    stored = f"read_parquet([{names}], hive_partitioning = false, union_by_name = {archived})"
    return f"({empty} UNION ALL BY NAME FROM {stored})" if archived else stored


def json_lines(table: Table, *paths: Path) -> str:
    """SQL for files of encoded rows."""
    types = ", ".join(f"{literal(c.name)}: {literal(c.sql_type)}" for c in columns(table))
    options = f"format = 'newline_delimited', columns = {{{types}}}, hive_partitioning = false"
    return f"read_json([{', '.join(literal(unglobbed(path)) for path in paths)}], {options})"


def nodes_query(tables: Iterable[Table]) -> str:
    """The `nodes` view: every node table, with its own columns gathered in `props`."""
    shared = {column.name for column in columns(Node)} - {"title"}
    selects = []
    for table in (table for table in tables if issubclass(table, Node)):
        own = ", ".join(f"'{c.name}': \"{c.name}\"" for c in columns(table) if c.name not in shared)
        selects.append(
            "SELECT id, split_part(id, ':', 1) AS type, name, occurred_at, source, "
            f"to_json({{{own}}}) AS props, title FROM {table.table}"
        )
    return " UNION ALL ".join(selects)


def to_arrow(connection: duckdb.DuckDBPyConnection, select: str) -> Any:
    """An Arrow table whose times say that they are in UTC."""
    import pyarrow as pa

    table, utc = connection.sql(select).to_arrow_table(), pa.timestamp("us", "UTC")
    fields = [f.with_type(utc) if pa.types.is_timestamp(f.type) else f for f in table.schema]
    return table.cast(pa.schema(fields))


def decode_rows(table: type[R], path: Path) -> Iterator[R]:
    with path.open("rb") as file:
        yield from map(msgspec.json.Decoder(table).decode, file)


class Scratch:
    """A folder for rows in transit, and threads on which DuckDB works while Python goes on."""

    def __init__(self, folder: Path, threads: ThreadPoolExecutor) -> None:
        self._folder = folder
        self.start = threads.submit

    def file(self, content: bytes = b"") -> Path:
        (path := self._folder / unique_name()).write_bytes(content)
        return path

    def fetch(self, relation: str) -> Path:
        """Write a query's rows to a file, for `decode_rows`."""
        path, times = self._folder / unique_name(), "TIMESTAMPFORMAT '%Y-%m-%dT%H:%M:%S.%fZ'"
        run(f"COPY (FROM {relation}) TO {literal(path)} (FORMAT json, {times})")
        return path


@contextmanager
def open_scratch(cache: Path) -> Iterator[Scratch]:
    with TemporaryDirectory(prefix="scratch", dir=cache) as folder, ThreadPoolExecutor(3) as pool:
        yield Scratch(Path(folder), pool)
