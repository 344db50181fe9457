"""Counts of nodes and edges, and the list of rejects."""

from forge_assets.catalog import TABLES
from forge_assets.model.edges import EDGE_ENDS, grouped_ends
from forge_assets.model.results import Rows, Schema, Stats
from forge_assets.model.table import columns, tables_by_node_type
from forge_assets.store.reader import Graph


def graph_stats(graph: Graph) -> Stats:
    def counts(table: str) -> dict[str, int]:
        rows = graph.rows(f"SELECT type, count(*) AS n FROM {table} GROUP BY ALL ORDER BY type")
        return {row["type"]: row["n"] for row in rows}

    return Stats(graph.snapshot.built_at, counts("nodes"), counts("edges"), graph.snapshot.rejects)


def list_rejects(graph: Graph) -> Rows:
    rows = graph.rows("SELECT * EXCLUDE (is_about_a_field) FROM rejects ORDER BY file, line, cause")
    return Rows(columns=graph.column_names(), rows=rows, note=None if rows else "No rejects.")


def describe_schema() -> Schema:
    return Schema(
        {name: table.table for name, table in tables_by_node_type(TABLES).items()},
        {edge: [f"{a} -> {b}" for a, b in grouped_ends(edge)] for edge in EDGE_ENDS},
        {table.table: [column.name for column in columns(table)] for table in TABLES},
    )
