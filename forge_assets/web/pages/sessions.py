"""Which sessions ran, and what happened in one?"""

from collections.abc import Iterable
from typing import Any

from forge_assets.model.errors import UsageError
from forge_assets.model.results import SessionRow, Values
from forge_assets.model.times import Window
from forge_assets.queries.charges import ALL_TIME, Tally, session_work
from forge_assets.queries.sessions import session_rows, session_turns
from forge_assets.queries.spend import OF_A_RESPONSE, grouped, titles_of
from forge_assets.web.pages.spend import GROUPS, NONE, spent_in
from forge_assets.web.site import Page, Paged, Query, Site, kept

_SORTS = {
    "date": "startedAt",
    "person": "person",
    "agent": "agent",
    "branch": "branch",
    "prompts": "prompts",
    "commits": "commits",
    "cost": "costUsd",
}
_FAMILY = """
SELECT id, title, id = $parent AS is_parent FROM sessions
WHERE parent_session_id = $id OR id = $parent ORDER BY occurred_at, id
"""


@kept
def all_sessions(site: Site) -> dict[str, SessionRow]:
    """By id. A subagent's gives the session that it worked for."""
    rows = site.read(lambda graph: session_rows(graph, session_work(graph, ALL_TIME)))
    return {key: row for row in rows for key in (row["id"], *row["subagents"])}


def latest_first(site: Site, ids: Iterable[str]) -> list[SessionRow]:
    known = all_sessions(site)
    rows = [known[key] for key in ids if key in known]
    return sorted(rows, key=lambda row: row["startedAt"], reverse=True)


@kept
def _active(site: Site, window: Window) -> list[SessionRow]:
    return site.read(lambda graph: session_rows(graph, session_work(graph, window)), window.end)


def sessions(site: Site, query: Query) -> Page:
    period, sort = site.period(query, days=None), query.get("sort") or "-date"
    if sort.removeprefix("-") not in _SORTS:
        raise UsageError(f"Sessions can be sorted by {', '.join(_SORTS)}.")
    in_parts = any(map(query.get, OF_A_RESPONSE))
    spent = spent_in(site, period.window, in_parts)
    choices = {
        by: sorted(filter(None, grouped(spent, by, site.zone)), key=str.casefold)
        for by in ("person", "agent", "branch")
    }
    for by in filter(query.get, ("person", "agent", *OF_A_RESPONSE)):
        spent = grouped(spent, by, site.zone).get(
            None if query[by] == NONE else query[by], Tally([])
        )
    chosen, parts = spent.sessions, spent.by(lambda charge: charge.session_id)
    rows: list[Values] = [{**row} for row in _active(site, period.window) if row["id"] in chosen]
    if in_parts:
        rows = [row | {"costUsd": parts[row["id"]].response_usd} for row in rows]
    least, column = _least_cost(query), _SORTS[sort.removeprefix("-")]
    rows = [row for row in rows if (row["costUsd"] or 0) >= least]
    known = [row for row in rows if row[column] is not None]
    known.sort(key=lambda row: _folded(row[column]), reverse=sort.startswith("-"))
    costs = [row["costUsd"] for row in rows if row["costUsd"] is not None]
    return Page(
        "sessions",
        {
            "period": period,
            "sort": sort,
            "paged": Paged.of([*known, *(row for row in rows if row[column] is None)], query),
            "cost": sum(costs) if costs else None,
            "choices": choices,
            "groups": GROUPS,
            "runs": _runs(site, parts[None], least) if None in parts else [],
            "has_any": bool(all_sessions(site)),
        },
    )


def _least_cost(query: Query) -> float:
    try:
        return float(query.get("cost", "").strip().removeprefix("$") or 0)
    except ValueError:
        raise UsageError("The least cost must be a number of dollars, such as 2.50.") from None


def _folded(value: object) -> Any:
    return value.casefold() if isinstance(value, str) else value


def _runs(site: Site, spent: Tally, least: float) -> list[Values]:
    """A figure of spend also holds Plan Forge's runs, so its rows must show them."""
    titles = site.read(lambda graph: titles_of(graph, "session"))
    runs = spent.by(lambda charge: str(charge.run_id))
    return [
        {"id": key, "title": titles[key], "at": run.charges[0].at, "costUsd": run.cost_usd}
        for key, run in sorted(runs.items(), key=lambda pair: -(pair[1].cost_usd or 0))
        if (run.cost_usd or 0) >= least
    ]


def session(site: Site, node: Values) -> Page:
    turns = site.read(lambda graph: session_turns(graph, node["id"]))
    family = site.rows(_FAMILY, id=node["id"], parent=turns.session["parentSessionId"])
    values = {"session": turns.session, "turns": turns.rows, "note": turns.note, "family": family}
    return Page("session", values)
