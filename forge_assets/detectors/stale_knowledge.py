"""Work that still depends on a superseded decision, and contradictions that are still open."""

from collections.abc import Iterator

from forge_assets.delivery.tables import Phase, Slice
from forge_assets.detectors.base import detector
from forge_assets.detectors.evidence import listed, subject
from forge_assets.knowledge.standing import Standings
from forge_assets.knowledge.tables import Knowledge
from forge_assets.model.bookkeeping import StatusChange
from forge_assets.model.edges import Edge
from forge_assets.model.results import Finding
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

DEPENDENCY, CONTRADICTION = "superseded-dependency", "open-contradiction"

# A successor may build on what it replaces, and finished work depends on nothing any more.
_DEPENDENTS = """
WITH live AS (
    SELECT id, name FROM knowledge WHERE status IN ('accepted', 'proposed')
    UNION ALL SELECT id, name FROM phases WHERE status <> 'shipped' AND NOT retired
    UNION ALL SELECT id, name FROM slices WHERE status IN ('planned', 'failed')
)
SELECT k.id, k.name, k.title, list(live.id ORDER BY live.id) AS ids,
    list(live.name ORDER BY live.id) AS names,
    coalesce(greatest(max(e.occurred_at), max(c.occurred_at)), $end) AS since
FROM knowledge k JOIN edges e ON e.dst = k.id JOIN live ON live.id = e.src
LEFT JOIN status_changes c ON c.node_id = k.id AND c.status = 'superseded'
WHERE k.type = 'Decision' AND k.status = 'superseded'
    AND e.type IN ('depends_on', 'implements', 'derives_from')
    AND (e.src, e.dst) NOT IN (SELECT (src, dst) FROM edges WHERE type = 'supersedes')
GROUP BY k.id, k.name, k.title HAVING since <= $end
"""
_TITLES = "SELECT title FROM knowledge WHERE list_contains($ids, id) ORDER BY id"
_CLASHES = """
SELECT e.src, e.dst, e.type, coalesce(e.occurred_at, $end) AS since, k.title,
    coalesce(other.title, s.name, e.src) AS by
FROM edges e JOIN knowledge k ON k.id = e.dst
LEFT JOIN knowledge other ON other.id = e.src LEFT JOIN slices s ON s.id = e.src
WHERE e.type IN ('contradicts', 'violates') AND since <= $end AND CASE
    WHEN other.id IS NULL THEN since >= $start
    ELSE other.status = 'accepted' AND k.status = 'accepted'
END
QUALIFY row_number() OVER (PARTITION BY least(src, dst), greatest(src, dst) ORDER BY since, src) = 1
"""


@detector(DEPENDENCY, Knowledge, Edge, StatusChange, Phase, Slice)
def detect_dependencies(graph: Graph, window: Window) -> Iterator[Finding]:
    """Work that still depends on a superseded decision."""
    if not graph.rows("SELECT 1 FROM knowledge WHERE status = 'superseded' LIMIT 1"):
        return
    for row in graph.rows(_DEPENDENTS, end=window.end):
        current = Standings(graph).current(row["id"])
        titles = graph.rows(_TITLES, ids=current)
        successors = listed([f'"{node["title"]}"' for node in titles]) or "what replaced it"
        yield Finding(
            id=f"{DEPENDENCY}:{key_of(row['id'])}",
            detector=DEPENDENCY,
            severity="medium",
            title=f'The superseded "{one_line(row["title"], 80)}" is still relied on',
            detail=f"By {listed(row['names'])}.",
            evidence={"decision": row["id"], "dependents": row["ids"], "replacedBy": current},
            suggested_action=f"Check {listed(row['names'])} against {successors}.",
            nodes=[row["id"], *row["ids"]],
            last_seen=row["since"],
        )


@detector(CONTRADICTION, Knowledge, Edge, Slice)
def detect_contradictions(graph: Graph, window: Window) -> Iterator[Finding]:
    """A contradiction that is still open, or a rule that was broken."""
    if not graph.rows("SELECT 1 FROM edges WHERE type IN ('contradicts', 'violates') LIMIT 1"):
        return
    for row in graph.rows(_CLASHES, start=window.start, end=window.end):
        ends, both_stand = sorted((row["src"], row["dst"])), row["type"] == "contradicts"
        names = " ".join(end.rpartition("/")[2] for end in ends)
        yield Finding(
            id=f"{CONTRADICTION}:{subject(names, str(ends))}",
            detector=CONTRADICTION,
            severity="medium",
            title=f'"{one_line(row["by"], 80)}" {row["type"]} "{one_line(row["title"], 80)}"',
            detail="Both are in force." if both_stand else "The rule was in force at the time.",
            evidence={"relation": row["type"], "first": row["src"], "second": row["dst"]},
            suggested_action="Record which one holds, with `knowledge record --supersedes`."
            if both_stand
            else "Undo the change, or amend the rule.",
            nodes=ends,
            last_seen=row["since"],
        )
