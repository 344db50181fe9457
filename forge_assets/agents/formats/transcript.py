"""What both agents' readers gather from one file."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

from forge_assets.agents.records import (
    PROMPT_LIMIT,
    CallRecord,
    FileUse,
    PromptRecord,
    SessionRecord,
    TranscriptRow,
    UnknownLines,
    UsageRecord,
)
from forge_assets.agents.tables import Agent, Operation, PromptKind
from forge_assets.engine.source import SourceFile
from forge_assets.model.masking import preview
from forge_assets.model.paths import is_absolute, posix


class Transcript:
    def __init__(self, file: SourceFile, agent: Agent) -> None:
        self.file = file
        self.agent = agent
        self.sessions: dict[str, SessionRecord] = {}
        self.prompts: dict[str, PromptRecord] = {}
        self.calls: dict[str, CallRecord] = {}
        self.usage: dict[str, UsageRecord] = {}
        self.unknown = Counter[str]()

    def session(self, session_id: str, at: datetime, cwd: str | None) -> SessionRecord:
        """The session's record, stretched to hold a time."""
        session = self.sessions.get(session_id)
        if session is None:
            session = SessionRecord(self.file.name, session_id, self.file.name, self.agent, at, at)
            self.sessions[session_id] = session
        if at > session.ended_at:
            session.ended_at = at
        elif at < session.started_at:
            session.started_at = at
        if cwd and not session.cwd:
            session.cwd = shown_path(cwd)
        return session

    def add_prompt(
        self, key: str, session_id: str, at: datetime, kind: PromptKind, text: str
    ) -> None:
        masked = preview(text, PROMPT_LIMIT)
        self.prompts[key] = PromptRecord(key, session_id, self.file.name, at, kind, masked)

    def rows(self) -> Iterator[TranscriptRow]:
        for rows in (self.sessions, self.prompts, self.calls, self.usage):
            yield from rows.values()
        name, session_id = self.file.name, next(iter(self.sessions), "")
        for line_type, count in self.unknown.most_common(100):
            shown = preview(line_type, 60) or "(none)"
            yield UnknownLines(f"{name}:{shown}", session_id, name, self.agent, shown, count)


@lru_cache(maxsize=4096)
def shown_path(path: str) -> str:
    """Cached, as a session names the same few files over and over."""
    return posix(preview(path, 1000))


def file_use(op: Operation, path: str, cwd: str | None, succeeded: bool = True) -> FileUse:
    path, folder = shown_path(path), cwd and shown_path(cwd)
    joined = folder and not is_absolute(path) and not path.startswith(folder)
    return FileUse(op, posix(f"{folder}/{path}") if joined else path, succeeded)
