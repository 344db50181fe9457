"""What every section is given."""

from collections.abc import Collection
from functools import cached_property

from forge_assets.detectors import in_order
from forge_assets.detectors.base import Found
from forge_assets.model.results import Finding, Section, Values
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph


class Context:
    def __init__(
        self, graph: Graph, window: Window, hidden: Collection[str], found: list[Found]
    ) -> None:
        self._found = found
        self.graph = graph
        self.window = window
        self.limits = graph.settings.digest
        self.suppressed: set[str] = set()
        self.hidden = hidden

    def visible(self, items: list[Values]) -> list[Values]:
        self.suppressed |= {item["id"] for item in items if item["id"] in self.hidden}
        return [item for item in items if item["id"] not in self.hidden]

    def quiet(self, section_id: str, summary: str) -> str:
        """The summary of an empty section, which must not deny what was only suppressed."""
        hid_some = any(item.startswith(f"{section_id}:") for item in self.suppressed)
        return "Nothing that is not suppressed." if hid_some else summary

    @cached_property
    def has_work(self) -> bool:
        """Whether anything says how far the plans have got."""
        return bool(self.graph.rows("SELECT 1 FROM phases WHERE status <> 'planned' LIMIT 1"))

    @cached_property
    def findings(self) -> list[Values]:
        """The findings of the last 30 days as items, those new in the window first."""
        findings = [finding for found in self._found for finding in found.findings]
        new_ids = {finding_id for found in self._found for finding_id in found.new}
        items = [_item(finding, finding.id in new_ids) for finding in in_order(findings)]
        return self.visible(sorted(items, key=lambda item: not item["isNew"]))


def _item(finding: Finding, is_new: bool) -> Values:
    return finding.to_dict() | {"text": item_text(finding.title, is_new), "isNew": is_new}


def item_text(title: str, is_new: bool) -> str:
    return f"New: {title}" if is_new else title


def no_data(section_id: str, title: str, missing: str) -> Section:
    return Section(id=section_id, title=title, has_data=False, summary=f"No data: {missing}.")
