"""Every table of a snapshot."""

from forge_assets.model import bookkeeping, delivery, knowledge, transcripts
from forge_assets.model.edges import Edge
from forge_assets.model.table import Node, Table, node_types

TABLES: tuple[Table, ...] = (
    *delivery.TABLES,
    *transcripts.TABLES,
    *knowledge.TABLES,
    Edge,
    *bookkeeping.TABLES,
)
NODE_TABLES = tuple(table for table in TABLES if issubclass(table, Node))


def tables_by_node_type() -> dict[str, type[Node]]:
    return {name: table for table in NODE_TABLES for name in node_types(table)}
