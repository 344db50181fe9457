"""Models that became available or unavailable in the window."""

from forge_assets.delivery.tables import ModelProbe
from forge_assets.digest.context import Context, Report, no_data
from forge_assets.model.results import Values
from forge_assets.model.text import plural

ID, TITLE = "probe-deltas", "Model availability"

# A probe may cover only some models, so each is compared with its own last probe.
_LATEST_PROBES = f"""
SELECT '{ID}:' || model AS id, model, if(available, 'available', 'unavailable') AS status, reason,
    occurred_at AS "at", changed
FROM (
    SELECT *, available <> lag(available) OVER (PARTITION BY model ORDER BY occurred_at) AS changed
    FROM model_probes
)
WHERE occurred_at BETWEEN $start AND $end
QUALIFY row_number() OVER (PARTITION BY model ORDER BY changed DESC, occurred_at DESC) = 1
ORDER BY available, model
"""


def report(context: Context) -> Report:
    rows = context.rows(_LATEST_PROBES)
    if not rows:
        when = " in this period" if context.graph.has(ModelProbe) else ""
        return no_data(f"no model probes{when}")
    items = context.items([row for row in rows if row.pop("changed")], _text)
    is_bad = any(item["status"] == "unavailable" for item in items)
    summary = f"{plural(len(items), 'model')} changed."
    return Report(summary, items, "warn" if is_bad else "info", if_empty="No change.")


def _text(probe: Values) -> str:
    why = f" ({probe['reason']})" if probe["reason"] and probe["status"] == "unavailable" else ""
    return f"{probe['model']} became {probe['status']}{why}"
