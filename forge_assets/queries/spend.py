"""Spend in a window, grouped one way, against the period before."""

from datetime import date, timedelta, tzinfo
from operator import attrgetter

from forge_assets.code.tables import Landing
from forge_assets.model.errors import unknown_name
from forge_assets.model.results import GROUPINGS, Spend, SpendRow, Unpriced
from forge_assets.model.times import Window
from forge_assets.queries.base import ADD_TRANSCRIPTS, empty_window
from forge_assets.queries.charges import Charge, Tally, first_charged_at, spending, uncounted_note
from forge_assets.queries.evidence import notes
from forge_assets.queries.pull_requests import pull_request_titles
from forge_assets.store.reader import Graph

PERIODS = {"day": timedelta(days=1), "week": timedelta(weeks=1)}
OF_A_RESPONSE = ("branch", "model", "pr")
"""A session can have several of these, so a group holds only a part of its cost."""
_PART_WEEKS = "The first and last weeks count only their days in the window."
_NO_DATA = f"No data: there are no agent sessions or Plan Forge runs. {ADD_TRANSCRIPTS}"


def report_spend(graph: Graph, by: str, window: Window) -> Spend:
    if by not in GROUPINGS:
        raise unknown_name("grouping", by, GROUPINGS)
    first, zone = first_charged_at(graph), graph.settings.zone
    length = window.end - window.start + timedelta.resolution
    before = Window.ending(window.start - timedelta.resolution, length)
    # The first day or week is compared with the whole of the one before it.
    lead_in = Window(window.start - 3 * PERIODS.get(by, timedelta()), window.end)
    everything = spending(graph, window, before, lead_in, in_parts=by in OF_A_RESPONSE)
    spent, earlier = everything.within(window), everything.within(before)
    groups, has_past = grouped(spent, by, zone), bool(first and first < window.start)
    if by in PERIODS:
        previous = {
            str(date.fromisoformat(str(key)) + PERIODS[by]): group
            for key, group in grouped(everything.within(lead_in), by, zone).items()
        }
        no_previous = {min(groups, key=str, default=None)}
    else:
        previous = {str(key): group for key, group in grouped(earlier, by, zone).items()}
        no_previous = {*groups}
    titles, has_git, rows = titles_of(graph, by), graph.has(Landing), []
    for key, group in groups.items():
        is_known = has_past or key not in no_previous  # what came before the records is not 0
        was = previous.get(str(key), Tally([])).cost_usd if is_known else None
        rows.append(_row(key, titles.get(key or ""), group, was, has_git))
    rows.sort(key=lambda row: (0 if by in PERIODS else -(row["costUsd"] or 0), row["key"] or ""))
    total, was = spent.cost_usd if first else None, earlier.cost_usd if has_past else None
    note = notes(_PART_WEEKS if by == "week" else None, uncounted_note(spent.uncounted_sessions))
    why_empty = empty_window("Nothing was spent in this window.") if first else _NO_DATA
    return Spend(
        by=by,
        window_start=window.start,
        window_end=window.end,
        total_usd=total,
        previous_usd=was,
        change_usd=_change(total, was),
        unpriced=_unpriced(spent),
        columns=[*SpendRow.__annotations__],
        rows=rows,
        uncounted_sessions=spent.uncounted_sessions,
        note=note if rows else why_empty,
    )


def grouped(spent: Tally, by: str, zone: tzinfo) -> dict[str | None, Tally]:
    if by in PERIODS:
        return spent.by(lambda charge: _first_day(charge.at.astimezone(zone).date(), by))
    if by == "session":
        groups = spent.by(lambda charge: charge.run_id or charge.session_id)
        return {key: group for key, group in groups.items() if group.sessions or group.runs}
    if by in OF_A_RESPONSE:  # so prompts and calls, which have none, count only if that is all
        answered = {charge.session_id for charge in spent.charges if charge.responses} - {None}
        spent = spent.where(lambda c: c.responses or c.commit_id or c.session_id not in answered)
    return spent.by(_pull_request if by == "pr" else attrgetter(by))


def titles_of(graph: Graph, by: str) -> dict[str, str]:
    if by == "session":
        rows = graph.rows("SELECT id, title FROM sessions UNION ALL SELECT id, title FROM runs")
        return {row["id"]: row["title"] for row in rows}
    return pull_request_titles(graph) if by == "pr" else {}


def _pull_request(charge: Charge) -> str | None:
    return None if charge.pull_request is None else f"#{charge.pull_request}"


def _first_day(day: date, by: str) -> str:
    return str(day - timedelta(days=day.weekday() if by == "week" else 0))


def _row(
    key: str | None, title: str | None, spent: Tally, previous: float | None, has_git: bool
) -> SpendRow:
    return SpendRow(
        key=key,
        title=title,
        costUsd=spent.cost_usd,
        previousUsd=previous,
        changeUsd=_change(spent.cost_usd, previous),
        sessions=len(spent.sessions),
        runs=len(spent.runs),
        commits=len(spent.commits) if has_git else None,
        unpricedResponses=spent.unpriced_responses,
        unpricedSlices=spent.unpriced_slices,
        uncountedSessions=spent.uncounted_sessions,
        usdByAgent={agent: its.cost_usd for agent, its in spent.by(attrgetter("agent")).items()},
    )


def _change(cost: float | None, previous: float | None) -> float | None:
    return None if cost is None or previous is None else round(cost - previous, 6)


def _unpriced(spent: Tally) -> list[Unpriced]:
    by_model = spent.where(attrgetter("is_unpriced")).by(attrgetter("model"))
    return [
        Unpriced(
            model=model,
            responses=used.unpriced_responses,
            tokens=sum(charge.unpriced_tokens for charge in used.charges) or None,
            slices=used.unpriced_slices,
        )
        for model, used in sorted(by_model.items(), key=lambda pair: pair[0] or "")
    ]
