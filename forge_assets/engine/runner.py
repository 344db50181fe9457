"""Runs steps: it orders them, skips those whose inputs are as they were, and stores their rows."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from forge_assets.engine.checks import failed_checks
from forge_assets.engine.ingest import Stores
from forge_assets.engine.step import Catalog, Input, Retry, Sql, Step, needs_of, parameters
from forge_assets.model.bookkeeping import Notice
from forge_assets.model.errors import StoreError
from forge_assets.model.settings import Settings
from forge_assets.model.table import Row, Table, columns, merged_by_key
from forge_assets.model.times import latest
from forge_assets.store.database import (
    LINES,
    Scratch,
    decode_rows,
    encode_rows,
    json_lines,
    literal,
    open_scratch,
    parquet,
    run,
)
from forge_assets.store.files import FileName, digest_of, read_cached, write_atomically
from forge_assets.store.snapshots import STEPS, TABLES
from forge_assets.store.workspace import Workspace


class Part(msgspec.Struct):
    """One file of a table. It is named by the hash of its rows."""

    file: FileName
    rows: int
    newest: datetime | None


class Output(msgspec.Struct):
    """What a step made of one shard, or of everything."""

    basis: str
    """The hash of its code and inputs. It is empty if the step must run again."""
    code: str
    parts: dict[str, Part]
    own: str = ""
    """The same hash, without the inputs that the step's `sees` sums up."""
    seen: str = ""
    """The hash of that summary."""


class Build:
    """The steps' outputs for one state of the stores. The caller must hold the lock."""

    def __init__(self, catalog: Catalog, workspace: Workspace, scratch: Scratch) -> None:
        self.catalog, self.workspace, self.scratch = catalog, workspace, scratch
        self.stores = Stores(workspace, catalog.sources, scratch)
        self.ran: dict[Step, list[str]] = {}
        """The steps that were not skipped, with their shards."""
        self.unfinished: set[Step] = set()
        """The steps that asked to be run again."""
        self._folder = workspace.cache / TABLES
        self._outputs: dict[Step, dict[str, Output]] = {}
        self._locks = {step: threading.Lock() for step in catalog.steps}
        self._unsaved: list[Step] = []
        self._writes: dict[Path, Future[None]] = {}
        self._spools: dict[tuple[Path, ...], Path] = {}
        """The JSON Lines copy of each batch of Parquet files that was read or written."""
        self._indexes: dict[type, tuple[str, object]] = {}

    def outputs(self, step: Step) -> dict[str, Output]:
        """Bring a step, and those before it, up to date. Its outputs are by shard, or under ""."""
        with self._locks[step]:
            if step not in self._outputs:
                last = self._stored(step)
                shards = self._shards() if step.per_shard else [""]
                now = {shard: self._output(step, shard, last.get(shard)) for shard in shards}
                self._outputs[step] = now
                if now != last:
                    self._unsaved.append(step)
        return self._outputs[step]

    def _output(self, step: Step, shard: str, last: Output | None) -> Output:
        last, basis = last or Output("", "", {}), self._versions(step.needs, shard, step.version)
        if last.basis == basis:
            return last
        own = self._own_versions(step, shard)
        if own and own == last.own and self._seen(step, shard, last.parts) == last.seen:
            return replace(last, basis=basis)
        parts = self._run(step, shard, last)
        self.ran.setdefault(step, []).append(shard)
        if step in self.unfinished:
            return Output("", step.version, parts)
        return Output(basis, step.version, parts, own, self._seen(step, shard, parts))

    def _own_versions(self, step: Step, shard: str) -> str:
        if step.sees is None:
            return ""
        summed = [n for n in needs_of(step.sees) if isinstance(n, Input)]
        summed = [need for need in summed if not self.catalog.is_sharded(need.table)]
        return self._versions([n for n in step.needs if n not in summed], shard, step.version)

    def _seen(self, step: Step, shard: str, parts: dict[str, Part]) -> str:
        made = {table: parts.get(table.table) for table in step.writes}
        return digest_of(self._call(step.sees, shard, made)) if step.sees else ""

    def parts(self, table: Table, shard: str = "", only: Step | None = None) -> list[Part]:
        """A table's files: all of them, those that a shard sees, or those that one step made."""
        return [
            output.parts[table.table]
            for step in ([only] if only else self.catalog.writers(table))
            for its_shard, output in self.outputs(step).items()
            if table.table in output.parts and (not shard or its_shard in ("", shard))
        ]

    def paths(self, table: Table, shard: str = "", only: Step | None = None) -> list[Path]:
        return [self._folder / part.file for part in self.parts(table, shard, only)]

    def save(self) -> None:
        """Wait for the files, and only then note what they were made from."""
        self._finish_writes([*self._writes])
        while self._unsaved:
            step = self._unsaved.pop()
            write_atomically(
                self._record(step), msgspec.json.encode(self._outputs[step]), durable=False
            )

    def _finish_writes(self, paths: list[Path]) -> None:
        for write in filter(None, map(self._writes.get, paths)):
            write.result()

    def _record(self, step: Step) -> Path:
        return self.workspace.cache / STEPS / f"{step.name}.json"

    def _stored(self, step: Step) -> dict[str, Output]:
        """A step's last outputs, unless a file of theirs has gone or been written over since."""
        outputs = read_cached(self._record(step), dict[str, Output]) or {}
        with suppress(OSError):
            noted = self._record(step).stat().st_mtime_ns
            parts = [part for output in outputs.values() for part in output.parts.values()]
            if all((self._folder / part.file).stat().st_mtime_ns <= noted for part in parts):
                return outputs
        return {}

    def _shards(self) -> list[str]:
        sharded = [table for table in self.stores.archived if table.ties]
        return sorted({shard for table in sharded for shard in self.stores.archive.files(table)})

    def _files(self, need: Input, shard: str) -> list[Path]:
        if self.catalog.writers(need.table):
            return self.paths(need.table, shard)
        files = self.stores.of(need.table).files(need.table)
        # `read_files` has a shard for each source. No name means every shard.
        wanted = need.source.name if need.source else shard if need.table.ties else ""
        return [path for its_shard, path in files.items() if wanted in ("", its_shard)]

    def _given(self, kind: type) -> object:
        return self.workspace.settings if kind is Settings else self.workspace.root

    def _versions(self, needs: list[Any], shard: str, *more: object) -> str:
        """A file's name is the hash of its content, so the names stand for the rows."""
        files = [path.name for n in needs if isinstance(n, Input) for path in self._files(n, shard)]
        return digest_of(
            [files, [repr(self._given(n)) for n in needs if isinstance(n, type)], more]
        )

    def _run(self, step: Step, shard: str, last: Output) -> dict[str, Part]:
        usable = last.parts if last.code == step.version else {}
        own = {table: usable.get(table.table) for table in step.writes}
        made: dict[Table, list[Row]] = {table: [] for table in step.outputs}
        for row in self._call(step.run, shard, own):
            if isinstance(row, Retry):
                self.unfinished.add(step)
                made[Notice].append(Notice(row.file, row.message))
            else:
                made[type(row)].append(row)
        made |= {table: merged_by_key(table, made[table]) for table in step.adds if table.key}
        return {
            table.table: self._store(table, rows, last.parts.get(table.table))
            for table, rows in made.items()
            if rows
        }

    def call(self, function: Callable[..., Any], shard: str) -> Any:
        """Give a function or an index its inputs, as for a step."""
        return self._call(function, shard, {})

    def _call(self, function: Callable[..., Any], shard: str, own: dict[Table, Part | None]) -> Any:
        """`own` is the last output of each table that the step writes and may read back."""

        def value(need: Any) -> object:
            if not isinstance(need, Input):
                return self._given(need) if need in (Settings, Path) else self._index(need, shard)
            if need.table in own:
                paths = [self._folder / part.file] if (part := own[need.table]) else []
            else:
                paths = self._files(need, shard)
            if need.form is Sql:
                self._finish_writes(paths)
                return Sql(parquet(need.table, paths, archived=need.table in self.stores.archived))
            rows = self._rows(need.table, paths)
            return list(rows) if need.form is list else rows

        return function(**{name: value(need) for name, need in parameters(function).items()})

    def _index(self, kind: type, shard: str) -> object:
        basis = self._versions(needs_of(kind), shard)
        if (kept := self._indexes.get(kind)) is None or kept[0] != basis:
            kept = self._indexes[kind] = basis, self.call(kind, shard)
        return kept[1]

    def _rows(self, table: Table, paths: list[Path]) -> Iterator[Row]:
        """Each step decodes rows of its own, so none can change another's."""
        for is_spooled, group in groupby(
            paths, lambda p: p.suffix == LINES or (p,) in self._spools
        ):
            for batch in [(path,) for path in group] if is_spooled else [tuple(group)]:
                if not (is_spooled or batch in self._spools):
                    relation = parquet(table, batch, archived=table in self.stores.archived)
                    self._spools[batch] = self.scratch.fetch(relation)
                try:
                    yield from decode_rows(table, self._spools.get(batch, batch[0]))
                except msgspec.ValidationError:  # its message may quote the row
                    raise failed_checks(
                        f"the table {table.table} has a row that is not valid"
                    ) from None

    def _store(self, table: Table, rows: list[Row], last: Part | None) -> Part:
        """A table that only steps read stays in JSON Lines, which spares two conversions."""
        lines, is_public = encode_rows(rows), table in self.catalog.tables
        content = digest_of(repr(columns(table)).encode() + lines)
        path = self._folder / f"{table.table}-{content}{'.parquet' if is_public else LINES}"
        if last and last.file == path.name:
            return last
        spool = self.scratch.file(lines)
        self._folder.mkdir(exist_ok=True)

        def write() -> None:
            aside = spool.with_suffix(".parquet")
            run(f"COPY (FROM {json_lines(table, spool)}) TO {literal(aside)} (FORMAT parquet)")
            aside.replace(path)

        if is_public:
            self._spools[path,], self._writes[path] = spool, self.scratch.start(write)
        else:
            spool.replace(path)
        times = [attrgetter(c.name) for c in columns(table) if c.sql_type == "TIMESTAMP"]
        return Part(path.name, len(rows), latest(*(latest(*map(time, rows)) for time in times)))


@contextmanager
def open_build(catalog: Catalog, workspace: Workspace) -> Iterator[Build]:
    cache = workspace.output_folder("assets")
    for link in filter(Path.is_symlink, cache.iterdir()):  # pruning would delete through it
        raise StoreError(f"{link} is a link. Remove it.")
    with open_scratch(cache) as scratch:
        build = Build(catalog, workspace, scratch)
        yield build
        build.save()
