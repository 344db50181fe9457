"""Work that still depends on a superseded decision, and contradictions that are still open."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from forge_assets.detectors.base import detector
from forge_assets.detectors.evidence import listed, subject
from forge_assets.detectors.inputs import Records
from forge_assets.detectors.survey import LONG_AGO, Survey
from forge_assets.detectors.tables import occurrence
from forge_assets.engine.step import Rows
from forge_assets.knowledge.standing import Standings
from forge_assets.model.results import Finding
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line

DEPENDENCY, CONTRADICTION = "superseded-dependency", "open-contradiction"

_DEPENDENTS = """
SELECT e.src, e.dst, greatest(min(e.occurred_at), max(c.occurred_at)) AS since
FROM knowledge k JOIN stated_edges e ON e.dst = k.id
LEFT JOIN status_changes c ON c.node_id = k.id AND c.status = 'superseded'
WHERE k.type = 'Decision' AND k.status = 'superseded'
    AND e.type IN ('depends_on', 'implements', 'derives_from')
GROUP BY ALL ORDER BY ALL
"""
# Finished work depends on nothing any more.
_LIVE = """
SELECT id, name FROM knowledge WHERE status IN ('accepted', 'proposed')
UNION ALL SELECT id, name FROM phases WHERE status <> 'shipped' AND NOT retired
UNION ALL SELECT id, name FROM slices WHERE status IN ('planned', 'failed')
"""
_STATEMENTS = "SELECT id, title, status FROM knowledge"
_CLASHES = """
SELECT e.src, e.dst, e.type, e.occurred_at AS since, k.title,
    coalesce(other.title, s.name, e.src) AS by, other.id NOT NULL AS is_by_statement
FROM stated_edges e JOIN knowledge k ON k.id = e.dst
LEFT JOIN knowledge other ON other.id = e.src LEFT JOIN slices s ON s.id = e.src
WHERE e.type IN ('contradicts', 'violates')
QUALIFY row_number() OVER (
    PARTITION BY least(src, dst), greatest(src, dst) ORDER BY since, src, e.type
) = 1
ORDER BY ALL
"""


class _Clash(NamedTuple):
    src: str
    dst: str
    type: str
    since: datetime | None
    title: str
    by: str
    is_by_statement: bool


def find_dependents(records: Records) -> Rows:
    for row in records.rows(_DEPENDENTS):
        event = row["src"], row["src"], row["since"]
        yield occurrence(f"{DEPENDENCY}:{key_of(row['dst'])}", row["dst"], event)


@detector(DEPENDENCY, in_records=find_dependents)
def detect_dependencies(survey: Survey) -> Iterator[Finding]:
    """Work that still depends on a superseded decision."""
    if not (reaches := survey.reaches(DEPENDENCY, LONG_AGO)):
        return
    live = {row["id"]: row["name"] for row in survey.graph.rows(_LIVE)}
    titles = {row["id"]: row["title"] for row in survey.graph.rows(_STATEMENTS)}
    standings = Standings(survey.graph)
    for reach in reaches:
        decision, current = reach.cause, standings.current(reach.cause)
        # A successor may build on what it replaces.
        heirs = {edge.src for edge in standings.edges if edge.dst == decision}
        ids = sorted({*reach.node_ids} & live.keys() - heirs)
        if not ids or decision not in titles:
            continue
        names = listed([live[key] for key in ids])
        successors = listed([f'"{titles[key]}"' for key in current]) or "what replaced it"
        yield survey.reach_of(hit for hit in reach.hits if hit.node_id in ids).finding(
            f'The superseded "{one_line(titles[decision], 80)}" is still relied on',
            severity="medium",
            detail=f"By {names}.",
            evidence={"decision": decision, "dependents": ids, "replacedBy": current},
            suggested_action=f"Check {names} against {successors}.",
            nodes=[decision, *ids],
        )


def find_clashes(records: Records) -> Rows:
    for clash in records.rows_as(_Clash, _CLASHES):
        ends = sorted((clash.src, clash.dst))
        key = subject(" ".join(end.rpartition("/")[2] for end in ends), str(ends))
        event = clash.src, clash.type, clash.since
        yield occurrence(f"{CONTRADICTION}:{key}", clash.dst, event, clash)


@detector(CONTRADICTION, in_records=find_clashes)
def detect_contradictions(survey: Survey) -> Iterator[Finding]:
    """A contradiction that is still open, or a rule that was broken."""
    reaches = survey.reaches(CONTRADICTION, LONG_AGO)
    statements = survey.graph.rows(_STATEMENTS) if reaches else []
    in_force = {row["id"] for row in statements if row["status"] == "accepted"}
    for reach in reaches:
        [clash], is_recent = reach.details(_Clash), reach.hits[0].at >= survey.window.start
        ends, both_stand = sorted((clash.src, clash.dst)), clash.type == "contradicts"
        if in_force.issuperset(ends) if clash.is_by_statement else is_recent:
            yield reach.finding(
                f'"{one_line(clash.by, 80)}" {clash.type} "{one_line(clash.title, 80)}"',
                severity="medium",
                detail="Both are in force." if both_stand else "The rule was in force at the time.",
                evidence={"relation": clash.type, "first": clash.src, "second": clash.dst},
                suggested_action="Record which one holds, with `knowledge record --supersedes`."
                if both_stand
                else "Undo the change, or amend the rule.",
                nodes=ends,
            )
