"""Incidents, the files that they affect, and the bugs that caused them."""

from collections import defaultdict
from datetime import datetime
from typing import Annotated

from forge_assets.code.files import FileMention, FileNames
from forge_assets.delivery.sources.incidents import SOURCE, IncidentVersion
from forge_assets.delivery.sources.versions import held_marks, standing
from forge_assets.delivery.steps.bug_links import BugFinder
from forge_assets.delivery.steps.bugs import LinkedBug, affected
from forge_assets.delivery.tables import RESOLVED_BUG_STATUSES, Incident
from forge_assets.engine.source import ReadFile
from forge_assets.engine.step import Rows, step
from forge_assets.model.bookkeeping import Notice, Reject, StatusChange, statuses
from forge_assets.model.edges import Edge, link
from forge_assets.model.table import grouped
from forge_assets.model.text import one_line


@step(publishes=(Incident,), adds=(Edge, FileMention, StatusChange, Reject, Notice))
def incidents(
    records: list[IncidentVersion],
    files: Annotated[list[ReadFile], SOURCE],
    bugs: list[LinkedBug],
    names: FileNames,
) -> Rows:
    finder, held = BugFinder(bugs), held_marks(files)
    by_file: dict[str, list[LinkedBug]] = defaultdict(list)
    for bug in bugs:
        for file_id in bug.file_ids:
            by_file[file_id].append(bug)
    for incident_id, seen in grouped(records, lambda version: version.incident_id).items():
        versions = standing(seen, held)
        at = versions[0].captured_at
        if versions[-1].captured_at != at and versions[-1].mark in held:
            yield Reject(versions[-1].source, None, f"two incidents have the id {incident_id}")
        same = [version for version in versions if version.captured_at == at]
        incident = max(same, key=lambda v: (v.resolved_at is not None, v.resolved_at))
        node = Incident(
            id=Incident.id_of(incident_id),
            name=incident_id,
            title=one_line(incident.description or incident_id),
            occurred_at=at,
            source=incident.source,
            status="resolved" if incident.resolved_at else "open",
            severity=incident.severity,
            resolved_at=incident.resolved_at,
            mttr_ms=incident.mttr_ms,
        )
        affects = list(affected(node, incident.files, names))
        yield from (node, *affects)
        yield from statuses(node.id, [(None, "open"), (node.resolved_at, node.status)])
        named = list(finder.named_in(incident.description or ""))
        for bug in named:
            both_known_at = max(at, bug.version.discovered_at)
            yield link(bug.node.id, "found", node.id, both_known_at, "description")
        # If it names no bug, any that was open in one of its files may be the cause.
        file_ids = [] if named else [row.dst for row in affects if isinstance(row, Edge)]
        for bug in (bug for file_id in file_ids for bug in by_file[file_id] if _was_open(bug, at)):
            yield link(bug.node.id, "found", node.id, at, "shared-file", 0.4)


def _was_open(bug: LinkedBug, at: datetime) -> bool:
    closed = bug.node.status in RESOLVED_BUG_STATUSES and (bug.node.resolved_at or at) <= at
    return bug.version.discovered_at <= at and not closed
