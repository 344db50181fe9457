"""Reads a Cursor transcript, which has no ids, results or tokens, and at best a time for each turn.

Cursor drops lines when it rewrites a file, so no id here depends on a line's number.
"""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from forge_assets.agents.events import Described, Event, Moment, Unknown
from forge_assets.agents.formats.calls import Call, Tools
from forge_assets.agents.formats.conversation import Conversation
from forge_assets.agents.formats.cursor_projects import TRANSCRIPTS, Line, project
from forge_assets.agents.formats.fields import json_object, text_of
from forge_assets.agents.formats.format import GIVEN, Format, Record, homes
from forge_assets.agents.formats.lines import read_events, records_with
from forge_assets.engine.source import BadFieldError, SourceFile
from forge_assets.store.files import digest_of
from forge_assets.text.masking import mask_name

_TOOLS = Tools(
    files={"Read": "read", "Write": "write", "StrReplace": "edit", "Delete": "delete"},
    shells=("Shell",),
    subjects=("pattern", "glob_pattern", "url", "query", "search_term", "description", "path"),
    content="contents",
    folders=("working_directory",),
    searched=("path", "target_directory"),
    patches=("ApplyPatch",),
)
_TIME = re.compile(
    r"<timestamp>\w+, (\w{3})\w* (\d\d?, 20\d\d), (\d\d?:\d\d)\s([AP]M) "
    r"\(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)
_MILLISECOND = timedelta(milliseconds=1)


def _is_plain_text(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and path.parent.name == TRANSCRIPTS


def _recognises(path: Path, record: Record) -> bool:
    if "type" in record:
        return record["type"] == "turn_ended" and "status" in record
    has_content = "content" in json_object(record.get("message"))
    return (has_content and record.get("role") in ("user", "assistant")) or _is_plain_text(path)


def _read(file: SourceFile, _: Path) -> Iterator[Event]:
    if not _is_plain_text(file.path):
        yield from read_events(file, file.path, Line, _Reader(file.path).events_of)
    elif file.path.stem not in project(file.path).logs:
        file.notice("This Cursor log is not read: in plain text, a quote can pass for a prompt.")


def _time_of(line: Line) -> datetime | None:
    """The time in a prompt's tag, as in `Sunday, Aug 2, 2026, 3:51 AM (UTC-7)`."""
    if line.role == "user" and (found := _TIME.search(line.text.partition("<user_query>")[0])):
        *local, sign, hours, minutes = found.groups()
        stamp = f"{' '.join(local)} {sign or '+'}{hours or '':0>2}{minutes or '00'}"
        with suppress(ValueError):
            return datetime.strptime(stamp, "%b %d, %Y %I:%M %p %z").astimezone(UTC)
    return None


class _Reader(Conversation):
    def __init__(self, path: Path) -> None:
        self._name, self._project = path.stem, project(path)
        super().__init__(mask_name(path.stem))
        self._parent = self._project.family.parents.get(path.stem)
        if path.parent.name == "subagents":
            self._parent = path.parent.parent.name
        times = map(_time_of, records_with(path, Line, b"<timestamp>"))
        first_time = next(filter(None, times), None)
        self._at = first_time or datetime.fromtimestamp(path.stat().st_mtime, UTC)
        self._is_undated = first_time is None
        self._turn_id = self.id
        self._last_prompt: tuple[datetime | None, str] | None = None
        self._counts = Counter[str]()
        """Numbers the repeats of a prompt, the calls of a turn, and the repeats of a task."""

    def events_of(self, line: Line, _: int) -> Iterator[Event]:
        if line.role in ("user", "assistant"):
            if line.message is None:
                raise BadFieldError("message is missing")
            self._at = max(self._at, _time_of(line) or self._at)
            yield self._moment(self.id)
            parent_id = self._parent and mask_name(self._parent)
            yield Described(parent_id=parent_id, is_undated=self._is_undated)
            yield from self._prompt(line) if line.role == "user" else self._response(line)
        elif line.type != "turn_ended":
            yield Unknown(line.type or line.role)
        elif re.search(r"(?i)abort|cancel", text_of(line.error)):
            yield Described(interruptions=1)

    def _moment(self, session_id: str) -> Moment:
        """Each is a little later than the last, which keeps a turn's events in order."""
        now, self._at = Moment(session_id, self._at, self._project.folder), self._at + _MILLISECOND
        return now

    def _numbered(self, key: str) -> int:
        self._counts[key] += 1
        return self._counts[key]

    def _prompt(self, line: Line) -> Iterator[Event]:
        text, at = line.query, _time_of(line)
        if not text:
            return
        if at and (at, text) == self._last_prompt:  # compaction writes the prompt again
            yield Described(compactions=1)
            return
        self._last_prompt, content = (at, text), digest_of([at, text])
        self._turn_id = f"{self.id}:{digest_of([content, self._numbered(content)])[:8]}"
        if not self._parent:
            yield self.prompted(self._turn_id, "typed", text)

    def _response(self, line: Line) -> Iterator[Event]:
        yield self.replied(line.text.replace("[REDACTED]", "").strip())
        for block in line.calls:
            yield self._moment(self.id)
            key, child = f"{self._turn_id}:{self._numbered(self._turn_id)}", self._child(block.task)
            call = Call(_TOOLS, key, block.name, block.input, self.driver)
            yield from call.begin(logs_result=False, spawned_agent_id=child)
            yield from call.edits()
            if child:  # its own log may have been read before this line came
                yield self._moment(child)
                yield Described(parent_id=self.id)

    def _child(self, task: str) -> str | None:
        children = self._project.family.children.get((self._name, task), [])
        place = self._numbered(f"task {task}") - 1
        return mask_name(children[place]) if place < len(children) else None


FORMAT = Format(
    "cursor",
    _read,
    _recognises,
    folders=lambda path: filter(None, [project(path).folder]),
    names_folder=lambda path, folder: project(path).may_be(folder),
    command_file=(".cursor/commands/{name}.md", "{body}\n", GIVEN),
    homes=lambda: [*homes("CURSOR_DATA_DIR", "~/.cursor"), *homes("CURSOR_CONFIG_DIR")],
    subfolders=(f"projects/*/{TRANSCRIPTS}", TRANSCRIPTS),
    other_logs=rf"/{TRANSCRIPTS}/[^/]+\.txt",
    own_files=("/{}.jsonl", "/{}.txt", "/{}/subagents/"),
    logs_tokens=False,
    tasks_pass_for_prompts=True,
    title="Cursor",
)
