"""Pairs Copilot's tool calls with their results. A slow command outlasts its call."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from forge_assets.agents.events import (
    Called,
    Driver,
    Edited,
    Event,
    Planned,
    Printed,
    Returned,
    Started,
    Touched,
    with_exit_code,
)
from forge_assets.agents.formats.fields import (
    Id,
    clean_id,
    first_text,
    json_object,
    searched_in,
    text_of,
)
from forge_assets.agents.formats.patches import diff_sides, patch_events, patch_in
from forge_assets.agents.tables import Operation
from forge_assets.text.masking import mask_name

_OPERATIONS: dict[str, Operation] = {"view": "read", "create": "write", "edit": "edit"}
_SUBJECTS = ("command", "pattern", "url", "query", "description", "path", "skill", "intent")
_LOOKS_AT_SHELL = re.compile(r"(read|write)_(bash|powershell)")
_STATUS = re.compile(r"<(?:shellId|exited|command)\b[^\n]{0,1000}>\s*\Z")
_EXIT_CODE = re.compile(r"with exit code (-?\d{1,10})>")
_SHELL_ID = re.compile(r"\b(?:shellId|sessionId|id): ([^\s>]+)")
_TOO_LARGE = re.compile(r"\AOutput too large to read.{0,1000}?\nPreview \(.{0,40}?\):\n", re.S)
_MAX_OUTPUT = 200_000


class ToolData(msgspec.Struct, rename="camel"):
    tool_call_id: Id | None = None
    tool_name: Id | None = None
    arguments: Any = None
    success: bool | None = None
    result: dict[str, Any] | None = None
    error: dict[str, Any] | str | None = None


@dataclass
class _Call:
    id: str
    tool: str
    given: dict[str, Any]
    driver: Driver
    is_shell: bool = False
    output: str = ""
    """What its command has printed so far."""

    def text(self, key: str) -> str:
        return text_of(self.given.get(key))


class Calls:
    def __init__(self) -> None:
        self._open: dict[str, _Call] = {}
        self._running: dict[str, _Call] = {}
        """The commands that have not ended, by their shell's id."""

    def call(self, key: str, data: ToolData, driver: Driver) -> Iterator[Event]:
        """`key` is the event's id. The call's own is the model's choice, and may be used again."""
        logged_id = clean_id(data.tool_call_id, "toolCallId")
        key = f"{key}:{logged_id}"
        call = _Call(key, data.tool_name or "unknown", json_object(data.arguments), driver)
        self._open[logged_id] = call
        if call.tool in _OPERATIONS and (path := call.text("path")):
            yield Called(key, call.tool, "", driver)
            yield Touched(key, _OPERATIONS[call.tool], path)
            if call.tool == "create":
                yield Edited(key, path, None, call.text("file_text"))
        elif call.tool == "apply_patch":
            yield Called(key, call.tool, "", driver)
            yield from patch_events(key, patch_in(data.arguments))
        elif call.tool in ("bash", "powershell") and (command := call.text("command")):
            call.is_shell = True
            yield Called(key, call.tool, "", driver)
            yield Started(key, command)
        else:
            subject = first_text(call.given, _SUBJECTS)
            spawned = logged_id if call.tool == "task" else None
            yield Called(
                key,
                call.tool,
                subject,
                driver,
                spawned_agent_id=spawned,
                searched=searched_in(call.given),
            )

    def permission(self, data: ToolData) -> Iterator[Returned]:
        answer, logged_id = data.result or {}, mask_name(data.tool_call_id or "")
        if answer.get("kind") == "denied-interactively-by-user" and logged_id in self._open:
            call = self._open.pop(logged_id)
            yield Returned(call.id, None, "", refusal=text_of(answer.get("feedback")))

    def result(self, data: ToolData) -> Iterator[Event]:
        logged_id, result = mask_name(data.tool_call_id or ""), data.result or {}
        call, content = self._open.pop(logged_id, None), text_of(result.get("content"))
        if call is None:  # the person's own command, or one that they refused
            return
        returned = Returned(call.id, len(content))
        if data.success is False:
            error = json_object(data.error)
            returned.error = text_of(error.get("message") or data.error) or content
            returned.refusal = "" if error.get("code") == "rejected" else None
        yield returned
        if returned.error is not None:
            if call.is_shell and returned.refusal is None:
                yield Printed(call.id, 0, returned.error, None)
        elif call.is_shell:
            yield from self._printed(call, content, _shell_of(call))
        elif _LOOKS_AT_SHELL.fullmatch(call.tool):
            if running := self._running.pop(_shell_of(call), None):
                yield from self._printed(running, content, _shell_of(call))
        elif call.tool == "exit_plan_mode" and content.startswith("Plan approved"):
            yield Planned(call.driver.prompt_id or "", call.text("summary"))
        else:
            yield from _edited(call, text_of(result.get("detailedContent")))

    def unfinished(self) -> Iterator[Event]:
        for call in self._open.values():
            yield from _edited(call, "")

    def _printed(self, call: _Call, content: str, shell: str) -> Iterator[Event]:
        """Copilot ends the output with a note of the exit code, or of the shell that still runs."""
        found = _STATUS.search(content, max(len(content) - 2000, 0))
        body, status = (content[: found.start()], found[0]) if found else (content, "")
        body = _TOO_LARGE.sub("", body)
        # A later look may show all the output again, or only what is new.
        output = body if body.startswith(call.output) else call.output[-_MAX_OUTPUT:] + body
        if ended := _EXIT_CODE.search(status):
            failed = int(ended[1]) != 0
            output = with_exit_code(ended[1], output) if failed else output
            yield Printed(call.id, 0, output, failed)
            yield Returned(call.id, len(content), output if failed else None)
        else:
            named = _SHELL_ID.search(status)
            call.output, self._running[named[1] if named else shell] = output, call
            yield Printed(call.id, 0, output, None)


def _shell_of(call: _Call) -> str:
    shell = call.given.get("shellId", call.given.get("sessionId"))
    return str(shell) if isinstance(shell, str | int) else ""


def _edited(call: _Call, diff: str) -> Iterator[Edited]:
    if call.tool == "edit" and (path := call.text("path")):
        old, new = diff_sides(diff) or (call.text("old_str"), call.text("new_str"))
        yield Edited(call.id, path, old, new)
