"""The findings that no other section shows, those that changed first."""

from collections import Counter
from datetime import timedelta

from forge_assets.delivery.tables import Execution
from forge_assets.digest.context import Context, Report, no_data
from forge_assets.digest.cost_anomaly import top_finding
from forge_assets.digest.findings import span_of, urgency

ID, TITLE = "patterns", "Recurring patterns"


def report(context: Context) -> Report:
    shown = top_finding(context)
    items = [item for item in context.findings if item is not shown]
    if not items and not context.graph.has(Execution) and not context.has_sessions:
        return no_data("no runs or sessions")
    counts = Counter(item["change"] or "unchanged" for item in items)
    summary = ", ".join(f"{count} {change}" for change, count in counts.items())
    days = round(span_of(context.window) / timedelta(days=1))
    summary = f"{summary}, counted over {days} days." if items else "None to show."
    return Report(summary, items, urgency(items))
