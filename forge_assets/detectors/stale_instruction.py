"""An instruction file that names a command or a path which fails, or which no longer exists."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from forge_assets.detectors.advice import reported
from forge_assets.detectors.base import detector
from forge_assets.detectors.causes import Cause
from forge_assets.detectors.command_recurrence import is_stale_instruction, traced
from forge_assets.detectors.evidence import listed, subject
from forge_assets.detectors.inputs import Records
from forge_assets.detectors.origins import Origin
from forge_assets.detectors.survey import LONG_AGO, Reach, Survey
from forge_assets.detectors.tables import occurrence
from forge_assets.engine.step import Rows
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural

NAME = "stale-instruction"
_DEAD = """
SELECT k.id, k.source, d.line, d.subject, moved_to, commit_id, r.occurred_at AS "at",
    k.occurred_at AS since
FROM dead_references r JOIN directives d USING (node_id, position) JOIN knowledge k
    ON k.id = node_id
QUALIFY row_number() OVER (PARTITION BY k.source, d.subject ORDER BY d.line DESC, k.id) = 1
ORDER BY k.source, d.line, d.subject
"""


class _Dead(NamedTuple):
    id: str
    source: str
    line: int
    subject: str
    moved_to: str | None
    commit_id: str
    at: datetime
    since: datetime | None


def find(records: Records) -> Rows:
    for path in records.rows_as(_Dead, _DEAD):
        key = f"{NAME}:{subject(path.source)}"
        yield occurrence(key, path.source, (path.id, path.subject, path.at), path)


@detector(NAME, in_records=find)
def detect(survey: Survey) -> Iterator[Finding]:
    failing, end = set(), survey.window.end
    for cause, origin in traced(survey):
        if origin and is_stale_instruction(cause, origin) and origin.given.subject not in failing:
            failing.add(origin.given.subject)
            yield _failing(cause, origin)
    for reach in survey.reaches(NAME, LONG_AGO):
        written = [hit for hit in reach.hits if (hit.read(_Dead).since or end) <= end]
        if unmet := [hit for hit in written if hit.event_id not in failing]:
            yield _gone(survey.reach_of(unmet))


def _failing(cause: Cause, origin: Origin) -> Finding:
    line = origin.given
    title = (
        f"{origin.place} names {line.subject}, which failed for agents {cause.reach.in_sessions}"
    )
    return reported(
        cause,
        title,
        origin,
        id=f"{NAME}:{subject(line.subject or '', line.path)}",
        public_title=title,
        detail=f'They got "{one_line(cause.quote, 200)}".',
        evidence={"file": line.path, "line": line.line, "subject": line.subject},
        nodes=[line.node_id],
    )


def _gone(reach: Reach) -> Finding:
    paths = sorted(reach.details(_Dead), key=lambda path: (path.line, path.subject))
    first, source = paths[0], reach.cause
    more = f", and {plural(len(paths) - 1, 'more such path')}" if paths[1:] else ""
    fates = [
        f"line {p.line}: {p.subject} " + (f"is now {p.moved_to}" if p.moved_to else "is gone")
        for p in paths
    ]
    return reach.finding(
        f"{source}:{first.line} names {first.subject}, which no longer exists{more}",
        severity="medium" if len(paths) > 2 else "low",
        detail=f"At {listed(fates, 5)}.",
        evidence={
            "file": source,
            "line": first.line,
            "subject": first.subject,
            "paths": [
                {"id": p.id, "line": p.line, "path": p.subject, "movedTo": p.moved_to}
                for p in paths
            ],
        },
        suggested_action=f"Bring {source} up to date, before an agent goes looking.",
        nodes=list(dict.fromkeys([*(p.id for p in paths), *(p.commit_id for p in paths)])),
        first_seen=reach.hits[0].at,
    )
