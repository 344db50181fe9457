"""The events that agents send to a hook, and the answer that each of them takes.

This is apart from `formats`, which is too slow to import after every call.
"""

import json
from contextlib import suppress
from typing import Any, NamedTuple

_STARTS = ("SessionStart", "sessionStart")
_AFTER_CALLS = (
    *("PostToolUse", "PostToolUseFailure"),  # Claude Code and Codex
    "AfterTool",  # Gemini CLI
    *("postToolUse", "postToolUseFailure"),  # Cursor
)
_RESULTS = ("tool_response", "tool_output", "error", "error_message")
_PARTS = ("stdout", "stderr", "output", "llmContent", "text", "error", "message")


class HookEvent(NamedTuple):
    name: str
    session: str
    folders: list[str]
    command: str
    """What the shell was given, or else the tool's name."""
    output: str

    @property
    def is_start(self) -> bool:
        return self.name in _STARTS

    def answer(self, context: str) -> str:
        if self.name[0].islower():  # Cursor
            return json.dumps({"additional_context": context})
        added = {"hookEventName": self.name, "additionalContext": context}
        return json.dumps({"hookSpecificOutput": added})


def read_event(sent: dict[str, Any]) -> HookEvent | None:
    """None for an event that takes no context, and for a call that a person stopped."""
    name, given = sent["hook_event_name"], _decoded(sent.get("tool_input"))
    is_stopped = sent.get("is_interrupt") or sent.get("failure_type") == "permission_denied"
    if name not in (*_STARTS, *_AFTER_CALLS) or is_stopped:
        return None
    command = given.get("command") if isinstance(given, dict) else None
    # What another tool returns is a file's text, not an error of its own.
    results = [sent.get(key) for key in _RESULTS if command or key.startswith("error")]
    return HookEvent(
        name,
        sent.get("conversation_id") or sent["session_id"],
        [*filter(None, (sent.get("cwd"), *(sent.get("workspace_roots") or ())))],
        " ".join(command) if isinstance(command, list) else command or sent.get("tool_name", ""),
        # Gemini CLI puts a label before the first line.
        "\n".join(_text(_decoded(result)).removeprefix("Output: ") for result in results),
    )


def _decoded(value: object) -> object:
    """Some agents send an object as a string of JSON."""
    with suppress(ValueError):
        return json.loads(value) if isinstance(value, str) and value.startswith("{") else value
    return value


def _text(value: object) -> str:
    if isinstance(value, dict):
        value = [value[key] for key in _PARTS if value.get(key)]
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    return value if isinstance(value, str) else ""
