"""Reads a Codex rollout."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from forge_assets.agents.formats.codex_lines import (
    CHANGES,
    Line,
    Payload,
    TokenInfo,
    Usage,
    command_text,
    json_object,
    outcome,
    patch_operations,
    text_of,
)
from forge_assets.agents.formats.lines import clean_id, moment, raw_lines, read_lines
from forge_assets.agents.formats.transcript import Transcript, file_use
from forge_assets.agents.records import INPUT_LIMIT, PROMPT_LIMIT, CallRecord, UsageRecord
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.masking import mask_name, preview

_KNOWN = re.compile(
    r"compacted|world_state|state|reasoning|message|agent_(message|reasoning)\w*|task_complete"
    r"|(exec_command|mcp_tool_call|web_search|patch_apply)_(begin|end|call)|collab_\w+|thread_\w+"
    r"|(entered|exited)_review_mode|item_started"
)
_TURN = re.compile(rb'"turn_id": ?"([^"]+)"')
_TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")


def read_codex(file: SourceFile, folder: Path) -> Transcript:
    reader = _Reader(file, folder)
    read_lines(file, file.path, Line, reader.take)
    return reader


class _Reader(Transcript):
    def __init__(self, file: SourceFile, folder: Path) -> None:
        super().__init__(file, "codex")
        self._folder = folder
        self._id = mask_name(file.path.name.split(".")[0][-36:])  # until a line names it
        self._cwd: str | None = None
        self._model: str | None = None
        self._stamp: str | float | None = None
        self._total: Usage | None = None
        self._last_prompt: str | None = None
        self._last_form = ""
        self._is_subagent = self._is_replaying = self._is_named = False
        self._parent_turns: set[str] | None = None

    def take(self, line: Line, number: int) -> None:
        self._stamp = line.timestamp or self._stamp
        item, at = line.payload or line, moment(self._stamp)
        kind = item.type or line.type
        if line.type == "session_meta" or (not kind and line.id):
            self._take_meta(item, at)
        elif line.type == "turn_context":
            self._cwd, self._model = item.cwd or self._cwd, item.model or self._model
        elif kind == "task_started":
            self._is_replaying = self._is_replaying and self._is_parents(item.turn_id or "")
        elif kind == "token_count":
            self._take_usage(item.info or TokenInfo(), f"{self._id}:{number}", at)
        elif not self._is_replaying:
            self._take_event(kind, item, at, number, is_bare=line.payload is None)

    def _take_meta(self, meta: Payload, at: datetime) -> None:
        if self._is_named:  # later ones are a parent's, copied
            return
        self._id, self._cwd, self._is_named = clean_id(meta.id, "id"), meta.cwd, True
        session = self.session(self._id, at, meta.cwd)
        self._is_subagent = isinstance(meta.source, dict) and "subagent" in meta.source
        match meta.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                session.parent_id = mask_name(parent[:500])
        session.parent_id = meta.parent_thread_id or meta.forked_from_id or session.parent_id
        session.branch = preview(text_of(json_object(meta.git).get("branch")), 200) or None
        if meta.forked_from_id:
            self._is_replaying, self._parent_turns = True, self._turns_of(meta.forked_from_id)

    def _turns_of(self, session_id: str) -> set[str] | None:
        pattern = f"*{session_id}.jsonl*" if re.fullmatch(r"[\w-]+", session_id) else "-"
        for path in self._folder.rglob(pattern):
            with suppress(OSError, BadRecordError):
                starts = (
                    line for line in raw_lines(path) if line and b"task_started" in line[:200]
                )
                return {
                    turn.decode(errors="replace") for line in starts for turn in _TURN.findall(line)
                }
        return None

    def _is_parents(self, turn_id: str) -> bool:
        if self._parent_turns is not None:
            return turn_id in self._parent_turns
        # With the parent's file gone, the ids still tell: they start with the time.
        ordered = _TIME_ORDERED_ID.match(turn_id) and _TIME_ORDERED_ID.match(self._id)
        return bool(ordered) and turn_id[:13] < self._id[:13]

    def _take_usage(self, info: TokenInfo, key: str, at: datetime) -> None:
        total, last = info.total_token_usage, info.last_token_usage
        is_new, self._total = total != self._total, total or self._total
        if total and last and is_new and not self._is_replaying:
            read, written = last.cached_input_tokens, last.cache_write_input_tokens
            fresh = max(last.input_tokens - read - written, 0)
            model = self._model and preview(self._model, 200)
            self.session(self._id, at, self._cwd)
            self.usage[key] = UsageRecord(
                key,
                self._id,
                self.file.name,
                at,
                model,
                input_tokens=fresh,
                output_tokens=last.output_tokens,
                cache_write_tokens=written,
                cache_read_tokens=read,
            )

    def _take_event(
        self, kind: str, item: Payload, at: datetime, number: int, *, is_bare: bool
    ) -> None:
        session = self.session(self._id, at, self._cwd)
        if kind == "item_completed" and item.item:
            kind, item = item.item.type, item.item
            if kind not in ("UserMessage", "FileChange"):
                return
        if kind in ("user_message", "UserMessage") or (is_bare and item.role == "user"):
            self._take_prompt(text_of(item.message or item.content), kind, at, number)
        elif kind in ("function_call", "custom_tool_call"):
            self._take_call(item, at)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            self._take_output(item, at)
        elif kind in ("patch_apply_end", "FileChange"):
            self._take_changes(item, at)
        elif kind == "turn_aborted":
            session.interruptions += 1
        elif kind == "context_compacted":
            session.compactions += 1
        elif kind and not _KNOWN.fullmatch(kind):
            self.unknown[kind] += 1

    def _take_prompt(self, text: str, form: str, at: datetime, number: int) -> None:
        injected = form == "message" and text.startswith(("<", "# AGENTS.md"))
        previous = self.prompts.get(self._last_prompt or "")
        twice = (
            previous and form != self._last_form and previous.text == preview(text, PROMPT_LIMIT)
        )
        if not (self._is_subagent or injected or twice):
            self._last_prompt, self._last_form = f"{self._id}:{number}", form
            self.add_prompt(self._last_prompt, self._id, at, "typed", text or "[image]")

    def _take_call(self, item: Payload, at: datetime) -> CallRecord:
        call_id = clean_id(item.call_id or item.id, "call_id")
        tool = mask_name(item.name or "apply_patch")
        arguments = json_object(item.arguments)
        text = command_text(
            next(filter(None, map(arguments.get, ("cmd", "command", "input"))), item.input)
        )
        call = CallRecord(call_id, self._id, self.file.name, at, tool, "")
        if tool == "apply_patch" or text.startswith("apply_patch"):
            call.files = [file_use(op, path, self._cwd) for op, path in patch_operations(text)]
            text = " ".join(use.path for use in call.files)
        call.input = preview(text.partition("*** Begin Patch")[0], INPUT_LIMIT)  # no file contents
        call.note_command(text)
        call.prompt_id, call.prompt_rule = self._last_prompt, self._last_prompt and "turn-order"
        return self.calls.setdefault(call_id, call)

    def _take_output(self, item: Payload, at: datetime) -> None:
        if call := self.calls.get(item.call_id or ""):
            output = text_of(item.output)
            failed, body = outcome(output)
            call.ended_at, call.result_size = at, len(output)
            if failed:
                call.note_error(body)
            if call.commit_command or call.tool == "write_stdin":  # a slow hook outlasts its call
                call.note_commits(body)

    def _take_changes(self, item: Payload, at: datetime) -> None:
        """A patch applied inside `exec` shows only here. It belongs to that call."""
        if (item.call_id or item.id) in self.calls:
            return
        scripts = [call for call in self.calls.values() if call.tool == "exec"]
        call = scripts[-1] if scripts else self._take_call(item, at)
        succeeded = item.success is not False and item.status in (None, "completed")
        for path, change in (item.changes or {}).items():
            op = CHANGES.get(change.type, "edit")
            call.files.append(file_use(op, change.move_path or path, self._cwd, succeeded))
