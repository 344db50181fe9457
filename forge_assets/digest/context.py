"""What every section is given, and what it gives back."""

from collections.abc import Callable, Collection, Iterable
from functools import cached_property

from msgspec import Struct

from forge_assets.agents.tables import Session
from forge_assets.code.tables import Landing
from forge_assets.digest.findings import finding_items
from forge_assets.model.results import SessionRow, Urgency, Values
from forge_assets.model.times import Window
from forge_assets.queries.charges import Tally, session_work
from forge_assets.queries.sessions import session_rows
from forge_assets.store.reader import Graph


class Report(Struct):
    summary: str
    items: list[Values] = []
    severity: Urgency = "info"
    totals: Values = {}
    if_empty: str | None = None
    """The summary if there is no item."""
    caveat: str | None = None
    """Follows either summary."""
    has_data: bool = True


def no_data(missing: str) -> Report:
    return Report(f"No data: {missing}.", has_data=False)


class Context:
    def __init__(self, graph: Graph, window: Window, hidden: Collection[str]) -> None:
        self.graph, self.window, self.hidden = graph, window, hidden
        self.limits = graph.settings.digest
        self.suppressed: set[str] = set()

    def rows(self, sql: str, **parameters: object) -> list[Values]:
        """Run SQL that uses the window's `$start` and `$end`."""
        return self.graph.rows(sql, start=self.window.start, end=self.window.end, **parameters)

    def items(self, rows: list[Values], text: Callable[[Values], str]) -> list[Values]:
        """Rows whose columns are an item's keys, each with its `text`, if they are visible."""
        return self.visible({"id": row["id"], "text": text(row)} | row for row in rows)

    def visible(self, items: Iterable[Values]) -> list[Values]:
        """Leave out the suppressed items, and remember them."""
        shown = []
        for item in items:
            if any(key in self.hidden for key in (item["id"], *item.get("memberIds", ()))):
                self.suppressed.add(item["id"])
            else:
                shown.append(item)
        return shown

    @cached_property
    def has_progress(self) -> bool:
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
