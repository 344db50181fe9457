"""Reads a Claude Code transcript: its conversation, and how its lines are chained."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from forge_assets.agents.events import (
    Described,
    Driver,
    Event,
    Moment,
    Planned,
    Prompted,
    Replied,
    Unknown,
)
from forge_assets.agents.formats.claude_calls import Calls
from forge_assets.agents.formats.claude_lines import Block, Line, Message, Origin, Progress, text_in
from forge_assets.agents.formats.claude_usage import Responses
from forge_assets.agents.formats.fields import clean_id, json_object, moment
from forge_assets.agents.formats.format import COMMAND, Format, Record, homes, logged_folders
from forge_assets.agents.formats.human import human_prompt, is_interruption, without_context
from forge_assets.agents.formats.lines import read_events
from forge_assets.agents.tables import PromptKind
from forge_assets.engine.source import BadFieldError, SourceFile
from forge_assets.text.masking import mask_name

T = TypeVar("T")
_ALSO_READ = ("progress", "attachment", "ai-title", "custom-title", "pr-link", "worktree-state")
_BOOKKEEPING = frozenset(
    "system summary queue-operation file-history-snapshot file-history-delta last-prompt mode "
    "permission-mode agent-name bridge-session relocated agent-setting atis-latch cost-state "
    "continued-in frame-link artifact-comment-monitor artifact-autoreact-ledger api-request "
    "api-request-shape api-request-blob".split()
)


def _recognises(_: Path, record: Record) -> bool:
    """A session in which nothing was said has only bookkeeping lines."""
    kind, message = str(record.get("type")).lower(), json_object(record.get("message"))
    if kind in ("user", "assistant"):
        return "content" in message or "usage" in message
    if kind == "system":  # other agents have this type too
        return "isSidechain" in record
    return kind in _BOOKKEEPING or kind in _ALSO_READ


def _folders(path: Path) -> Iterator[str]:
    """A subagent belongs with its parent, wherever it ran."""
    yield from logged_folders(path)
    for folder in (folder for folder in path.parents if folder.name == "subagents"):
        if (parent := Path(f"{folder.parent}.jsonl")).is_file():
            yield from islice(logged_folders(parent), 1)


def _read(file: SourceFile, _: Path) -> Iterator[Event]:
    reader = _Reader(file.path.stem)
    return chain(read_events(file, file.path, Line, reader.events_of), reader.ending())


class _Reader:
    def __init__(self, stem: str) -> None:
        self._calls, self._responses = Calls(), Responses()
        self._titles: dict[str, str] = {}
        self._session_id = mask_name(stem)  # until a line names it
        self._parents: dict[str, str | None] = {}
        self._prompts: dict[str, str | None] = {}
        """The prompt at or above a line, for those lines where it is known."""
        self._replies: dict[str, Block | None] = {}
        """Likewise, the agent's text or plan."""
        self._last_prompt: str | None = None

    def events_of(self, line: Line, _: int) -> Iterable[Event]:
        if line.uuid:
            self._parents[line.uuid] = line.parent_uuid or line.logical_parent_uuid
        kind = line.type.lower()
        if kind in ("user", "assistant"):
            return self._message(line, kind)
        if kind == "progress":
            data = line.data  # most are a hook's or a command's, and hold no message
            if isinstance(data, Progress) and isinstance(data.message, Line):
                return self._progress(line, data.message, data.agent_id)
        elif kind == "attachment":
            queued = line.attachment
            if queued and queued.type == "queued_command" and queued.command_mode == "prompt":
                return self._text(line, self._moment(line), queued.prompt, "queued", queued.origin)
        elif kind in ("ai-title", "custom-title"):
            self._titles[kind] = line.custom_title or line.ai_title or ""
        elif kind in ("pr-link", "worktree-state"):
            worktree = line.worktree_session.worktree_path if line.worktree_session else None
            return [Described(pull_request=line.pr_url, worktree=worktree)]
        elif kind not in _BOOKKEEPING:
            return [Unknown(line.type)]
        return ()

    def ending(self) -> Iterator[Event]:
        yield from self._calls.unfinished()
        yield Described(title=self._titles.get("custom-title") or self._titles.get("ai-title"))

    def _moment(self, line: Line) -> Moment:
        if line.session_id and line.session_id != self._session_id:
            self._session_id = mask_name(line.session_id)
        return Moment(self._session_id, moment(line.timestamp), line.cwd, line.git_branch)

    def _message(self, line: Line, kind: str) -> Iterator[Event]:
        message, now = line.message, self._moment(line)
        if not isinstance(message, Message):
            raise BadFieldError("message is missing, or is not an object")
        yield now
        if kind == "assistant":
            driver = self._driver(line.uuid, line.agent_id if line.is_sidechain else None)
            yield from self._responses.usage(line, message, driver)
            is_own = not line.is_sidechain and message.model != "<synthetic>"
            for block in message.blocks:
                if block.type == "tool_use":
                    yield from self._calls.call(block, now, driver)
                text = block.text if block.type == "text" else None
                if line.uuid and is_own and (text or _plan_in(block)):
                    self._replies[line.uuid] = block
                    yield Replied(text or "")
        elif results := [block for block in message.blocks if block.type == "tool_result"]:
            for block in results:
                yield from self._calls.result(line, block, now)
        elif line.is_compact_summary:
            yield Described(compactions=1)
        else:
            yield from self._text(line, now, message.content, "typed", line.origin)

    def _progress(self, line: Line, nested: Line, agent_id: str | None) -> Iterator[Event]:
        """A subagent's line has its own calls and results, and the chain of the line round it."""
        if isinstance(message := nested.message, Message):
            yield (now := self._moment(line))
            driver = self._driver(line.uuid, agent_id)
            if spawner := self._calls.drivers.get(line.parent_tool_use_id or ""):
                driver = Driver(spawner.prompt_id, spawner.rule, driver.agent_id)
            yield from self._responses.usage(nested, message, driver)
            for block in message.blocks:
                if block.type == "tool_use":
                    yield from self._calls.call(block, now, driver)
                elif block.type == "tool_result":
                    yield from self._calls.result(nested, block, now)

    def _text(
        self,
        line: Line,
        now: Moment,
        content: str | list[Block] | None,
        kind: PromptKind,
        origin: Origin | str | None,
    ) -> Iterator[Event]:
        by_machine = isinstance(origin, Origin) and origin.kind != "human"
        if by_machine or line.prompt_source == "system" or line.is_meta or line.is_sidechain:
            return
        text = without_context(text_in(content))
        has_image = isinstance(content, list) and any(block.type == "image" for block in content)
        yield now
        if is_interruption(text):
            yield Described(interruptions=1)
        elif prompt := human_prompt("[image]" if has_image and not text else text, kind):
            key = self._last_prompt = clean_id(line.uuid, "uuid")
            self._prompts[line.uuid or ""] = key
            reply = self._nearest(line.uuid, self._replies) or Block()
            yield Prompted(key, *prompt, reply.text)
            if plan := _plan_in(reply):
                yield Planned(key, plan)

    def _driver(self, uuid: str | None, agent_id: str | None) -> Driver:
        agent_id = agent_id and mask_name(agent_id)
        if prompt_id := self._nearest(uuid, self._prompts):
            return Driver(prompt_id, "parent-chain", agent_id)
        return Driver(self._last_prompt, self._last_prompt and "earlier-in-file", agent_id)

    def _nearest(self, uuid: str | None, known: dict[str, T | None]) -> T | None:
        walked = []
        while uuid and uuid not in known:
            known[uuid] = None  # also ends a chain that loops
            walked.append(uuid)
            uuid = self._parents.get(uuid)
        found = known[uuid] if uuid else None
        for passed in walked:
            known[passed] = found
        return found


def _plan_in(block: Block) -> str:
    plan = json_object(block.input).get("plan") if block.name == "ExitPlanMode" else None
    return plan if isinstance(plan, str) else ""


FORMAT = Format(
    "claude-code",
    _read,
    _recognises,
    _folders,
    instruction_files=("CLAUDE.md", ".claude/CLAUDE.md"),
    command_file=(".claude/commands/{name}.md", COMMAND, "$ARGUMENTS"),
    homes=lambda: homes("CLAUDE_CONFIG_DIR", "~/.claude", "~/.config/claude"),
    subfolders=("projects",),
    preview_mark="<persisted-output>",
    output_notices=r"\(Bash completed with no|Shell cwd was reset|\[(?:rerun|result-id): \w+\]$"
    r"|Command running in background",
    cancelled=r"<tool_use_error>(?:Sibling tool call|Cancelled)|\[(?:Request interr|Tool call skip)"
    r"|The user doesn't want to|Permission for this tool use was denied\. The tool use was rej",
    blocked=r"Hook \S+ denied this tool|PreToolUse:\S+ hook (?:blocking )?error:(?: \[.*?\]:)?"
    r"|Permission to use (?s:.*)|Permission for this [\w ]+\.(?: Reason:)?"
    r"|<tool_use_error>Blocked:",
    not_logs=("journal.jsonl", "history.jsonl"),
    own_files=("/{}.jsonl", "/{}/subagents/"),
    asking_tools=("ExitPlanMode", "AskUserQuestion"),
    spawning_tools=("Agent", "Task"),
    title="Claude Code",
    provider="anthropic",
    model_words=("claude",),
)
