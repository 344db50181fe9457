"""Which prompt is behind a call or a response, through any subagents."""

from msgspec.structs import replace

from forge_assets.agents.records import CallRecord, PromptRecord, UsageRecord
from forge_assets.agents.steps.sessions import MAX_DEPTH, Owners, Prompts, root_session

TurnRow = PromptRecord | CallRecord | UsageRecord


class Calls:
    """Each call once, in time order."""

    def __init__(self, owners: Owners, records: list[CallRecord]) -> None:
        copies = list(owners.copies(records))
        self.in_order = sorted(map(_owned, copies), key=lambda call: (call.at, call.id))
        # A subagent's id is unique only in its session, which may hold just a copy of the call.
        self.spawners = {
            (copy.session_id, copy.spawned_agent_id): _owned(same)
            for same in copies
            for copy in same
            if copy.spawned_agent_id
        }


def _owned(copies: list[CallRecord]) -> CallRecord:
    """A call belongs to the first file that has it, but its result may be only in a copy."""
    owner = copies[0]
    if len(copies) == 1:
        return owner
    best = max(
        copies,
        key=lambda c: [*map(bool, (c.ended_at, c.edits or c.commands, c.prompt_id, c.input))],
    )
    return replace(best, session_id=owner.session_id, source=owner.source)


def _spawned_as(session_id: str, agent_id: str | None, owners: Owners) -> tuple[str, str]:
    """A subagent's parent and its own id. In some formats it is a session of its own."""
    if agent_id:
        return session_id, agent_id
    return owners.sessions[session_id].parent_id or "", session_id


def driver(
    call: CallRecord, calls: Calls, owners: Owners, prompts: Prompts
) -> tuple[str | None, str]:
    """The prompt behind a call, and how that is known."""
    for _ in range(MAX_DEPTH):  # a subagent's chain goes on from the call that spawned it
        spawner = calls.spawners.get(_spawned_as(call.session_id, call.agent_id, owners))
        if call.prompt_id or spawner is None:
            break
        call = spawner
    if prompt_id := prompts.current_id(call.prompt_id):
        return prompt_id, call.prompt_rule or "parent-chain"
    if call.prompt_rule == "time":  # a firehose has no chain at all
        return prompts.last_before(call.session_id, call.at), "time"
    # No call spawned it, as while a subagent runs, or in Codex.
    if call.agent_id or owners.sessions[call.session_id].parent_id:
        root = root_session(call.session_id, owners, prompts)
        return prompts.last_before(root, call.at), "parent-session"
    return None, ""


class Turns:
    """Which turn any row is part of, also where no chain of lines leads to a prompt."""

    def __init__(self, owners: Owners, prompts: Prompts, calls: Calls) -> None:
        self._owners, self._prompts, self._calls = owners, prompts, calls

    def prompt_of(self, row: TurnRow) -> str | None:
        owners, prompts, calls = self._owners, self._prompts, self._calls
        if known := prompts.current_id(row.id if isinstance(row, PromptRecord) else row.prompt_id):
            return known
        agent = None if isinstance(row, PromptRecord) else row.agent_id
        spawner = calls.spawners.get(_spawned_as(row.session_id, agent, owners))
        spawning = driver(spawner, calls, owners, prompts)[0] if spawner else None
        return spawning or prompts.last_before(
            root_session(row.session_id, owners, prompts), row.at
        )

    def of(self, row: TurnRow) -> str:
        """Work before a session's first prompt is a turn of its own."""
        return self.prompt_of(row) or root_session(row.session_id, self._owners, self._prompts)
