"""Findings as digest items, and how urgent they make a section."""

from collections.abc import Collection
from datetime import timedelta

from forge_assets.detectors import findings_in
from forge_assets.detectors.base import FINDINGS_SPAN
from forge_assets.detectors.course import USUAL_HARM
from forge_assets.model.results import Finding, Urgency, Values
from forge_assets.model.text import one_line
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

CHANGES = ("new", "worse", "stopped", None)
BAD_NEWS = ("new", "worse")
_HARM_GROWTH = 1.5


def span_of(window: Window) -> timedelta:
    return max(FINDINGS_SPAN, window.end - window.start)


def finding_items(graph: Graph, window: Window, hidden: Collection[str]) -> list[Values]:
    """Those of the 30 days up to the window's end. Those that changed in the window come first."""
    span = span_of(window)
    findings = findings_in(graph, Window.ending(window.end, span), hidden)
    before = Window.ending(window.start - timedelta.resolution, span)
    earlier = findings_in(graph, before, hidden)
    was = {key: finding for finding in earlier for key in (*finding.member_ids, finding.id)}
    items = []
    for finding in findings:
        known = next((was[key] for key in (finding.id, *finding.member_ids) if key in was), None)
        items.append(_item(finding, _change(finding, known, window)))
    return sorted(items, key=lambda i: (CHANGES.index(i["change"]), i["state"] == "stopped"))


def _change(now: Finding, before: Finding | None, window: Window) -> str | None:
    """A finding is worse if it is back, or if its severity and its harm have both grown."""
    is_stopped = now.state == "stopped"
    if before and is_stopped and before.state != "stopped":
        return "stopped"
    if now.last_seen < window.start:
        return None
    if before is None:
        return "new"
    is_back = before.state == "stopped" and not is_stopped
    is_graver = USUAL_HARM[now.severity] > USUAL_HARM[before.severity]
    return "worse" if is_back or (is_graver and now.harm >= _HARM_GROWTH * before.harm) else None


def _item(finding: Finding, change: str | None) -> Values:
    rule = finding.suggested_rule and f"Add to the instructions: {finding.suggested_rule}"
    advice = (
        f"{finding.suggested_action} {rule}" if finding.remedy else rule or finding.suggested_action
    )
    item = finding.to_dict() | {
        "change": change,
        "isNew": change == "new",
        "isUnchanged": change is None,
        "advice": advice if change in BAD_NEWS else None,
    }
    return item | {"text": item_text(finding.title, item)}


def item_text(title: str, item: Values) -> str:
    change = item["change"] or ("stopped" if item["state"] == "stopped" else None)
    if change == "stopped" and (fix := item["stoppedBy"]):
        title += f", likely fixed by {fix['name']} ({one_line(fix['title'], 60)})"
    return f"{change.capitalize()}: {title}" if change else title


def urgency(items: list[Values]) -> Urgency:
    """People stop reading a warning that comes every day, so only bad news raises one."""
    severities = {item["severity"] for item in items if item["change"] in BAD_NEWS}
    return "alert" if "high" in severities else "warn" if "medium" in severities else "info"
