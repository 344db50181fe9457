"""Every table of a snapshot."""

from functools import cache

from forge_assets.agents import tables as transcripts
from forge_assets.delivery import tables as delivery
from forge_assets.knowledge import tables as knowledge
from forge_assets.model import bookkeeping
from forge_assets.model.edges import EDGE_ENDS, Edge, grouped_ends
from forge_assets.model.results import Schema
from forge_assets.model.table import Node, Table, columns, node_types

TABLES: tuple[Table, ...] = (
    *delivery.TABLES,
    *transcripts.TABLES,
    *knowledge.TABLES,
    Edge,
    *bookkeeping.TABLES,
)
NODE_TABLES = tuple(table for table in TABLES if issubclass(table, Node))


@cache
def tables_by_node_type() -> dict[str, type[Node]]:
    return {name: table for table in NODE_TABLES for name in node_types(table)}


def describe_schema() -> Schema:
    return Schema(
        {name: table.table for name, table in tables_by_node_type().items()},
        {edge: [f"{a} -> {b}" for a, b in grouped_ends(edge)] for edge in EDGE_ENDS},
        {table.table: [column.name for column in columns(table)] for table in TABLES},
    )
