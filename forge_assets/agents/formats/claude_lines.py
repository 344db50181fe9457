"""The parts of a Claude Code line that we read. Everything else is skipped undecoded."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct

from forge_assets.agents.formats.fields import Id, Stamp, Tokens


class Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    id: Id | None = None
    name: Id | None = None
    input: dict[str, Any] | str | list[Raw] | None = None
    tool_use_id: Id | None = None
    is_error: bool | None = None
    content: Raw = Raw(b"null")


class CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: Tokens | None = None


class Usage(Struct, gc=False):
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cache_creation_input_tokens: Tokens | None = None
    cache_read_input_tokens: Tokens | None = None
    cache_creation: CacheWrites | None = None
    speed: Id | None = None
    iterations: "list[Iteration] | None" = None


class Iteration(Usage):
    type: str = ""
    model: Id | None = None


class Message(Struct, gc=False):
    id: Id | None = None
    model: Id | None = None
    content: str | list[Block] | None = None
    usage: Usage | None = None

    @property
    def blocks(self) -> list[Block]:
        return self.content if isinstance(self.content, list) else []


class Origin(Struct, gc=False):
    kind: str = "human"


class Attachment(Struct, gc=False, rename="camel"):
    type: str = ""
    prompt: str | list[Block] | None = None
    command_mode: str = "prompt"
    origin: Origin | str | None = None


class Hunk(Struct, gc=False):
    lines: list[str]


class ToolOutcome(Struct, gc=False, rename="camel"):
    agent_id: Any = None
    git_operation: Any = None
    background_task_id: Any = None
    interrupted: Any = None
    plan: Any = None
    structured_patch: Raw = Raw(b"null")
    stdout: Raw = Raw(b"null")


class Progress(Struct, gc=False, rename="camel"):
    message: "Line | str | None" = None
    """A subagent's line."""
    agent_id: Id | None = None


class Worktree(Struct, gc=False, rename="camel"):
    worktree_path: str | None = None


class Line(Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: Id | None = None
    parent_uuid: Id | None = None
    logical_parent_uuid: Id | None = None
    session_id: Id | None = None
    agent_id: Id | None = None
    timestamp: Stamp = None
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    prompt_source: str | None = None
    origin: Origin | str | None = None
    message: Message | str | None = None
    attachment: Attachment | None = None
    tool_use_result: ToolOutcome | str | list[Raw] | bool | float | None = None
    data: Progress | str | list[Raw] | None = None
    ai_title: str | None = None
    custom_title: str | None = None
    request_id: Id | None = None
    parent_tool_use_id: Id | None = msgspec.field(default=None, name="parentToolUseID")
    tool_denial_kind: str | None = None
    pr_url: str | None = None
    worktree_session: Worktree | None = None


_TEXT = msgspec.json.Decoder(str | list[Block] | None)
_HUNKS = msgspec.json.Decoder(list[Hunk] | None)


def text_in(content: str | list[Block] | None) -> str:
    if isinstance(content, list):
        return "\n".join(block.text for block in content if block.type == "text" and block.text)
    return content or ""


def raw_text(content: Raw) -> str:
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        return text_in(_TEXT.decode(content))
    return ""


def patch_lines(outcome: ToolOutcome) -> list[str]:
    with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
        hunks = _HUNKS.decode(outcome.structured_patch) or ()
        return [line for hunk in hunks for line in hunk.lines]
    return []
