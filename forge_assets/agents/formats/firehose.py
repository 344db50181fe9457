"""Reads the four firehose files of pks brain, which repeat rows and hold no parent chain."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import get_args

import msgspec

from forge_assets.agents.events import (
    Called,
    Described,
    Driver,
    Event,
    Moment,
    Prompted,
    Returned,
    Started,
    Touched,
)
from forge_assets.agents.formats.fields import (
    Id,
    Stamp,
    Tokens,
    clean_id,
    json_object,
    moment,
    text_of,
)
from forge_assets.agents.formats.format import Format, logged_folders
from forge_assets.agents.formats.human import human_prompt, without_context
from forge_assets.agents.formats.lines import read_events
from forge_assets.agents.tables import Operation
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.store.files import digest_of
from forge_assets.text.masking import mask_name

_PARTS = ("prompts.jsonl", "tools.jsonl", "errors.jsonl", "files.jsonl")
_OPERATIONS: dict[str, Operation] = {"add": "write", **{op: op for op in get_args(Operation)}}
_SAME_MOMENT = timedelta(milliseconds=5)
_SHOWN_KEYS = "command cmd file_path notebook_path pattern url query description".split()
_BY_TIME = Driver(rule="time")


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


@dataclass
class _Call:
    id: str
    subject: str
    ended: Moment
    size: int | None
    has_files: bool = False


def _folders(folder: Path) -> Iterable[str]:
    return logged_folders(folder / _PARTS[0]) if (folder / _PARTS[0]).exists() else ()


def _read(file: SourceFile, _: Path) -> Iterator[Event]:
    reader = _Reader()
    takers = (reader.prompt, reader.call, reader.error, reader.use)
    for name, take in zip(_PARTS, takers, strict=True):
        if (file.path / name).exists():
            part = replace(file, name=f"{file.name}/{name}")  # it shares the list of rejects
            yield from read_events(part, file.path / name, _Row, take)


class _Reader:
    def __init__(self) -> None:
        self._seen: set[tuple[object, ...]] = set()
        self._calls: dict[str, _Call] = {}
        self._by_end: dict[tuple[str, int], list[_Call]] = defaultdict(list)

    def _is_new(self, now: Moment, *identity: object) -> bool:
        key = (now.session_id, now.at, *identity)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def prompt(self, row: _Row, _: int) -> Iterator[Event]:
        yield (now := _moment(row))
        prompt = human_prompt(without_context(row.text))
        # pks makes each subagent a session, whose "prompt" is its parent's task.
        by_person = not row.is_compact_summary and not row.session_id.startswith("agent-")
        if prompt and by_person and self._is_new(now, row.text):
            key = mask_name(row.uuid or digest_of([row.session_id, now.at, row.text]))
            yield Prompted(key, "slash" if prompt[1].startswith("/") else prompt[0], prompt[1])

    def call(self, row: _Row, _: int) -> Iterator[Event]:
        now, key = _moment(row), clean_id(row.tool_use_id, "toolUseId")
        given = json_object(row.input_preview) or _start_of(row.input_preview)
        shown = next(filter(None, map(given.get, _SHOWN_KEYS)), None)
        subject = text_of(shown).replace("\n", " ") if isinstance(shown, list) else text_of(shown)
        took = timedelta(milliseconds=min(row.duration_ms or 0, 10**10))
        ended = Moment(now.session_id, now.at + took)
        if key not in self._calls:
            self._calls[key] = _Call(key, subject, ended, row.result_size)
            yield from (now, Called(key, row.tool_name, subject, _BY_TIME))
            yield from [Started(key, subject)] if given.keys() & {"command", "cmd"} else ()
        call = self._calls[key]
        if row.duration_ms is not None or row.is_error:
            call.ended, call.size = ended, row.result_size
            yield from (ended, Returned(key, call.size, "" if row.is_error else None))
        self._by_end[now.session_id, round(call.ended.at.timestamp())].append(call)

    def error(self, row: _Row, _: int) -> Iterator[Event]:
        if row.kind == "interruption" and self._is_new(now := _moment(row), row.kind):
            yield from (now, Described(interruptions=1))
        elif call := self._calls.get(row.tool_use_id or ""):
            yield from (call.ended, Returned(call.id, call.size, row.snippet))

    def use(self, row: _Row, _: int) -> Iterator[Event]:
        """A row has no call id, only the time of its call's result."""
        op, now = _OPERATIONS.get(row.op.lower()), _moment(row)
        if op is None or not row.file_path:
            raise BadRecordError("op is unknown, or filePath is missing")
        if not self._is_new(now, op, row.file_path):
            return
        yield now
        if near := self._ended_at(now.session_id, now.at):
            call = min(near, key=lambda call: (row.file_path not in call.subject, call.has_files))
            key, call.has_files = call.id, True
        else:
            key = f"pks-{digest_of([row.session_id, now.at, op, row.file_path])}"
            yield Called(key, op, "", _BY_TIME)
        yield Touched(key, op, row.file_path, succeeded=row.success)

    def _ended_at(self, session_id: str, at: datetime) -> list[_Call]:
        seconds = {round((at + shift).timestamp()) for shift in (-_SAME_MOMENT, _SAME_MOMENT)}
        near = [call for second in sorted(seconds) for call in self._by_end[session_id, second]]
        return [call for call in near if abs(call.ended.at - at) <= _SAME_MOMENT]


def _moment(row: _Row) -> Moment:
    session_id = clean_id(row.session_id, "sessionId")
    return Moment(session_id, moment(row.timestamp_utc), row.cwd, row.git_branch)


def _start_of(cut_json: str) -> dict[str, str]:
    """The string values of an object that was cut short."""
    pairs = re.findall(r'"(\w+)": ?"((?:[^"\\]|\\.)*)', cut_json[:2000])
    return {key: value.replace("\\n", "\n").replace('\\"', '"') for key, value in pairs}


FORMAT = Format("pks", _read, folders=_folders, parts=_PARTS, is_secondhand=True)
