"""Reads a Gemini CLI chat: one JSON document, or lines in which a message may be written again."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from forge_assets.agents.checkouts import ancestors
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
    text_of,
)
from forge_assets.agents.formats.format import Format, Record, homes
from forge_assets.agents.formats.lines import (
    decoded,
    raw_lines,
    read_document,
    read_events,
    side_text,
)
from forge_assets.agents.formats.patches import diff_sides
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.paths import is_absolute, posix
from forge_assets.text.masking import mask_name

_TOOLS = Tools(
    files={"read_file": "read", "write_file": "write", "replace": "edit"},
    shells=("run_shell_command",),
    subjects=("pattern", "query", "agent_name", "prompt", "dir_path", "path", "include", "name"),
    paths=("file_path", "absolute_path"),
    folders=("dir_path", "directory"),
)
_NOT_TYPED = (
    "<session_context>",
    "<hook_context>",
    "System: ",
    "I ran the following shell command:",
)
_ATTACHED = "--- Content from referenced files ---"
_REFUSED = re.compile(r"\[Operation Cancelled\] Reason: User (?:denied|did not allow)")
_OUTPUT = re.compile(r"^(?:Output|Stdout): (?:\(empty\)$)?", re.M)
_ENDING = ("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ", "Error: (none)")
_HASH = re.compile(rb'"projectHash"\s*:\s*"([0-9a-f]{64})"')
_WORKSPACE = re.compile(rb"Workspace Directories:\*\*\\n +- ((?:[^\"\\]|\\[^n]){1,1000})\\n")
_PATH = re.compile(rb'"((?:/|[A-Za-z]:\\\\)(?:[^"\\]|\\[^n]){1,1000})"')
_MAX_PATHS = 200
_HOME = "GEMINI_CLI_HOME"


class _Tokens(msgspec.Struct):
    input: Tokens | None = None
    output: Tokens | None = None
    cached: Tokens | None = None
    thoughts: Tokens | None = None
    tool: Tokens | None = None


class _Change(msgspec.Struct, rename="camel"):
    file_path: Any = None
    file_diff: Any = None


class _Call(msgspec.Struct, rename="camel"):
    id: Id | None = None
    name: Id | None = None
    args: Any = None
    status: str | None = None
    timestamp: Stamp = None
    result: Any = None
    result_display: _Change | list[msgspec.Raw] | str | None = None
    agent_id: Id | None = None


class _Line(msgspec.Struct, rename="camel"):
    """A header, a message or a change. They have no key in common."""

    session_id: Id | None = None
    start_time: Stamp = None
    kind: str | None = None
    summary: str | None = None
    messages: list[msgspec.Raw] | None = None
    id: Id | None = None
    type: str | None = None
    timestamp: Stamp = None
    content: Any = None
    display_content: Any = None
    model: str | None = None
    tokens: _Tokens | None = None
    tool_calls: list[_Call] | None = None
    changes: "_Line | None" = msgspec.field(default=None, name="$set")
    rewind_to: str | None = msgspec.field(default=None, name="$rewindTo")


def _recognises(_: Path, record: Record) -> bool:
    return "sessionId" in record and "projectHash" in record


def _folders(path: Path) -> Iterator[str]:
    """No record names the launch folder. A file beside the chats does, or its hash shows it."""
    named = chain(_registered(path), _found(path, _WORKSPACE, b"session_context"))
    usable = (f for f in named if len(f) <= 1000 and "\n" not in f and is_absolute(posix(f)))
    return islice(chain(usable, _hashed(path)), 1)


def _registered(path: Path) -> Iterator[str]:
    for project in (folder.parent for folder in path.parents[:2] if folder.name == "chats"):
        yield side_text(project / ".project_root")
        registry = json_object(side_text(project.parent.parent / "projects.json"))
        names = json_object(registry.get("projects"))
        yield from (folder for folder, name in names.items() if name == project.name)


def _found(path: Path, pattern: re.Pattern[bytes], marker: bytes = b"") -> Iterator[str]:
    """What a pattern finds in the lines that hold a marker, without decoding them."""
    for line in (line for line in raw_lines(path) if line and marker in line):
        for found in pattern.finditer(line):
            with suppress(ValueError):
                yield json.loads(b'"%s"' % found[1])


def _hashed(path: Path) -> Iterator[str]:
    """The folders, among those of the paths that a chat mentions, that have its project's hash."""
    wanted = next(_found(path, _HASH), None)
    for mentioned in islice(_found(path, _PATH), _MAX_PATHS):
        yield from (folder for folder in ancestors(posix(mentioned)) if wanted in _hashes(folder))


def _hashes(folder: str) -> list[str]:
    """On Windows the path is hashed with backslashes, and its drive may be in either case."""
    spellings = [folder]
    if not folder.startswith("/"):
        rest = folder[1:].replace("/", "\\")
        spellings += [folder[:1].upper() + rest, folder[:1].lower() + rest]
    return [sha256(spelling.encode(errors="replace")).hexdigest() for spelling in spellings]


def _names_folder(path: Path, folder: str) -> bool:
    return next(_found(path, _HASH), None) in _hashes(folder)


def _read(file: SourceFile, _: Path) -> Iterator[Event]:
    chat = _Chat(file)
    if file.path.suffix.lower() == ".json":
        yield from chat.take(read_document(file.path, _Line), None)
    else:
        yield from read_events(file, file.path, _Line, chat.take)
    yield from chat.events()


class _Chat(Conversation):
    """Gathers the messages first: one that is written again keeps its place, with new content."""

    def __init__(self, file: SourceFile) -> None:
        super().__init__("", next(_folders(file.path), None))
        self._file = file
        self._started_at: datetime | None = None
        self._title: str | None = None
        self._is_subagent = False
        self._messages: dict[str, tuple[datetime, _Line]] = {}
        self._previous: dict[str, str] = {}
        """The message that each one follows. After a rewind, that is not the one above it."""
        self._last = ""
        self._snapshots: set[int] = set()
        """A hash of the summary that each compaction left."""

    def take(self, line: _Line, number: int | None) -> Iterator[Event]:
        if line.session_id and not line.id:
            yield from self._header(line, number)
        elif line.changes:
            self._title = line.changes.summary or self._title
            context = map(bytes, line.changes.messages or ())  # it only repeats the history
            for message in (message for message in context if b"state_snapshot" in message):
                text = _text(json_object(message.decode(errors="replace")).get("content"))
                if text.endswith("</state_snapshot>"):
                    self._snapshots.add(hash(text))
        elif line.rewind_to:
            self._last = self._previous.get(mask_name(line.rewind_to), self._last)
        elif line.type in ("user", "gemini", "info", "error", "warning"):
            key = clean_id(line.id, "id")
            self._messages[key] = moment(line.timestamp), line
            if key not in self._previous:
                self._previous[key], self._last = self._last, key
        else:
            yield Unknown(line.type or "")

    def _header(self, header: _Line, number: int | None) -> Iterator[Event]:
        self.id = self.id or clean_id(header.session_id, "sessionId")
        self._title = header.summary or self._title
        self._is_subagent |= header.kind == "subagent"
        with suppress(BadRecordError):  # the messages have times of their own
            self._started_at = self._started_at or moment(header.start_time)
        for position, raw in enumerate(header.messages or (), 1):
            try:
                for message in decoded(raw, _Line):
                    message.messages = None  # only a header holds others
                    yield from self.take(message, number)
            except BadRecordError as error:
                self._file.reject(number, f"message {position}: {error}")

    def events(self) -> Iterator[Event]:
        if not self.id:
            raise BadRecordError("its header has no valid sessionId")
        if self._started_at:
            yield self.moment(self._started_at)
        replies, notices = dict[str, str | None](), 0
        for own_id, (at, message) in self._messages.items():
            key, text = f"{self.id}:{own_id}", _text(message.content)
            self.reply = replies[own_id] = replies.get(self._previous[own_id])
            yield self.moment(at)
            if message.type == "gemini":
                yield self.replied(text)
                replies[own_id] = self.reply
                if message.tokens or message.model:
                    yield _used(key, message, self.driver)
                for position, call in enumerate(message.tool_calls or ()):
                    yield from self._call(call, f"{own_id}:{position}", at)
            elif message.type == "user" and not self._is_subagent and (typed := _typed(message)):
                yield self.prompted(key, "typed", typed)
            elif message.type == "info":
                notices += not text  # the notice of a compaction has no text
                yield Described(interruptions=int(text == "Request cancelled."))
        folder = self._file.path.parent
        has_parent = self._is_subagent and folder.parent.name == "chats"
        parent_id = mask_name(folder.name) if has_parent else None
        yield Described(self._title, parent_id, compactions=len(self._snapshots) or notices)

    def _call(self, logged: _Call, place: str, at: datetime) -> Iterator[Event]:
        key, display = f"{self.id}:{mask_name(logged.id or place)}", logged.result_display
        call = Call(_TOOLS, key, logged.name, logged.args, self.driver)
        change = display if call.op and isinstance(display, _Change) else _Change()
        if path := text_of(change.file_path):
            call.path, call.subject = path, ""
        yield from (self.moment(at), *call.begin())
        if logged.status not in ("success", "error", "cancelled"):
            return
        with suppress(BadRecordError):
            yield self.moment(moment(logged.timestamp))
        text = "\n".join(_responses(logged.result))
        error = None if logged.status == "success" else text or text_of(display)
        refusal = "" if error and _REFUSED.match(error) else None
        if call.command and refusal is None:
            yield (shown := printed(key, *_shell_output(text)))
            error = shown.output if shown.failed else error
        elif error is None:
            yield from call.edits(diff_sides(text_of(change.file_diff)))
        child = logged.agent_id and mask_name(logged.agent_id)
        yield Returned(key, len(text), error, refusal, child)


def _parts(content: object) -> Iterable[Any]:
    return content if isinstance(content, list) else [content]


def _text(content: object) -> str:
    said = [p for p in _parts(content) if not (isinstance(p, dict) and p.get("thought"))]
    return text_of(said).strip()


def _typed(message: _Line) -> str:
    """The person's own words, if the message has any."""
    if any(isinstance(p, dict) and "functionResponse" in p for p in _parts(message.content)):
        return ""
    text = _text(message.display_content or message.content).partition(_ATTACHED)[0].strip()
    return "" if text == "Please continue." or text.startswith(_NOT_TYPED) else text


def _used(key: str, message: _Line, driver: Driver) -> Used:
    counts = message.tokens or _Tokens()
    cached = None if counts.input is None else counts.cached or 0
    fresh = counts.input and max(counts.input - (cached or 0), 0) + (counts.tool or 0)
    output = None if counts.output is None else counts.output + (counts.thoughts or 0)
    written = None if cached is None else 0  # the cache is filled at no charge
    return Used(key, message.model, driver, "standard", fresh, output, written, cached, written)


def _responses(result: object) -> Iterator[str]:
    for part in _parts(result):
        match part:
            case {"functionResponse": {"response": dict(response)}}:
                yield text_of(response.get("error") or response.get("output"))


def _shell_output(text: str) -> tuple[str, int | str | None]:
    """What a command printed, and its exit code. One of 0 is not written."""
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    start = _OUTPUT.search(text)
    if start is None or text.startswith("Command "):  # it was stopped, or is in the background
        return text, None
    lines, ending = text[start.end() :].split("\n"), dict[str, str]()
    while len(lines) > 1 and lines[-1].startswith(_ENDING):
        name, _, value = lines[-1].partition(": ")
        if name in ending:  # the command printed this one
            break
        ending[name] = value.removesuffix("(none)")
        lines.pop()
    output, code = "\n".join(lines).lstrip("\n"), ending.get("Exit Code")
    if code and code != "0":
        return output, code
    return output, None if ending.get("Signal") not in (None, "", "0") else 0


FORMAT = Format(
    "gemini",
    _read,
    _recognises,
    _folders,
    _names_folder,
    cancelled=r"\[Operation Cancelled\]",
    blocked=r"Tool execution (?:for \S+ )?denied by policy\.?",
    instruction_files=("GEMINI.md",),
    command_file=(
        ".gemini/commands/{name}.toml",
        "description = {summary}\nprompt = {quoted}\n",
        "{{args}}",
    ),
    # The second is where it writes from inside its sandbox on macOS.
    homes=lambda: [*homes(_HOME, "~", inner=".gemini"), *homes(_HOME, "~", inner=".cache/.gemini")],
    root=".gemini",
    subfolders=("tmp/*/chats",),
    other_logs=r"(?:/session-\d{4}-\d\d-\d\dT|/chats/session-|/chats/[0-9a-f-]{36}/)[^/]+\.json",
    own_files=("/chats/{}/", "/{}.json"),
    title="Gemini CLI",
    provider="google",
    model_words=("gemini",),
)
