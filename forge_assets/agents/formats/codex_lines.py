"""The parts of a Codex line that we read, and what its tool output means."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from forge_assets.agents.formats.lines import Id, Stamp, Tokens
from forge_assets.agents.tables import Operation

CHANGES: dict[str, Operation] = {"add": "write", "update": "edit", "delete": "delete"}
_PATCH_HEADER = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)$|^\*\*\* Move to: (.+)$", re.M)
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d+)", re.M)
_FAILED = (
    "apply_patch verification failed",
    "exec_command failed",
    "write_stdin failed",
    "failed to parse function arguments",
    "collab spawn failed",
    "Script failed",
    "aborted by user",
)


class _Part(msgspec.Struct, gc=False):
    pass


class Usage(_Part):
    input_tokens: Tokens = 0
    cached_input_tokens: Tokens = 0
    cache_write_input_tokens: Tokens = 0
    output_tokens: Tokens = 0


class TokenInfo(_Part):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Change(_Part):
    type: str = "update"
    move_path: str | None = None


class Payload(_Part):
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
    item: "Payload | None" = None


class Line(Payload):
    """Before September 2025 a line was a bare item, with no payload and often no time."""

    timestamp: Stamp = None
    payload: Payload | None = None


def text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(text_of(part) for part in content if not isinstance(part, list))
    text = content.get("text") if isinstance(content, dict) else content
    return text if isinstance(text, str) else ""


def command_text(command: object) -> str:
    """A command line, which older versions give as words such as `bash -lc SCRIPT`."""
    if not isinstance(command, list):
        return text_of(command)
    words = [word for word in command if isinstance(word, str)]
    if words[1:2] in (["-lc"], ["-c"]):
        words = words[2:]
    return ("\n" if words[:1] == ["apply_patch"] else " ").join(words)


def json_object(text: object) -> dict[str, Any]:
    if isinstance(text, str) and text.startswith("{"):
        with suppress(msgspec.DecodeError, RecursionError):
            return msgspec.json.decode(text, type=dict[str, Any])
    return text if isinstance(text, dict) else {}


def patch_operations(patch: str) -> Iterator[tuple[Operation, str]]:
    for kind, path, moved_to in dict.fromkeys(_PATCH_HEADER.findall(patch)):
        yield ("write", moved_to.strip()) if moved_to else (CHANGES[kind.lower()], path.strip())


def outcome(output: str) -> tuple[bool, str]:
    """Whether a call failed, and its output without the header. Codex has no error flag."""
    wrapped = json_object(output)
    if isinstance(metadata := wrapped.get("metadata"), dict):
        return bool(metadata.get("exit_code")), text_of(wrapped.get("output"))
    header, marker, body = output.partition("Output:\n")
    code = _EXIT_CODE.search(header) if marker or header.endswith("Output:") else None
    if code and code[1] != "0":
        return True, f"Exit code {code[1]}\n{body}"
    failed = output.startswith(_FAILED)
    return failed, body if marker and not failed else output
