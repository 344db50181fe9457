"""Phases that were started, are unfinished, and have made no progress lately."""

from datetime import timedelta

from forge_assets.delivery.tables import DONE_SLICE_STATUSES
from forge_assets.digest.context import Context, Report, no_data
from forge_assets.model.results import Values
from forge_assets.model.text import plural

ID, TITLE = "stalled-phases", "Stalled phases"

# A pass counts as progress even with no commit, since assisted runs never make one.
_STALLED = f"""
WITH progress AS (
    SELECT slice_id, occurred_at FROM executions WHERE status = 'passed'
    UNION ALL
    SELECT src, occurred_at FROM edges WHERE type = 'produced'
)
SELECT '{ID}:' || p.plan AS id, [p.id] AS nodes, p.name, p.started_at AS startDate,
    coalesce(max(progress.occurred_at), p.started_at) AS lastProgressAt,
    day($end - lastProgressAt) AS ageDays,
    count(DISTINCT s.id) FILTER (list_contains($done, s.status)) AS slicesDone,
    p.slice_count AS slices, lastProgressAt + $idle < $start AS isUnchanged,
    arg_min(s.number, s.position) FILTER (s.status = 'failed') AS failedSlice
FROM phases p LEFT JOIN slices s ON s.phase_id = p.id LEFT JOIN progress ON progress.slice_id = s.id
WHERE p.status = 'started' AND NOT p.retired
GROUP BY p.id, p.plan, p.name, p.started_at, p.slice_count
HAVING lastProgressAt + $idle <= $end ORDER BY lastProgressAt DESC, p.id
"""


def report(context: Context) -> Report:
    if not context.has_progress:
        return no_data("no runs or slice commits")
    hours = context.limits.stalled_hours
    rows = context.rows(_STALLED, idle=timedelta(hours=hours), done=DONE_SLICE_STATUSES)
    items = context.items(rows, _text)
    summary = f"{plural(len(items), 'phase')} with no slice committed for {hours} hours."
    is_news = not all(item["isUnchanged"] for item in items)
    return Report(summary, items, "warn" if is_news else "info", if_empty="None.")


def _text(phase: Values) -> str:
    done = f"{phase['slicesDone']} of {plural(phase['slices'], 'slice')} done"
    failed = f"; slice {phase['failedSlice']} failed" if phase["failedSlice"] else ""
    return f"{phase['name']}: idle for {plural(phase['ageDays'], 'day')}, {done}{failed}"
