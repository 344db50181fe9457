"""Tool calls: the prompt that drove each, and the files that it used."""

from datetime import datetime, timedelta
from functools import cache

from msgspec.structs import replace

from forge_assets.agents.records import CallRecord, CommitSeen
from forge_assets.agents.steps.paths import FirstUse, ProjectPaths
from forge_assets.agents.steps.sessions import Owners, Prompts
from forge_assets.agents.tables import FileOp, Operation, Prompt, Session, ToolCall
from forge_assets.code.tables import File
from forge_assets.engine.step import Rows, step
from forge_assets.model.edges import Edge, EdgeType, link
from forge_assets.model.table import Row

_MAX_DEPTH = 20
_MILLISECOND = timedelta(milliseconds=1)
_CONFIDENCE = {"earlier-in-file": 0.8, "parent-session": 0.7, "time": 0.5}
_EDGES: dict[Operation, EdgeType] = {"read": "read", "write": "wrote", "delete": "deleted"}


class LinkedCall(Row):
    """What could tie a call in the project to a commit."""

    table = "linked_calls"
    id: str
    session_id: str
    root_session_id: str
    prompt_id: str | None
    at: datetime
    ended_at: datetime | None
    is_error: bool
    input: str
    commit_command: str | None
    commits: list[CommitSeen]
    changed: list[str]


@step(publishes=(ToolCall, FileOp), writes=(LinkedCall, FirstUse), adds=(Edge,), per_shard=True)
def tool_calls(
    records: list[CallRecord], owners: Owners, prompts: Prompts, paths: ProjectPaths
) -> Rows:
    calls = sorted(map(_owned, owners.copies(records)), key=lambda call: (call.at, call.id))
    spawners = {call.spawned_agent_id: call for call in calls if call.spawned_agent_id}
    roots = {key: _root_of(key, owners, prompts) for key in owners.sessions}
    settle, first_uses = cache(paths.settle), dict[str, FirstUse]()
    for call in calls:
        call_id, session_id, at = ToolCall.id_of(call.id), Session.id_of(call.session_id), call.at
        prompt_id, rule = _driver(call, spawners, owners, prompts)
        if prompt_id := prompt_id and Prompt.id_of(prompt_id):
            yield link(prompt_id, "drove", call_id, at, rule, _CONFIDENCE.get(rule, 1.0))
        uses = [(settle(use.path), use) for use in call.files]
        for position, (path, use) in enumerate(uses):
            first_uses.setdefault(path, FirstUse(path, at, call.id, call.source))
            yield FileOp(call_id, position, session_id, File.id_of(path), at, use.op, use.succeeded)
            known_by = ("transcript", 1.0) if use.succeeded else ("failed-call", 0.0)
            yield link(call_id, _EDGES.get(use.op, "edited"), File.id_of(path), at, *known_by)
        subject = uses[0][0] if uses else call.input[:100].partition("\n")[0]
        yield ToolCall(
            id=call_id,
            name=call.id,
            title=f"{call.tool} {subject}".rstrip(" \t"),
            occurred_at=at,
            source=call.source,
            session_id=session_id,
            prompt_id=prompt_id,
            tool=call.tool,
            input=call.input,
            is_error=call.is_error,
            error=call.error,
            duration_ms=max((call.ended_at - at) // _MILLISECOND, 0) if call.ended_at else None,
            result_size=call.result_size,
        )
        if owners.sessions[call.session_id].checkout is not None:
            changed = [path for path, use in uses if use.succeeded and use.op != "read"]
            what = (call.is_error, call.input, call.commit_command, call.commits, changed)
            yield LinkedCall(
                call.id, session_id, roots[call.session_id], prompt_id, at, call.ended_at, *what
            )
    yield from first_uses.values()


def _owned(copies: list[CallRecord]) -> CallRecord:
    """A call belongs to the first file that has it, but its result may be only in a copy."""
    owner = copies[0]
    ended = owner if owner.ended_at else next((copy for copy in copies if copy.ended_at), owner)
    return (
        owner
        if ended is owner
        else replace(ended, session_id=owner.session_id, source=owner.source)
    )


def _driver(
    call: CallRecord, spawners: dict[str, CallRecord], owners: Owners, prompts: Prompts
) -> tuple[str | None, str]:
    """The prompt behind a call, and how that is known."""
    for _ in range(_MAX_DEPTH):  # a subagent's chain goes on from the call that spawned it
        if call.prompt_id or call.agent_id not in spawners:
            break
        call = spawners[call.agent_id]
    if call.prompt_id in prompts.ids:
        return call.prompt_id, call.prompt_rule or "parent-chain"
    if call.prompt_rule == "time":  # a firehose has no chain at all
        return prompts.last_before(call.session_id, call.at), "time"
    # No call spawned it, as while a subagent runs, or in Codex.
    parent_id = owners.sessions[call.session_id].parent_id
    if call.agent_id or parent_id:
        return prompts.last_before(parent_id or call.session_id, call.at), "parent-session"
    return None, ""


def _root_of(key: str, owners: Owners, prompts: Prompts) -> str:
    """The session that a person started, for one that Codex spawned from it."""
    for _ in range(_MAX_DEPTH):
        parent_id = owners.sessions[key].parent_id
        if parent_id not in owners.sessions or key in prompts.by_session:
            break
        key = parent_id
    return Session.id_of(key)
