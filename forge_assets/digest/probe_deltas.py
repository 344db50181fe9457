"""Models that became available or unavailable in the window."""

from forge_assets.delivery.tables import ModelProbe
from forge_assets.digest.context import Context, no_data
from forge_assets.model.results import Section, Values
from forge_assets.model.text import plural

ID, TITLE = "probe-deltas", "Model availability"

# A probe may cover only some models, so each is compared with its own last probe.
_LATEST_PROBES = """
SELECT model, available, reason, occurred_at, changed FROM (
    SELECT *, available <> lag(available) OVER (PARTITION BY model ORDER BY occurred_at) AS changed
    FROM model_probes
)
WHERE occurred_at BETWEEN $start AND $end
QUALIFY row_number() OVER (PARTITION BY model ORDER BY changed DESC, occurred_at DESC) = 1
ORDER BY available, model
"""


def section(context: Context) -> Section:
    rows = context.graph.rows(_LATEST_PROBES, start=context.window.start, end=context.window.end)
    if not rows:
        when = " in this period" if context.graph.has(ModelProbe) else ""
        return no_data(ID, TITLE, f"no model probes{when}")
    items = context.visible([_item(row) for row in rows if row["changed"]])
    return Section(
        id=ID,
        title=TITLE,
        severity="warn" if any(item["status"] == "unavailable" for item in items) else "info",
        summary=f"{plural(len(items), 'model')} changed."
        if items
        else context.quiet(ID, "No change."),
        items=items,
    )


def _item(row: Values) -> Values:
    status = "available" if row["available"] else "unavailable"
    why = f" ({row['reason']})" if row["reason"] and not row["available"] else ""
    return {
        "id": f"{ID}:{row['model']}",
        "text": f"{row['model']} became {status}{why}",
        "model": row["model"],
        "status": status,
        "reason": row["reason"],
        "at": row["occurred_at"],
    }
