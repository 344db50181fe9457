"""Bugs and self-repair issues that have been unresolved for too long.

Plan Forge never logs the closing of a self-repair issue, so its state is unknown.
"""

from datetime import timedelta

from forge_assets.delivery.tables import Bug, MetaBug
from forge_assets.digest.context import Context, Report, no_data
from forge_assets.model.results import Urgency, Values
from forge_assets.model.text import plural
from forge_assets.queries.why import NOT_OPEN

ID, TITLE = "aging-bugs", "Aging bugs"

_AGING = f"""
SELECT '{ID}:' || name AS id, nodes, name AS bugId, title, day($end - occurred_at) AS ageDays,
    severity, status, nodes = [] AS stateUnknown, occurred_at + $age < $start AS isUnchanged, url
FROM (
    SELECT [id] AS nodes, name, title, severity, status, occurred_at, NULL AS url FROM bugs
    WHERE NOT list_contains($not_open, status)
    UNION ALL SELECT [], id, title, severity, 'unknown', occurred_at, url FROM meta_bugs
) WHERE occurred_at + $age < $end ORDER BY stateUnknown, occurred_at, name
"""


def report(context: Context) -> Report:
    graph, days = context.graph, context.limits.bug_age_days
    rows = context.rows(_AGING, age=timedelta(days=days), not_open=[*NOT_OPEN])
    if not rows and not graph.has(Bug) and not graph.has(MetaBug):
        return no_data("no bug records")
    items = context.items(rows, _text)
    unknown = sum(item["stateUnknown"] for item in items)
    summary = f"{plural(len(items) - unknown, 'bug')} unresolved for over {days} days"
    if unknown:
        summary += f", and {plural(unknown, 'self-repair issue')} whose state is unknown"
    newly = [item for item in items if not item["isUnchanged"]]
    critical = any(item["severity"] == "critical" and not item["stateUnknown"] for item in newly)
    severity: Urgency = "alert" if critical else "warn" if newly else "info"
    return Report(f"{summary}.", items, severity, if_empty=f"None older than {days} days.")


def _text(bug: Values) -> str:
    status = "state unknown" if bug["stateUnknown"] else bug["status"]
    facts = [plural(bug["ageDays"], "day"), bug["severity"], status]
    return f"{bug['bugId']}: {bug['title']} ({', '.join(filter(None, facts))})"
