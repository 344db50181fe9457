"""Bugs and self-repair issues that have been unresolved for too long.

Plan Forge never logs the closing of a self-repair issue, so its state is unknown.
"""

from datetime import datetime, timedelta

from forge_assets.delivery.tables import Bug, MetaBug
from forge_assets.digest.context import Context, no_data
from forge_assets.model.results import Section, Values
from forge_assets.model.text import plural
from forge_assets.queries.why import NOT_OPEN

ID, TITLE = "aging-bugs", "Aging bugs"

_AGING = """
SELECT id AS node, name, title, severity, status, occurred_at, NULL AS url FROM bugs
WHERE occurred_at < $before AND NOT list_contains($not_open, status)
UNION ALL
SELECT NULL, id, title, severity, 'unknown', occurred_at, url FROM meta_bugs
WHERE occurred_at < $before
ORDER BY occurred_at, name
"""


def section(context: Context) -> Section:
    graph, days, end = context.graph, context.limits.bug_age_days, context.window.end
    rows = graph.rows(_AGING, before=end - timedelta(days=days), not_open=[*NOT_OPEN])
    if not rows and not graph.has(Bug) and not graph.has(MetaBug):
        return no_data(ID, TITLE, "no bug records")
    aged_before = context.window.start - timedelta(days=days)
    items = context.visible([_item(row, end, aged_before) for row in rows])
    items.sort(key=lambda item: item["stateUnknown"])
    unknown = sum(item["stateUnknown"] for item in items)
    summary = f"{plural(len(items) - unknown, 'bug')} unresolved for over {days} days"
    if unknown:
        summary += f", and {plural(unknown, 'self-repair issue')} whose state is unknown"
    newly = [item for item in items if not item["isUnchanged"]]
    critical = any(item["severity"] == "critical" and not item["stateUnknown"] for item in newly)
    return Section(
        id=ID,
        title=TITLE,
        severity="alert" if critical else "warn" if newly else "info",
        summary=f"{summary}." if items else context.quiet(ID, f"None older than {days} days."),
        items=items,
    )


def _item(row: Values, now: datetime, aged_before: datetime) -> Values:
    age, unknown = (now - row["occurred_at"]).days, row["node"] is None
    facts = [plural(age, "day"), row["severity"], "state unknown" if unknown else row["status"]]
    return {
        "id": f"{ID}:{row['name']}",
        "text": f"{row['name']}: {row['title']} ({', '.join(filter(None, facts))})",
        "nodes": [] if unknown else [row["node"]],
        "bugId": row["name"],
        "title": row["title"],
        "ageDays": age,
        "severity": row["severity"],
        "status": row["status"],
        "stateUnknown": unknown,
        "isUnchanged": row["occurred_at"] < aged_before,
        "url": row["url"],
    }
