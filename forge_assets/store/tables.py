"""A folder of Parquet tables that change together. The archive and the mirror are each one.

A file is named by the hash of its content, and the manifest lists the files in force. So a
commit is one rename, a reader can tell a damaged file, and an unchanged table is not rewritten.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from forge_assets.model.errors import DamagedFileError, StoreError
from forge_assets.model.table import Row, Table
from forge_assets.store.database import (
    ROW_GROUPS,
    Database,
    R,
    empty_relation,
    encode_rows,
    literal,
    path_literal,
)
from forge_assets.store.files import (
    Versioned,
    digest_of,
    move_into_place,
    read_versioned,
    remove,
    unique_name,
    write_json,
)

MANIFEST = "manifest.json"
Encoded = Mapping[Table, bytes]


class Manifest(Versioned, kw_only=True):
    id: str
    generation: int
    tables: dict[str, str]
    notes: dict[str, str] = msgspec.field(default_factory=dict)
    """Small facts that must change in the same step as the tables."""

    @property
    def mark(self) -> str:
        """Names this very state of this very store."""
        return f"{self.id}:{self.generation}"


def read_manifest(folder: Path) -> Manifest | None:
    manifest = read_versioned(folder / MANIFEST, Manifest)
    if manifest is None and any(folder.glob("*.parquet")):
        raise _damaged(folder / MANIFEST, "is missing")
    return manifest


def intact_manifest(folder: Path) -> Manifest | None:
    """The manifest, after checking every file that it lists."""
    manifest = read_manifest(folder)
    for table_name, file_name in manifest.tables.items() if manifest else ():
        path = folder / file_name
        if not path.is_file():
            raise _damaged(path, "is missing")
        if file_name != _content_name(table_name, path):
            raise _damaged(path, "is damaged")
    return manifest


def encode_by_table(rows: Iterable[Row]) -> Encoded:
    by_table: dict[Table, list[Row]] = defaultdict(list)
    for row in rows:
        by_table[type(row)].append(row)
    return {table: encode_rows(batch) for table, batch in by_table.items()}


class TableStore:
    """Rows merge by their table's key. Nothing is written until `commit`. Hold the lock."""

    def __init__(self, folder: Path, database: Database, *, rebuildable: bool = False) -> None:
        self.folder = folder
        self.database = database
        self._spools: dict[Table, Path] = defaultdict(database.scratch_file)
        self._read_ahead: dict[Table, Iterable[Any]] = {}
        self._discards: dict[Table, list[tuple[str, list[object]]]] = defaultdict(list)
        try:
            manifest = intact_manifest(folder)
        except StoreError:
            if not rebuildable:
                raise
            manifest = None
        if manifest is None:
            self.clear()
        else:
            self.manifest, self.notes = manifest, dict(manifest.notes)

    def clear(self) -> None:
        self.manifest = Manifest(id=unique_name(), generation=0, tables={})
        self.notes = {}
        write_json(self.folder / MANIFEST, self.manifest)

    def holds(self, table: Table) -> bool:
        return table.table in self.manifest.tables

    def relation(self, table: Table) -> str:
        """SQL for the stored rows. A column declared since they were written is null."""
        if not self.holds(table):
            return empty_relation(table)
        path = self.folder / self.manifest.tables[table.table]
        stored = f"read_parquet({path_literal(path)}, hive_partitioning = false)"
        return f"({empty_relation(table)} UNION ALL BY NAME FROM {stored})"

    def read_ahead(self, table: Table) -> None:
        """Start on a table that `read` will soon be asked for."""
        if self.holds(table) and table not in self._read_ahead:
            self._read_ahead[table] = self.database.fetch(table, self.relation(table))

    def read(self, table: type[R]) -> list[R]:
        """The stored rows, in the order of their key."""
        self.read_ahead(table)
        return list(self._read_ahead.pop(table, ()))

    def add(self, rows: Iterable[Row]) -> None:
        self.add_encoded(encode_by_table(rows))

    def add_encoded(self, rows: Encoded) -> None:
        for table, lines in rows.items():
            with self._spools[table].open("ab") as spool:
                spool.write(lines)

    def discard(self, table: Table, condition: str = "true", *parameters: object) -> None:
        """Drop the stored rows that meet an SQL condition. Rows added since are kept."""
        if self.holds(table):
            self._discards[table].append((condition, list(parameters)))

    def commit(self) -> None:
        tables = self.manifest.tables | self._merge({*self._spools, *self._discards})
        self._spools.clear()
        self._discards.clear()
        if (tables, self.notes) != (self.manifest.tables, self.manifest.notes):
            self.manifest = msgspec.structs.replace(
                self.manifest,
                generation=self.manifest.generation + 1,
                tables=dict(sorted(tables.items())),
                notes=dict(self.notes),
            )
            write_json(self.folder / MANIFEST, self.manifest)
        for path in [*self.folder.glob("*.parquet"), *self.folder.glob(".*.part")]:
            if path.name not in tables.values():
                remove(path)

    def _merge(self, tables: set[Table]) -> dict[str, str]:
        """Write each table's new file, and return their names."""
        asides = {table: self.folder / f".{unique_name()}.part" for table in tables}
        writes = [self.database.start(*self._merging(*pair)) for pair in asides.items()]
        names = {}
        try:
            for (table, aside), write in zip(asides.items(), writes, strict=True):
                write.result()
                self._read_ahead.pop(table, None)
                name = names[table.table] = _content_name(table.table, aside)
                if name != self.manifest.tables.get(table.table):
                    move_into_place(aside, self.folder / name)
        finally:
            for aside, write in zip(asides.values(), writes, strict=True):
                write.exception()  # waits for it
                remove(aside)
        return names

    def _merging(self, table: Table, target: Path) -> tuple[str, list[object]]:
        discards = self._discards.get(table, [])
        dropped = " OR ".join(f"({condition})" for condition, _ in discards) or "false"
        rows = f"FROM {self.relation(table)} WHERE ({dropped}) IS NOT true"
        key = ", ".join(f'"{name}"' for name in table.key)
        if table in self._spools:
            added = self.database.spooled(table, self._spools[table])
            same = " AND ".join(f'o."{n}" IS NOT DISTINCT FROM added."{n}"' for n in table.key)
            rows = f"""
                WITH added AS MATERIALIZED (FROM {added} WITH ORDINALITY)
                FROM ({rows}) o ANTI JOIN added ON {same}
                UNION ALL SELECT * EXCLUDE ordinality FROM added
                WHERE ordinality IN (SELECT max(ordinality) FROM added GROUP BY {key})"""
        return (
            f"COPY (FROM ({rows}) ORDER BY {key}) TO {literal(target)} "
            f"(FORMAT parquet, {ROW_GROUPS})",
            [value for _, parameters in discards for value in parameters],
        )


def _content_name(table_name: str, path: Path) -> str:
    return f"{table_name}-{digest_of(path.read_bytes())}.parquet"


def _damaged(path: Path, problem: str) -> DamagedFileError:
    return DamagedFileError(
        f"{path} {problem}. Nothing was changed. Restore {path.parent} from a backup, or move "
        "that folder aside to start afresh from the logs that still exist."
    )
