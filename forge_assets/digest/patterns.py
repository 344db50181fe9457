"""The findings that no other section shows, new ones first."""

from forge_assets.agents.tables import Session
from forge_assets.delivery.tables import Execution
from forge_assets.digest.context import Context, no_data
from forge_assets.digest.cost_anomaly import top_finding
from forge_assets.model.results import Section
from forge_assets.model.text import plural

ID, TITLE = "patterns", "Recurring patterns"


def section(context: Context) -> Section:
    shown = top_finding(context)
    items = [item for item in context.findings if item is not shown]
    if not items and not context.graph.has(Execution) and not context.graph.has(Session):
        return no_data(ID, TITLE, "no runs")
    new = [item for item in items if item["isNew"]]
    urgent = any(item["severity"] == "high" for item in new)
    return Section(
        id=ID,
        title=TITLE,
        severity="alert" if urgent else "warn" if items else "info",
        summary=f"{plural(len(items), 'finding')}, {len(new)} new." if items else "None to show.",
        items=items,
    )
