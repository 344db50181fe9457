"""Writes the delivery graph in the shape that Plan Forge reads. We never read it back."""

from forge_assets.code.tables import Commit, File
from forge_assets.delivery.tables import Bug, CostSample, Incident, Phase, Run, Slice
from forge_assets.engine.versions import code_version
from forge_assets.model.edges import Edge
from forge_assets.model.table import Node, Table, columns
from forge_assets.model.text import camel
from forge_assets.store.database import Files, literal, parquet, run
from forge_assets.store.files import digest_of, move_into_place, read_cached, remove, write_json
from forge_assets.store.workspace import Workspace

PATH = ".forge/graph/snapshot.json"
_NODES: tuple[type[Node], ...] = (Phase, Slice, Run, CostSample, Commit, File, Bug, Incident)
_TABLES: tuple[Table, ...] = (*_NODES, Edge)
_NOTE = "exported.json"
# Plan Forge filters time on these keys.
_TIME_KEYS: dict[type[Node], tuple[str, ...]] = {
    Commit: ("committedAt",),
    Run: ("startedAt",),
    Slice: ("occurredAt", "startedAt"),
}
# It filters edges on these names, so a link of one of these types takes the name that fits it.
_THEIR_EDGES = ("Phase→Slice", "Slice→Commit", "Commit→File", "Slice→Bug", "Run→Slice")
_THEIR_LINKS = ("contains", "produced", "touched", "found", "executed_by")


def is_written(workspace: Workspace) -> bool:
    return (workspace.root / PATH).exists() and (workspace.cache / _NOTE).exists()


def leave_snapshot_json(workspace: Workspace, _: Files) -> None:
    """Write nothing outside the cache, and leave the file to the next command that may."""
    remove(workspace.cache / _NOTE)


def write_snapshot_json(workspace: Workspace, files: Files) -> None:
    """Write the file, unless it exists and no table that it shows has changed."""
    tables = ", ".join(f"{t.table} AS (FROM {parquet(t, files[t])})" for t in _TABLES)
    basis, noted = digest_of([code_version(__name__), tables]), workspace.cache / _NOTE
    if (workspace.root / PATH).exists() and read_cached(noted, str) == basis:
        return
    types = tuple(table.__name__ for table in _NODES)
    nodes = " UNION ALL ".join(map(_node_query, _NODES))
    edges = f"""
        SELECT {{'from': tail, 'to': head, 'type': if(is_theirs, ends, type), 'rule': rule}} FROM (
            SELECT type, rule, if(type = 'executed_by', dst, src) AS tail,
                if(type = 'executed_by', src, dst) AS head,
                split_part(tail, ':', 1) || '→' || split_part(head, ':', 1) AS ends,
                type IN {_THEIR_LINKS} AND ends IN {_THEIR_EDGES} AS is_theirs
            FROM edges
            WHERE split_part(src, ':', 1) IN {types} AND split_part(dst, ':', 1) IN {types}
        ) ORDER BY tail, head, type"""
    graph = (
        f"WITH {tables} SELECT array(SELECT node FROM ({nodes})) AS nodes, array({edges}) AS edges"
    )
    aside = workspace.output_folder("graph") / ".snapshot.part"
    for stale in (aside, noted):
        remove(stale)
    try:
        run(f"COPY ({graph}) TO {literal(aside)} (FORMAT json)")
        move_into_place(aside, workspace.root / PATH)
    finally:
        remove(aside)
    write_json(noted, basis)


def _node_query(table: type[Node]) -> str:
    metadata = []
    for column in columns(table)[2:]:  # all but the id and the name
        keys = _TIME_KEYS.get(table) if column.name == "occurred_at" else None
        value = f'"{column.name}"'
        if column.sql_type == "TIMESTAMP":
            value = f"strftime({value}, '%Y-%m-%dT%H:%M:%S.%gZ')"
        metadata += [f"'{key}': {value}" for key in keys or [camel(column.name)]]
    # A file that only transcripts name stays private.
    only = "WHERE id IN (SELECT dst FROM edges WHERE type IN ('touched', 'affects'))"
    return (
        f"SELECT to_json({{'id': id, 'type': '{table.__name__}', 'name': name, "
        f"'metadata': {{{', '.join(metadata)}}}}}) AS node FROM {table.table} "
        + (only if table is File else "")
    )
