"""The parts of a Codex line that we read."""

from typing import Any

from msgspec import Struct

from forge_assets.agents.formats.fields import Id, Stamp, Tokens


class Usage(Struct, gc=False):
    input_tokens: Tokens = 0
    cached_input_tokens: Tokens = 0
    cache_write_input_tokens: Tokens = 0
    output_tokens: Tokens = 0


class TokenInfo(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Change(Struct, gc=False):
    type: str = "update"
    move_path: str | None = None
    content: str | None = None
    unified_diff: str | None = None


class ThreadSettings(Struct, gc=False):
    service_tier: Id | None = None


class Payload(Struct, gc=False):
    type: str = ""
    id: Id | None = None
    cwd: str | None = None
    git: Any = None
    source: Any = None
    forked_from_id: Id | None = None
    parent_thread_id: Id | None = None
    turn_id: Id | None = None
    model: Id | None = None
    role: str | None = None
    message: Any = None
    content: Any = None
    call_id: Id | None = None
    name: Id | None = None
    arguments: Any = None
    input: Any = None
    output: Any = None
    success: bool | None = None
    status: Any = None
    changes: dict[str, Change] | None = None
    info: TokenInfo | None = None
    usage: Usage | None = None
    thread_id: Id | None = None
    response_id: Id | None = None
    thread_settings: ThreadSettings | None = None
    command: Any = None
    exit_code: int | None = None
    aggregated_output: str | None = None
    item: "Payload | None" = None


class Line(Payload):
    """Before September 2025 a line was a bare item, with no payload and often no time."""

    timestamp: Stamp = None
    payload: Payload | None = None
