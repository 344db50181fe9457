"""What a log says, in terms that every agent shares. A format's reader yields these.

Their text is raw. `Transcript` masks it, bounds it and hashes it before anything is stored.
"""

from datetime import datetime

import msgspec

from forge_assets.agents.tables import Operation, PromptKind, Unrun


class Event(msgspec.Struct, gc=False):
    pass


class Moment(Event):
    """When and where the events that follow it happened."""

    session_id: str
    at: datetime
    cwd: str | None = None
    branch: str | None = None


class Described(Event):
    """Facts about the session. None says nothing new."""

    title: str | None = None
    parent_id: str | None = None
    worktree: str | None = None
    pull_request: str | None = None
    interruptions: int = 0
    compactions: int = 0
    is_undated: bool = False
    """Its log has no times, so its events have that of the file."""


class Driver(msgspec.Struct, gc=False):
    """What led to a call or a response, as far as its own log shows."""

    prompt_id: str | None = None
    rule: str | None = None
    agent_id: str | None = None
    """The subagent at work."""


class Prompted(Event):
    """A person typed something."""

    id: str
    kind: PromptKind
    text: str
    reply: str | None = None
    """What the agent had last said to them."""
    former_id: str | None = None
    """Its id in archive format 1, if that was another."""


class Replied(Event):
    """The agent itself, not a subagent, wrote to the person."""

    text: str


class Planned(Event):
    """A person agreed to a plan, in a prompt or while the agent worked on it."""

    prompt_id: str
    plan: str


class Called(Event):
    id: str
    tool: str
    subject: str
    """Its command, path or query."""
    driver: Driver
    logs_result: bool = True
    """False if the format has no results, so that whether it failed is unknown."""
    spawned_agent_id: str | None = None
    """The subagent that it started, in a format with no results to say so."""
    searched: str = ""
    """The folder or file that a search was given."""
    is_unsandboxed: bool = False


class Touched(Event):
    """A call used a file. A relative path starts at `folder`, which starts at the moment's cwd."""

    call_id: str
    op: Operation
    path: str
    folder: str = ""
    succeeded: bool = True


class Edited(Event):
    """A call put new lines in place of old ones. `old` is None if it wrote the file unseen."""

    call_id: str
    path: str
    old: str | None
    new: str
    folder: str = ""


class Started(Event):
    """A call gave the shell a command. One call may give several."""

    call_id: str
    command: str
    folder: str = ""


class Printed(Event):
    """All that the call's command at `position` has printed so far."""

    call_id: str
    position: int
    output: str
    failed: bool | None
    """Whether its exit code was not 0. None while it runs, or if the log does not say."""


def with_exit_code(code: int | str, output: str) -> str:
    """A failed command's output as Claude Code logs it, which is the form that the steps read."""
    return f"Exit code {code}\n{output}"


class Returned(Event):
    call_id: str
    size: int | None
    error: str | None = None
    """What it said, if it failed."""
    refusal: str | None = None
    """The person's words if they refused it, which may be none."""
    spawned_agent_id: str | None = None
    commit: str | None = None
    """A hash that the agent itself noted."""
    unrun: Unrun | None = None
    """Why it never ran, if the log says that other than in the error's words."""


class Used(Event):
    """A response's tokens. No count includes another, but cache writes include the 1h ones.

    A count that the log does not give is None.
    """

    id: str
    model: str | None
    driver: Driver
    tier: str
    input_tokens: int | None
    output_tokens: int | None
    cache_write_tokens: int | None
    cache_read_tokens: int | None
    cache_write_1h_tokens: int | None = 0
    is_copy: bool = False
    """It repeats a response that has another id, so it is not counted."""
    is_sum: bool = False
    """The counts are those of several requests, so they do not show how long a context was."""
    logged_usd: float | None = None
    """What the log says that it cost. That is used only for a model with no list price."""


class Unknown(Event):
    line_type: str
