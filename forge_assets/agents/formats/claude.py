"""Reads a Claude Code transcript."""

from datetime import datetime

import msgspec

from forge_assets.agents.formats.claude_lines import (
    Block,
    Input,
    Line,
    Message,
    Nested,
    Origin,
    Progress,
    ToolOutcome,
)
from forge_assets.agents.formats.human import human_prompt, is_interruption, without_context
from forge_assets.agents.formats.lines import clean_id, moment, read_lines
from forge_assets.agents.formats.transcript import Transcript, file_use
from forge_assets.agents.records import INPUT_LIMIT, CallRecord, CommitSeen, UsageRecord
from forge_assets.agents.tables import Agent, Operation, PromptKind
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.masking import mask_name, preview

OPERATIONS: dict[str, Operation] = {
    "Read": "read",
    "NotebookRead": "read",
    "Write": "write",
    "Edit": "edit",
    "MultiEdit": "multi-edit",
    "NotebookEdit": "notebook-edit",
}
_BOOKKEEPING = frozenset(
    "system summary pr-link queue-operation file-history-snapshot last-prompt mode permission-mode "
    "agent-name bridge-session".split()
)


def read_claude(file: SourceFile) -> Transcript:
    reader = _Reader(file, "claude-code")
    read_lines(file, file.path, Line, reader.take)
    reader.finish()
    return reader


class _Reader(Transcript):
    def __init__(self, file: SourceFile, agent: Agent) -> None:
        super().__init__(file, agent)
        self._parents: dict[str, str | None] = {}
        self._call_lines: dict[str, str | None] = {}
        self._early_results: dict[str, tuple[Line, Block, datetime]] = {}
        self._titles: dict[str, str] = {}
        self._last_prompt: str | None = None

    def take(self, line: Line, _: int) -> None:
        if line.uuid:
            self._parents[line.uuid] = line.parent_uuid or line.logical_parent_uuid
        kind = line.type.lower()
        if kind in ("user", "assistant"):
            self._take_message(line, kind)
        elif kind == "attachment":
            queued = line.attachment
            if queued and queued.type == "queued_command" and queued.command_mode == "prompt":
                self._take_text(line, queued.prompt, "queued", queued.origin)
        elif kind == "progress":
            nested = line.data.message if isinstance(line.data, Progress) else None
            if isinstance(nested, Nested) and isinstance(nested.message, Message):
                self._take_usage(nested.message, self._session_id(line), moment(line.timestamp))
        elif kind in ("ai-title", "custom-title"):
            self._titles[kind] = line.custom_title or line.ai_title or ""
        elif kind not in _BOOKKEEPING:
            self.unknown[line.type] += 1

    def _session_id(self, line: Line) -> str:
        return mask_name(line.session_id or next(iter(self.sessions), self.file.path.stem))

    def _take_message(self, line: Line, kind: str) -> None:
        message, at = line.message, moment(line.timestamp)
        if not isinstance(message, Message):
            raise BadRecordError("message is missing, or is not an object")
        session = self.session(self._session_id(line), at, line.cwd)
        if line.git_branch and not session.branch:
            session.branch = preview(line.git_branch, 200)
        blocks = message.content if isinstance(message.content, list) else []
        if kind == "assistant":
            self._take_usage(message, session.session_id, at)
            for block in blocks:
                if block.type == "tool_use":
                    self._take_call(line, block, session.session_id, at)
        elif results := [block for block in blocks if block.type == "tool_result"]:
            for block in results:
                self._take_result(line, block, at)
        elif line.is_compact_summary:
            session.compactions += 1
        else:
            self._take_text(line, message.content, "typed", line.origin)

    def _take_text(
        self,
        line: Line,
        content: str | list[Block] | None,
        kind: PromptKind,
        origin: Origin | str | None,
    ) -> None:
        by_machine = isinstance(origin, Origin) and origin.kind != "human"
        if by_machine or line.prompt_source == "system" or line.is_meta or line.is_sidechain:
            return
        at, text = moment(line.timestamp), without_context(_text(content))
        session = self.session(self._session_id(line), at, line.cwd)
        has_image = isinstance(content, list) and any(block.type == "image" for block in content)
        session.interruptions += is_interruption(text)
        if prompt := human_prompt("[image]" if has_image and not text else text, kind):
            self._last_prompt = clean_id(line.uuid, "uuid")
            self.add_prompt(self._last_prompt, session.session_id, at, *prompt)

    def _take_usage(self, message: Message, session_id: str, at: datetime) -> None:
        usage = message.usage
        if usage is None or not message.id or message.model == "<synthetic>":
            return
        known = self.usage.get(message.id)
        if known is None:
            model = message.model and preview(message.model, 200)
            known = UsageRecord(mask_name(message.id), session_id, self.file.name, at, model)
            self.usage[message.id] = known
        # Every line of a response repeats its usage, and the counts can grow from line to line.
        hour = usage.cache_creation.ephemeral_1h_input_tokens if usage.cache_creation else 0
        known.input_tokens = max(known.input_tokens, usage.input_tokens or 0)
        known.output_tokens = max(known.output_tokens, usage.output_tokens or 0)
        known.cache_write_tokens = max(
            known.cache_write_tokens, usage.cache_creation_input_tokens or 0
        )
        known.cache_write_1h_tokens = max(known.cache_write_1h_tokens, hour or 0)
        known.cache_read_tokens = max(known.cache_read_tokens, usage.cache_read_input_tokens or 0)

    def _take_call(self, line: Line, block: Block, session_id: str, at: datetime) -> None:
        call_id, tool = clean_id(block.id, "a tool call's id"), mask_name(block.name or "unknown")
        if call_id in self.calls:
            return
        given = block.input if isinstance(block.input, Input) else Input()
        call = CallRecord(call_id, session_id, self.file.name, at, tool, "")
        call.prompt_id = self._last_prompt
        call.agent_id = line.agent_id if line.is_sidechain else None
        path = given.file_path or given.notebook_path
        if tool in OPERATIONS and path and isinstance(path, str):
            call.files.append(file_use(OPERATIONS[tool], path, line.cwd))
            call.input = call.files[0].path[:INPUT_LIMIT]
        else:
            texts = (value for value in msgspec.structs.astuple(given) if isinstance(value, str))
            call.input = preview(next(texts, ""), INPUT_LIMIT)
        if isinstance(given.command, str):
            call.note_command(given.command)
        self.calls[call_id], self._call_lines[call_id] = call, line.uuid
        if early := self._early_results.pop(call_id, None):
            self._take_result(*early)

    def _take_result(self, line: Line, block: Block, at: datetime) -> None:
        call = self.calls.get(block.tool_use_id or "")
        if call is None:  # a result can be written before its call
            self._early_results[block.tool_use_id or ""] = (line, block, at)
            return
        call.ended_at, call.result_size = at, len(block.content)
        if block.is_error:
            call.note_error(_result_text(block))
        if call.commit_command:
            call.note_commits(_result_text(block))
        if isinstance(outcome := line.tool_use_result, ToolOutcome):
            if isinstance(outcome.agent_id, str):
                call.spawned_agent_id = mask_name(outcome.agent_id[:500])
            match outcome.git_operation:
                case {"commit": {"sha": str(sha)}} if sha.isalnum() and 7 <= len(sha) <= 64:
                    call.commits.append(CommitSeen(sha.lower(), ""))

    def finish(self) -> None:
        nearest: dict[str, str | None] = {uuid: uuid for uuid in self.prompts}
        for call_id, uuid in self._call_lines.items():
            call, walked = self.calls[call_id], []
            while uuid and uuid not in nearest:
                nearest[uuid] = None  # also ends a chain that loops
                walked.append(uuid)
                uuid = self._parents.get(uuid)
            prompt_id = nearest[uuid] if uuid else None
            nearest.update(dict.fromkeys(walked, prompt_id))
            call.prompt_id = prompt_id or call.prompt_id
            call.prompt_rule = "parent-chain" if prompt_id else call.prompt_id and "earlier-in-file"
        title = self._titles.get("custom-title") or self._titles.get("ai-title") or ""
        for session in self.sessions.values():
            session.title = preview(title, 200) or None


def _text(content: str | list[Block] | None) -> str:
    if isinstance(content, list):
        return "\n".join(block.text for block in content if block.type == "text" and block.text)
    return content or ""


_CONTENT = msgspec.json.Decoder(str | list[Block] | None)


def _result_text(block: Block) -> str:
    try:
        return _text(_CONTENT.decode(block.content))
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return ""
