"""Pairs Copilot's tool calls with their results. A slow command outlasts its call."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from forge_assets.agents.events import Driver, Event, Planned, Returned
from forge_assets.agents.formats.calls import MAX_OUTPUT, Call, Tools, printed
from forge_assets.agents.formats.fields import Id, clean_id, json_object, text_of
from forge_assets.agents.formats.patches import diff_sides
from forge_assets.text.masking import mask_name

_TOOLS = Tools(
    files={"view": "read", "create": "write", "edit": "edit"},
    shells=("bash", "powershell"),
    subjects=("command", "pattern", "url", "query", "description", "path", "skill", "intent"),
    edit=("old_str", "new_str"),
    content="file_text",
    patches=("apply_patch",),
)
_LOOKS_AT_SHELL = re.compile(r"(read|write)_(bash|powershell)")
_STATUS = re.compile(r"<(?:shellId|exited|command)\b[^\n]{0,1000}>\s*\Z")
_EXIT_CODE = re.compile(r"with exit code (-?\d{1,10})>")
_SHELL_ID = re.compile(r"\b(?:shellId|sessionId|id): ([^\s>]+)")
_TOO_LARGE = re.compile(r"\AOutput too large to read.{0,1000}?\nPreview \(.{0,40}?\):\n", re.S)


class ToolData(msgspec.Struct, rename="camel"):
    tool_call_id: Id | None = None
    tool_name: Id | None = None
    arguments: Any = None
    success: bool | None = None
    result: dict[str, Any] | None = None
    error: dict[str, Any] | str | None = None


class Calls:
    def __init__(self) -> None:
        self._open: dict[str, Call] = {}
        self._running: dict[str, tuple[str, str]] = {}
        """By its shell's id, the call of each command that has not ended, and its output so far."""

    def call(self, key: str, data: ToolData, driver: Driver) -> Iterator[Event]:
        """`key` is the event's id. The call's own is the model's choice, and may be used again."""
        logged_id = clean_id(data.tool_call_id, "toolCallId")
        call = Call(_TOOLS, f"{key}:{logged_id}", data.tool_name, data.arguments, driver)
        self._open[logged_id] = call
        yield from call.begin(spawned_agent_id=logged_id if call.tool == "task" else None)
        if call.op == "write":
            yield from call.edits()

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
            if call.command and returned.refusal is None:
                yield printed(call.id, returned.error, None)
        elif call.command:
            yield from self._printed(call.id, "", content, _shell_of(call))
        elif _LOOKS_AT_SHELL.fullmatch(call.tool):
            if running := self._running.pop(_shell_of(call), None):
                yield from self._printed(*running, content, _shell_of(call))
        elif call.tool == "exit_plan_mode" and content.startswith("Plan approved"):
            yield Planned(call.driver.prompt_id or "", call.text("summary"))
        elif call.op == "edit":
            yield from call.edits(diff_sides(text_of(result.get("detailedContent"))))

    def unfinished(self) -> Iterator[Event]:
        return (edit for call in self._open.values() if call.op == "edit" for edit in call.edits())

    def _printed(self, key: str, earlier: str, content: str, shell: str) -> Iterator[Event]:
        """Copilot ends the output with a note of the exit code, or of the shell that still runs."""
        found = _STATUS.search(content, max(len(content) - 2000, 0))
        body, status = (content[: found.start()], found[0]) if found else (content, "")
        body = _TOO_LARGE.sub("", body)
        # A later look may show all the output again, or only what is new.
        output = body if body.startswith(earlier) else earlier[-MAX_OUTPUT:] + body
        if ended := _EXIT_CODE.search(status):
            yield (shown := printed(key, output, int(ended[1])))
            yield Returned(key, len(content), shown.output if shown.failed else None)
        else:
            named = _SHELL_ID.search(status)
            self._running[named[1] if named else shell] = key, output
            yield printed(key, output, None)


def _shell_of(call: Call) -> str:
    shell = call.given.get("shellId", call.given.get("sessionId"))
    return str(shell) if isinstance(shell, str | int) else ""
