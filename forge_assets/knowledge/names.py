"""Finds the node that a person means: by id, old id or short form."""

import re

from forge_assets.knowledge.sources.adr_words import record_number
from forge_assets.knowledge.tables import entity_id
from forge_assets.knowledge.technologies import technologies
from forge_assets.model.errors import UsageError, unknown_name
from forge_assets.model.paths import plan_name, posix, slice_key
from forge_assets.model.table import key_of, node_id, tables_by_node_type, type_of
from forge_assets.store.reader import Graph

_BY_ALIAS = "id IN (SELECT node_id FROM aliases WHERE {})"


def resolve(graph: Graph, text: str, node_type: str | None = None) -> str:
    """The id of the one node that fits, or an error that lists the candidates."""
    found = candidates(graph, text, node_type)
    if len(found) > 1:
        more = f" and {len(found) - 10} more" if len(found) > 10 else ""
        raise UsageError(f"{text!r} is ambiguous. It could be {', '.join(found[:10])}{more}.")
    if not found:
        table = tables_by_node_type(graph.tables)[node_type].table if node_type else "nodes"
        known = [row["name"] for row in graph.rows(f"SELECT name FROM {table} LIMIT 20000")]
        raise unknown_name((node_type or "node").lower(), text, known)
    return found[0]


def candidates(graph: Graph, text: str, node_type: str | None = None) -> list[str]:
    text = text.strip()
    tables = tables_by_node_type(graph.tables)
    if type_of(text) in tables and node_type in (None, type_of(text)):
        node_type, text = type_of(text), key_of(text)
    if node_type is None:
        exact = _ids(graph, "knowledge", "id = 'Decision:' || $text", text=posix(text))
        exact = exact or _ids(graph, "nodes", "lower(name) = lower($text)", text=text)
        for kind in ("Decision", "Phase", "Entity", "Slice", "File", "Commit", "Session", "Prompt"):
            exact = exact or candidates(graph, text, kind)
        return exact or _ids(graph, "knowledge", "lower(title) = lower($text)", text=text)
    table, full_id = tables[node_type].table, node_id(node_type, _spelt(text, node_type))
    by_name = "starts_with(id, $type) AND (lower(id) = lower($id) OR lower(name) = lower($text))"
    return (
        _ids(graph, table, "id = $id", id=full_id)
        or _ids(graph, table, _BY_ALIAS.format("alias = $id"), id=full_id)
        or _ids(graph, table, by_name, type=node_id(node_type, ""), id=full_id, text=text)
        or _by_short_form(graph, text, node_type)
    )


def _spelt(text: str, node_type: str) -> str:
    if node_type == "Entity":
        return text.lower()
    return posix(text) if node_type == "File" else plan_name(text) if node_type == "Phase" else text


def _by_short_form(graph: Graph, text: str, node_type: str) -> list[str]:
    if node_type == "Commit" and re.fullmatch(r"[0-9a-fA-F]{4,}", text):
        return _ids(graph, "commits", "starts_with(sha, lower($text))", text=text)
    if node_type in ("Session", "Prompt") and len(text) >= 6:
        table = tables_by_node_type(graph.tables)[node_type].table
        start = node_id(node_type, text).lower()
        return _ids(graph, table, "starts_with(lower(id), $start)", start=start)
    if node_type == "Decision" and (adr := re.fullmatch(r"(?i)(?:adr[-_ #]*)?0*(\d+)", text)):
        query = "SELECT id, name FROM knowledge WHERE type = 'Decision' AND origin = 'adr'"
        return sorted(r["id"] for r in graph.rows(query) if str(record_number(r["name"])) == adr[1])
    if node_type == "Entity" and (known := technologies().get(text.lower())):
        return _ids(graph, "knowledge", "id = $id", id=entity_id(known))
    if node_type == "File":
        return _ids(graph, "files", "ends_with(path, $tail)", tail=f"/{posix(text)}")
    if node_type == "Phase":  # `Phase-3` must fit neither Phase-31 nor Phase-3.1
        start = re.sub(r"(?i)^(?:phase[-_ ]*)?(?=\d)", "phase-", text).lower() + "-"
        old = "starts_with(lower(alias) || '-', 'phase:' || $start)"
        current = _ids(graph, "phases", "starts_with(lower(plan) || '-', $start)", start=start)
        return current or _ids(graph, "phases", _BY_ALIAS.format(old), start=start)
    if node_type == "Slice" and ":" in text:
        phase, _, number = text.rpartition(":")
        query = "SELECT id, number FROM slices WHERE list_contains($phases, phase_id) ORDER BY id"
        rows = graph.rows(query, phases=candidates(graph, phase, "Phase"))
        return [row["id"] for row in rows if slice_key(row["number"]) == slice_key(number)]
    return []


def _ids(graph: Graph, table: str, condition: str, **parameters: str) -> list[str]:
    rows = graph.rows(f"SELECT id FROM {table} WHERE {condition} ORDER BY id", **parameters)
    return [row["id"] for row in rows]
