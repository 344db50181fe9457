"""What every section is given."""

from collections.abc import Collection
from functools import cached_property

from forge_assets.agents.tables import Session
from forge_assets.code.tables import Landing
from forge_assets.digest.findings import finding_items
from forge_assets.model.results import Section, SessionRow, Values
from forge_assets.model.times import Window
from forge_assets.queries.charges import Tally, session_work
from forge_assets.queries.sessions import session_rows
from forge_assets.store.reader import Graph


class Context:
    def __init__(self, graph: Graph, window: Window, hidden: Collection[str]) -> None:
        self.graph = graph
        self.window = window
        self.limits = graph.settings.digest
        self.suppressed: set[str] = set()
        self.hidden = hidden

    def visible(self, items: list[Values]) -> list[Values]:
        ids = {item["id"]: (item["id"], *item.get("memberIds", ())) for item in items}
        hidden = {key for key, every in ids.items() if any(each in self.hidden for each in every)}
        self.suppressed |= hidden
        return [item for item in items if item["id"] not in hidden]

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
        """The findings of the last 30 days as items, those that changed in the window first."""
        return self.visible(finding_items(self.graph, self.window, self.hidden))

    @cached_property
    def has_git(self) -> bool:
        return self.graph.has(Landing)

    @cached_property
    def has_sessions(self) -> bool:
        return self.graph.has(Session)

    @cached_property
    def work(self) -> Tally:
        return session_work(self.graph, self.window).where(lambda charge: charge.in_project)

    @cached_property
    def sessions(self) -> list[SessionRow]:
        """Costliest first."""
        rows = session_rows(self.graph, self.work)
        return sorted(rows, key=lambda row: (-(row["costUsd"] or 0), row["id"]))


def no_data(section_id: str, title: str, missing: str) -> Section:
    return Section(id=section_id, title=title, has_data=False, summary=f"No data: {missing}.")
