"""Which sessions ran, and what happened in one?"""

from typing import Any

from forge_assets.model.errors import UsageError
from forge_assets.model.results import Values
from forge_assets.model.times import Window
from forge_assets.queries.charges import ALL_TIME, Charge, spenders, total_usd
from forge_assets.queries.sessions import active_sessions, list_sessions, session_turns
from forge_assets.queries.spend import grouped, grouping
from forge_assets.web.pages.spend import GROUPS, NONE, charges_of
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
_OF_A_SESSION = ("person", "agent")
_OF_A_CHARGE = ("branch", "model", "pr")
"""A session can have several of these, so a filter on one counts only that part of its cost."""
_FAMILY = """
SELECT id, title, id = $parent AS is_parent FROM sessions
WHERE parent_session_id = $id OR id = $parent ORDER BY occurred_at, id
"""


@kept
def all_sessions(site: Site) -> dict[str, Values]:
    rows = site.read(lambda graph: list_sessions(graph, ALL_TIME.start, 10**9).rows)
    return {row["id"]: row for row in rows}


@kept
def _active(site: Site, window: Window) -> list[Values]:
    active, known = site.read(lambda graph: active_sessions(graph, window)), all_sessions(site)
    return [known[row["id"]] | {"costUsd": row["cost_usd"]} for row in active if row["id"] in known]


def sessions(site: Site, query: Query) -> Page:
    period, sort = site.period(query, days=None), query.get("sort") or "-date"
    if sort.removeprefix("-") not in _SORTS:
        raise UsageError(f"Sessions can be sorted by {', '.join(_SORTS)}.")
    rows = active = _active(site, period.window)
    charges = charges_of(site, period.window)
    choices = {key: {row[key] for row in active} for key in _OF_A_SESSION}
    choices["branch"] = {charge.branch for charge in charges}
    for by in (by for by in (*_OF_A_SESSION, *_OF_A_CHARGE) if query.get(by)):
        charges = _charged_to(site, charges, by, query[by])
        if by in _OF_A_SESSION:
            rows = [row for row in rows if (row[by] or NONE) == query[by]]
    spent = grouped(charges, lambda charge: charge.spender)
    if any(map(query.get, _OF_A_CHARGE)):
        rows = [
            row | {"costUsd": total_usd(spent[row["id"]])} for row in rows if row["id"] in spent
        ]
    least, column = _least_cost(query), _SORTS[sort.removeprefix("-")]
    rows = [row for row in rows if (row["costUsd"] or 0) >= least]
    known = [row for row in rows if row[column] is not None]
    known.sort(key=lambda row: _folded(row[column]), reverse=sort.startswith("-"))
    return Page(
        "sessions",
        {
            "period": period,
            "sort": sort,
            "paged": Paged.of([*known, *(row for row in rows if row[column] is None)], query),
            "cost": _known_cost(rows),
            "choices": {
                key: sorted(filter(None, values), key=str.casefold)
                for key, values in choices.items()
            },
            "groups": GROUPS,
            "runs": _runs(site, spent, least),
            "has_any": bool(all_sessions(site)),
        },
    )


def _charged_to(site: Site, charges: list[Charge], by: str, wanted: str) -> list[Charge]:
    key, _ = site.read(lambda graph: grouping(graph, by))
    return [charge for charge in charges if (key(charge) or NONE) == wanted]


def _known_cost(rows: list[Values]) -> float | None:
    costs = [row["costUsd"] for row in rows if row["costUsd"] is not None]
    return sum(costs) if costs else None


def _least_cost(query: Query) -> float:
    try:
        return float(query.get("cost", "").strip().removeprefix("$") or 0)
    except ValueError:
        raise UsageError("The least cost must be a number of dollars, such as 2.50.") from None


def _folded(value: object) -> Any:
    return value.casefold() if isinstance(value, str) else value


def _runs(site: Site, spent: dict[str | None, list[Charge]], least: float) -> list[Values]:
    """A figure of spend also holds Plan Forge's runs, so its rows must show them."""
    runs = {str(key): charges for key, charges in spent.items() if charges[0].is_run}
    titles = site.read(spenders) if runs else {}
    rows: list[Values] = [
        {"id": key, "title": titles[key][1], "at": charges[0].at, "costUsd": total_usd(charges)}
        for key, charges in runs.items()
    ]
    return sorted(
        (r for r in rows if (r["costUsd"] or 0) >= least), key=lambda r: -(r["costUsd"] or 0)
    )


def session(site: Site, node: Values) -> Page:
    turns = site.read(lambda graph: session_turns(graph, node["id"]))
    return Page(
        "session",
        {
            "session": turns.session,
            "turns": turns.rows,
            "note": turns.note,
            "cost": _known_cost(turns.rows),
            "family": site.rows(_FAMILY, id=node["id"], parent=turns.session["parentSessionId"]),
        },
    )
