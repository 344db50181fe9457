"""Sessions and prompts. A line that a resumed session repeats belongs to the first that had it."""

from collections import Counter, defaultdict

from forge_assets.agents.records import (
    CallRecord,
    PromptRecord,
    SessionRecord,
    UnknownLines,
)
from forge_assets.agents.tables import Prompt, Session
from forge_assets.graph.builder import GraphBuilder
from forge_assets.model.bookkeeping import SCHEMA_DRIFT
from forge_assets.model.table import Row
from forge_assets.model.text import one_line, plural

# A call belongs to the first file that has it, but its result may be only in a copy.
_OWNED_CALLS = """
CREATE TABLE memory.calls AS
WITH owners AS (
    SELECT id, min(rank) AS owner, coalesce(min(rank) FILTER (ended_at IS NOT NULL), owner) AS rank
    FROM {records} JOIN memory.parts USING (session_id, source) GROUP BY id
)
SELECT c.* EXCLUDE (session_id, source), owner.*
FROM {records} c JOIN memory.parts copy USING (session_id, source)
JOIN owners ON owners.id = c.id AND owners.rank = copy.rank
JOIN memory.parts owner ON owner.rank = owners.owner
"""


class _Part(Row):
    """A session's lines in one file. Of two copies of a line, the lower rank owns it."""

    session_id: str
    source: str
    rank: int
    parent_id: str | None
    in_project: bool


class Sessions:
    """Also leaves the tables `memory.parts` and `memory.calls`, for the rules that are in SQL."""

    def __init__(self, graph: GraphBuilder) -> None:
        by_id: dict[str, list[SessionRecord]] = defaultdict(list)
        for record in graph.read(SessionRecord):
            by_id[record.session_id].append(record)
        self.checkouts = {
            part.checkout for parts in by_id.values() for part in parts if part.checkout
        }
        self.records = {key: _merged(parts) for key, parts in by_id.items()}
        parts = _ranked(self.records, by_id)
        self.with_calls = _own_calls(graph, parts) if parts else set()
        self.prompts = _own_prompts(graph.read(PromptRecord), parts)
        self._timelines: dict[str, list[PromptRecord]] = defaultdict(list)
        for prompt in self.prompts:
            self._timelines[prompt.session_id].append(prompt)
        for key, record in self.records.items():
            # A firehose's session that owns nothing is only a copy of an agent's own log.
            if record.agent != "pks" or key in self.with_calls or key in self._timelines:
                self._add(graph, record)
        _note_drift(graph)

    def root_of(self, session_id: str) -> str:
        """The session that a person started, for one that Codex spawned from it."""
        for _ in self.records:
            parent_id = self.records[session_id].parent_id
            if parent_id not in self.records or self._timelines.get(session_id):
                break
            session_id = parent_id
        return session_id

    def _add(self, graph: GraphBuilder, record: SessionRecord) -> None:
        prompts = self._timelines.get(record.session_id, [])
        opening = next((prompt.text for prompt in prompts if prompt.kind != "slash"), None)
        session = Session(
            id=f"Session:{record.session_id}",
            name=short_id(record.session_id),
            title=one_line(record.title or opening or "Untitled session", 120),
            occurred_at=record.started_at,
            source=record.source,
            agent=record.agent,
            cwd=record.cwd,
            branch=record.branch,
            in_project=record.checkout is not None,
            ended_at=record.ended_at,
            interruptions=record.interruptions,
            compactions=record.compactions,
        )
        graph.add(session)
        for prompt in prompts:
            node = Prompt(
                id=f"Prompt:{prompt.id}",
                name=short_id(prompt.id),
                title=one_line(prompt.text[:1000], 160),
                occurred_at=prompt.at,
                source=prompt.source,
                session_id=session.id,
                kind=prompt.kind,
                text=prompt.text,
            )
            graph.link(session.id, "contains", graph.add(node).id, prompt.at, "transcript")


def short_id(key: str) -> str:
    """A UUID's start. Codex's begin with the time, so they need more to tell them apart."""
    uuid, colon, line = key.partition(":")
    is_uuid = len(uuid) == 36 and uuid.count("-") == 4
    return (uuid[: 13 if uuid[14] == "7" else 8] if is_uuid else uuid) + colon + line


def _merged(parts: list[SessionRecord]) -> SessionRecord:
    parts = [part for part in parts if part.agent != "pks"] or parts
    main = min(
        parts, key=lambda part: (part.session_id not in part.source.rpartition("/")[2], part.source)
    )
    main.started_at = min(part.started_at for part in parts)
    main.ended_at = max(part.ended_at for part in parts)
    main.checkout = main.checkout or next((part.checkout for part in parts if part.checkout), None)
    return main


def _ranked(
    sessions: dict[str, SessionRecord], by_id: dict[str, list[SessionRecord]]
) -> list[_Part]:
    """An agent's own log wins over a firehose's copy, and then the session that ended first."""
    in_order = sorted(sessions.values(), key=lambda s: (s.agent == "pks", s.ended_at, s.session_id))
    parts = [
        (session, part.source)
        for session in in_order
        for part in by_id[session.session_id]
        if part.agent != "pks" or session.agent == "pks"
    ]
    return [
        _Part(session.session_id, source, rank, session.parent_id, session.checkout is not None)
        for rank, (session, source) in enumerate(parts)
    ]


def _own_calls(graph: GraphBuilder, parts: list[_Part]) -> set[str]:
    """Returns the sessions that own a call."""
    database, records = graph.database, graph.stores.archive.relation(CallRecord)
    database.execute(f"CREATE TABLE memory.parts AS FROM {database.relation(_Part, parts)}")
    database.execute(_OWNED_CALLS.format(records=records))
    owners = database.execute("SELECT DISTINCT session_id FROM memory.calls").fetchall()
    return {session_id for (session_id,) in owners}


def _own_prompts(prompts: list[PromptRecord], parts: list[_Part]) -> list[PromptRecord]:
    """One row for each id, in time order."""
    ranks = {(part.session_id, part.source): part.rank for part in parts}
    known = [prompt for prompt in prompts if (prompt.session_id, prompt.source) in ranks]
    known.sort(key=lambda prompt: -ranks[prompt.session_id, prompt.source])
    return sorted({prompt.id: prompt for prompt in known}.values(), key=lambda p: (p.at, p.id))


def _note_drift(graph: GraphBuilder) -> None:
    counts = Counter[tuple[str, str]]()
    for unknown in graph.read(UnknownLines):
        if unknown.source in graph.present:
            counts[unknown.agent, unknown.line_type] += unknown.lines
    for (agent, line_type), count in counts.items():
        graph.notice(
            SCHEMA_DRIFT, f"{plural(count, 'line')} of the unknown {agent} type {line_type}"
        )
