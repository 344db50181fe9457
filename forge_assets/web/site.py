"""What every page is given: the project, and the answers that several pages share."""

from collections.abc import Callable, Hashable
from datetime import date, datetime, tzinfo
from functools import wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from forge_assets.detectors.survey import Survey
from forge_assets.live import LiveProject
from forge_assets.model.results import Values
from forge_assets.model.times import now
from forge_assets.store.suppressions import suppressions_in_force
from forge_assets.web.period import Period

T = TypeVar("T")
P = ParamSpec("P")
Query = dict[str, str]
PAGE_ROWS = 50
_DAYS_WITH_DATA = """
SELECT min(occurred_at) AS first, max(occurred_at) AS last FROM (
    SELECT occurred_at FROM tool_calls JOIN (SELECT id AS session_id FROM sessions WHERE in_project)
        USING (session_id)
    UNION ALL SELECT occurred_at FROM sessions WHERE in_project
    UNION ALL SELECT occurred_at FROM executions UNION ALL SELECT occurred_at FROM landings
) WHERE occurred_at <= $now
"""


class Page(NamedTuple):
    template: str
    values: Values


class Paged(NamedTuple):
    rows: list[Any]
    number: int
    pages: int
    total: int

    @classmethod
    def of(cls, rows: list[Any], query: Query) -> "Paged":
        pages, typed = max(-(-len(rows) // PAGE_ROWS), 1), query.get("page", "")[:9]
        number = min(max(int(typed) if typed.isdecimal() else 1, 1), pages)
        return cls(rows[(number - 1) * PAGE_ROWS : number * PAGE_ROWS], number, pages, len(rows))


class Site:
    def __init__(self, project: LiveProject) -> None:
        self.project, self.service, self.root = project, project.service, project.root
        self.service.in_memory = True
        self.read = self.service.read

    @property
    def zone(self) -> tzinfo:
        return self.service.workspace.settings.zone

    def day(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def rows(self, sql: str, **parameters: object) -> list[Values]:
        return self.read(lambda graph: graph.rows(sql, **parameters))

    def survey(self, period: Period, compute: Callable[[Survey], T]) -> T:
        window = period.window
        return self.read(lambda graph: compute(Survey(graph, window)), window.end)

    def hidden(self) -> dict[str, datetime]:
        """Each suppressed id, and when it shows again."""
        return suppressions_in_force(self.service.workspace, now(), self.service.warn)

    def keep(self, key: Hashable, compute: Callable[[], T]) -> T:
        return self.read(lambda graph: graph.keep((key, repr(graph.settings)), compute))

    def whole_period(self) -> Period:
        """From the first day that has data to the latest, or else today."""
        [row] = self.keep("days", lambda: self.rows(_DAYS_WITH_DATA, now=now()))
        return Period(self.day(row["first"] or now()), self.day(row["last"] or now()), self.zone)

    def period(self, query: Query, days: int | None) -> Period:
        """By default so many days up to the latest that has data, or with None all of them."""
        whole = self.whole_period()
        return Period.asked(query, whole.ending(days) if days else whole)


def kept(compute: Callable[Concatenate[Site, P], T]) -> Callable[Concatenate[Site, P], T]:
    """Keep a function's answers until the snapshot changes. Callers must not change them."""

    @wraps(compute)
    def keeping(site: Site, /, *arguments: P.args, **named: P.kwargs) -> T:
        key = (compute, arguments, *named.items())
        return site.keep(key, lambda: compute(site, *arguments, **named))

    return keeping
