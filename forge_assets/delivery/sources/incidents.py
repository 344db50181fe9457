"""Reads incidents. Resolving one rewrites its line, which adds a version."""

from collections.abc import Iterator
from datetime import datetime

from forge_assets.delivery.sources.versions import Version, versioned
from forge_assets.engine.records import Record, each_record, required
from forge_assets.engine.source import Source, files_in


class IncidentVersion(Version):
    table = "incident_versions"
    key = ("incident_id", "captured_at", "resolved_at")
    incident_id: str
    captured_at: datetime
    resolved_at: datetime | None
    source: str
    description: str | None
    severity: str | None
    files: list[str]
    mttr_ms: int | None


def _incident(record: Record) -> Iterator[IncidentVersion]:
    yield IncidentVersion(
        required(record.name("id"), "id"),
        required(record.time("capturedAt", "timestamp", "createdAt"), "capturedAt"),
        record.time("resolvedAt"),
        record.file.name,
        description=record.text("description", "title", limit=2000),
        severity=record.word("severity"),
        files=record.paths("files"),
        mttr_ms=record.count("mttr"),
    )


SOURCE = Source(
    name="incidents",
    doc="Production incidents, with a version for their resolution.",
    tables=(IncidentVersion,),
    find=files_in(
        ".forge", {"incidents.jsonl": versioned(each_record(_incident, may_be_empty=True))}
    ),
    module=__name__,
)
