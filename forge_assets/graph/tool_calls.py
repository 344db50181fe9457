"""Tool calls: the prompt that drove each, and the files that it used."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

from forge_assets.graph.history import History
from forge_assets.graph.sessions import Sessions
from forge_assets.model.edges import EdgeType
from forge_assets.model.transcripts import FileOp, ToolCall
from forge_assets.sources.transcripts.rows import CallRecord

_CONFIDENCE = {
    "parent-chain": 1.0,
    "turn-order": 1.0,
    "earlier-in-file": 0.8,
    "parent-session": 0.7,
    "time": 0.5,
}
_EDGES: dict[str, EdgeType] = {"read": "read", "write": "wrote", "delete": "deleted"}
_NESTED_WORKTREE = re.compile(r"\.claude/worktrees/[^/]+/")
_MAX_NESTING = 20
_MILLISECOND = timedelta(milliseconds=1)


@dataclass(slots=True)
class LinkedCall:
    record: CallRecord
    prompt_id: str | None
    changed: list[str]
    """The paths that it changed."""


def link_tool_calls(history: History, sessions: Sessions) -> list[LinkedCall]:
    graph, linked = history.graph, []
    spawners = {
        call.spawned_agent_id: call for call in sessions.calls.values() if call.spawned_agent_id
    }
    project_path = cache(lambda path: _project_path(history, sessions.checkouts, path))
    for call in sessions.calls.values():
        prompt_id, rule = _driver(sessions, spawners, call)
        elapsed = max((call.ended_at - call.at) // _MILLISECOND, 0) if call.ended_at else None
        about = (
            project_path(call.files[0].path) if call.files else call.input[:100].partition("\n")[0]
        )
        node = ToolCall(
            id=f"ToolCall:{call.id}",
            name=call.id,
            title=f"{call.tool} {about}".strip(),
            occurred_at=call.at,
            source=call.source,
            session_id=f"Session:{call.session_id}",
            prompt_id=prompt_id and f"Prompt:{prompt_id}",
            tool=call.tool,
            input=call.input,
            is_error=call.is_error,
            error=call.error,
            duration_ms=elapsed,
            result_size=call.result_size,
        )
        graph.add(node)
        if node.prompt_id:
            graph.link(node.prompt_id, "drove", node.id, call.at, rule, _CONFIDENCE[rule])
        changed = []
        for position, use in enumerate(call.files):
            path = project_path(use.path)
            file_id = history.file_id(path, call.at, call.source)
            graph.add(
                FileOp(node.id, position, node.session_id, file_id, call.at, use.op, use.succeeded)
            )
            how = ("transcript", 1.0) if use.succeeded else ("failed-call", 0.0)
            graph.link(node.id, _EDGES.get(use.op, "edited"), file_id, call.at, *how)
            changed += [path] if use.succeeded and use.op != "read" else []
        linked.append(LinkedCall(call, node.prompt_id, changed))
    return linked


def _driver(
    sessions: Sessions, spawners: dict[str, CallRecord], call: CallRecord
) -> tuple[str | None, str]:
    """A subagent's chain goes on from the call that spawned it."""
    for _ in range(_MAX_NESTING):
        if call.prompt_id or call.agent_id not in spawners:
            break
        call = spawners[call.agent_id]
    if call.prompt_id in sessions.prompts:
        return call.prompt_id, call.prompt_rule or "parent-chain"
    parent_id = sessions.records[call.session_id].parent_id
    if call.prompt_rule == "time":
        prompt, rule = sessions.prompt_before(call.session_id, call.at), "time"
    elif call.agent_id or parent_id:  # it is still running, or Codex, which logs no such call id
        prompt, rule = (
            sessions.prompt_before(parent_id or call.session_id, call.at),
            "parent-session",
        )
    else:
        return None, ""
    return prompt.id if prompt else None, rule


def _project_path(history: History, checkouts: set[str], path: str) -> str:
    """The path from the root if it is in a checkout, and otherwise as it is."""
    lower = path.lower()
    roots = [root for root in checkouts if lower.startswith(root.lower() + "/")]
    if not roots:
        return path
    inner = _NESTED_WORKTREE.sub("", path[max(map(len, roots)) + 1 :], count=1)
    return history.known(inner) or inner
