"""The canned queries."""

from dataclasses import replace
from datetime import timedelta

from forge_assets.agents.tables import Session
from forge_assets.delivery.tables import Run
from forge_assets.model.errors import UsageError, unknown_name
from forge_assets.model.messages import Message
from forge_assets.model.results import QueryRows
from forge_assets.model.text import printable
from forge_assets.model.times import MAX_DAYS, Window
from forge_assets.queries import (
    blast_radius,
    bug_clusters,
    churn_vs_cost,
    cost_trend,
    hot_files,
    model_leaderboard,
    phase_roi,
    slice_history,
    survival,
)
from forge_assets.queries.base import ADD_TRANSCRIPTS, Query, Request, empty_window
from forge_assets.store.reader import Graph

QUERIES = (
    hot_files.QUERY,
    bug_clusters.QUERY,
    model_leaderboard.QUERY,
    slice_history.QUERY,
    phase_roi.QUERY,
    cost_trend.QUERY,
    churn_vs_cost.QUERY,
    blast_radius.QUERY,
    survival.QUERY,
)
_SPELLINGS = {
    "domain": "--domain NAME",
    "slice": "--slice N",
    "phase": "--phase NAME",
    "bug": "BUG",
}


def usage(query: Query) -> str:
    needed = [_SPELLINGS[name] for name in query.needs]
    return " ".join([query.name, *needed, *(f"[{_SPELLINGS[name]}]" for name in query.takes)])


def find_query(name: str, **given: str | int | None) -> tuple[Query, dict[str, str]]:
    """The query, and those of the arguments that have a value."""
    arguments = {key: printable(str(v)) for key, v in given.items() if v not in (None, "")}
    by_name = {query.name: query for query in QUERIES}
    query = by_name.get(name.strip().lower().replace("_", "-"))
    if query is None:
        raise unknown_name("query", name, by_name)
    extra = sorted(arguments.keys() - {*query.needs, *query.takes})
    faults = [f"needs a {name}" for name in query.needs if name not in arguments]
    faults += [f"takes no {name}" for name in extra]
    if faults:
        advice = f"On the command line: {usage(query)}"
        raise UsageError(Message.of("query-arguments", f"{query.name} {faults[0]}.", advice))
    return query, arguments


def run_query(
    graph: Graph, query: Query, since: Window | None, arguments: dict[str, str], limit: int
) -> QueryRows:
    window = since or Window.ending(graph.as_of, timedelta(days=query.days or MAX_DAYS))
    rows = query.run(Request(graph, window.start, limit, **arguments))
    columns = graph.column_names()
    note = None
    if not rows and query.of_sessions and not graph.has(Run):
        if graph.has(Session) and not arguments:
            instead = replace(query, of_sessions=None, **vars(query.of_sessions))
            result = run_query(graph, instead, since, arguments, limit)
            result.note = result.note or f"From agent sessions. {instead.doc}."
            return result
        note = f"No data: this needs Plan Forge runs, or agent sessions. {ADD_TRANSCRIPTS}"
        if arguments:
            note = f"No data: only Plan Forge runs have a {', '.join(arguments)}."
    elif not rows:
        note = f"{query.why_empty}."
        ever = Request(graph, graph.as_of - timedelta(days=MAX_DAYS), 1, **arguments)
        if (since or query.days) and query.run(ever):
            day = graph.settings.day(window.end)
            note = empty_window(f"{query.why_empty} in the {window} to {day}.")
    return QueryRows(
        query=query.name, columns=columns, rows=rows[:limit], truncated=len(rows) > limit, note=note
    )
