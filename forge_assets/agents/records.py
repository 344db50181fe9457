"""The archived rows of transcripts. Files repeat each other's lines, and linking picks one."""

import re
from datetime import datetime
from typing import ClassVar

import msgspec

from forge_assets.agents.tables import Agent, Operation, PromptKind
from forge_assets.model.masking import preview
from forge_assets.model.table import Row

PROMPT_LIMIT, INPUT_LIMIT, ERROR_LIMIT, COMMIT_LIMIT = 20_000, 400, 500, 4000
_COMMITS = re.compile(r"git(?<!\wgit)(?: +-\S+(?: +[^\s-]\S*)?){0,8} +commit\b")
_COMMIT_LINE = re.compile(r"^\[[^\]\n]{1,300} ([0-9a-f]{7,40})\] (.*)", re.M)
_TELLING = re.compile(r"error|fail|fatal|cannot|not found|no such|denied|not permitted|panic")


class TranscriptRow(Row):
    key = ("id", "session_id", "source")
    ties: ClassVar[tuple[str, ...]] = ("id",)
    id: str
    session_id: str
    source: str


class SessionRecord(TranscriptRow):
    """What one file says about a session. Its id is the file."""

    table = "session_records"
    ties = ("id", "session_id", "parent_id")
    agent: Agent
    started_at: datetime
    ended_at: datetime
    cwd: str | None = None
    checkout: str | None = None
    branch: str | None = None
    title: str | None = None
    parent_id: str | None = None
    interruptions: int = 0
    compactions: int = 0


class PromptRecord(TranscriptRow):
    table = "prompt_records"
    at: datetime
    kind: PromptKind
    text: str


class FileUse(msgspec.Struct, gc=False):
    op: Operation
    path: str
    succeeded: bool = True


class CommitSeen(msgspec.Struct, gc=False):
    sha: str
    subject: str


class CallRecord(TranscriptRow):
    table = "call_records"
    ties = ("id", "agent_id", "spawned_agent_id")
    at: datetime
    tool: str
    input: str
    prompt_id: str | None = None
    prompt_rule: str | None = None
    agent_id: str | None = None
    """The subagent that made the call."""
    spawned_agent_id: str | None = None
    ended_at: datetime | None = None
    is_error: bool = False
    error: str | None = None
    result_size: int | None = None
    files: list[FileUse] = msgspec.field(default_factory=list)
    commit_command: str | None = None
    commits: list[CommitSeen] = msgspec.field(default_factory=list)

    def note_command(self, command: str) -> None:
        if "commit" in command and (start := _COMMITS.search(command)):
            self.commit_command = preview(command[start.start() :], COMMIT_LIMIT)

    def note_commits(self, output: str) -> None:
        self.commits += [
            CommitSeen(sha, preview(s, 300)) for sha, s in _COMMIT_LINE.findall(output)
        ]

    def note_error(self, output: str) -> None:
        """Keep the first line, and the lines that say what went wrong."""
        lines = [line[:1000] for line in output[:20_000].splitlines() if line.strip()]
        telling = [line for line in lines[1:] if _TELLING.search(line.lower())]
        has_key = "PRIVATE KEY" in output[:20_000]  # masking must see such a block whole
        chosen = lines if has_key or not telling else lines[:1] + telling
        self.is_error, self.error = True, preview("\n".join(chosen), ERROR_LIMIT) or None
        for use in self.files:
            use.succeeded = False


class UsageRecord(TranscriptRow):
    table = "usage_records"
    at: datetime
    model: str | None
    input_tokens: int = 0
    output_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    cache_read_tokens: int = 0


class UnknownLines(TranscriptRow):
    """Lines of a type that the reader does not know. Its id is the file and the type."""

    table = "unknown_lines"
    ties = ("source",)
    agent: Agent
    line_type: str
    lines: int


TABLES = (SessionRecord, PromptRecord, CallRecord, UsageRecord, UnknownLines)
