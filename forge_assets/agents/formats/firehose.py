"""Reads the four firehose files of pks brain, which repeat rows and hold no parent chain."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import get_args

import msgspec

from forge_assets.agents.formats.codex_lines import command_text, json_object
from forge_assets.agents.formats.human import human_prompt, without_context
from forge_assets.agents.formats.lines import Id, Stamp, Tokens, clean_id, moment, read_lines
from forge_assets.agents.formats.transcript import Transcript, file_use
from forge_assets.agents.records import INPUT_LIMIT, CallRecord
from forge_assets.agents.tables import Operation
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.masking import mask_name, preview
from forge_assets.store.files import digest_of

_OPERATIONS: dict[str, Operation] = {"add": "write", **{op: op for op in get_args(Operation)}}
_SAME_MOMENT = timedelta(milliseconds=5)
_SHOWN_KEYS = "command cmd file_path notebook_path pattern url query description".split()


class _Row(msgspec.Struct, rename="camel"):
    session_id: Id
    timestamp_utc: Stamp
    uuid: Id | None = None
    text: str = ""
    cwd: str | None = None
    git_branch: str | None = None
    is_compact_summary: bool = False
    tool_name: Id = "unknown"
    tool_use_id: Id | None = None
    input_preview: str = ""
    duration_ms: Tokens | None = None
    result_size: Tokens | None = None
    is_error: bool = False
    op: str = ""
    file_path: str = ""
    success: bool = True
    kind: str = ""
    snippet: str = ""


def read_firehose(file: SourceFile) -> Transcript:
    reader = _Reader(file)
    steps: dict[str, Callable[[_Row, int], None]] = {
        "prompts.jsonl": reader.take_prompt,
        "tools.jsonl": reader.take_call,
        "errors.jsonl": reader.take_error,
        "files.jsonl": reader.take_file,
    }
    for name, take in steps.items():
        if (file.path / name).exists():
            part = replace(file, name=f"{file.name}/{name}")  # it shares the list of rejects
            read_lines(part, file.path / name, _Row, take)
    return reader


class _Reader(Transcript):
    def __init__(self, file: SourceFile) -> None:
        super().__init__(file, "pks")
        self._seen: set[tuple[object, ...]] = set()
        self._by_end: dict[tuple[str, int], list[CallRecord]] = defaultdict(list)

    def _is_new(self, row: _Row, *identity: object) -> bool:
        key = (row.session_id, moment(row.timestamp_utc), *identity)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def take_prompt(self, row: _Row, _: int) -> None:
        at = moment(row.timestamp_utc)
        session = self.session(clean_id(row.session_id, "sessionId"), at, row.cwd)
        session.branch = session.branch or preview(row.git_branch or "", 200) or None
        prompt = human_prompt(without_context(row.text))
        # pks makes each subagent a session, whose "prompt" is its parent's task.
        by_person = not row.is_compact_summary and not row.session_id.startswith("agent-")
        if prompt and by_person and self._is_new(row, row.text):
            key = mask_name(row.uuid or digest_of([row.session_id, at, row.text]))
            kind = "slash" if prompt[1].startswith("/") else prompt[0]
            self.add_prompt(key, session.session_id, at, kind, prompt[1])

    def take_call(self, row: _Row, _: int) -> None:
        call = self._call(row, clean_id(row.tool_use_id, "toolUseId"), row.tool_name)
        given = json_object(row.input_preview) or _start_of(row.input_preview)
        shown = command_text(next(filter(None, map(given.get, _SHOWN_KEYS)), None))
        call.input, call.result_size = preview(shown, INPUT_LIMIT), row.result_size
        call.is_error |= row.is_error
        call.note_command(shown)
        if row.duration_ms is not None:
            call.ended_at = call.at + timedelta(milliseconds=min(row.duration_ms, 10**10))
        self._by_end[call.session_id, round((call.ended_at or call.at).timestamp())].append(call)

    def take_error(self, row: _Row, _: int) -> None:
        if row.kind == "interruption" and self._is_new(row, row.kind):
            self.session(
                mask_name(row.session_id), moment(row.timestamp_utc), None
            ).interruptions += 1
        elif call := self.calls.get(row.tool_use_id or ""):
            call.note_error(row.snippet)

    def take_file(self, row: _Row, _: int) -> None:
        """A row has no call id, only the time of its call's result."""
        op, at = _OPERATIONS.get(row.op.lower()), moment(row.timestamp_utc)
        if op is None or not row.file_path:
            raise BadRecordError("op is unknown, or filePath is missing")
        if not self._is_new(row, op, row.file_path):
            return
        seconds = {round((at + shift).timestamp()) for shift in (-_SAME_MOMENT, _SAME_MOMENT)}
        near = [call for second in sorted(seconds) for call in self._by_end[row.session_id, second]]
        fitting = [call for call in near if abs((call.ended_at or call.at) - at) <= _SAME_MOMENT]
        fitting.sort(key=lambda call: (row.file_path not in call.input, bool(call.files)))
        key = f"pks-{digest_of([row.session_id, at, op, row.file_path])}"
        call = fitting[0] if fitting else self._call(row, key, op)
        call.files.append(
            file_use(op, row.file_path, self.sessions[call.session_id].cwd, row.success)
        )

    def _call(self, row: _Row, call_id: str, tool: str) -> CallRecord:
        at = moment(row.timestamp_utc)
        session_id = self.session(clean_id(row.session_id, "sessionId"), at, None).session_id
        call = CallRecord(call_id, session_id, self.file.name, at, mask_name(tool), "")
        call.prompt_rule = "time"
        return self.calls.setdefault(call_id, call)


def _start_of(cut_json: str) -> dict[str, str]:
    """The string values of an object that was cut short."""
    pairs = re.findall(r'"(\w+)": ?"((?:[^"\\]|\\.)*)', cut_json[:2000])
    return {key: value.replace("\\n", "\n").replace('\\"', '"') for key, value in pairs}
