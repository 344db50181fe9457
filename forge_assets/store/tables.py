"""A folder of Parquet tables that change together. The archive and the mirror are each one.

A file is named by the hash of its content, and the manifest lists the files in force. So a
commit is one rename, a reader can tell a damaged file, and an unchanged table is not rewritten.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, wait
from pathlib import Path

import msgspec

from forge_assets.model.errors import DamagedFileError, StoreError
from forge_assets.model.table import R, Row, Table
from forge_assets.store.database import (
    Scratch,
    decode_rows,
    encode_rows,
    json_lines,
    literal,
    parquet,
    run,
)
from forge_assets.store.files import (
    FileName,
    Versioned,
    digest_of,
    move_into_place,
    read_versioned,
    remove,
    unique_name,
    write_json,
)
from forge_assets.store.shards import Contents, place

MANIFEST = "manifest.json"
FORMAT = 2
"""Format 1 had no shards. Its tables read as one shard with no name, until ingest splits them."""
WITHDRAWN = "withdrawn"
"""A note that changes when rows are taken back or masked later. No older snapshot is then kept."""

Encoded = Mapping[Table, bytes]


class Manifest(Versioned, kw_only=True):
    id: str
    generation: int = 0
    tables: dict[str, FileName]
    """The file of each `table`, or of each `table.shard`."""
    notes: dict[str, str] = msgspec.field(default_factory=dict)
    """Small facts that must change in the same step as the tables."""

    @property
    def mark(self) -> str:
        """Identifies the store and its state. It changes with each commit that changes anything."""
        return f"{self.id}:{self.generation}"


def read_manifest(folder: Path) -> Manifest | None:
    manifest = read_versioned(folder / MANIFEST, Manifest, FORMAT)
    if manifest is None and any(folder.glob("*.parquet")):
        raise _damaged(folder / MANIFEST, "is missing")
    return manifest


def intact_manifest(folder: Path, *, thorough: bool = True) -> Manifest | None:
    """The manifest, once its files are checked. Unless `thorough`, only newer ones are hashed."""
    manifest = read_manifest(folder)
    if manifest is None:
        return None
    for key, file_name in manifest.tables.items():
        if not (path := folder / file_name).is_file():
            raise _damaged(path, "is missing")
        if thorough or path.stat().st_ctime_ns > (folder / MANIFEST).stat().st_mtime_ns:
            _verify(key, path)
    return manifest


def encode_by_table(rows: Iterable[Row]) -> Encoded:
    by_table: dict[Table, list[Row]] = defaultdict(list)
    for row in rows:
        by_table[type(row)].append(row)
    return {table: encode_rows(batch) for table, batch in by_table.items()}


class TableStore:
    """Rows merge by their table's key. Nothing is written until `commit`, which needs the lock."""

    def __init__(
        self,
        folder: Path,
        scratch: Scratch,
        tables: Iterable[Table] = (),
        *,
        rebuildable: bool = False,
    ) -> None:
        self.folder, self._scratch = folder, scratch
        self._sharded = [table for table in tables if table.ties]
        self._added: dict[Table, Path] = defaultdict(scratch.file)
        self._discards: dict[Table, list[tuple[str, tuple[object, ...]]]] = defaultdict(list)
        self._writes: dict[str, Future[str | None]] = {}
        try:
            manifest = intact_manifest(folder, thorough=False)
        except StoreError:
            if not rebuildable:
                raise
            manifest = None
        if rebuildable and manifest and manifest.version != FORMAT:
            manifest = None
        self.open(manifest)

    def open(self, manifest: Manifest | None) -> None:
        """Go on from a manifest, or start afresh."""
        self.manifest = manifest or Manifest(version=FORMAT, id=unique_name(), tables={})
        self.notes, self._files = dict(self.manifest.notes), dict(self.manifest.tables)

    def files(self, table: Table) -> dict[str, Path]:
        """A table's files, by shard."""
        keys = ((key.partition("."), name) for key, name in sorted(self._files.items()))
        return {shard: self.folder / name for (of, _, shard), name in keys if of == table.table}

    def relation(self, table: Table, shards: Iterable[str] | None = None) -> str:
        files = self.files(table)
        paths = [files[s] for s in sorted(files if shards is None else files.keys() & shards)]
        return parquet(table, paths, archived=True)

    def read(self, table: type[R], shard: str) -> Iterator[R]:
        if shard in self.files(table):
            yield from decode_rows(table, self._scratch.fetch(self.relation(table, [shard])))

    def select(self, table: type[R], condition: str) -> Iterator[R]:
        return decode_rows(table, self._scratch.fetch(f"{self.relation(table)} WHERE {condition}"))

    def add(self, rows: Encoded) -> None:
        for table, lines in rows.items():
            with self._added[table].open("ab") as spool:
                spool.write(lines)

    def replace(self, table: Table, shard: str, rows: list[Row]) -> None:
        """Put these rows in place of a shard's."""
        self._files.pop(_key(table, shard), None)
        if rows:
            new = json_lines(table, self._scratch.file(encode_rows(rows)))
            self._start_write(_key(table, shard), f"FROM {new}")

    def discard(self, table: Table, condition: str, *parameters: object) -> None:
        """Drop the stored rows that meet an SQL condition. Rows added since are kept."""
        if self.files(table):
            self._discards[table].append((condition, parameters))

    def commit(self) -> set[str]:
        """Returns the shards that have new files."""
        self._merge()
        changed = {
            key.partition(".")[2] for key, _ in self._files.items() - self.manifest.tables.items()
        }
        if (self._files, self.notes) != (self.manifest.tables, self.manifest.notes):
            self.manifest.version, self.manifest.generation = FORMAT, self.manifest.generation + 1
            self.manifest.tables = dict(sorted(self._files.items()))
            self.manifest.notes = dict(self.notes)
            write_json(self.folder / MANIFEST, self.manifest)
        kept = set(self._files.values())
        for path in [*self.folder.glob("*.parquet"), *self.folder.glob(".*.part")]:
            if path.name not in kept:
                remove(path)
        return changed

    def _merge(self) -> None:
        added = {table: f"added_{unique_name()}" for table in self._added}
        try:
            for table, name in added.items():
                run(f"CREATE TABLE {name} AS FROM {json_lines(table, self._added[table])}")
            sharded = {table: name for table, name in added.items() if table.ties}
            stored = {table: self._with_shard(table) for table in self._sharded}
            placed = place(sharded, stored) if sharded else {}
            unsharded = {"": Contents({""})}
            for table in {*added, *self._discards, *(stored if placed else ())}:
                self._merge_table(table, added.get(table), placed if table.ties else unsharded)
            for key, write in self._writes.items():
                if written := write.result():
                    self._files[key] = written
        finally:
            wait(self._writes.values())
            for pending in (self._added, self._discards, self._writes):
                pending.clear()
            for name in added.values():
                run(f"DROP TABLE IF EXISTS {name}")

    def _with_shard(self, table: Table) -> str:
        paths = list(self.files(table).values())
        shard = r"regexp_extract(filename, '(\d+)-\w+\.parquet$', 1)" if paths else "''"
        return f"(SELECT *, {shard} AS shard FROM {parquet(table, paths)})"

    def _merge_table(self, table: Table, added: str | None, placed: dict[str, Contents]) -> None:
        """Rewrite each shard that gains, loses or joins rows. The last row with a key wins."""
        files, discards = self.files(table), self._discards[table]
        unplaced = files.keys() - {shard for into in placed.values() for shard in into.shards}
        dropped = " OR ".join(f"({condition})" for condition, _ in discards) or "false"
        parameters = [value for _, values in discards for value in values]
        key = ", ".join(f'"{name}"' for name in table.key)
        same = " AND ".join(f'o."{n}" IS NOT DISTINCT FROM new."{n}"' for n in table.key)
        for target, contents in (placed | {shard: Contents({shard}) for shard in unplaced}).items():
            rows = f"FROM {self.relation(table, contents.shards)} WHERE ({dropped}) IS NOT true"
            changes = bool(discards) or len(contents.shards) > 1
            if added and target in placed:
                sources = ", ".join(map(literal, contents.sources))
                ours = f"{added} WHERE source IN ({sources})" if sources else added
                new = f"FROM {added} WHERE rowid IN (SELECT max(rowid) FROM {ours} GROUP BY {key})"
                # The same rows do not always give the same bytes, so the rows are compared.
                changes = (
                    changes or target not in files or bool(run(f"{new} EXCEPT {rows} LIMIT 1"))
                )
                rows = f"FROM ({rows}) o ANTI JOIN ({new}) new ON {same} UNION ALL {new}"
            if changes:
                for shard in contents.shards & files.keys():
                    _verify(_key(table, shard), files[shard])  # or its damage would pass on unseen
                    del self._files[_key(table, shard)]
                self._start_write(_key(table, target), f"FROM ({rows}) ORDER BY {key}", *parameters)

    def _start_write(self, key: str, select: str, *parameters: object) -> None:
        if not (self.folder / MANIFEST).exists():  # files with no manifest would look damaged
            write_json(self.folder / MANIFEST, self.manifest)
        self._writes[key] = self._scratch.start(self._write, key, select, *parameters)

    def _write(self, key: str, select: str, *parameters: object) -> str | None:
        """Returns the new file's name, or None if there are no rows."""
        aside = self.folder / f".{unique_name()}.part"
        try:
            if run(f"COPY ({select}) TO {literal(aside)} (FORMAT parquet)", *parameters) == [(0,)]:
                return None
            move_into_place(aside, self.folder / (name := _content_name(key, aside)))
            return name
        finally:
            remove(aside)


def _key(table: Table, shard: str) -> str:
    return f"{table.table}.{shard}" if shard else table.table


def _content_name(key: str, path: Path) -> str:
    return f"{key}-{digest_of(path.read_bytes())}.parquet"


def _verify(key: str, path: Path) -> None:
    if path.name != _content_name(key, path):
        raise _damaged(path, "is damaged")


def _damaged(path: Path, problem: str) -> DamagedFileError:
    return DamagedFileError(
        f"{path} {problem}. Nothing was changed. Restore {path.parent} from a backup, or move "
        "that folder aside to start afresh from the logs that still exist."
    )
