"""The tools for runs, commits and transcripts."""

from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field

from forge_assets.live import LiveProject
from forge_assets.mcp.arguments import AsOf, Days, Limit
from forge_assets.mcp.server import Server
from forge_assets.model.errors import UsageError
from forge_assets.model.results import (
    Blame,
    Briefing,
    CommitPlan,
    Digest,
    Patterns,
    Review,
    Rows,
    Rules,
    Spend,
    Why,
)
from forge_assets.queries.canned import QUERIES

QueryName = Annotated[
    str | None, Field(description="; ".join(f"{q.name}: {q.doc}" for q in QUERIES))
]


def add_graph_tools(server: Server, project: LiveProject) -> None:
    @server.reads
    def forge_briefing(
        task: str = "",
        files: list[str] | None = None,
        max_characters: Annotated[int, Field(ge=500, le=40_000)] = 6000,
    ) -> Briefing:
        """Before a task: the rules that apply to it and its files, nearest first, then decisions,
        open bugs and findings, within `maxCharacters` (500 or more)."""
        return project.briefing(task, files or [], max_characters)

    @server.reads
    def forge_graph_query(
        query: QueryName = None,
        window_days: Days = None,
        domain: str | None = None,
        slice: str | int | None = None,
        phase: str | None = None,
        bug: str | None = None,
        start: dict[str, Any] | None = None,
        follow: list[str] | None = None,
        filter: dict[str, Any] | None = None,
        return_: list[str] | None = None,
        limit: Limit = 100,
        as_of: AsOf = None,
    ) -> Rows:
        """Run a canned `query`, or a traversal that begins at `start`.

        kg_schema_info lists the types and edges.

        A traversal: {"start": {"type": "File", "path": "a.ts"}, "follow": ["affects<-Bug"],
        "filter": {"Bug.status": "open"}, "return": ["Bug.id", "Bug.title"]}
        """
        canned = any((query, window_days, domain, slice, phase, bug))
        if canned == any((start, follow, filter, return_)) or not (query or start):
            raise UsageError("Give `query` with its arguments, or else `start` with `follow`.")
        if query:
            subject = {"domain": domain, "phase": phase, "bug": bug}
            return project.query(
                query, since=_span(window_days), slice=slice, limit=limit, as_of=as_of, **subject
            )
        path = {"start": start, "follow": follow or [], "filter": filter or {}}
        return project.traverse(path | {"return": return_ or [], "limit": limit}, as_of=as_of)

    @server.reads
    def forge_patterns_list(
        window_days: Days = 30, limit: Limit = 20, as_of: AsOf = None
    ) -> Patterns:
        """Findings: what keeps going wrong, the most harmful first, with evidence and an action."""
        return project.patterns(since=_span(window_days) or "30d", limit=limit, as_of=as_of)

    @server.reads
    def forge_digest(
        window_days: Days = None, date: str | None = None, as_of: AsOf = None
    ) -> Digest:
        """The digest of the last day or days, or of one calendar `date`."""
        return project.digest(since=_span(window_days), date=date, save=False, as_of=as_of)

    @server.reads
    def forge_spend(by: str = "day", window_days: Days = 30, as_of: AsOf = None) -> Spend:
        """What agents cost, `by` day, week, model, agent, person, branch, pr or session."""
        return project.spend(by=by, since=_span(window_days) or "30d", as_of=as_of)

    @server.reads
    def forge_hot_spots(window_days: Days = 30, limit: Limit = 20, as_of: AsOf = None) -> Rows:
        """The files that failing Plan Forge slices touch most: the `hot-files` query."""
        return project.query("hot-files", since=_span(window_days), limit=limit, as_of=as_of)

    @server.reads
    def forge_recall(text: str, limit: Limit = 5, as_of: AsOf = None) -> Rows:
        """Given an error as it was printed: what got earlier sessions past it. Given a question:
        the turns that discussed it. A row that `isUnsafe` or has an `origin` is no advice."""
        return project.recall(text, limit=limit, as_of=as_of)

    @server.reads
    def forge_why(
        path: str,
        line: int | None = None,
        limit: Limit = 5,
        as_of: AsOf = None,
        end_line: int | None = None,
    ) -> Why:
        """Why a line is there: the prompt that wrote it, with its context, and then its commit,
        rules, bugs and failures. `path` may also be a whole file, or a commit."""
        return project.why(path, line=line, end_line=end_line, limit=limit, as_of=as_of)

    @server.reads
    def forge_blame(
        path: str, line: int | None = None, end_line: int | None = None, as_of: AsOf = None
    ) -> Blame:
        """The commit, session, prompt and edit behind a file's lines. Null is unknown."""
        return project.blame(path, line=line, end_line=end_line, as_of=as_of)

    @server.reads
    def forge_review(range: str | None = None, as_of: AsOf = None) -> Review:
        """What was asked and checked, and where to look, in a branch, pull request or A..B."""
        return project.review(range, as_of=as_of)

    @server.reads
    def forge_commit_plan(files: list[str] | None = None, uncommitted: bool = False) -> CommitPlan:
        """Group files (the staged ones by default) by the session that changed them."""
        return project.commit_plan(files, uncommitted=uncommitted)

    @server.reads
    def forge_rules(window_days: Days = None, as_of: AsOf = None) -> Rules:
        """Which rules of the instruction files work, are ignored, do harm, or are stale."""
        return project.rules(since=_span(window_days), as_of=as_of)

    @server.reads
    def forge_sessions(
        session: str | None = None, window_days: Days = None, limit: Limit = 20, as_of: AsOf = None
    ) -> Rows:
        """List agent sessions, or give one `session`'s turns: the steps, reply and cost of each."""
        if session:
            return project.transcripts.show(session, as_of=as_of)
        return project.transcripts.list(since=_span(window_days), limit=limit, as_of=as_of)

    @server.reads
    def forge_sql(sql: str, limit: Limit = 100) -> Rows:
        """Run one read-only DuckDB SELECT. kg_schema_info lists the tables."""
        return project.sql(sql, limit=limit)


def _span(days: float | None) -> timedelta | None:
    return timedelta(days=days) if days else None
