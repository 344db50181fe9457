"""The snapshot's transcript tables: what people asked agents, and what the agents did."""

from datetime import datetime
from typing import Annotated, Literal

from forge_assets.model.table import Count, KnownAt, Node, NodeId, Row, Usd

Agent = Literal["claude-code", "codex", "pks"]
PromptKind = Literal["typed", "queued", "slash"]
Operation = Literal["read", "write", "edit", "multi-edit", "notebook-edit", "delete"]
SHELL_TOOLS = ("Bash", "PowerShell", "exec_command", "shell", "shell_command")


class Session(Node):
    """One conversation with an agent. A Claude Code subagent belongs to its parent's."""

    table = "sessions"
    agent: Annotated[Agent, "Who wrote the log. `pks` is a firehose import."]
    cwd: Annotated[str | None, "The folder that it started in."]
    branch: Annotated[str | None, "The git branch that it started on."]
    in_project: Annotated[bool, "False for a session that only `--all` took."]
    ended_at: Annotated[datetime | None, KnownAt("ended_at"), "Its last message."]
    interruptions: Annotated[Count | None, KnownAt("ended_at"), "How often a person stopped it."]
    compactions: Annotated[Count | None, KnownAt("ended_at"), "How often it was summarised."]


class Prompt(Node):
    """What a person typed to an agent."""

    table = "prompts"
    session_id: Annotated[NodeId, "Its session."]
    kind: Annotated[PromptKind, "`queued` was typed while the agent was busy."]
    text: Annotated[str, "Masked, and cut at 20,000 characters."]


class ToolCall(Node):
    """One use of a tool. Its title is the tool and the start of its input."""

    table = "tool_calls"
    session_id: Annotated[NodeId, "Its session."]
    prompt_id: Annotated[NodeId | None, "The prompt that drove it."]
    tool: Annotated[str, "The tool's name."]
    input: Annotated[str, "The start of its command, path or query, masked."]
    is_error: Annotated[bool, "It failed, or was refused."]
    error: Annotated[str | None, "The telling lines of the error, masked."]
    duration_ms: Annotated[Count | None, "Waiting for permission included. Null with no result."]
    result_size: Annotated[Count | None, "The size of its result, which is not stored."]


class FileOp(Row):
    """One operation of a call on a file, failed ones included."""

    table = "file_ops"
    key = ("call_id", "position")
    call_id: Annotated[NodeId, "The call."]
    position: Annotated[Count, "Its place among that call's operations."]
    session_id: Annotated[NodeId, "The call's session."]
    file_id: Annotated[NodeId, "The file."]
    occurred_at: Annotated[datetime, "When the call was made."]
    op: Annotated[Operation, "What was done."]
    succeeded: Annotated[bool, "False if the call failed."]


class Response(Row):
    """The tokens of one model response, counted once however often it was logged."""

    table = "responses"
    key = ("id",)
    id: Annotated[str, "The message's id; for Codex, `<session id>:<line>`."]
    session_id: Annotated[NodeId, "Its session."]
    occurred_at: Annotated[datetime, "When it was logged."]
    model: Annotated[str | None, "The model."]
    input_tokens: Annotated[Count, "Uncached input."]
    output_tokens: Annotated[Count, "Reasoning included."]
    cache_write_tokens: Annotated[Count, "Input written to the cache."]
    cache_read_tokens: Annotated[Count, "Input read from the cache."]
    cost_usd: Annotated[Usd | None, "At API list prices. Null for an unknown model."]
