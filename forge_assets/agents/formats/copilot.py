"""Reads a GitHub Copilot CLI session. Rewinding removes lines, so ids come from the events' own."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from forge_assets.agents.events import Described, Driver, Event, Unknown, Used
from forge_assets.agents.formats.conversation import Conversation
from forge_assets.agents.formats.copilot_calls import Calls, ToolData
from forge_assets.agents.formats.fields import Id, Stamp, Tokens, clean_id, moment
from forge_assets.agents.formats.format import GIVEN, SKILL, Format, Record, homes
from forge_assets.agents.formats.lines import first_decoded, read_events, records_with, side_text
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.text.masking import mask_name

_PLACES = ("session.start", "session.resume", "session.context_changed")
_READ = re.compile(
    r"session\.(start|resume|context_changed|model_change|auto_mode_resolved|compaction_complete"
    r"|shutdown|title_changed)|(user|assistant)\.message|tool\.execution_(start|complete)"
    r"|permission\.completed|subagent\.started|abort"
)
_BOOKKEEPING = re.compile(
    r"(hook|permission|subagent|system)\.\w+|skill\.invoked|tool\.user_requested"
    r"|assistant\.(turn_\w+|reasoning)|session\.(error|warning|info|usage_checkpoint|truncation"
    r"|task_complete|compaction_start|(mode|plan|permissions)_changed)"
)


class Usage(msgspec.Struct, rename="camel"):
    input_tokens: Tokens = 0
    """It includes the cache's reads and writes."""
    output_tokens: Tokens = 0
    cache_write_tokens: Tokens = 0
    cache_read_tokens: Tokens = 0

    def since(self, earlier: "Usage") -> "Usage":
        return Usage(*(getattr(self, n) - getattr(earlier, n) for n in self.__struct_fields__))

    def counts(self) -> tuple[int, int, int, int]:
        written, read = self.cache_write_tokens, self.cache_read_tokens
        return max(self.input_tokens - written - read, 0), self.output_tokens, written, read


class Requests(msgspec.Struct):
    count: Tokens = 0


class Metrics(msgspec.Struct):
    requests: Requests = msgspec.field(default_factory=Requests)
    usage: Usage = msgspec.field(default_factory=Usage)


class Compaction(Usage):
    model: str | None = None


class Place(msgspec.Struct):
    cwd: str | None = None
    branch: str | None = None


class Data(ToolData, rename="camel"):
    session_id: Id | None = None
    context: Place | None = None
    cwd: str | None = None
    branch: str | None = None
    title: str | None = None
    content: str | None = None
    attachments: list[Any] | None = None
    source: str | None = None
    delivery: str | None = None
    is_autopilot_continuation: bool | None = None
    parent_tool_call_id: Id | None = None
    reason: str | None = None
    model: str | None = None
    selected_model: str | None = None
    new_model: str | None = None
    chosen_model: str | None = None
    output_tokens: Tokens | None = None
    model_metrics: dict[Id, Metrics] | None = None
    compaction_tokens_used: Compaction | None = None


class Line(msgspec.Struct, rename="camel"):
    type: str = ""
    id: Id | None = None
    timestamp: Stamp = None
    agent_id: Id | None = None
    data: msgspec.Raw = msgspec.Raw(b"{}")
    """Its keys mean other things in the types of line that are not read."""


def _recognises(_: Path, record: Record) -> bool:
    kind = str(record.get("type"))
    is_known = _READ.fullmatch(kind) or _BOOKKEEPING.fullmatch(kind)
    return bool(is_known) and "data" in record and "id" in record


def _folders(path: Path) -> Iterator[str]:
    """A `cwd` among a tool's arguments is not where the session ran."""
    is_logged = False
    for line in records_with(path, Line, b'"session.'):
        with suppress(BadRecordError):
            data = first_decoded(line.data, Data) if line.type in _PLACES else Data()
            if cwd := (data.context or data).cwd:
                is_logged = True
                yield cwd
    if not is_logged and (cwd := _workspace_folder(path)):
        yield cwd


def _workspace_folder(log: Path) -> str | None:
    """For a log whose first line has no context."""
    found = re.search(r"^cwd: (.+)", side_text(log.with_name("workspace.yaml")), re.M)
    return found[1].strip("\"' ") if found else None


def _read(file: SourceFile, _: Path) -> Iterator[Event]:
    reader = _Reader(file.path)
    yield from read_events(file, file.path, Line, reader.events_of)
    yield from reader.calls.unfinished()


class _Reader(Conversation):
    def __init__(self, path: Path) -> None:
        name = path.parent.name if path.stem == "events" else path.stem
        super().__init__(mask_name(name), _workspace_folder(path))
        self.calls, self._totals = Calls(), _Totals()
        self._models: dict[str | None, str] = {}
        """The latest model of each subagent, and under None that of the agent itself."""
        self._seen: set[str] = set()

    def events_of(self, line: Line, _: int) -> Iterator[Event]:
        if not _READ.fullmatch(line.type):
            yield from () if _BOOKKEEPING.fullmatch(line.type) else [Unknown(line.type)]
            return
        key, at = clean_id(line.id, "id"), moment(line.timestamp)
        data = first_decoded(line.data, Data)
        if key in self._seen:
            return
        if data.session_id and not self._seen:
            self.id = mask_name(data.session_id)
        self._seen.add(key)
        if line.type in _PLACES and (place := data.context or data).cwd:
            self.cwd, self.branch = place.cwd, place.branch
        agent_id = line.agent_id or data.parent_tool_call_id
        if model := data.model or data.new_model or data.chosen_model or data.selected_model:
            self._models[data.tool_call_id if line.type == "subagent.started" else agent_id] = model
        yield self.moment(at)
        yield from self._event(line.type, key, data, agent_id)

    def _event(self, kind: str, key: str, data: Data, agent_id: str | None) -> Iterator[Event]:
        # A subagent's prompt is that of the call which spawned it, whatever was typed since.
        prompt_id = None if agent_id else self.driver.prompt_id
        driver = Driver(prompt_id, "turn-order", agent_id and mask_name(agent_id))
        model = self._models.get(agent_id) or self._models.get(None)
        model = None if model == "auto" else model
        if kind == "user.message" and not agent_id:
            text = (data.content or "").strip() or ("[attachment]" if data.attachments else "")
            if text and not (data.source or data.is_autopilot_continuation):
                was_busy = data.delivery in ("steering", "queued")
                yield self.prompted(key, "queued" if was_busy else "typed", text)
        elif kind == "assistant.message":
            yield self.replied("" if agent_id else data.content or "")
            used = Used(key, model, driver, "standard", None, data.output_tokens, None, None)
            self._totals.uncovered.append(used)
            yield used
        elif kind == "session.resume":
            self._totals.killed = len(self._totals.uncovered)
        elif kind == "tool.execution_start":
            yield from self.calls.call(key, data, driver)
        elif kind == "tool.execution_complete":
            yield from self.calls.result(data)
        elif kind == "permission.completed":
            yield from self.calls.permission(data)
        elif kind == "session.shutdown" and data.model_metrics:
            yield from self._totals.shutdown(self.id, data.model_metrics)
        elif kind == "session.compaction_complete":
            yield Described(compactions=int(not agent_id and data.success is not False))
            # No shutdown's total includes these tokens.
            if (spent := data.compaction_tokens_used) and any(spent.counts()):
                yield Used(key, spent.model or model, driver, "standard", *spent.counts())
        elif kind == "abort" and not agent_id and data.reason != "autopilot_credit_limit":
            yield Described(interruptions=1)
        elif kind == "session.title_changed":
            yield Described(title=data.title)


class _Totals:
    """A response logs only its output. Its input is in the running total of the next shutdown."""

    def __init__(self) -> None:
        self.uncovered: list[Used] = []
        """The responses since the last shutdown."""
        self.killed = 0
        """How many of them came before the last resume, in a run that was killed."""
        self._last: dict[str, Usage] = {}
        self._shutdowns = self._requests = 0

    def _began_again(self, totals: dict[str, Usage], requests: int) -> bool:
        """Some versions count from nothing on resuming. A total then falls, or fits one run."""
        changes = (totals.get(model, Usage()).since(last) for model, last in self._last.items())
        if any(min(msgspec.structs.astuple(change)) < 0 for change in changes):
            return True
        run = self.uncovered[self.killed :]
        if output := sum(used.output_tokens or 0 for used in run):
            now, last = (sum(u.output_tokens for u in t.values()) for t in (totals, self._last))
            return now - output < last / 2
        return requests > 0 and requests - len(run) < self._requests / 2

    def shutdown(self, session_id: str, metrics: dict[str, Metrics]) -> Iterator[Used]:
        totals, nothing = {model: each.usage for model, each in metrics.items()}, Usage()
        requests = sum(each.requests.count for each in metrics.values())
        if self._began_again(totals, requests):
            self._last = {}
        self.killed, self._requests = 0, requests
        added = {model: now.since(self._last.get(model, nothing)) for model, now in totals.items()}
        logged = Counter[str | None]()
        for used in self.uncovered:
            logged[used.model] += used.output_tokens or 0
        unlogged = sum(usage.output_tokens for usage in added.values()) - logged.total()
        # A total that is short of the responses lacks a run that was killed, so input is unknown.
        for used in self.uncovered if unlogged >= 0 else ():
            output = used.output_tokens or 0
            yield Used(used.id, used.model, used.driver, used.tier, 0, output, 0, 0)
        self._last, self.uncovered, self._shutdowns = totals, [], self._shutdowns + 1
        for model, usage in added.items():
            usage.output_tokens = max(min(usage.output_tokens - logged[model], unlogged), 0)
            unlogged -= usage.output_tokens
            # It is named by its place, so that it replaces a shutdown that was rewound.
            key, counts = f"{session_id}:{self._shutdowns}:{mask_name(model)}", usage.counts()
            is_empty = not any(counts)
            yield Used(key, model, Driver(), "standard", *counts, is_copy=is_empty, is_sum=True)


FORMAT = Format(
    "copilot",
    _read,
    _recognises,
    _folders,
    blocked=r"Permission (?:to run this tool was )?denied (?:and could not|due to).*",
    command_file=(".github/skills/{name}/SKILL.md", SKILL, GIVEN),
    homes=lambda: homes("COPILOT_HOME", "~/.copilot"),
    subfolders=("session-state/*/events.jsonl", "session-state/*.jsonl"),
    own_files=("/{}/events.jsonl", "/{}.jsonl"),
    log_name="events.jsonl",
    title="Copilot CLI",
)
