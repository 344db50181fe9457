"""What the dashboard shows: a node among its neighbours, a search by name, and series to plot."""

import json
from datetime import datetime, timedelta
from typing import TypedDict, cast

from forge_assets.knowledge.names import resolve
from forge_assets.model.results import Values
from forge_assets.queries.trials import TRIALS
from forge_assets.store.reader import Graph

MAX_PER_KIND = 12

_NEIGHBOURS = f"""
WITH near AS (
    SELECT *, count(*) OVER (PARTITION BY relation, outward, split_part(id, ':', 1)) AS of_kind
    FROM (
        SELECT dst AS id, type AS relation, true AS outward, rule, confidence, occurred_at
        FROM edges WHERE src = $id
        UNION ALL SELECT src, type, false, rule, confidence, occurred_at FROM edges WHERE dst = $id
    ) QUALIFY row_number() OVER (
        PARTITION BY relation, outward, split_part(id, ':', 1) ORDER BY occurred_at DESC, id
    ) <= {MAX_PER_KIND}
)
SELECT near.*, n.type, n.name, n.title FROM near JOIN nodes n USING (id)
ORDER BY n.type, relation, outward, near.occurred_at DESC, id
"""
_SEARCH = """
SELECT id, type, name, title, occurred_at FROM nodes
WHERE contains(lower(name || ' ' || title), lower($text)) AND type NOT IN ('CostSample', 'ToolCall')
QUALIFY row_number() OVER (PARTITION BY type ORDER BY occurred_at DESC, id) <= 8
ORDER BY lower(name) <> lower($text), type <> 'File', type, occurred_at DESC, id
"""
_COSTS = """
SELECT * FROM (
    SELECT r.occurred_at AS "at", p.name AS phase, cost_usd / slices_run AS cost,
        median(cost_usd / slices_run) OVER (
            ORDER BY r.occurred_at RANGE BETWEEN to_days($days) PRECEDING AND CURRENT ROW
        ) AS median
    FROM runs r JOIN phases p ON p.id = r.phase_id WHERE cost_usd > 0 AND slices_run > 0
) WHERE "at" >= $start ORDER BY "at"
"""
_FAILURE_RATES = f"""
SELECT model, complexity, avg(failed::INT) AS rate, count(*) AS samples
FROM {TRIALS} WHERE complexity IS NOT NULL GROUP BY ALL ORDER BY ALL
"""


class Found(TypedDict):
    id: str
    type: str
    name: str
    title: str
    occurred_at: datetime | None


class NodeView(Found):
    source: str
    props: dict[str, object]


class Neighbour(Found):
    """A node, the edge that leads to it, and how many neighbours are of the same kind."""

    relation: str
    outward: bool
    rule: str
    confidence: float
    of_kind: int


class Trends(TypedDict):
    """The rows of each plot."""

    costs: list[Values]
    failureRates: list[Values]
    hotFiles: list[Values]


def node_view(graph: Graph, typed: str) -> tuple[NodeView, list[Neighbour]]:
    node_id = resolve(graph, typed)
    [node] = graph.rows("FROM nodes WHERE id = $id", id=node_id)
    node["props"] = json.loads(node["props"])
    return cast(NodeView, node), cast(list[Neighbour], graph.rows(_NEIGHBOURS, id=node_id))


def find_nodes(graph: Graph, text: str) -> list[Found]:
    return cast(list[Found], graph.rows(_SEARCH, text=text))


def trends(graph: Graph, hot_files: list[Values]) -> Trends:
    limits = graph.settings.detectors
    start = graph.as_of - timedelta(days=limits.model_lookback_days)
    costs = graph.rows(_COSTS, start=start, days=limits.cost_baseline_days)
    return Trends(
        costs=costs, failureRates=graph.rows(_FAILURE_RATES, start=start), hotFiles=hot_files
    )
