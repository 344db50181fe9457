"""Walks the graph along a path of typed edges. Names come from the schema; values are bound."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from forge_assets.catalog import TABLES
from forge_assets.knowledge.names import candidates, resolve
from forge_assets.model.edges import EDGE_ENDS, Edge
from forge_assets.model.errors import UsageError, unknown_name
from forge_assets.model.results import Rows
from forge_assets.model.table import Column, Table, columns, tables_by_node_type
from forge_assets.queries.conditions import Conditions
from forge_assets.queries.sql import DEFAULT_LIMIT, TIME_LIMIT_SECONDS, time_limit
from forge_assets.store.reader import Graph

MAX_STEPS = 8
MAX_REQUEST_BYTES = 100_000
_EDGE_ALIASES = {"touches": "touched", "raised": "found"}
_STEP = re.compile(r"\s*(\w+)\s*(<-|->)\s*(\w+)\s*")
_FIELD = re.compile(r"(\w+)(?:#(\d{1,2}))?\.(\w+)")
_EXAMPLE = '{"start": {"type": "Phase"}, "follow": ["contains->Slice"], "return": ["Slice.id"]}'


class Traversal(msgspec.Struct):
    start: dict[str, Any]
    follow: Annotated[list[str], msgspec.Meta(max_length=MAX_STEPS)] = []
    filter: dict[str, Any] = {}
    returned: list[str] = msgspec.field(default_factory=list, name="return")
    limit: Annotated[int, msgspec.Meta(ge=1, le=10**9)] = DEFAULT_LIMIT


@dataclass
class _Stop:
    """A node or an edge on the path, and its name in the SQL."""

    kind: str
    table: Table
    alias: str

    def sql(self, column: Column) -> str:
        return f'{self.alias}."{column.name}"'


def parse_traversal(request: str | dict[str, Any]) -> Traversal:
    try:
        text = (
            request.lstrip("\ufeff") if isinstance(request, str) else msgspec.json.encode(request)
        )
        if len(text) > MAX_REQUEST_BYTES:
            raise ValueError(f"it is over the limit of {MAX_REQUEST_BYTES:,} bytes")
        values = msgspec.json.decode(text, type=dict[str, Any])
        keys = Traversal.__struct_encode_fields__
        values = {_known("key", key, keys): value for key, value in values.items()}
        return msgspec.convert(values, Traversal, strict=False)
    except (ValueError, TypeError, RecursionError) as error:
        raise UsageError(f"The request is not valid: {error}. An example: {_EXAMPLE}") from None


def traverse(graph: Graph, request: Traversal) -> Rows:
    start = dict(request.start)
    if not isinstance(start.get("type"), str):
        raise UsageError(f"start needs a node type. An example: {_EXAMPLE}")
    path = _Path(start.pop("type"))
    for step in request.follow:
        path.follow(step)
    where = Conditions(graph.settings.zone)

    def require(stop: _Stop, column: Column, value: object) -> None:
        column, value = _by_id(graph, stop, column, value)
        where.add(stop.sql(column), column, value)

    for name, value in start.items():
        require(path.stops[0], _column(path.stops[0], name), value)
    for key, value in request.filter.items():
        require(*path.field(key), value)
    keys = [*dict.fromkeys(request.returned)] or [f"{path.end.kind}.id", f"{path.end.kind}.title"]
    selected = ", ".join(stop.sql(column) for stop, column in map(path.field, keys))
    sql = f"SELECT DISTINCT {selected} {path.sql()} AND {where.sql} ORDER BY ALL"
    with time_limit(graph, TIME_LIMIT_SECONDS):
        found = graph.rows(f"{sql} LIMIT {request.limit + 1}", **where.parameters)
    rows = [dict(zip(keys, row.values(), strict=True)) for row in found]
    why_empty = "Nothing matches the start, every step and the filter."
    return Rows.of(keys, rows, request.limit, why_empty)


def _by_id(graph: Graph, stop: _Stop, column: Column, value: object) -> tuple[Column, object]:
    """An id or a file's path may be a short form, or a name from before a rename."""
    names_node = column.name == "id" or (stop.kind, column.name) == ("File", "path")
    if not names_node or not isinstance(value, str) or stop.table is Edge:
        return column, value
    found = candidates(graph, value, stop.kind)
    node_id = resolve(graph, value, stop.kind) if len(found) > 1 else next(iter(found), "")
    return _column(stop, "id"), node_id


class _Path:
    def __init__(self, node_type: str) -> None:
        self.stops: list[_Stop] = []
        self._terms: list[str] = []
        self.end = self._node(node_type)

    def _node(self, typed: str, id_sql: str = "") -> _Stop:
        tables = tables_by_node_type(TABLES)
        kind = _known("node type", typed, tables)
        stop = _Stop(kind, tables[kind], f"t{len(self.stops)}")
        self.stops.append(stop)
        self._terms.append(f"starts_with({stop.alias}.id, '{kind}:')")  # types may share a table
        if id_sql:
            self._terms.append(f"{stop.alias}.id = {id_sql}")
        return stop

    def follow(self, step: str) -> None:
        parts = _STEP.fullmatch(step)
        if parts is None:
            raise UsageError(
                f"The step {step[:60]!r} is not like 'touched->File' or 'found<-Slice'."
            )
        kind = _known("edge", parts[1], [*EDGE_ENDS, *_EDGE_ALIASES])
        edge, here = _Stop(_EDGE_ALIASES.get(kind, kind), Edge, f"t{len(self.stops)}"), self.end
        self.stops.append(edge)
        near, far = ("src", "dst") if parts[2] == "->" else ("dst", "src")
        self.end = self._node(parts[3], f"{edge.alias}.{far}")
        options = _steps_from(here.kind)
        if f"{edge.kind}{parts[2]}{self.end.kind}" not in options:
            raise unknown_name(f"step from {here.kind}:", step, options)
        self._terms.append(f"{edge.alias}.type = '{edge.kind}'")
        self._terms.append(f"{edge.alias}.{near} = {here.alias}.id")

    def field(self, key: str) -> tuple[_Stop, Column]:
        """`File.path` is the last File on the path, and `File#1.path` the first."""
        parts = _FIELD.fullmatch(key.strip())
        if parts is None:
            raise UsageError(f"The field {key[:60]!r} is not like 'Bug.status'.")
        if parts[1].lower() == "phase":
            self._reach_phase()
        typed = _EDGE_ALIASES.get(parts[1].lower(), parts[1])
        kind = _known("type on this path:", typed, {stop.kind for stop in self.stops})
        stops = [stop for stop in self.stops if stop.kind == kind]
        if parts[2] and not 1 <= int(parts[2]) <= len(stops):
            raise UsageError(f"The path has no {kind}#{parts[2]}. They are counted from 1.")
        stop = stops[int(parts[2] or 0) - 1]
        return stop, _column(stop, parts[3])

    def _reach_phase(self) -> None:
        """A slice's or a run's phase is always within reach."""
        owned = [stop for stop in self.stops if "phase_id" in stop.table.__struct_fields__]
        if owned and all(stop.kind != "Phase" for stop in self.stops):
            self._node("Phase", f"{owned[-1].alias}.phase_id")

    def sql(self) -> str:
        tables = ", ".join(f"{stop.table.table} {stop.alias}" for stop in self.stops)
        return f"FROM {tables} WHERE {' AND '.join(self._terms)}"


def _steps_from(kind: str) -> list[str]:
    ends = [(edge, a, b) for edge, pairs in EDGE_ENDS.items() for a, b in pairs]
    forward = [f"{edge}->{b}" for edge, a, b in ends if a == kind]
    return forward + [f"{edge}<-{a}" for edge, a, b in ends if b == kind]


def _column(stop: _Stop, typed: str) -> Column:
    by_name = {column.name: column for column in columns(stop.table)}
    return by_name[_known(f"field of {stop.kind}:", typed, by_name)]


def _known(kind: str, typed: str, names: Iterable[str]) -> str:
    """The name as the schema spells it, whatever the case or underscores."""
    by_plain = {name.lower().replace("_", ""): name for name in names}
    if (plain := typed.lower().replace("_", "")) not in by_plain:
        raise unknown_name(kind, typed, by_plain.values())
    return by_plain[plain]
