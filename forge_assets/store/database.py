"""Moves typed rows in and out of DuckDB.

Rows cross as JSON Lines in a scratch folder. That is six times faster than a bound parameter,
and it spares a refresh the import of pyarrow and pandas.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb
import msgspec

from forge_assets.model.table import Row, Table, columns
from forge_assets.store.files import unique_name

if TYPE_CHECKING:
    from concurrent.futures import Future

R = TypeVar("R", bound=Row)
CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
# On tables of our size, DuckDB's other optimizers take longer than they save.
_OPTIMIZERS = frozenset(
    "expression_rewriter filter_pushdown cte_filter_pusher cte_inlining join_order unused_columns "
    "build_side_probe_side column_lifetime limit_pushdown top_n".split()
)
ROW_GROUPS = "ROW_GROUP_SIZE 16384"
"""Small enough that a table of ours is written and scanned on several cores."""
_THREADS = 3
encode_rows = msgspec.json.Encoder().encode_lines


def configure(connection: duckdb.DuckDBPyConnection) -> None:
    optimizers = {name for (name,) in connection.execute("FROM duckdb_optimizers()").fetchall()}
    connection.execute(
        "SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false; "
        f"SET disabled_optimizers = {literal(','.join(optimizers - _OPTIMIZERS))}"
    )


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
    """A database in memory, and at most one attached snapshot."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, scratch: Path) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self.connection = connection
        self.execute = connection.execute
        self.scratch = scratch
        self._catalog = "memory"
        self._threads = ThreadPoolExecutor(_THREADS)

    def start(self, sql: str, parameters: Sequence[object] = ()) -> "Future[list[Any]]":
        """Run a statement beside others, and beside Python: DuckDB plans each on one thread."""

        def run(catalog: str) -> list[Any]:
            with self.connection.cursor() as cursor:
                cursor.execute(f"USE {catalog}; SET enable_progress_bar = false")
                return cursor.execute(sql, parameters).fetchall()

        return self._threads.submit(run, self._catalog)

    def attach(self, snapshot: Path, *, to_write: bool = False) -> None:
        """A new snapshot is thrown away if we are killed, so it needs no write-ahead log."""
        self.execute("USE memory; DETACH DATABASE IF EXISTS graph")
        mode = f"RECOVERY_MODE no_wal_writes, {ROW_GROUPS}" if to_write else "READ_ONLY"
        self.execute(f"ATTACH {literal(snapshot)} AS graph ({mode}); USE graph")
        self._catalog = "graph"

    def scratch_file(self) -> Path:
        return self.scratch / f"{unique_name()}.jsonl"

    def spooled(self, table: Table, path: Path) -> str:
        """SQL for a file of encoded rows."""
        types = ", ".join(f"{literal(c.name)}: {literal(c.sql_type)}" for c in columns(table))
        return (
            f"read_json({path_literal(path)}, format = 'newline_delimited', columns = {{{types}}}, "
            "hive_partitioning = false)"
        )

    def relation(self, table: Table, rows: Sequence[Row]) -> str:
        """SQL for some rows."""
        if not rows:
            return empty_relation(table)
        with (path := self.scratch_file()).open("wb") as file:
            for start in range(0, len(rows), 1000):  # in parts, so that the memory is used again
                file.write(encode_rows(rows[start : start + 1000]))
        return self.spooled(table, path)

    def fetch(self, table: type[R], relation: str) -> Iterable[R]:
        """The query starts at once. Its rows can be taken later, once."""
        path = self.scratch_file()
        copying = self.start(
            f"COPY (FROM {relation}) TO {literal(path)} "
            "(FORMAT json, TIMESTAMPFORMAT '%Y-%m-%dT%H:%M:%S.%fZ')"
        )

        def rows() -> Iterator[R]:
            copying.result()
            with path.open("rb") as file:
                yield from map(msgspec.json.Decoder(table).decode, file)

        return rows()

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self.connection.close()


@contextmanager
def open_database(cache: Path) -> Iterator[Database]:
    """Hold the lock."""
    scratch = cache / "scratch"
    shutil.rmtree(scratch, ignore_errors=True)  # what a killed writer left
    scratch.mkdir(parents=True, exist_ok=True)
    config = CONFIG | {"temp_directory": str(scratch / "spill")}
    try:
        with closing(Database(duckdb.connect(config=config), scratch)) as database:
            configure(database.connection)
            database.execute("SET checkpoint_threshold = '1TB'")  # once, at the end, is quicker
            yield database
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
