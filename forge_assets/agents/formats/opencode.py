"""Reads an OpenCode session. An upgrade copies it to a new store, so no id depends on the store."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from forge_assets.agents.events import Described, Driver, Event, Returned, Unknown, Used
from forge_assets.agents.formats import opencode_stores as stores
from forge_assets.agents.formats.calls import Call, Tools, printed
from forge_assets.agents.formats.conversation import Conversation
from forge_assets.agents.formats.fields import clean_id, json_object, moment, objects_in, text_of
from forge_assets.agents.formats.format import COMMAND, Format, Record, homes
from forge_assets.agents.formats.opencode_stores import Message, Part, Session, State, Tokens
from forge_assets.agents.formats.patches import diff_sides
from forge_assets.agents.tables import PromptKind
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.text.masking import mask_name

_OTHER_MESSAGES = re.compile(r"synthetic|system|skill|shell|idle|(agent|model|location)-switched")
_PARTS = re.compile(r"text|reasoning|tool|file|patch|step-(start|finish)|compaction|subtask")
_TOOLS = Tools(
    files={"read": "read", "write": "write", "edit": "edit", "multiedit": "multi-edit"},
    shells=("bash", "shell"),
    subjects=("pattern", "url", "query", "description", "filePath", "path", "name", "tool"),
    edit=("oldString", "newString"),
    paths=("filePath", "path"),
    folders=("workdir",),
    patches=("apply_patch", "patch"),
)
_SPAWNERS = ("task", "subagent")
_UNTITLED = re.compile(r"(New|Child) session - \d{4}-")
_REFUSED = re.compile(r"(?:Error: )?The user (?:rejected permission|declined this tool call)")
_BY_RULE = r"Permission denied: \w+$|(?:Error: )?The user has specified a rule"
_OWN_COMMAND = "The following tool was executed by the user"
_VERSION = re.compile(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})")
_PART_ID = re.compile(r"prt_([0-9a-f]{9})")


def _recognises(path: Path, record: Record) -> bool:
    is_export = isinstance(record.get("messages"), list)
    session = json_object(record.get("info")) if is_export else record
    is_session = text_of(session.get("id")).startswith("ses") and "time" in session
    return is_session and (is_export or stores.is_in_tree(path))


def _read(file: SourceFile, folder: Path) -> Iterator[Event]:
    try:
        if loaded := stores.load(file, folder):
            yield from _Reader(file, *loaded).events()
    except stores.LockedError:
        raise
    except BadRecordError as error:  # the other sessions of a database may be whole
        file.reject(None, error)


class _Reader(Conversation):
    def __init__(self, file: SourceFile, session: Session, messages: list[Message]) -> None:
        super().__init__(clean_id(session.id, "id"), session.directory)
        self._file, self._session, self._messages = file, session, messages
        self._prompts: set[str] = set()
        self._own_commands: set[str] = set()
        self._compactions: set[str] = set()
        self._busy_until = 0.0
        self._keys = Counter[str]()
        self._spawns = Counter(_child(part) for message in messages for part in message.parts)

    def events(self) -> Iterator[Event]:
        session = self._session
        title, parent_id = session.title or "", session.parent_id or session.fork_session_id
        yield self.moment(moment(session.time.created))
        yield Described(None if _UNTITLED.match(title) else title, mask_name(parent_id or ""))
        for number, message in enumerate(self._messages, 1):
            with stores.rejecting(self._file, f"message {number}"):
                yield from self._message(message)

    def _message(self, message: Message) -> Iterator[Event]:
        key, kind = clean_id(message.id, "id"), message.role or message.type
        self.cwd = text_of(json_object(message.path).get("cwd")) or self._session.directory
        now, created = self.moment(moment(message.time.created)), message.time.created or 0
        if kind == "assistant" and message.summary is not True:
            yield self.replied(_words(message))
        # A fork starts with copies under new ids. Only their times tell, as a title can change.
        if created < (self._session.time.created or 0):
            return
        yield now
        kinds = [part.type for part in message.parts]
        yield from (Unknown(f"part/{each}") for each in kinds if not _PARTS.fullmatch(each))
        if kind == "compaction" or "compaction" in kinds:
            self._compactions.add(message.id)
            yield Described(compactions=1)
        if kind == "user":
            yield from self._prompt(key, message, is_queued=created < self._busy_until)
        elif kind in ("assistant", "compaction"):
            yield from self._response(key, message)
        elif not _OTHER_MESSAGES.fullmatch(kind):
            yield Unknown(kind)

    def _prompt(self, key: str, message: Message, *, is_queued: bool) -> Iterator[Event]:
        text, kinds = _words(message), {part.type: part for part in message.parts}
        kind: PromptKind = "queued" if is_queued else "typed"
        if (subtask := kinds.get("subtask")) and not text:
            command = text_of(subtask.command)
            kind, text = ("slash", f"/{command}") if command else (kind, text_of(subtask.prompt))
        is_human = text or subtask or "file" in kinds or message.type == "user"
        if is_human and not self._session.parent_id:
            self._prompts.add(key)
            yield self.prompted(key, kind, text or "[attachment]")
        elif any(part.synthetic and part.text == _OWN_COMMAND for part in message.parts):
            self._own_commands.add(message.id)

    def _response(self, key: str, message: Message) -> Iterator[Event]:
        if message.parent_id in self._own_commands:  # a `!` command is logged as the agent's call
            return
        parent_id = mask_name(message.parent_id or "")
        is_chained = parent_id in self._prompts
        driver = Driver(parent_id, "parent-chain") if is_chained else self.driver
        if message.summary is True and message.parent_id not in self._compactions:
            yield Described(compactions=1)  # early versions log no request for the summary
        error = json_object(message.error)
        if "abort" in text_of(error.get("name") or error.get("type")).lower():
            yield Described(interruptions=1)
        yield from self._usage(key, message, driver)
        for part in message.parts:
            if part.type == "tool":
                yield from self._call(self._call_id(key, part), part, message, driver)
        if message.time.completed:
            self._busy_until = message.time.completed
            yield self.moment(moment(message.time.completed))

    def _usage(self, key: str, message: Message, driver: Driver) -> Iterator[Used]:
        counts = _counts(message.tokens or Tokens(), self._session.version or "")
        cost = message.cost if message.cost and 0 < message.cost < 1e9 else None
        model = message.model_id or text_of(json_object(message.model).get("id")) or None
        if any(counts):
            yield Used(key, model, driver, "standard", *counts, logged_usd=cost)
        elif message.parts:  # its counts stay 0 if it is cut short, or the provider gives none
            unknown = (None, None, None, None, None)
            yield Used(key, model, driver, "standard", *unknown, logged_usd=cost)

    def _call_id(self, message_id: str, part: Part) -> str:
        """Some providers repeat ids, even in one response. Version 2 has no ids of its own."""
        key = f"{message_id}:{mask_name(part.call_id or part.id)}"
        self._keys[key] += 1
        return key if self._keys[key] == 1 else f"{key}:{self._keys[key]}"

    def _call(self, key: str, part: Part, message: Message, driver: Driver) -> Iterator[Event]:
        state, asked = part.state or State(), message.time.created or 0
        call = Call(_TOOLS, key, _tool(part), state.input, driver)
        start = state.time.start or part.time.created or asked
        metadata = json_object(state.metadata)
        yield self.moment(moment(_command_start(part, asked, start) if call.command else start))
        if (agent := call.text("subagent_type")) and not (call.path or call.command):
            call.subject += f" ({agent})"
        yield from call.begin()
        logged = [*objects_in(metadata.get("results")), metadata]  # `multiedit` logs each diff
        diffs = [diff_sides(text_of(each.get("diff"))) for each in logged]
        for diff in filter(None, diffs) if any(diffs) else [None]:
            yield from call.edits(diff)
        if state.status in ("completed", "error"):
            yield self.moment(moment(state.time.end or part.time.completed or start))
            yield from self._result(call, part, state)
        elif call.command and (output := text_of(metadata.get("output"))):
            yield printed(key, output, None)

    def _result(self, call: Call, part: Part, state: State) -> Iterator[Event]:
        output, metadata = text_of(state.output or state.content), json_object(state.metadata)
        error = text_of(state.error) or text_of(json_object(state.error).get("message"))
        result = Returned(call.id, len(output or error))
        if state.status == "error" or call.tool == "invalid":
            result.error = error or output
        if _REFUSED.match(error):
            result.refusal = error.partition("feedback:")[2].strip()
        elif json_object(state.error).get("type") == "permission.rejected":
            # A person's reason is the whole message.
            result.refusal = None if re.match(_BY_RULE, error) else error
        elif call.command:
            code = metadata.get("exit")  # null if it timed out or was stopped
            output = output or text_of(metadata.get("output")) or error
            yield (shown := printed(call.id, output, code if type(code) is int else None))
            result.error = shown.output if shown.failed else result.error
        # Several calls name a subagent that was resumed, so its work is linked by time instead.
        if (child := _child(part)) and self._spawns[child] == 1:
            result.spawned_agent_id = child
        yield result


def _words(message: Message) -> str:
    said = (p.text for p in message.parts if p.type == "text" and not (p.synthetic or p.ignored))
    return text_of([message.text, *said]).strip()


def _tool(part: Part) -> str:
    return part.tool or part.name or "unknown"


def _child(part: Part) -> str:
    metadata = json_object(part.state.metadata) if part.state and _tool(part) in _SPAWNERS else {}
    return mask_name(text_of(metadata.get("sessionId") or metadata.get("sessionID"))[:500])


def _command_start(part: Part, asked: float, start: float) -> float:
    """Each piece of output resets `start`. A part's id holds 36 bits of the time it was made."""
    stamp = _PART_ID.match(part.id)
    made = start - (start - int(stamp[1], 16)) % 2**36 if stamp else start
    return made if made >= asked else start


def _counts(tokens: Tokens, version: str) -> tuple[int | None, int | None, int | None, int | None]:
    """Input, output with reasoning, cache write and cache read."""
    logged = (tokens.input, tokens.output, tokens.cache.write, tokens.cache.read)
    fresh, output, written, read = (count and max(count, 0) for count in logged)
    if tokens.total is not None:
        output_has_reasoning = tokens.total == sum(count or 0 for count in logged)
    else:  # a development build is 0.0.0
        found = _VERSION.match(version)
        release = tuple(map(int, found.groups() if found else ()))
        output_has_reasoning = (0, 0, 0) < release <= (1, 3, 15)
    if tokens.reasoning and not output_has_reasoning:
        output = (output or 0) + max(tokens.reasoning, 0)
    return fresh, output, written, read


def _homes() -> list[str]:
    (root,) = homes("XDG_DATA_HOME", "~/.local/share", inner="opencode")
    named = Path(root, os.environ.get("OPENCODE_DB") or "opencode.db")
    is_usual = named.parent == Path(root) and fnmatch(named.name, stores.DATABASES)
    return [root] if is_usual else [root, str(named)]


FORMAT = Format(
    "opencode",
    _read,
    _recognises,
    stores.folders,
    cancelled="Tool execution (?:was )?(?:interrupted|aborted)",
    blocked=f"{_BY_RULE}.*",
    command_file=(".opencode/commands/{name}.md", COMMAND, "$ARGUMENTS"),
    homes=_homes,
    root="opencode",
    subfolders=(stores.DATABASES, "storage/session"),
    other_logs=(
        r"/opencode[^/]*\.db|/storage/session/[^/]+/[^/]+\.json"
        # Exports. The rest of the tree also has files that are named after sessions.
        r"|^(?!.*/opencode/storage/).*\bses_\w+\.json"
    ),
    beside=stores.beside,
    own_files=("/{}.json",),
    database=stores.DATABASE,
    short_ids=r"((?:ses|msg)_[0-9a-f]{12})\w{14}",  # the time and a counter
    title="OpenCode",
)
