"""The rows inside results. They are dicts with the keys of the JSON, as callers index them."""

from datetime import datetime
from typing import Literal, NotRequired, TypedDict


class Cited(TypedDict):
    id: str
    name: str
    title: str
    at: datetime


class Entry(Cited):
    """A part of a story, with how it is known. Each kind of node has some of the other keys."""

    rule: str
    confidence: float
    author: NotRequired[str | None]
    status: NotRequired[str]
    phaseId: NotRequired[str]
    plan: NotRequired[str | None]


class AppliedRule(Entry):
    """A statement in force for a file."""

    source: str
    line: int | None
    body: str


class Context(TypedDict):
    """What it takes to understand a prompt. `context` joins the rest, each null if not needed."""

    request: str | None
    plan: str | None
    answered: str | None
    context: str | None


class ToldPrompt(Cited, Context):
    sessionId: str
    text: str
    session: str
    person: str | None
    agent: str


class StoryPrompt(Entry, total=False):
    """A session stands in where its log has no prompt. One that wrote `lines` has a `callId`."""

    text: str | None
    context: str | None
    sessionId: str
    session: str
    person: str | None
    agent: str
    request: str | None
    answered: str | None
    callId: str
    model: str | None
    lines: list[int]


class BlameRun(TypedDict):
    startLine: int
    endLine: int
    commitId: str | None
    callId: str | None
    sessionId: str | None
    promptId: str | None
    agent: str | None
    model: str | None
    editedAt: datetime | None
    session: str | None
    prompt: str | None
    rule: str | None
    confidence: float | None
    author: str | None
    committedAt: datetime | None
    subject: str | None
    pathThen: str
    startLineThen: int
    text: list[str]


class ReviewCommit(Cited):
    author: str


class ReviewPrompt(ToldPrompt):
    files: list[str]
    lines: int
    costUsd: float | None


class CheckRun(TypedDict):
    """`name` is the `command` without its folders and pipes."""

    callId: str
    at: datetime
    kind: str
    command: str
    name: str
    isAfterMerge: bool


ConcernKind = Literal["claim", "skipped-check", "weakened-test", "correction"]


class Concern(TypedDict):
    """A place where a reviewer should look, and the turn that shows it."""

    kind: ConcernKind
    text: str
    sessionId: str
    promptId: str | None


class SkippedCheck(TypedDict):
    id: str
    subject: str
    source: str
    line: int | None


class MetFinding(TypedDict):
    id: str
    title: str
    severity: str
    suggestedAction: str
    date: str


class PlanPrompt(TypedDict):
    timestamp: datetime
    text: str
    id: str


class Contributor(TypedDict):
    session_id: str
    file_count: int


class CommitGroup(TypedDict):
    group_id: int
    kind: Literal["group"]
    files: list[str]
    primary_session: str
    latest_timestamp: datetime
    shared_files: dict[str, int]
    contributing_sessions: list[Contributor]
    prompts: list[PlanPrompt]
    message: str
    committed_since: bool
