"""The parts of a Claude Code line that we read. Everything else is skipped undecoded."""

from typing import Any

import msgspec
from msgspec import Raw

from forge_assets.agents.formats.lines import Id, Stamp, Tokens


class _Part(msgspec.Struct, gc=False):
    pass


class Input(_Part):
    """A model wrote this, so any key may be missing or of any type."""

    command: Any = None
    file_path: Any = None
    notebook_path: Any = None
    pattern: Any = None
    url: Any = None
    query: Any = None
    description: Any = None
    path: Any = None


class Block(_Part):
    type: str = ""
    text: str | None = None
    id: Id | None = None
    name: Id | None = None
    input: Input | str | list[Raw] | None = None
    tool_use_id: Id | None = None
    is_error: bool | None = None
    content: Raw = Raw(b"null")


class CacheWrites(_Part):
    ephemeral_1h_input_tokens: Tokens | None = None


class Usage(_Part):
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cache_creation_input_tokens: Tokens | None = None
    cache_read_input_tokens: Tokens | None = None
    cache_creation: CacheWrites | None = None


class Message(_Part):
    id: Id | None = None
    model: Id | None = None
    content: str | list[Block] | None = None
    usage: Usage | None = None


class Origin(_Part):
    kind: str = "human"


class Attachment(_Part, rename="camel"):
    type: str = ""
    prompt: str | list[Block] | None = None
    command_mode: str = "prompt"
    origin: Origin | str | None = None


class ToolOutcome(_Part, rename="camel"):
    agent_id: Any = None
    git_operation: Any = None


class Nested(_Part):
    """A subagent's line, inside a progress line."""

    message: Message | str | None = None


class Progress(_Part):
    message: Nested | str | None = None


class Line(_Part, rename="camel"):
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
