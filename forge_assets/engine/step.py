"""How linking is declared: steps, and the catalog that lists them.

A step is a function that yields rows. Its parameters say what it reads:

- `list[Commit]` is a table's rows. `Iterable[Commit]` loads them only if they are iterated.
- `Sql[Commit]` is a table in the database, for a step that needs only a sum or a few columns.
- `Annotated[list[ReadFile], SOURCE]` is the files that one source has.
- `Settings` is the settings, and `Path` the project's root.
- Any other class is an index, built from the parameters of its `__init__` by these same rules.
  Steps share it, so it must not change once it is built.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Generic, NamedTuple, get_args, get_origin

from forge_assets.engine.source import Source
from forge_assets.engine.versions import code_version
from forge_assets.model.bookkeeping import Notice
from forge_assets.model.settings import Settings
from forge_assets.model.table import R, Row, Table
from forge_assets.store.database import Files
from forge_assets.store.files import digest_of
from forge_assets.store.workspace import Workspace

Rows = Iterable[Row]


class Retry(Notice):
    """A notice of a failure that may pass. The next refresh runs the step that yields it again."""


class Sql(str, Generic[R]):
    """SQL for a table's rows, to follow `FROM`. `store.database.select` runs a query."""


class Input(NamedTuple):
    """A table that a step reads. With a `source`, only that source's files."""

    table: Table
    form: type = list
    source: Source | None = None


@dataclass(frozen=True, eq=False)
class Step:
    run: Callable[..., Rows]
    publishes: tuple[Table, ...] = ()
    """Its tables in the snapshot. They are public."""
    writes: tuple[Table, ...] = ()
    """Its tables for other steps. If it reads one of them too, it gets its own last rows."""
    adds: tuple[Table, ...] = ()
    """The shared tables that it contributes to. Its rows that share a key are merged."""
    per_shard: bool = False
    """It runs for each shard of the transcripts that changed, and sees only that shard."""
    sees: Callable[..., object] | None = None
    """Sums up, for a shard, all that matters to it of some inputs that are not sharded.

    It takes inputs as a step does. While its answer stays the same, they may change freely.
    """
    group: str = ""
    """Its place in the lineage, if that is not its subject. Only `ingest` may run git."""
    library: str = ""
    """A package whose data it uses."""

    @property
    def name(self) -> str:
        return self.run.__name__

    @cached_property
    def outputs(self) -> tuple[Table, ...]:
        return (*self.publishes, *self.writes, *self.adds)

    @cached_property
    def needs(self) -> list[Any]:
        needs = dict.fromkeys([*needs_of(self.run), *(needs_of(self.sees) if self.sees else ())])
        return [n for n in needs if not (isinstance(n, Input) and n.table in self.writes)]

    @cached_property
    def reads(self) -> list[Input]:
        return [need for need in self.needs if isinstance(need, Input)]

    @cached_property
    def version(self) -> str:
        return digest_of(
            [code_version(self.run.__module__), self.library and version(self.library)]
        )


def step(**declared: Any) -> Callable[[Callable[..., Rows]], Step]:
    """Declare a step. The keywords are the fields of `Step`."""
    return lambda run: Step(run, **declared)


@cache
def parameters(function: Callable[..., Any]) -> dict[str, Any]:
    """What to pass for each parameter: an `Input`, or the class of the value."""
    hints = (vars(function)["__init__"] if isinstance(function, type) else function).__annotations__
    return {name: _need(hint) for name, hint in hints.items() if name != "return"}


def _need(hint: Any) -> Any:
    hint, source = get_args(hint) if get_origin(hint) is Annotated else (hint, None)
    if container := get_origin(hint):
        return Input(get_args(hint)[0], container, source)
    return hint


@cache
def needs_of(function: Callable[..., Any]) -> list[Any]:
    """The inputs, settings and root that a function depends on, through its indexes too."""
    needs = parameters(function).values()
    nested = ([n] if isinstance(n, Input) or n in (Settings, Path) else needs_of(n) for n in needs)
    return list(dict.fromkeys(need for group in nested for need in group))


@dataclass(frozen=True)
class Catalog:
    """Everything that a graph is built from."""

    sources: tuple[Source, ...]
    steps: tuple[Step, ...]
    shared: tuple[Table, ...]
    """The public tables that several steps add to."""
    export: Callable[[Workspace, Files], None]
    """Writes the graph for another tool. It is not given the shards' rows."""
    exported: str
    """The path of that file, from the root."""
    is_exported: Callable[[Workspace], bool]
    module: str
    """The module that lists it all. Its hash is the catalog's version."""
    after_refresh: Callable[["Catalog", Workspace, Callable[[str], None]], None]
    """Runs without the lock, even if nothing had changed. It warns, and does not raise."""

    @cached_property
    def tables(self) -> tuple[Table, ...]:
        """Every table of a snapshot."""
        return (*(table for step in self.steps for table in step.publishes), *self.shared)

    def is_sharded(self, table: Table) -> bool:
        return bool(table.ties) or any(step.per_shard for step in self.writers(table))

    def writers(self, table: Table) -> list[Step]:
        """In the order of their rows. A source's table has none."""
        return self._writers.get(table, [])

    @cached_property
    def _writers(self) -> dict[Table, list[Step]]:
        tables = {table for step in self.steps for table in step.outputs}
        return {table: [s for s in self.steps if table in s.outputs] for table in tables}

    @property
    def version(self) -> str:
        return code_version(self.module)
