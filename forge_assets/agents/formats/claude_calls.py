"""Pairs Claude Code's tool calls with their results, and says what each did."""

from collections.abc import Iterator

import msgspec

from forge_assets.agents.events import (
    Called,
    Described,
    Driver,
    Edited,
    Event,
    Moment,
    Planned,
    Printed,
    Returned,
    Started,
    Touched,
)
from forge_assets.agents.formats.claude_lines import (
    Block,
    Input,
    Line,
    ToolOutcome,
    patch_lines,
    raw_text,
)
from forge_assets.agents.formats.fields import clean_id, objects_in, text_of
from forge_assets.agents.formats.patches import sides
from forge_assets.agents.tables import Operation
from forge_assets.text.masking import mask_name

OPERATIONS: dict[str, Operation] = {
    "Read": "read",
    "NotebookRead": "read",
    "Write": "write",
    "Edit": "edit",
    "MultiEdit": "multi-edit",
    "NotebookEdit": "notebook-edit",
}
_SHELLS = ("Bash", "PowerShell")
_REFUSED = (
    "The user doesn't want to",
    "Permission for this tool use was denied. The tool use was rejected",  # said to a subagent
)
_CALLED_OFF = ("interrupted", "cancelled", "user-rejected", "automode-unavailable")
_NO_OUTCOME = ToolOutcome()


class _Open(msgspec.Struct, gc=False):
    """A call that has no result yet."""

    tool: str
    given: Input
    moment: Moment
    path: str = ""
    command: str = ""


class Calls:
    def __init__(self) -> None:
        self.drivers: dict[str, Driver] = {}
        self._open: dict[str, _Open] = {}
        self._early: dict[str, tuple[Line, Block, Moment]] = {}

    def call(self, block: Block, now: Moment, driver: Driver) -> Iterator[Event]:
        key = clean_id(block.id, "a tool call's id")
        if key in self.drivers:
            return
        given = block.input if isinstance(block.input, Input) else Input()
        call = self._open[key] = _Open(block.name or "unknown", given, now)
        self.drivers[key] = driver
        path = given.file_path or given.notebook_path
        if call.tool in OPERATIONS and path and isinstance(path, str):
            call.path = path
            yield Called(key, call.tool, "", driver)
            yield Touched(key, OPERATIONS[call.tool], path)
        elif call.tool in _SHELLS and (command := text_of(given.command)):
            call.command = command
            yield Called(key, call.tool, "", driver, is_unsandboxed=given.unsandboxed is True)
            yield Started(key, command)
        else:
            yield Called(key, call.tool, _subject(given), driver, searched=text_of(given.path))
        if early := self._early.pop(key, None):
            yield early[2]
            yield from self.result(*early)
            yield now

    def result(self, line: Line, block: Block, now: Moment) -> Iterator[Event]:
        key = mask_name(block.tool_use_id or "")
        call = self._open.pop(key, None)
        if call is None:
            if key not in self.drivers:  # a result can be written before its call
                self._early[key] = (line, block, now)
            return
        outcome = line.tool_use_result
        outcome = outcome if isinstance(outcome, ToolOutcome) else _NO_OUTCOME
        text = raw_text(block.content) if block.is_error or call.command else ""
        result = Returned(key, len(block.content), text if block.is_error else None)
        if block.is_error and text.startswith(_REFUSED):
            reason = text.partition("he user said:")[2].partition("\n\nNote: The user's")[0].strip()
            # A plan that is refused without a word is often taken up in a new session.
            result.refusal = reason if reason or call.tool != "ExitPlanMode" else None
        elif block.is_error and (denial := line.tool_denial_kind):
            result.unrun = "cancelled" if denial in _CALLED_OFF else "blocked"
        elif call.command:
            yield _printed(key, text, bool(block.is_error), outcome)
        elif not block.is_error and call.path:
            yield from _edits(key, call, outcome)
        elif not block.is_error and call.tool == "ExitPlanMode":
            plan = text_of(outcome.plan or call.given.plan)
            yield from [Planned(self.drivers[key].prompt_id or "", plan)] if plan else ()
        if isinstance(outcome.agent_id, str):
            result.spawned_agent_id = mask_name(outcome.agent_id[:500])
        match outcome.git_operation:
            case {"commit": {"sha": str(sha)}} if sha.isalnum() and 7 <= len(sha) <= 64:
                result.commit = sha.lower()
        match outcome.git_operation:
            case {"pr": {"url": str(url), "action": "created"}}:
                yield Described(pull_request=url)
        yield result

    def unfinished(self) -> Iterator[Event]:
        for key, call in self._open.items():
            if call.path:
                yield call.moment
                yield from _edits(key, call, _NO_OUTCOME)


def _subject(given: Input) -> str:
    paths = (given.file_path, given.notebook_path)
    texts = (given.command, *paths, given.pattern, given.url, given.query, given.description)
    subject = next(
        (text for text in (*texts, given.path, given.skill) if isinstance(text, str)), ""
    )
    return f"{subject} ({given.subagent_type})" if isinstance(given.subagent_type, str) else subject


def _printed(key: str, text: str, is_error: bool, outcome: ToolOutcome) -> Printed:
    if text.startswith("<persisted-output>"):  # the result has only a preview of the start
        return Printed(key, 0, raw_text(outcome.stdout) or text, is_error)
    never_ran = is_error and text.startswith(
        ("<tool_use_error>", "Permission ", "Hook ", "PreTool")
    )
    goes_on = outcome.background_task_id or text.startswith("Command running in background")
    is_cut_short = outcome.interrupted or (is_error and "[Request interrupted" in text[:100])
    return Printed(key, 0, text, None if never_ran or goes_on or is_cut_short else is_error)


def _edits(key: str, call: _Open, outcome: ToolOutcome) -> Iterator[Edited]:
    """The logged patch is better than the input, which may hold parts of lines or a whole file."""
    given = call.given
    if call.tool in ("Read", "NotebookRead"):
        return
    if lines := patch_lines(outcome):
        yield Edited(key, call.path, *sides(lines))
    elif call.tool == "Write":
        yield Edited(key, call.path, None, text_of(given.content))
    elif isinstance(given.edits, list):
        edits = objects_in(given.edits)
        old, new = (text_of([e.get(side) for e in edits]) for side in ("old_string", "new_string"))
        yield Edited(key, call.path, old, new)
    else:
        new = text_of(given.new_string or given.new_source)
        yield Edited(key, call.path, text_of(given.old_string), new)
