"""Findings as digest items, and how urgent they make a section."""

from forge_assets.detectors import in_order
from forge_assets.detectors.base import Found
from forge_assets.model.results import Finding, Urgency, Values
from forge_assets.model.text import one_line

CHANGES = ("new", "worse", "stopped", None)
BAD_NEWS = ("new", "worse")


def finding_items(found: list[Found]) -> list[Values]:
    """Those that changed in the window come first, and those that stopped long ago last."""
    changes = {
        finding_id: change
        for each in found
        for change, ids in (("worse", each.worse), ("new", each.new), ("stopped", each.stopped))
        for finding_id in ids
    }
    findings = in_order(finding for each in found for finding in each.findings)
    items = [_item(finding, changes.get(finding.id)) for finding in findings]
    return sorted(items, key=lambda i: (CHANGES.index(i["change"]), i["state"] == "stopped"))


def _item(finding: Finding, change: str | None) -> Values:
    rule = finding.suggested_rule and f"Add to the instructions: {finding.suggested_rule}"
    item = finding.to_dict() | {
        "change": change,
        "isNew": change == "new",
        "isUnchanged": change is None,
        "advice": (rule or finding.suggested_action) if change in BAD_NEWS else None,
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
