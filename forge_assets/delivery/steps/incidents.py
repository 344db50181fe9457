"""Incidents, and the files that they affect."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from forge_assets.delivery.sources.incidents import IncidentVersion
from forge_assets.delivery.steps.bugs import link_affected
from forge_assets.delivery.steps.outline import Catalog
from forge_assets.delivery.tables import Incident
from forge_assets.model.text import one_line


@dataclass(frozen=True)
class LinkedIncident:
    node: Incident
    version: IncidentVersion
    file_ids: set[str]


def link_incidents(catalog: Catalog) -> Iterator[LinkedIncident]:
    graph = catalog.graph
    by_id: dict[str, list[IncidentVersion]] = defaultdict(list)
    for version in graph.read(IncidentVersion):
        by_id[version.incident_id].append(version)
    for incident_id, versions in by_id.items():
        at = versions[0].captured_at
        if versions[-1].captured_at != at:
            graph.reject(versions[-1].source, f"two incidents have the id {incident_id}")
        same = [version for version in versions if version.captured_at == at]
        incident = max(same, key=lambda v: (v.resolved_at is not None, v.resolved_at))
        node = Incident(
            id=f"Incident:{incident_id}",
            name=incident_id,
            title=one_line(incident.description or incident_id),
            occurred_at=at,
            source=incident.source,
            status="resolved" if incident.resolved_at else "open",
            severity=incident.severity,
            resolved_at=incident.resolved_at,
            mttr_ms=incident.mttr_ms,
        )
        graph.statuses(graph.add(node).id, [(None, "open"), (node.resolved_at, node.status)])
        file_ids = link_affected(catalog, node.id, incident.files, at, incident.source)
        yield LinkedIncident(node, incident, file_ids)
