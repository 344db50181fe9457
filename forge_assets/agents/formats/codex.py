"""Reads a Codex rollout. Codex rewrites its files, so no id here depends on a line's number."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from pathlib import Path

from forge_assets.agents.events import Described, Event, Unknown, Used
from forge_assets.agents.formats.codex_calls import Calls
from forge_assets.agents.formats.codex_lines import Line, Payload, TokenInfo, Usage
from forge_assets.agents.formats.conversation import Conversation
from forge_assets.agents.formats.fields import Stamp, clean_id, json_object, moment, text_of
from forge_assets.agents.formats.format import Format, Record, homes
from forge_assets.agents.formats.lines import raw_lines, read_events
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.store.files import digest_of
from forge_assets.text.masking import mask_name

_KNOWN = re.compile(
    r"compacted|world_state|state|reasoning|message|agent_reasoning\w*|task_complete|item_started"
    r"|(exec_command|mcp_tool_call|web_search|patch_apply)_(begin|end|call)|collab_\w+|thread_\w+"
    r"|(entered|exited)_review_mode|tool_search_(call|output)|inter_agent_communication\w*"
    r"|agent_message\w+|sub_agent_activity|image_generation_(begin|end|call)|view_image_tool_call"
    r"|dynamic_tool_call_(request|response)|security_risk_score|retained_context|compaction"
    r"|configuration_update|additional_tools|ghost_snapshot"
)
_TURN = re.compile(rb'"turn_id": ?"([^"]+)"')
_TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_REQUEST = "## My request for Codex:"


def _recognises(path: Path, record: Record) -> bool:
    kinds = ("session_meta", "turn_context", "event_msg", "response_item")
    if record.get("type") in kinds and "payload" in record:
        return True
    is_bare_header = "id" in record and "timestamp" in record and "type" not in record
    return is_bare_header and path.name.lower().startswith("rollout-")


def _read(file: SourceFile, folder: Path) -> Iterator[Event]:
    return read_events(file, file.path, Line, _Reader(file.path, folder).events_of)


class _Reader(Conversation):
    def __init__(self, path: Path, folder: Path) -> None:
        super().__init__(mask_name(path.name.split(".")[0][-36:]))  # until a line names it
        self._folder, self._calls = folder, Calls()
        self._model: str | None = None
        self._parent_id: str | None = None
        self._tier = "standard"
        self._stamp: Stamp = None
        self._total: Usage | None = None
        self._unpaired: tuple[bool, Usage] | None = None
        """The last usage, and whether it was a record, until the other form repeats it."""
        self._last_prompt = ("", "")
        self._keys = Counter[str]()
        self._is_subagent = self._is_replaying = self._is_named = self._has_own_turn = False

    def events_of(self, line: Line, number: int) -> Iterator[Event]:
        self._stamp = line.timestamp or self._stamp
        item, at = line.payload or line, moment(self._stamp)
        # What a line of this type retains has a type of its own.
        kind = line.type if line.type == "retained_context" else item.type or line.type
        if line.type == "session_meta" or (not kind and line.id):
            yield from self._meta(item, at)
        elif line.type == "turn_context":
            self.cwd, self._model = item.cwd or self.cwd, item.model or self._model
        elif kind == "thread_settings_applied" and item.thread_settings:
            tier = item.thread_settings.service_tier or "default"
            self._tier = "standard" if tier in ("default", "auto") else tier
        elif kind == "task_started":
            self._has_own_turn = self._has_own_turn or not self._is_parents(item.turn_id or "")
            self._is_replaying = not self._has_own_turn
        elif kind in ("token_count", "token_usage_record"):
            yield from self._usage(item, at, is_record=kind == "token_usage_record")
        elif not self._is_replaying:
            yield self.moment(at)
            if kind == "item_completed" and item.item:
                kind, item = item.item.type, item.item
            elif line.payload is None and item.role in ("user", "assistant"):
                kind = f"bare_{item.role}"
            yield from self._event(kind, item, at, number)

    def _meta(self, meta: Payload, at: datetime) -> Iterator[Event]:
        if self._is_named:  # a later one is the parent's, at the start of its copied history
            self._is_replaying |= meta.id == self._parent_id and not self._has_own_turn
            return
        self.id, self.cwd, self._is_named = clean_id(meta.id, "id"), meta.cwd, True
        self.branch = text_of(json_object(meta.git).get("branch"))
        self._is_subagent = isinstance(meta.source, dict) and "subagent" in meta.source
        match meta.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                self._parent_id = parent[:500]
        self._parent_id = meta.forked_from_id or meta.parent_thread_id or self._parent_id
        self._is_replaying = meta.forked_from_id is not None
        parent_id = meta.parent_thread_id or self._parent_id
        yield self.moment(at)
        yield Described(parent_id=parent_id and mask_name(parent_id))

    def _is_parents(self, turn_id: str) -> bool:
        if _TIME_ORDERED_ID.match(turn_id) and _TIME_ORDERED_ID.match(self.id):
            return self._parent_id is not None and turn_id[:13] < self.id[:13]
        return self._is_replaying and turn_id.encode(errors="replace") in self._parent_turns

    @cached_property
    def _parent_turns(self) -> set[bytes]:
        parent_id = self._parent_id or ""
        pattern = f"*{parent_id}.jsonl*" if re.fullmatch(r"[\w-]+", parent_id) else "-"
        for path in self._folder.rglob(pattern):
            with suppress(OSError, BadRecordError):
                lines = (line for line in raw_lines(path) if line and b"task_started" in line[:200])
                return {turn for line in lines for turn in _TURN.findall(line)}
        return set()

    def _usage(self, item: Payload, at: datetime, *, is_record: bool) -> Iterator[Event]:
        """A response may have a record, a count or both. A count is often repeated."""
        info, usage = item.info or TokenInfo(), item.usage
        if (total := info.total_token_usage) and total != self._total:
            self._total, usage = total, info.last_token_usage
        if usage is None:
            return
        is_twin = self._unpaired == (not is_record, usage)
        self._unpaired = None if is_twin else (is_record, usage)
        is_copy = is_twin or self._is_replaying or item.thread_id not in (None, self.id)
        read, written = usage.cached_input_tokens, usage.cache_write_input_tokens
        key = f"{self.id}:{digest_of([item.response_id or at, usage, total])}"
        counts = (max(usage.input_tokens - read - written, 0), usage.output_tokens, written, read)
        yield self.moment(at)
        yield Used(key, self._model, self.driver, self._tier, *counts, is_copy=is_copy)

    def _event(self, kind: str, item: Payload, at: datetime, number: int) -> Iterator[Event]:
        if kind in ("user_message", "UserMessage", "bare_user"):
            yield from self._prompt(text_of(item.message or item.content), kind, at, number)
        elif kind in ("agent_message", "AgentMessage", "bare_assistant"):
            yield self.replied(text_of(item.message or item.content))
        elif kind in ("function_call", "custom_tool_call"):
            yield from self._calls.call(item, self.driver)
        elif kind in ("function_call_output", "custom_tool_call_output"):
            yield from self._calls.result(item)
        elif kind == "CommandExecution":
            yield from self._calls.execution(item)
        elif kind in ("patch_apply_end", "FileChange"):
            yield from self._calls.changes(item, self.driver)
        elif kind == "turn_aborted":
            yield Described(interruptions=1)
        elif kind in ("context_compacted", "ContextCompaction"):
            yield Described(compactions=1)
        elif kind[:1].islower() and not _KNOWN.fullmatch(kind):  # other items repeat known lines
            yield Unknown(kind)

    def _prompt(self, text: str, form: str, at: datetime, number: int) -> Iterator[Event]:
        is_injected = form == "bare_user" and text.startswith(("<", "# AGENTS.md"))
        if text.lstrip().startswith("#") and _REQUEST in text:  # the editor's state comes first
            text = text.partition(_REQUEST)[2]
        text = text.strip()
        is_twin = self._last_prompt[0] not in ("", form) and self._last_prompt[1] == text
        if not (self._is_subagent or is_injected or is_twin):
            content = digest_of([at, text.encode(errors="replace")])
            self._keys[content] += 1  # the oldest logs have one time for all their lines
            key = f"{self.id}:{digest_of([content, self._keys[content]])[:8]}"
            prompt = self.prompted(key, "typed", text or "[image]")
            self._last_prompt, prompt.former_id = (form, text), f"{self.id}:{number}"
            yield prompt


FORMAT = Format(
    "codex",
    _read,
    _recognises,
    cancelled="aborted by user",
    blocked=r"patch rejected: (?=.*approval settings)",
    homes=lambda: homes("CODEX_HOME", "~/.codex"),
    subfolders=("sessions", "archived_sessions"),
    not_logs=("history.jsonl", "session_index.jsonl"),
    own_files=("-{}.jsonl", "-{}_"),
    asking_tools=("request_user_input",),
    spawning_tools=("spawn_agent",),
    title="Codex",
    provider="openai",
    model_words=("gpt", "codex"),
)
