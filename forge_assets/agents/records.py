"""The archived rows of transcripts. Files repeat each other's lines, and linking picks one.

A column that was added after a row was stored is None in it.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import ClassVar

import msgspec

from forge_assets.agents.tables import (
    Agent,
    Kind,
    Operation,
    Outcome,
    PromptKind,
    Route,
    SymptomKind,
    Unrun,
)
from forge_assets.model.table import Row
from forge_assets.store.personal import GIT

ROOT = "."
"""The checkout of a session that is the project's, but whose folder is not known."""
NOT_SHARED = "[not shared]"
"""The text of a prompt in a share that has none."""
PROJECT, OUTSIDE = "[project]", "[outside]"
"""In shared commands and output, these stand for the checkout and for any other folder."""
ACCOUNT = "[user]"
"""In shared text, it stands for the name of a home folder."""


class TranscriptRow(Row):
    key = ("id", "session_id", "source")
    ties: ClassVar[tuple[str, ...]] = ("id",)
    id: str
    session_id: str
    source: str


class PullRequestSeen(msgspec.Struct, gc=False):
    url: str
    at: datetime
    branch: str | None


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
    worktrees: list[str] | None = None
    """Folders that the log shows may have been worktrees of the project."""
    has_evidence: bool | None = None
    person: str | None = None
    pull_requests: list[PullRequestSeen] | None = None
    address_hash: str | None = None
    """The hash of the person's e-mail address in git."""
    is_undated: bool | None = None
    is_shared: bool | None = None
    """Whether it was read from a teammate's share."""
    other_repositories: list[str] | None = None
    """Those that it worked in, as the disk showed when its log was read."""
    has_secrets: bool | None = None

    @property
    def route(self) -> Route:
        return "share" if self.is_shared else "git" if self.source.startswith(GIT) else "log"

    @property
    def is_own_log(self) -> bool:
        """Whether the file is named after the session. A subagent's file is not."""
        return self.session_id in self.source.rpartition("/")[2]


class PromptRecord(TranscriptRow):
    table = "prompt_records"
    at: datetime
    kind: PromptKind
    text: str
    former_id: str | None = None
    reply: str | None = None
    agreed_plan: str | None = None
    cwd: str | None = None
    closing: str | None = None
    """In a log's last prompt, the agent's last message. An earlier one is the next's `reply`."""
    follows_interruption: bool | None = None


class PromptAlias(TranscriptRow):
    """The id that the first release stored a prompt under."""

    table = "prompt_aliases"
    ties = ("session_id",)
    prompt_id: str


class FileUse(msgspec.Struct, gc=False):
    op: Operation
    path: str
    succeeded: bool = True


class CommitSeen(msgspec.Struct, gc=False):
    sha: str
    subject: str


class LinesChanged(msgspec.Struct, gc=False):
    path: str
    added: list[int]
    removed: list[int]
    is_whole: bool


class CommandRun(msgspec.Struct, gc=False):
    command: str
    output: str | None = None
    failed: bool | None = None


class RunFacts(msgspec.Struct, gc=False):
    kind: Kind
    outcome: Outcome
    programs: list[str]
    has_run: bool
    shapes: list[int] | None = None
    is_piped: bool | None = None


class SymptomSeen(msgspec.Struct, gc=False):
    kind: SymptomKind
    subject: str
    line: str
    programs: list[str]
    wording: str | None = None


class CallFacts(msgspec.Struct, gc=False):
    """Derived from the rest of a call's row, by the code that has this `version`."""

    version: str
    outcome: Outcome
    runs: list[RunFacts]
    symptoms: list[SymptomSeen]


class CallRecord(TranscriptRow):
    table = "call_records"
    at: datetime
    tool: str
    input: str
    prompt_id: str | None = None
    prompt_rule: str | None = None
    agent_id: str | None = None
    """The subagent that made the call."""
    spawned_agent_id: str | None = None
    ended_at: datetime | None = None
    is_error: bool | None = False
    error: str | None = None
    result_size: int | None = None
    files: list[FileUse] = msgspec.field(default_factory=list)
    commit_command: str | None = None
    commits: list[CommitSeen] = msgspec.field(default_factory=list)
    is_shell: bool | None = None
    edits: list[LinesChanged] | None = None
    commands: list[CommandRun] | None = None
    refusal: str | None = None
    subject_hashes: list[str] | None = None
    """In a share with no text, these stand for the phrases of a command that commits."""
    cwd: str | None = None
    searched: str | None = None
    facts: CallFacts | None = None
    unrun: Unrun | None = None
    is_unsandboxed: bool | None = None


class UsageRecord(TranscriptRow):
    table = "usage_records"
    at: datetime
    model: str | None
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cache_write_tokens: int | None = 0
    cache_write_1h_tokens: int | None = 0
    cache_read_tokens: int | None = 0
    tier: str | None = None
    is_copy: bool | None = None
    prompt_id: str | None = None
    agent_id: str | None = None
    branch: str | None = None
    is_sum: bool | None = None
    logged_usd: float | None = None


TOKEN_COUNTS = [name for name in UsageRecord.__struct_fields__ if name.endswith("_tokens")]


def largest(counts: Iterable[int | None]) -> int | None:
    return max((count for count in counts if count is not None), default=None)


class UnknownLines(TranscriptRow):
    """Lines of a type that the reader does not know. Its id is the file and the type."""

    table = "unknown_lines"
    ties = ("source",)
    agent: Agent
    line_type: str
    lines: int


class KnownCheckout(Row):
    """A folder in which git has had the project on this machine, or a `--checkout` glob."""

    table = "known_checkouts"
    key = ("root", "is_glob")
    root: str
    is_glob: bool
    source: str = "git"


class Tenure(Row):
    """A time for which a folder of this machine was seen to be the project."""

    table = "tenures"
    key = ("root", "since")
    root: str
    since: datetime
    made_at: datetime | None
    """When its `.git` was made. That tells it from a later repository in the same place."""
    is_worktree: bool
    last_seen_at: datetime | None = None
    gone_at: datetime | None = None
    """When it was first found gone. It went at some time after `last_seen_at`."""
    source: str = "git"

    def holds(self, at: datetime) -> bool:
        return self.since <= at and at <= (self.last_seen_at or at)


class Checkpoint(Row):
    """Entire's record of a session's part in a commit, whose trailer has this id."""

    table = "checkpoints"
    key = ("id", "session_id")
    id: str
    session_id: str
    source: str


SHARDED = (SessionRecord, PromptRecord, CallRecord, UsageRecord, UnknownLines, PromptAlias)
TABLES = (*SHARDED, KnownCheckout, Tenure, Checkpoint)
