"""What is this thing, and what is it linked to? Every node has a page."""

from collections.abc import Callable

from forge_assets.knowledge.names import resolve
from forge_assets.model.results import Values
from forge_assets.model.table import key_of, tables_by_node_type, type_of
from forge_assets.model.text import printable
from forge_assets.queries.paths import Place
from forge_assets.queries.prompts import told_prompts
from forge_assets.store.reader import Graph
from forge_assets.web.pages import plans
from forge_assets.web.pages.code import story_of, tracked_files
from forge_assets.web.pages.decisions import standings
from forge_assets.web.pages.sessions import all_sessions, session
from forge_assets.web.picture import layout
from forge_assets.web.site import Page, Query, Site
from forge_assets.web.words import relation

MAX_PER_KIND, MAX_IF_ASKED = 12, 2000
_LINKS = """
WITH near AS (
    SELECT *, count(*) OVER (PARTITION BY relation, outward, split_part(id, ':', 1)) AS of_kind
    FROM (
        SELECT dst AS id, true AS outward, * EXCLUDE type, type AS relation
        FROM edges WHERE src = $id
        UNION ALL SELECT src, false, * EXCLUDE type, type FROM edges WHERE dst = $id
    ) QUALIFY row_number() OVER (
        PARTITION BY relation, outward, split_part(id, ':', 1) ORDER BY occurred_at DESC, id
    ) <= $most
)
SELECT near.*, n.type, n.title, start.status AS start_status
FROM near JOIN nodes n USING (id) LEFT JOIN knowledge start ON start.id = near.src
WHERE n.type <> 'CostSample' ORDER BY relation, outward, n.type, near.occurred_at DESC, near.id
"""
_COMMANDS = "FROM commands WHERE call_id = $id ORDER BY position"
_REFUSAL = """
SELECT coalesce(reason, p.text) AS reason FROM refusals LEFT JOIN prompts p ON p.id = next_prompt_id
WHERE call_id = $id
"""


def _file(site: Site, node: Values) -> Values:
    story = story_of(site, Place(node["path"]), 8)
    return {"story": story, "is_tracked": node["path"] in tracked_files(site)}


def _commit(site: Site, node: Values) -> Values:
    if node["stub"]:  # a log names it, but git does not have it
        return {}
    return {"story": story_of(site, Place(key_of(node["id"])), 20)}


def _prompt(site: Site, node: Values) -> Values:
    return {"told": site.read(lambda graph: told_prompts(graph, [node["id"]]))[node["id"]]}


def _call(site: Site, node: Values) -> Values:
    return {
        "commands": site.rows(_COMMANDS, id=node["id"]),
        "refusals": site.rows(_REFUSAL, id=node["id"]),
        "session": all_sessions(site).get(node["session_id"]),
    }


_PARTICULARS: dict[str, tuple[str, Callable[[Site, Values], Values]]] = {
    "File": ("file", _file),
    "Commit": ("commit", _commit),
    "Prompt": ("prompt", _prompt),
    "ToolCall": ("call", _call),
    "Slice": ("slice", plans.slice_values),
    "Run": ("run", plans.run_values),
    "Phase": ("plan", plans.plan_values),
}


def node(site: Site, query: Query) -> Page:
    found = site.read(lambda graph: _row_of(graph, printable(query.get("id", ""))))
    if found["type"] == "Session":
        return session(site, found)
    most = MAX_IF_ASKED if query.get("all") else MAX_PER_KIND
    near = site.rows(_LINKS, id=found["id"], most=most)
    links = [link | {"words": relation(link)} for link in near]
    template, particulars = _PARTICULARS.get(found["type"], ("other", _statement))
    values = {"node": found, "links": links, "most": most, "picture": layout(links)}
    return Page(f"nodes/{template}", values | particulars(site, found))


def _statement(site: Site, node: Values) -> Values:
    return {
        "statement": standings(site).get(node["id"]),
        "is_tracked": node["source"] in tracked_files(site),
    }


def _row_of(graph: Graph, typed: str) -> Values:
    node_id = resolve(graph, typed)
    table = tables_by_node_type(graph.tables)[type_of(node_id)].table
    [row] = graph.rows(f"FROM {table} WHERE id = $id", id=node_id)
    return row | {"type": type_of(node_id)}
