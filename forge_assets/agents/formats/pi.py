"""Reads a pi session, whose entries form a tree.

An upgrade gives old entries new ids, and a fork copies entries without saying which session first
had them. So our ids are made from an entry's times and content, and a copy is counted once.
"""

import os
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import msgspec

from forge_assets.agents.events import Described, Driver, Event, Returned, Unknown, Used
from forge_assets.agents.formats.calls import Call, Tools, printed
from forge_assets.agents.formats.conversation import Conversation
from forge_assets.agents.formats.fields import (
    Id,
    Stamp,
    Tokens,
    clean_id,
    json_object,
    moment,
    objects_in,
    text_of,
)
from forge_assets.agents.formats.format import COMMAND, Format, Record, homes, logged_folders
from forge_assets.agents.formats.lines import read_events, side_text
from forge_assets.agents.formats.patches import sides
from forge_assets.engine.source import BadFieldError, SourceFile
from forge_assets.model.paths import is_absolute, posix, resolved
from forge_assets.store.files import digest_of
from forge_assets.text.masking import mask_name

_TOOLS = Tools(
    files={"read": "read", "write": "write", "edit": "edit"},
    edit=("oldText", "newText"),
    shells=("bash", "powershell"),
    subjects=("command", "pattern", "query", "url", "task", "path"),
)
_ROLES = ("user", "assistant", "toolResult", "bashExecution", "system", "custom", "hookMessage")
_TYPES = frozenset(
    "message compaction branch_summary custom_message custom usage model_change "
    "thinking_level_change session_info label context_edit".split()
)
_SKILL = re.compile(r'<skill name="([^"]+)" location="[^"]*">.*?</skill>(.*)', re.S)
_EXIT_CODE = re.compile(r"Command exited with code (-?\d{1,10})")
_CUT_NOTE = re.compile(r"\n\n\[Showing [^\n]{1,200} Full output: [^\n]{1,1000}\]\Z")
_DIFF_LINE = re.compile(r"^([-+]) *\d+ (.*)", re.M)
_HOME = re.compile(r"(?i)(?:[a-z]:)?/(?:users|home)/[^/]+|/root(?=/|$)")


class _Cost(msgspec.Struct):
    total: Annotated[float, msgspec.Meta(le=1e9)] | None = None


class _Usage(msgspec.Struct, rename="camel"):
    input: Tokens | None = None
    output: Tokens | None = None
    cache_write: Tokens | None = None
    cache_read: Tokens | None = None
    cache_write_1h: Tokens | None = msgspec.field(default=None, name="cacheWrite1h")
    cost: _Cost | None = None


class _Block(msgspec.Struct):
    type: str = ""
    text: str | None = None
    id: str | None = None
    name: str | None = None
    arguments: Any = None


class _Message(msgspec.Struct, rename="camel"):
    role: str = ""
    timestamp: Stamp = None
    content: str | list[_Block] | None = None
    model: str | None = None
    usage: _Usage | None = None
    stop_reason: str | None = None
    tool_call_id: str | None = None
    is_error: bool | None = None
    details: Any = None
    nested_calls: Any = None

    def blocks(self, kind: str) -> list[_Block]:
        return [b for b in self.content if b.type == kind] if isinstance(self.content, list) else []

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(block.text or "" for block in self.blocks("text"))


class _Entry(msgspec.Struct, rename="camel"):
    type: str = ""
    id: Id | None = None
    parent_id: Id | None = None
    timestamp: Stamp = None
    cwd: str | None = None
    parent_session: str | None = None
    branched_from: str | None = None
    message: _Message | str | None = None
    name: Any = None
    model: Any = None
    usage: _Usage | None = None


def _recognises(_: Path, record: Record) -> bool:
    return record.get("type") == "session" and {"id", "timestamp", "cwd"} <= record.keys()


def _homes() -> list[str]:
    """A variable or a setting may move the sessions out of the root."""
    (root,) = homes("PI_CODING_AGENT_DIR", "~/.pi/agent")
    moved = homes("PI_CODING_AGENT_SESSION_DIR")
    settings = json_object(side_text(resolved(Path(root, "settings.json"))))  # it may be a link
    place = text_of(settings.get("sessionDir"))
    is_fixed = place.startswith("~") or is_absolute(posix(place))
    if is_fixed and place.isprintable() and len(place) < 250:
        moved.append(place)
    return [root, *moved]


def _read(file: SourceFile, _: Path) -> Iterator[Event]:
    return read_events(file, file.path, _Entry, _Reader(file.path).events_of)


class _Reader(Conversation):
    def __init__(self, path: Path) -> None:
        name = path.name.partition("_")[2].removesuffix(".jsonl") or path.stem
        super().__init__(mask_name(name))
        self._path, self._has_header = path, False
        self._forked_at: datetime | None = None
        self._turns: dict[str | None, tuple[Driver, str | None]] = {None: (Driver(), None)}
        """The latest prompt and reply after each entry."""
        self._open: dict[str | None, Call] = {}

    def events_of(self, entry: _Entry, _: int) -> Iterator[Event]:
        if entry.type == "session":
            yield from () if self._has_header else self._header(entry)
            return
        # pi's first format has no ids, and a bad line breaks the chain.
        is_chained = entry.id is not None and entry.parent_id in self._turns
        if is_chained:
            self.driver, self.reply = self._turns[entry.parent_id]
        if entry.type in _TYPES:
            driver = Driver(self.driver.prompt_id, "parent-chain" if is_chained else "turn-order")
            at = moment(entry.timestamp)
            events = [self.moment(at), *self._entry(entry, at, driver)]
            if self._forked_at and at < self._forked_at:  # the parent's log has these events
                self._open.clear()
            else:
                yield from events
        else:
            yield Unknown(entry.type)
        if entry.id:
            self._turns[entry.id] = self.driver, self.reply

    def _header(self, header: _Entry) -> Iterator[Event]:
        self.id, self.cwd, self._has_header = clean_id(header.id, "id"), header.cwd, True
        at = moment(header.timestamp)
        yield self.moment(at)
        if parent := posix(header.parent_session or header.branched_from or "").strip("."):
            name = parent.rpartition("/")[2][:500]
            yield Described(parent_id=mask_name(name.split("_", 1)[-1].removesuffix(".jsonl")))
            # What was copied stays the parent's, even if the parent goes on for longer.
            if name != self._path.name and os.path.isfile(self._path.parent / name):  # noqa: PTH113
                self._forked_at = at

    def _entry(self, entry: _Entry, at: datetime, driver: Driver) -> Iterator[Event]:
        if entry.type == "message":
            if not isinstance(entry.message, _Message):
                raise BadFieldError("message is missing, or is not an object")
            yield from self._message(entry.message, at, driver)
        elif entry.type == "compaction":
            yield Described(compactions=1)
        elif entry.type == "session_info":
            yield Described(title=text_of(entry.name))
        if entry.usage:
            yield _used([at, entry.type], text_of(entry.model) or None, entry.usage, driver)

    def _message(self, message: _Message, at: datetime, driver: Driver) -> Iterator[Event]:
        id_parts = [at, message.timestamp, message.tool_call_id]
        if message.role == "user":
            key, text = digest_of([*id_parts, message.text]), message.text.strip()
            if skill := _SKILL.match(text):
                yield self.prompted(key, "slash", f"/skill:{skill[1]} {skill[2].strip()}".strip())
            else:
                yield self.prompted(key, "typed", text or "[image]")
        elif message.role == "assistant":
            yield self.replied(message.text.strip())
            yield Described(interruptions=int(message.stop_reason == "aborted"))
            for position, block in enumerate(message.blocks("toolCall")):
                # Some providers repeat their ids.
                key = f"{digest_of([*id_parts, position])}:{mask_name((block.id or '')[:200])}"
                call = self._open[block.id] = self._call(key, block.name, block.arguments, driver)
                yield from call.begin()
        elif message.role == "toolResult" and message.tool_call_id in self._open:
            call = self._open.pop(message.tool_call_id)
            yield from _result(call, message)
            yield from self._nested(call, json_object(message.nested_calls).get("calls"))
        elif message.role not in _ROLES:
            yield Unknown(f"message/{message.role}")
        if message.usage:
            used = _used(id_parts, message.model, message.usage, driver)
            used.is_sum = message.role != "assistant"
            yield used

    def _call(self, key: str, tool: str | None, arguments: object, driver: Driver) -> Call:
        """pi expands `~`, and the working folder shows whose home that is."""
        call = Call(_TOOLS, key, tool, arguments, driver)
        if call.path.startswith("~/") and (home := _HOME.match(posix(self.cwd or ""))):
            call.path = home[0] + call.path[1:]
        return call

    def _nested(self, outer: Call, calls: object) -> Iterator[Event]:
        """The calls that a tool made. Their output is not logged."""
        for position, made in enumerate(objects_in(calls)):
            key, tool = f"{outer.id}:{position}", text_of(made.get("name"))
            call = self._call(key, tool, made.get("arguments"), outer.driver)
            yield from call.begin()
            if (status := made.get("status")) in ("ok", "error"):
                error = text_of(made.get("error"))
                yield from _result(call, _Message(content=error, is_error=status == "error"))


def _result(call: Call, result: _Message) -> Iterator[Event]:
    text = output = result.text
    if call.command:
        yield (shown := printed(call.id, *_shell_output(text, is_error=bool(result.is_error))))
        output = shown.output
    elif not result.is_error:
        yield from call.edits(_sides(result.details) if call.op == "edit" else None)
    # pi asks for no permission. These are the words of its example extension that does.
    refusal = "" if result.is_error and text == "Blocked by user" else None
    yield Returned(call.id, len(text), output if result.is_error else None, refusal)


def _used(id_parts: list[Any], model: str | None, usage: _Usage, driver: Driver) -> Used:
    counts = (usage.input, usage.output, usage.cache_write, usage.cache_read)
    key, usd = digest_of([*id_parts, counts]), (usage.cost and usage.cost.total) or 0
    used = Used(key, model, driver, "standard", *counts, usage.cache_write_1h or 0)
    used.logged_usd = usd if usd > 0 else None
    return used


def _sides(details: object) -> tuple[str, str] | None:
    lines = _DIFF_LINE.findall(text_of(json_object(details).get("diff")))
    return sides([sign + line for sign, line in lines]) if lines else None


def _shell_output(text: str, *, is_error: bool) -> tuple[str, int | str | None]:
    """An error with no exit code means that the command was stopped, or never ran."""
    before, _, last = text.rpartition("\n\n")
    code = _EXIT_CODE.fullmatch(last) if is_error else None
    output = _CUT_NOTE.sub("", before if code else text)
    output = "" if output == "(no output)" else output
    if code:
        return output, code[1]
    return output, None if is_error else 0


FORMAT = Format(
    "pi",
    _read,
    _recognises,
    lambda path: islice(logged_folders(path), 1),
    command_file=(".pi/prompts/{name}.md", COMMAND, "$1"),
    homes=_homes,
    subfolders=("sessions", "agent/sessions"),
    own_files=("_{}.jsonl",),
)
