"""Spend in a window, grouped one way, against the period before."""

from collections import defaultdict
from collections.abc import Callable
from datetime import date, timedelta
from operator import attrgetter

from forge_assets.code.tables import Landing
from forge_assets.model.errors import unknown_name
from forge_assets.model.results import GROUPINGS, Spend, Values
from forge_assets.model.times import Window
from forge_assets.queries.base import ADD_TRANSCRIPTS, empty_window
from forge_assets.queries.charges import (
    Charge,
    charges_in,
    first_charged_at,
    spenders,
    total_usd,
    uncounted_note,
    uncounted_sessions,
)
from forge_assets.queries.people import People
from forge_assets.queries.pull_requests import PullRequests
from forge_assets.store.reader import Graph

Key = Callable[[Charge], str | None]
PERIODS = {"day": timedelta(days=1), "week": timedelta(weeks=1)}
_CAVEATS = {
    "pr": "Work on the default branch is a guess: it goes to the next pull request of its session.",
    "week": "The first and last weeks count only their days in the window.",
}
_COLUMNS = (
    *("key", "title", "costUsd", "previousUsd", "changeUsd", "sessions", "runs", "commits"),
    *("unpricedResponses", "unpricedSlices", "uncountedSessions", "usdByAgent"),
)


def report_spend(graph: Graph, by: str, window: Window) -> Spend:
    if by not in GROUPINGS:
        raise unknown_name("grouping", by, GROUPINGS)
    (key, titles), first = grouping(graph, by), first_charged_at(graph)
    length = window.end - window.start + timedelta.resolution
    charges = charges_in(graph, window)
    earlier = charges_in(graph, Window.ending(window.start - timedelta.resolution, length))
    has_past, has_git = bool(first and first < window.start), graph.has(Landing)
    if by in PERIODS:
        previous = _periods_before(graph, window, key, PERIODS[by])
    else:
        previous = {name: total_usd(group) for name, group in grouped(earlier, key).items()}
    groups = grouped(charges, key)
    unknown = {*groups} if not has_past else set()
    if by in PERIODS and not has_past:
        unknown = {min(groups, key=str, default=None)}
    rows: list[Values] = [
        {"key": name, "title": titles.get(name or "")}
        | _figures(group, None if name in unknown else previous.get(name, 0), has_git)
        for name, group in groups.items()
    ]
    rows.sort(key=lambda row: (0 if by in PERIODS else -(row["costUsd"] or 0), row["key"] or ""))
    total, before = total_usd(charges) if first else None, total_usd(earlier) if has_past else None
    uncounted = uncounted_sessions(charges)
    notes = [_CAVEATS.get(by), uncounted_note(uncounted) if uncounted else None]
    return Spend(
        by=by,
        window_start=window.start,
        window_end=window.end,
        total_usd=total,
        previous_usd=before,
        change_usd=_change(total, before),
        unpriced=_unpriced(charges),
        columns=[*_COLUMNS],
        rows=rows,
        uncounted_sessions=uncounted,
        note=" ".join(filter(None, notes)) or None
        if rows
        else _why_none(has_records=first is not None),
    )


def grouped(charges: list[Charge], key: Key) -> dict[str | None, list[Charge]]:
    groups = defaultdict(list)
    for charge in charges:
        groups[key(charge)].append(charge)
    return dict(groups)


def grouping(graph: Graph, by: str) -> tuple[Key, dict[str, str]]:
    """How to find a charge's key, and the titles of the keys that have one."""
    if by in PERIODS:
        return lambda charge: _first_day(charge.at.astimezone(graph.settings.zone).date(), by), {}
    if by == "person":
        people = People(graph)
        return lambda charge: people.name(charge.account), {}
    if by == "pr":
        pull_requests = PullRequests(graph)
        return pull_requests.key, pull_requests.titles
    if by == "session":
        return attrgetter("spender"), {key: title for key, (_, title) in spenders(graph).items()}
    return attrgetter(by), {}


def _first_day(day: date, by: str) -> str:
    return str(day - timedelta(days=day.weekday() if by == "week" else 0))


def _periods_before(
    graph: Graph, window: Window, key: Key, period: timedelta
) -> dict[str | None, float | None]:
    """For each day or week, the whole cost of the one before it."""
    charges = charges_in(graph, Window(window.start - 3 * period, window.end))
    return {
        str(date.fromisoformat(str(name)) + period): total_usd(group)
        for name, group in grouped(charges, key).items()
    }


def _figures(charges: list[Charge], previous: float | None, has_git: bool) -> Values:
    cost = total_usd(charges)
    return {
        "costUsd": cost,
        "previousUsd": previous,
        "changeUsd": _change(cost, previous),
        "sessions": len({c.spender for c in charges if not c.is_run}),
        "runs": len({c.spender for c in charges if c.is_run}),
        "commits": len({c.commit_id for c in charges if c.commit_id}) if has_git else None,
        "unpricedResponses": sum(c.unpriced_responses for c in charges),
        "unpricedSlices": sum(c.unpriced_slices for c in charges),
        "uncountedSessions": uncounted_sessions(charges),
        "usdByAgent": {
            agent: total_usd(group)
            for agent, group in grouped(charges, attrgetter("agent")).items()
        },
    }


def _change(cost: float | None, previous: float | None) -> float | None:
    return None if cost is None or previous is None else round(cost - previous, 6)


def _unpriced(charges: list[Charge]) -> list[Values]:
    by_model = grouped([c for c in charges if c.is_unpriced], attrgetter("model"))
    return [
        {
            "model": model,
            "responses": sum(c.unpriced_responses for c in group),
            "tokens": sum(c.unpriced_tokens for c in group) or None,
            "slices": sum(c.unpriced_slices for c in group),
        }
        for model, group in sorted(by_model.items(), key=lambda pair: pair[0] or "")
    ]


def _why_none(*, has_records: bool) -> str:
    if has_records:
        return empty_window("Nothing was spent in this window.")
    return f"No data: there are no agent sessions or Plan Forge runs. {ADD_TRANSCRIPTS}"
