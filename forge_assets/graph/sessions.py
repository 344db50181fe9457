"""Sessions and prompts. A line that a resumed session repeats belongs to the first that had it."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from forge_assets.graph.builder import GraphBuilder
from forge_assets.model.bookkeeping import SCHEMA_DRIFT
from forge_assets.model.text import one_line, plural
from forge_assets.model.transcripts import Prompt, Session
from forge_assets.sources.transcripts.rows import (
    CallRecord,
    PromptRecord,
    SessionRecord,
    UnknownLines,
)

T = TypeVar("T", PromptRecord, CallRecord)


class Sessions:
    def __init__(self, graph: GraphBuilder) -> None:
        by_id: dict[str, list[SessionRecord]] = defaultdict(list)
        for record in graph.read(SessionRecord):
            by_id[record.session_id].append(record)
        self._firehoses = {p.source for parts in by_id.values() for p in parts if p.agent == "pks"}
        self.checkouts = {
            part.checkout for parts in by_id.values() for part in parts if part.checkout
        }
        self.records = {key: _merged(parts) for key, parts in by_id.items()}
        self.prompts = self.owned(graph.read(PromptRecord))
        self.calls = self.owned(graph.read(CallRecord))
        self._timelines: dict[str, list[PromptRecord]] = defaultdict(list)
        for prompt in self.prompts.values():
            self._timelines[prompt.session_id].append(prompt)
        in_use = {row.session_id for row in self.calls.values()} | self._timelines.keys()
        for key, record in self.records.items():
            if record.agent != "pks" or key in in_use:
                self._add(graph, record)
        _note_drift(graph)

    def owned(self, rows: Iterable[T]) -> dict[str, T]:
        """One row for each id, in time order. An agent's own log wins over a firehose's copy."""
        chosen: dict[str, T] = {}
        for row in rows:
            session = self.records.get(row.session_id)
            if session is None or (session.agent != "pks" and row.source in self._firehoses):
                continue
            other = chosen.setdefault(row.id, row)
            if other is not row:  # a call's result may be in only one of the copies
                owner, copy = sorted((other, row), key=self._rank)
                unfinished = isinstance(owner, CallRecord) and owner.ended_at is None
                theirs = {"session_id": owner.session_id, "source": owner.source}
                chosen[row.id] = replace(copy, **theirs) if unfinished else owner
        return dict(sorted(chosen.items(), key=lambda pair: pair[1].at))

    def _rank(self, row: PromptRecord | CallRecord) -> tuple[bool, datetime, str]:
        session = self.records[row.session_id]
        return session.agent == "pks", session.ended_at, row.session_id

    def root_of(self, session_id: str) -> str:
        """The session that a person started, for one that Codex spawned from it."""
        for _ in self.records:
            parent_id = self.records[session_id].parent_id
            if parent_id not in self.records or self._timelines.get(session_id):
                break
            session_id = parent_id
        return session_id

    def prompt_before(self, session_id: str, at: datetime) -> PromptRecord | None:
        timeline = self._timelines.get(session_id, [])
        index = bisect_right(timeline, at, key=lambda prompt: prompt.at)
        return timeline[index - 1] if index else None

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


def _note_drift(graph: GraphBuilder) -> None:
    counts = Counter[tuple[str, str]]()
    for unknown in graph.read(UnknownLines):
        if unknown.source in graph.present:
            counts[unknown.agent, unknown.line_type] += unknown.lines
    for (agent, line_type), count in counts.items():
        graph.notice(
            SCHEMA_DRIFT, f"{plural(count, 'line')} of the unknown {agent} type {line_type}"
        )
