"""Phases that were started, are unfinished, and have made no progress lately."""

from datetime import datetime, timedelta

from forge_assets.delivery.tables import DONE_SLICE_STATUSES
from forge_assets.digest.context import Context, no_data
from forge_assets.model.results import Section, Values
from forge_assets.model.text import plural

ID, TITLE = "stalled-phases", "Stalled phases"

# A pass counts as progress even with no commit, since assisted runs never make one.
_STALLED = """
WITH progress AS (
    SELECT slice_id, occurred_at FROM executions WHERE status = 'passed'
    UNION ALL
    SELECT src, occurred_at FROM edges WHERE type = 'produced'
)
SELECT p.id, p.plan, p.name, p.started_at, p.slice_count,
    coalesce(max(progress.occurred_at), p.started_at) AS last_progress,
    count(DISTINCT s.id) FILTER (list_contains($done, s.status)) AS done,
    arg_min(s.number, s.position) FILTER (s.status = 'failed') AS failed_slice
FROM phases p LEFT JOIN slices s ON s.phase_id = p.id LEFT JOIN progress ON progress.slice_id = s.id
WHERE p.status = 'started' AND NOT p.retired
GROUP BY p.id, p.plan, p.name, p.started_at, p.slice_count
HAVING last_progress <= $before ORDER BY last_progress DESC, p.id
"""


def section(context: Context) -> Section:
    if not context.has_work:
        return no_data(ID, TITLE, "no runs or slice commits")
    hours, end = context.limits.stalled_hours, context.window.end
    rows = context.graph.rows(
        _STALLED, before=end - timedelta(hours=hours), done=DONE_SLICE_STATUSES
    )
    stalled_before = context.window.start - timedelta(hours=hours)
    items = context.visible([_item(row, end, stalled_before) for row in rows])
    summary = f"{plural(len(items), 'phase')} with no slice committed for {hours} hours."
    return Section(
        id=ID,
        title=TITLE,
        severity="info" if all(item["isUnchanged"] for item in items) else "warn",
        summary=summary if items else context.quiet(ID, "None."),
        items=items,
    )


def _item(row: Values, now: datetime, stalled_before: datetime) -> Values:
    age = (now - row["last_progress"]).days
    failed = f"; slice {row['failed_slice']} failed" if row["failed_slice"] else ""
    return {
        "id": f"{ID}:{row['plan']}",
        "text": f"{row['name']}: idle for {plural(age, 'day')}, {row['done']} of "
        f"{plural(row['slice_count'], 'slice')} done{failed}",
        "nodes": [row["id"]],
        "name": row["name"],
        "startDate": row["started_at"],
        "lastProgressAt": row["last_progress"],
        "ageDays": age,
        "slicesDone": row["done"],
        "slices": row["slice_count"],
        "isUnchanged": row["last_progress"] < stalled_before,
        "failedSlice": row["failed_slice"],
    }
