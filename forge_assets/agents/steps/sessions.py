"""Sessions and prompts. A line that a resumed session repeats belongs to the first that had it."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, TypeVar

from msgspec.structs import replace

from forge_assets.agents.records import (
    CallRecord,
    PromptRecord,
    SessionRecord,
    TranscriptRow,
    UnknownLines,
)
from forge_assets.agents.source import SOURCE
from forge_assets.agents.tables import Prompt, Session
from forge_assets.engine.source import ReadFile
from forge_assets.engine.step import Rows, step
from forge_assets.model.bookkeeping import SCHEMA_DRIFT, Notice
from forge_assets.model.edges import Edge, link
from forge_assets.model.text import one_line, plural

T = TypeVar("T", bound=TranscriptRow)


class Owners:
    """One record for each session, and which of several files owns a line that they share."""

    def __init__(self, records: list[SessionRecord]) -> None:
        by_id: dict[str, list[SessionRecord]] = defaultdict(list)
        for record in records:
            by_id[record.session_id].append(record)
        native = {
            key: [p for p in parts if p.agent != "pks"] or parts for key, parts in by_id.items()
        }
        self.sessions = {key: _merged(parts) for key, parts in native.items()}
        # An agent's own log wins over a firehose's copy, and then the session that ended first.
        in_order = sorted(
            self.sessions.values(), key=lambda s: (s.agent == "pks", s.ended_at, s.session_id)
        )
        files = [(s.session_id, part.source) for s in in_order for part in native[s.session_id]]
        self._ranks = {file: rank for rank, file in enumerate(files)}

    def copies(self, rows: Iterable[T]) -> Iterable[list[T]]:
        """The copies of each line, with its owner's first."""
        by_id: dict[str, list[T]] = defaultdict(list)
        known = (row for row in rows if (row.session_id, row.source) in self._ranks)
        for row in sorted(known, key=lambda row: self._ranks[row.session_id, row.source]):
            by_id[row.id].append(row)
        return by_id.values()


class Prompts:
    """Each prompt once, and each session's in time order."""

    def __init__(self, owners: Owners, records: list[PromptRecord]) -> None:
        owned = sorted((copies[0] for copies in owners.copies(records)), key=lambda p: (p.at, p.id))
        self.ids = {prompt.id for prompt in owned}
        self.by_session: dict[str, list[PromptRecord]] = {}
        for prompt in owned:
            self.by_session.setdefault(prompt.session_id, []).append(prompt)

    def last_before(self, session_id: str, at: datetime) -> str | None:
        prompts = self.by_session.get(session_id, [])
        count = bisect_right(prompts, at, key=lambda prompt: prompt.at)
        return prompts[count - 1].id if count else None


@step(publishes=(Session, Prompt), adds=(Edge,), per_shard=True)
def sessions(owners: Owners, prompts: Prompts, calls: Iterable[CallRecord]) -> Rows:
    # A firehose's session that owns nothing is only a copy of an agent's own log.
    copied = {
        key for key, s in owners.sessions.items() if s.agent == "pks"
    } - prompts.by_session.keys()
    if copied:
        copied -= {copies[0].session_id for copies in owners.copies(calls)}
    for key in sorted(owners.sessions.keys() - copied):
        record, asked = owners.sessions[key], prompts.by_session.get(key, [])
        opening = next((prompt.text for prompt in asked if prompt.kind != "slash"), None)
        yield Session(
            id=Session.id_of(key),
            name=short_id(key),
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
        for prompt in asked:
            yield Prompt(
                id=Prompt.id_of(prompt.id),
                name=short_id(prompt.id),
                title=one_line(prompt.text[:1000], 160),
                occurred_at=prompt.at,
                source=prompt.source,
                session_id=Session.id_of(key),
                kind=prompt.kind,
                text=prompt.text,
            )
            yield link(
                Session.id_of(key), "contains", Prompt.id_of(prompt.id), prompt.at, "transcript"
            )


def short_id(key: str) -> str:
    """A UUID's start. Codex's begin with the time, so they need more to tell them apart."""
    uuid, colon, line = key.partition(":")
    is_uuid = len(uuid) == 36 and uuid.count("-") == 4
    return (uuid[: 13 if uuid[14] == "7" else 8] if is_uuid else uuid) + colon + line


def _merged(parts: list[SessionRecord]) -> SessionRecord:
    main = min(
        parts, key=lambda part: (part.session_id not in part.source.rpartition("/")[2], part.source)
    )
    return replace(
        main,
        started_at=min(part.started_at for part in parts),
        ended_at=max(part.ended_at for part in parts),
        checkout=main.checkout or next((part.checkout for part in parts if part.checkout), None),
    )


@step(adds=(Notice,))
def unknown_line_types(
    unknown: list[UnknownLines], files: Annotated[Iterable[ReadFile], SOURCE]
) -> Rows:
    """A notice for each type of line that the readers do not know."""
    present, counts = (
        {file.name for file in files} if unknown else set(),
        Counter[tuple[str, str]](),
    )
    for lines in (lines for lines in unknown if lines.source in present):
        counts[lines.agent, lines.line_type] += lines.lines
    for (agent, line_type), count in sorted(counts.items()):
        yield Notice(
            SCHEMA_DRIFT, f"{plural(count, 'line')} of the unknown {agent} type {line_type}"
        )
