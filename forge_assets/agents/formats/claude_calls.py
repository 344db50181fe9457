"""Pairs Claude Code's tool calls with their results, and says what each did."""

from collections.abc import Iterator

from forge_assets.agents.events import Described, Driver, Event, Moment, Planned, Printed, Returned
from forge_assets.agents.formats.calls import Call, Tools
from forge_assets.agents.formats.claude_lines import Block, Line, ToolOutcome, patch_lines, raw_text
from forge_assets.agents.formats.fields import clean_id, text_of
from forge_assets.agents.formats.patches import sides
from forge_assets.text.masking import mask_name

_TOOLS = Tools(
    files={
        "Read": "read",
        "NotebookRead": "read",
        "Write": "write",
        "Edit": "edit",
        "MultiEdit": "multi-edit",
        "NotebookEdit": "notebook-edit",
    },
    shells=("Bash", "PowerShell"),
    paths=("file_path", "notebook_path"),
    searched=("path",),
)
_SUBJECTS = "command file_path notebook_path pattern url query description path skill".split()
_REFUSED = (
    "The user doesn't want to",
    "Permission for this tool use was denied. The tool use was rejected",  # said to a subagent
)
_CALLED_OFF = ("interrupted", "cancelled", "user-rejected", "automode-unavailable")
_NEVER_RAN = ("<tool_use_error>", "Permission ", "Hook ", "PreTool")
_NO_OUTCOME = ToolOutcome()


class Calls:
    def __init__(self) -> None:
        self.drivers: dict[str, Driver] = {}
        self._open: dict[str, tuple[Call, Moment]] = {}
        """The calls that have no result yet."""
        self._early: dict[str, tuple[Line, Block, Moment]] = {}

    def call(self, block: Block, now: Moment, driver: Driver) -> Iterator[Event]:
        key = clean_id(block.id, "a tool call's id")
        if key in self.drivers:
            return
        call = Call(_TOOLS, key, block.name, block.input, driver)
        self._open[key], self.drivers[key] = (call, now), driver
        if not (call.path or call.command):
            call.subject = _subject(call)
        is_unsandboxed = call.given.get("dangerouslyDisableSandbox") is True
        yield from call.begin(is_unsandboxed=is_unsandboxed and bool(call.command))
        if early := self._early.pop(key, None):
            yield early[2]
            yield from self.result(*early)
            yield now

    def result(self, line: Line, block: Block, now: Moment) -> Iterator[Event]:
        key = mask_name(block.tool_use_id or "")
        if key not in self._open:
            if key not in self.drivers:  # a result can be written before its call
                self._early[key] = (line, block, now)
            return
        call, outcome = self._open.pop(key)[0], line.tool_use_result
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
        elif not block.is_error and call.path and call.op != "read":
            yield from _edits(call, outcome)
        elif not block.is_error and call.tool == "ExitPlanMode":
            plan = text_of(outcome.plan or call.given.get("plan"))
            yield from [Planned(call.driver.prompt_id or "", plan)] if plan else ()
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
        for call, asked in self._open.values():
            if call.path:
                yield from (asked, *_edits(call, _NO_OUTCOME))


def _subject(call: Call) -> str:
    """An MCP tool may use these keys for lists and objects, which are not kept."""
    texts = {key: value for key, value in call.given.items() if isinstance(value, str)}
    subject = next((texts[key] for key in _SUBJECTS if key in texts), "")
    return f"{subject} ({texts['subagent_type']})" if "subagent_type" in texts else subject


def _printed(key: str, text: str, is_error: bool, outcome: ToolOutcome) -> Printed:
    if text.startswith("<persisted-output>"):  # the result has only a preview of the start
        return Printed(key, 0, raw_text(outcome.stdout) or text, is_error)
    never_ran = is_error and text.startswith(_NEVER_RAN)
    goes_on = outcome.background_task_id or text.startswith("Command running in background")
    is_cut_short = outcome.interrupted or (is_error and "[Request interrupted" in text[:100])
    return Printed(key, 0, text, None if never_ran or goes_on or is_cut_short else is_error)


def _edits(call: Call, outcome: ToolOutcome) -> Iterator[Event]:
    if lines := patch_lines(outcome):
        return call.edits(sides(lines))
    return call.edits(("", call.text("new_source")) if call.op == "notebook-edit" else None)
