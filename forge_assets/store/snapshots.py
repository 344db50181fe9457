"""Snapshots: one immutable DuckDB file per build, and a pointer to the one in service."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import msgspec

from forge_assets.catalog import NODE_TABLES, TABLES
from forge_assets.model import VERSION
from forge_assets.model.table import Node, columns
from forge_assets.model.times import now
from forge_assets.store.database import CONFIG, Database, configure, literal
from forge_assets.store.files import read_cached, remove, unique_name, write_json

CURRENT, STAGED = "CURRENT", "STAGED"
_KEPT = 2  # a reader may have read the pointer and not yet opened its file


class Origin(msgspec.Struct, frozen=True):
    """What a snapshot was made from. If any of it differs now, the snapshot is stale."""

    archive: str
    sources: str
    settings: str
    masking: int
    product: str = VERSION


class Snapshot(msgspec.Struct, frozen=True):
    """The content of a pointer file."""

    file: str
    sequence: int
    origin: Origin
    built_at: datetime
    newest_event: datetime | None
    rejects: int


def read_pointer(cache: Path, name: str = CURRENT) -> Snapshot | None:
    snapshot = read_cached(cache / name, Snapshot)
    plain_name = snapshot is not None and Path(snapshot.file).name == snapshot.file
    return snapshot if snapshot and plain_name and (cache / snapshot.file).is_file() else None


def new_file(cache: Path) -> Path:
    return cache / f"snapshot-{unique_name()}.duckdb"


def nodes_query() -> str:
    """The `nodes` view: every node table, with its own columns gathered in `props`."""
    shared = {column.name for column in columns(Node)} - {"title"}
    selects = []
    for table in NODE_TABLES:
        own = ", ".join(f"'{c.name}': \"{c.name}\"" for c in columns(table) if c.name not in shared)
        selects.append(
            "SELECT id, split_part(id, ':', 1) AS type, name, occurred_at, source, "
            f"to_json({{{own}}}) AS props, title FROM {table.table}"
        )
    return " UNION ALL ".join(selects)


def describe(database: Database, path: Path, origin: Origin) -> Snapshot:
    """Describe a snapshot that has just been written."""
    times = " UNION ALL ".join(
        f'SELECT max("{column.name}") AS t FROM {table.table}'
        for table in TABLES
        for column in columns(table)
        if column.sql_type == "TIMESTAMP"
    )
    [(newest, rejects)] = database.execute(
        f"SELECT max(t), (SELECT count(*) FROM rejects) FROM ({times})"
    ).fetchall()
    pointers = [read_pointer(path.parent, name) for name in (CURRENT, STAGED)]
    return Snapshot(
        file=path.name,
        sequence=1 + max((pointer.sequence for pointer in pointers if pointer), default=0),
        origin=origin,
        built_at=now(),
        newest_event=newest and newest.replace(tzinfo=UTC),
        rejects=rejects,
    )


@contextmanager
def inspect(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open a snapshot for our own SQL, without the lock."""
    with duckdb.connect(config=CONFIG) as connection:
        configure(connection)
        connection.execute(f"ATTACH {literal(path)} AS graph (READ_ONLY); USE graph")
        yield connection


def put_in_service(cache: Path, staged: Snapshot) -> None:
    """Point readers to a snapshot that has passed its checks. Hold the lock."""
    current = read_pointer(cache)
    write_json(cache / CURRENT, staged)
    # Older builds would keep what a better masking rule has since removed.
    same_rules = current is not None and current.origin.masking == staged.origin.masking
    if not same_rules and read_pointer(cache, STAGED) != staged:
        remove(cache / STAGED)
    prune(cache, _KEPT if same_rules else 0)


def files_in_use(cache: Path) -> set[str]:
    return {s.file for name in (CURRENT, STAGED) if (s := read_pointer(cache, name))}


def prune(cache: Path, kept: int = _KEPT) -> None:
    in_use = files_in_use(cache)
    builds = sorted(cache.glob("snapshot-*"), key=lambda path: -path.stat().st_mtime_ns)
    for path in builds[kept:] + list(cache.glob(".*.part")):
        if path.name not in in_use:
            remove(path)
