"""Declare a table once, as a class. Its SQL, Arrow schema, checks and docs derive from that."""

import typing
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from operator import attrgetter
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, Union, get_args, get_origin

import msgspec


@dataclass(frozen=True)
class Between:
    """Marks the range of a number."""

    low: float
    high: float | None = None


@dataclass(frozen=True)
class KnownAt:
    """Marks an outcome: a view of the past hides it until the time in another column."""

    column: str


NAMES_NODE = object()
"""Marks a column that must hold the id of a node."""

DATED_STATUS = object()
"""Marks a status that a view of the past takes from `status_changes`."""

NodeId = Annotated[str, NAMES_NODE]
Count = Annotated[int, Between(0)]
Usd = Annotated[float, Between(0)]


class Row(msgspec.Struct, gc=False):
    """One row of a table. A string in a field's `Annotated` is that column's description."""

    table: ClassVar[str]
    key: ClassVar[tuple[str, ...]] = ()
    ties: ClassVar[tuple[str, ...]] = ()
    """For a table that is archived in shards: rows that share a value here share a shard."""

    def absorb(self, twin: Self) -> None:
        """Take in a later row with the same key. By default the first stands as it is."""


class Node(Row, kw_only=True):
    """A row that is a node of the graph. Its type is its class name, unless it has a `type`."""

    key: ClassVar[tuple[str, ...]] = ("id",)
    id: Annotated[str, "`Type:key`, stable across rebuilds and machines."]
    name: Annotated[str, "The short form that people see and type."]
    title: Annotated[str, "A one-line description."]
    occurred_at: Annotated[datetime | None, "When it first appeared, in UTC."]
    source: Annotated[str, "The file that it came from, or `git`."]

    @classmethod
    def id_of(cls, key: str) -> str:
        return node_id(cls.__name__, key)


Table = type[Row]
R = TypeVar("R", bound=Row)
T = TypeVar("T")
K = TypeVar("K")


def merged_by_key(table: type[R], rows: Iterable[R]) -> list[R]:
    """The first row with each key, after it has absorbed the later ones."""
    key, merged = attrgetter(*table.key), dict[object, R]()
    for row in rows:
        if (first := merged.setdefault(key(row), row)) is not row:
            first.absorb(row)
    return list(merged.values())


def grouped(items: Iterable[T], key: Callable[[T], K]) -> defaultdict[K, list[T]]:
    """The items with each key, in their order. Any other key has none."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def node_id(node_type: str, key: str) -> str:
    return f"{node_type}:{key}"


def type_of(node: str) -> str:
    return node.partition(":")[0]


def key_of(node: str) -> str:
    return node.partition(":")[2]


@dataclass(frozen=True)
class Column:
    name: str
    sql_type: str
    nullable: bool
    doc: str
    one_of: tuple[str, ...]
    between: Between | None
    known_at: str | None
    names_node: bool
    dated_status: bool


_SQL_TYPES = {
    str: "VARCHAR",
    int: "BIGINT",
    float: "DOUBLE",
    bool: "BOOLEAN",
    datetime: "TIMESTAMP",
}


@cache
def columns(table: type[msgspec.Struct]) -> tuple[Column, ...]:
    hints = typing.get_type_hints(table, include_extras=True)
    return tuple(_column(name, hints[name]) for name in hints if name in table.__struct_fields__)


def node_types(table: type[Node]) -> tuple[str, ...]:
    declared = [column.one_of for column in columns(table) if column.name == "type"]
    return declared[0] if declared else (table.__name__,)


def tables_by_node_type(tables: Iterable[Table]) -> dict[str, type[Node]]:
    return {name: t for t in tables if issubclass(t, Node) for name in node_types(t)}


def _column(name: str, hint: Any) -> Column:
    base, marks = _unwrap(hint)
    return Column(
        name=name,
        sql_type=_sql_type(base),
        nullable=NoneType in marks,
        doc=next((mark for mark in marks if isinstance(mark, str)), ""),
        one_of=get_args(base) if get_origin(base) is Literal else (),
        between=next((mark for mark in marks if isinstance(mark, Between)), None),
        known_at=next((mark.column for mark in marks if isinstance(mark, KnownAt)), None),
        names_node=NAMES_NODE in marks,
        dated_status=DATED_STATUS in marks,
    )


def _unwrap(hint: Any) -> tuple[Any, list[Any]]:
    """Split `Annotated[Usd | None, "doc"]` into `float` and everything said about it."""
    if get_origin(hint) not in (Annotated, Union, UnionType):
        return hint, []
    inner, *marks = get_args(hint)
    base, inner_marks = _unwrap(inner)
    return base, marks + inner_marks


def _sql_type(base: Any) -> str:
    if get_origin(base) is Literal:
        return "VARCHAR"
    if get_origin(base) is list:
        return _sql_type(_unwrap(get_args(base)[0])[0]) + "[]"
    if issubclass(base, msgspec.Struct):
        return "STRUCT(" + ", ".join(f'"{c.name}" {c.sql_type}' for c in columns(base)) + ")"
    return _SQL_TYPES[base]
