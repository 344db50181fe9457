"""Where did the money go?"""

from forge_assets.model.results import Spend, SpendRow, Values
from forge_assets.model.text import one_line
from forge_assets.model.times import Window, parse_day
from forge_assets.queries.charges import Tally, spending
from forge_assets.queries.spend import PERIODS, grouped, report_spend
from forge_assets.web.period import Period
from forge_assets.web.plots import Bar, by_time
from forge_assets.web.site import Page, Paged, Query, Site, kept
from forge_assets.web.words import AGENTS, url

GROUPS = {
    "day": "Day",
    "week": "Week",
    "person": "Person",
    "model": "Model",
    "agent": "Agent",
    "branch": "Branch",
    "pr": "Pull request",
    "session": "Session",
}
NONE = "(none)"
"""Stands in an address for the spend that has no key in a grouping."""
_PLOTTED_ROWS = 10


@kept
def spent_in(site: Site, window: Window, in_parts: bool = False) -> Tally:
    return site.read(lambda g: spending(g, window, in_parts=in_parts), window.end)


def cost_by_day(site: Site, period: Period) -> dict[str, float | None]:
    days = grouped(spent_in(site, period.window), "day", site.zone)
    return {str(day): spent.cost_usd for day, spent in days.items()}


@kept
def _report(site: Site, by: str, window: Window) -> Spend:
    return site.read(lambda graph: report_spend(graph, by, window), window.end)


def spend(site: Site, query: Query) -> Page:
    period, by = site.period(query, days=30), query.get("by") or "day"
    report = _report(site, by, period.window)
    rows = [{**row, **_led_to(row, by, period)} for row in report.rows]
    if by in PERIODS:
        costs = {str(row["first"]): row["costUsd"] for row in rows}
        bars = by_time(period, costs, _sessions_in, days=PERIODS[by].days)
        rows.reverse()
    else:
        bars = [Bar(row["label"], row["costUsd"], row["href"]) for row in rows[:_PLOTTED_ROWS]]
    values = {"period": period, "report": report, "by": by, "groups": GROUPS, "bars": bars}
    return Page("spend", values | {"paged": Paged.of(rows, query), "is_by_time": by in PERIODS})


def _sessions_in(period: Period, **filters: str) -> str:
    return url("/sessions", period.query, filters, sort="-cost")


def _led_to(row: SpendRow, by: str, period: Period) -> Values:
    """A row's label, and the address of what it sums."""
    key = row["key"] or ""
    if by in PERIODS:
        first = parse_day(key, period.zone)
        last = min(first + PERIODS[by] - PERIODS["day"], period.last)
        span = Period(max(first, period.first), last, period.zone)
        return {"label": str(span), "href": _sessions_in(span), "first": span.first}
    if by == "session":
        return {"label": one_line(row["title"] or key, 80), "href": url("/node", id=key)}
    label = AGENTS.get(key, key) if by == "agent" else f"{key} {row['title'] or ''}".strip()
    label = label or ("Someone" if by == "person" else f"No {GROUPS[by].lower()}")
    return {"label": one_line(label, 80), "href": _sessions_in(period, **{by: key or NONE})}
