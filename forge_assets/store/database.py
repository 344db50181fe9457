"""Moves typed rows in and out of DuckDB.

Rows cross as JSON Lines in a scratch folder. That is six times faster than a bound parameter,
and it spares a refresh the import of pyarrow and pandas.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import duckdb
import msgspec

from forge_assets.model.table import Row, Table, columns
from forge_assets.store.files import unique_name

R = TypeVar("R", bound=Row)
CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # On tables of our size these cost more to plan than they save.
    "disabled_optimizers": "join_filter_pushdown,compressed_materialization,statistics_propagation",
}
_encode_lines = msgspec.json.Encoder().encode_lines


def literal(value: object) -> str:
    """Quote a value for the few places where SQL takes no parameter."""
    return "'" + str(value).replace("'", "''") + "'"


def path_literal(path: Path) -> str:
    """Quote a path to read. DuckDB would take `[`, `*` and `?` in a folder's name for a glob."""
    return literal("".join(f"[{c}]" if c in "[*?" else c for c in path.as_posix()))


def empty_relation(table: Table) -> str:
    typed = ", ".join(f'NULL::{c.sql_type} AS "{c.name}"' for c in columns(table))
    return f"(SELECT {typed} LIMIT 0)"


class Database:
    def __init__(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> None:
        self.execute = connection.execute
        self.scratch = scratch

    def spool(self, rows: Iterable[Row], path: Path | None = None) -> Path:
        """Append rows to a scratch file, which `spooled` reads."""
        path = path or self.scratch / f"{unique_name()}.jsonl"
        with path.open("ab") as file:
            file.write(_encode_lines(rows))
        return path

    def spooled(self, table: Table, path: Path) -> str:
        types = ", ".join(f"{literal(c.name)}: {literal(c.sql_type)}" for c in columns(table))
        return (
            f"read_json({path_literal(path)}, format = 'newline_delimited', columns = {{{types}}}, "
            "hive_partitioning = false)"
        )

    def fetch(self, table: type[R], relation: str) -> list[R]:
        path = self.scratch / f"{unique_name()}.jsonl"
        self.execute(
            f"COPY (FROM {relation}) TO {literal(path)} "
            "(FORMAT json, TIMESTAMPFORMAT '%Y-%m-%dT%H:%M:%S.%fZ')"
        )
        return msgspec.json.Decoder(table).decode_lines(path.read_bytes())


@contextmanager
def open_database(cache: Path, path: Path | None = None) -> Iterator[Database]:
    """Open a database for writing, in memory unless given a path. Hold the lock."""
    scratch = cache / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)  # what a killed writer left
    scratch.mkdir(parents=True)
    config = CONFIG | {"temp_directory": str(scratch / "spill")}
    try:
        with duckdb.connect(path or ":memory:", config=config) as connection:
            connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield Database(connection, scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
