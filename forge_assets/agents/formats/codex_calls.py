"""Says what Codex's tool calls did. A command may outlast its call, or be one of a script's."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from forge_assets.agents.commands.effects import folder_after
from forge_assets.agents.events import (
    Called,
    Driver,
    Edited,
    Event,
    Printed,
    Returned,
    Started,
    Touched,
    with_exit_code,
)
from forge_assets.agents.formats.calls import MAX_OUTPUT, printed
from forge_assets.agents.formats.codex_lines import Payload
from forge_assets.agents.formats.fields import clean_id, json_object, text_of
from forge_assets.agents.formats.patches import CHANGES, patch_events, sides
from forge_assets.model.paths import joined
from forge_assets.text.masking import mask_name

_SHELLS = ("exec_command", "shell", "shell_command")
_FAILED = (
    "apply_patch verification failed",
    "exec_command failed",
    "write_stdin failed",
    "failed to parse function arguments",
    "collab spawn failed",
    "patch rejected",
    "Script failed",
    "aborted by user",
)
_BLOCKED = ("Command blocked by", "This action was rejected")
_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,12})", re.M)
_RUNNING = re.compile(r"^(?:Process|Script) running with (session|cell) ID (\w+)", re.M)
_REFUSED = re.compile(r"[^\n]{0,200}rejected by user(?! approval settings)")
_SHELL_PATCH = re.compile(r"(?:^|&&|;)\s*apply_?patch\b", re.M)
_SCRIPTED = re.compile(
    r"""\bcmd["']?\s*:\s*("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|`[^`]*`)|\bsession_id["']?\s*:\s*(\d+)"""
)


class _Chunk(NamedTuple):
    """What one look at a command showed."""

    output: str
    exit_code: int | None = None
    running_as: str | None = None


@dataclass
class _Process:
    call_id: str
    position: int
    command: str
    output: str = ""
    has_ended: bool = False


@dataclass
class _Call:
    id: str
    processes: list[_Process] = field(default_factory=list)
    """Those that it starts or looks at."""
    started: int = 0
    failure: str | None = None
    is_declined: bool = False

    def start(self, command: str, folder: str = "") -> Started:
        self.processes.append(_Process(self.id, self.started, command))
        self.started += 1
        return Started(self.id, command, folder)


class Calls:
    def __init__(self) -> None:
        self._calls: dict[str, _Call] = {}
        self._running: dict[str, list[_Process]] = {}
        """By the name that a later call gives them, as in `session 3` or `cell 1`."""
        self._script: _Call | None = None
        """The latest `exec` call, which owns the commands and patches that have no call."""

    def call(self, item: Payload, driver: Driver) -> Iterator[Event]:
        key, tool = clean_id(item.call_id or item.id, "call_id"), item.name or "apply_patch"
        if key in self._calls:
            return
        call, given = self._calls.setdefault(key, _Call(key)), json_object(item.arguments)
        asked = given.get("cmd") or given.get("command") or given.get("input") or item.input
        text = _command(asked)
        before, has_patch, _ = text.partition("*** Begin Patch")
        folder = text_of(given.get("workdir"))
        if tool == "exec":
            self._script, starts = call, list(self._scripted(call, text))
            yield Called(key, tool, "\n".join(s.command for s in starts) or before, driver)
            yield from starts
        elif tool == "apply_patch" or (has_patch and _SHELL_PATCH.search(before)):
            yield Called(key, tool, "", driver)
            yield from patch_events(key, text, joined(folder, folder_after(before)))
        else:
            is_escalated = given.get("sandbox_permissions") == "require_escalated"
            is_escalated |= given.get("with_escalated_permissions") is True
            yield Called(key, tool, before, driver, is_unsandboxed=is_escalated)
            if tool in _SHELLS and text:
                yield call.start(text, folder)
            for kind in ("session", "cell"):
                call.processes += self._running.get(f"{kind} {given.get(f'{kind}_id')}", [])

    def _scripted(self, call: _Call, script: str) -> Iterator[Started]:
        for quoted, session in _SCRIPTED.findall(script):
            if quoted:
                yield call.start(_unquoted(quoted))
            else:
                call.processes += self._running.get(f"session {session}", [])

    def result(self, item: Payload) -> Iterator[Event]:
        call = self._calls.get(mask_name(item.call_id or ""))
        if call is None:
            return
        output = text_of(item.output)
        whole = _chunk(output)
        if whole.running_as:
            self._running[whole.running_as] = call.processes
        chunks = [whole]
        if output.startswith("Script ") and isinstance(item.output, list):
            chunks = [_chunk(text_of(part), is_scripted=True) for part in item.output[1:]]
            if len(chunks) != len(call.processes):  # the script printed them in its own way
                chunks = [_Chunk(whole.output)] if len(call.processes) == 1 else []
        if _REFUSED.match(output):
            yield Returned(call.id, len(output), output, refusal="")
            return
        is_plain = whole.exit_code is None and not output.startswith(_FAILED)
        if output.startswith(_BLOCKED) or (call.is_declined and is_plain):
            yield Returned(call.id, len(output), output, unrun="blocked")
            return
        for process, chunk in zip(call.processes, chunks, strict=False):
            yield from self._printed(call, process, chunk)
        failure = call.failure or _failure(whole)
        yield Returned(call.id, len(output), output if output.startswith(_FAILED) else failure)

    def _printed(self, call: _Call, process: _Process, chunk: _Chunk) -> Iterator[Printed]:
        if process.has_ended:
            return
        if chunk.running_as and chunk.running_as.startswith("session"):
            self._running[chunk.running_as] = [process]
        output = process.output[-MAX_OUTPUT:] + chunk.output
        process.has_ended = chunk.exit_code is not None
        process.output = "" if process.has_ended else output
        call.failure = call.failure or _failure(chunk)
        yield printed(process.call_id, output, chunk.exit_code, process.position)

    def execution(self, item: Payload) -> Iterator[Event]:
        """A command that a script ran. Another call's own output says the same."""
        script, command = self._script, _command(item.command)
        if script and mask_name(item.id or "") not in self._calls:
            waiting = [p for p in script.processes if p.command == command and not p.has_ended]
            if not waiting:
                yield script.start(command)
            process = waiting[0] if waiting else script.processes[-1]
            process.output = ""
            chunk = _Chunk(item.aggregated_output or "", item.exit_code)
            yield from self._printed(script, process, chunk)

    def changes(self, item: Payload, driver: Driver) -> Iterator[Event]:
        """A patch that a script applied shows only here. It belongs to that call."""
        key = clean_id(item.call_id or item.id, "call_id")
        succeeded = item.success is not False and item.status in (None, "completed")
        if call := self._calls.get(key):
            call.is_declined = item.status == "declined"
            if not succeeded:  # its output may say so in any words, or never be logged
                call.failure = "The patch was not applied."
                yield Returned(key, None, call.failure)
            return
        if self._script:
            key = self._script.id
        else:
            yield from self.call(item, driver)
        for logged, change in (item.changes or {}).items():
            op, path = CHANGES.get(change.type, "edit"), change.move_path or logged
            yield Touched(key, op, path, succeeded=succeeded)
            if succeeded and op == "write":
                yield Edited(key, path, None, change.content or "")
            elif succeeded:
                yield Edited(key, path, *sides((change.unified_diff or "").split("\n")))


def _command(command: object) -> str:
    """A command line, which may be given as words such as `bash -lc SCRIPT`."""
    if not isinstance(command, list):
        return text_of(command)
    words = [word for word in command if isinstance(word, str)]
    if words[1:2] in (["-lc"], ["-c"]):
        words = words[2:]
    return ("\n" if words[:1] == ["apply_patch"] else " ").join(words)


def _unquoted(literal: str) -> str:
    with suppress(ValueError):
        return str(json.loads(literal))
    return literal[1:-1]


def _chunk(output: str, *, is_scripted: bool = False) -> _Chunk:
    """Codex has no error flag. The exit code is in a header, or in JSON round the output."""
    wrapped = json_object(output)
    if "output" in wrapped and (is_scripted or "metadata" in wrapped):
        code = (json_object(wrapped.get("metadata")) or wrapped).get("exit_code")
        running_as = f"session {wrapped['session_id']}" if "session_id" in wrapped else None
        return _Chunk(text_of(wrapped["output"]), code if type(code) is int else None, running_as)
    header, marker, body = output.partition("Output:")
    if is_scripted or not marker or len(header) > 1000:
        return _Chunk(output)
    code, running = _EXIT_CODE.search(header), _RUNNING.search(header)
    running_as = f"{running[1]} {running[2]}" if running else None
    return _Chunk(body.removeprefix("\n"), int(code[1]) if code else None, running_as)


def _failure(chunk: _Chunk) -> str | None:
    return with_exit_code(chunk.exit_code, chunk.output) if chunk.exit_code else None
