"""Writes the delivery graph in the shape that Plan Forge reads. We never read it back."""

from collections.abc import Iterator
from contextlib import contextmanager

from forge_assets.catalog import NODE_TABLES
from forge_assets.code.tables import Commit, File
from forge_assets.delivery import tables as delivery
from forge_assets.graph.freshness import snapshot_json_path
from forge_assets.model.table import Node, columns
from forge_assets.model.text import camel
from forge_assets.store.database import Database, literal
from forge_assets.store.files import move_into_place, remove
from forge_assets.store.workspace import Workspace

# Plan Forge filters time on these keys.
_TIME_KEYS: dict[type[Node], str] = {Commit: "committedAt", delivery.Run: "startedAt"}


@contextmanager
def writing_snapshot_json(workspace: Workspace, database: Database) -> Iterator[None]:
    """Write the attached snapshot aside during the block, and keep it if the block succeeds."""
    tables = [table for table in NODE_TABLES if table in delivery.TABLES]
    types = ", ".join(literal(table.__name__) for table in tables)
    nodes = " UNION ALL ".join(map(_node_query, tables))
    edges = f"""
        SELECT {{'from': src, 'to': dst, 'type': type, 'rule': rule}} AS edge FROM edges
        WHERE split_part(src, ':', 1) IN ({types}) AND split_part(dst, ':', 1) IN ({types})"""
    aside = workspace.output_folder("graph") / ".snapshot.part"
    remove(aside)
    writing = database.start(
        f"""COPY (
            SELECT array(SELECT node FROM ({nodes})) AS nodes, array({edges}) AS edges
        ) TO {literal(aside)} (FORMAT json)"""
    )
    try:
        yield
        writing.result()
        move_into_place(aside, snapshot_json_path(workspace))
    finally:
        writing.exception()  # waits for it
        remove(aside)


def _node_query(table: type[Node]) -> str:
    metadata = []
    for column in columns(table)[2:]:  # all but the id and the name
        key = (
            _TIME_KEYS.get(table, "occurredAt")
            if column.name == "occurred_at"
            else camel(column.name)
        )
        value = f'"{column.name}"'
        if column.sql_type == "TIMESTAMP":
            value = f"strftime({value}, '%Y-%m-%dT%H:%M:%S.%gZ')"
        metadata.append(f"'{key}': {value}")
    # A file that only transcripts name stays private.
    only = "WHERE id IN (SELECT dst FROM edges WHERE type IN ('touched', 'affects'))"
    return (
        f"SELECT to_json({{'id': id, 'type': '{table.__name__}', 'name': name, "
        f"'metadata': {{{', '.join(metadata)}}}}}) AS node FROM {table.table} "
        + (only if table is File else "")
    )
