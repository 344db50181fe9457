"""Tool calls: the prompt that drove each, and the files that it used.

There are a great many, so they stay in SQL. Python sees only their distinct paths.
"""

import re
from datetime import UTC, datetime

from forge_assets.agents.records import CommitSeen, PromptRecord
from forge_assets.agents.steps.sessions import Sessions
from forge_assets.agents.tables import FileOp, ToolCall
from forge_assets.code.history import History
from forge_assets.model.edges import Edge
from forge_assets.model.table import Row

_NESTED_WORKTREE = re.compile(r"\.claude/worktrees/[^/]+/")

# A subagent's chain goes on from the call that spawned it. With no such call, as while it runs or
# in Codex, and with no chain at all, as in a firehose, the last prompt before a call drove it.
_DRIVERS = """
CREATE TABLE memory.drivers AS
WITH RECURSIVE spawners AS (
    SELECT DISTINCT ON (spawned_agent_id) * FROM memory.calls
    WHERE spawned_agent_id IS NOT NULL ORDER BY "at" DESC, id DESC
), chain AS (
    SELECT id, 0 AS depth, prompt_id, prompt_rule, agent_id, session_id, parent_id, "at"
    FROM memory.calls
    UNION ALL
    SELECT c.id, depth + 1, s.prompt_id, s.prompt_rule, s.agent_id, s.session_id, s.parent_id,
        s."at"
    FROM chain c JOIN spawners s ON s.spawned_agent_id = c.agent_id
    WHERE c.prompt_id IS NULL AND depth < 20
), tops AS (
    FROM chain WHERE prompt_id IS NOT NULL OR depth = 20
        OR (agent_id IN (SELECT spawned_agent_id FROM spawners)) IS NOT true
), prompts AS (SELECT id, session_id, "at" FROM {prompts}),
lost AS (
    SELECT id, "at", if(prompt_rule = 'time', 'time', 'parent-session') AS rule,
        if(rule = 'time', session_id, coalesce(parent_id, session_id)) AS session_id
    FROM tops ANTI JOIN prompts ON prompts.id = prompt_id
    WHERE prompt_rule = 'time' OR agent_id IS NOT NULL OR parent_id IS NOT NULL
)
SELECT tops.id, 'Prompt:' || prompt_id AS prompt, coalesce(prompt_rule, 'parent-chain') AS rule
FROM tops SEMI JOIN prompts ON prompts.id = prompt_id
UNION ALL
SELECT lost.id, 'Prompt:' || p.id, rule
FROM lost ASOF JOIN (SELECT max(id) AS id, session_id, "at" FROM prompts GROUP BY ALL) p
    ON p.session_id = lost.session_id AND p."at" <= lost."at"
"""
_USES = """
CREATE TABLE memory.uses AS
SELECT id, session_id, source, "at", unnest(range(len(files))) AS position,
    unnest(files, recursive := true)
FROM memory.calls
"""
_PATHS = """
SELECT DISTINCT ON (path) path, "at", source FROM memory.uses ORDER BY "at", id, position
"""
_TOOL_CALLS = r"""
SELECT 'ToolCall:' || id, id,
    rtrim(tool || ' ' || coalesce(file_id[6:], split_part(left(input, 100), chr(10), 1)), e' \t'),
    "at", source, 'Session:' || session_id, prompt, tool, input, is_error, error,
    if(ended_at < "at", 0, date_sub('ms', "at", ended_at)), result_size
FROM memory.calls LEFT JOIN memory.drivers USING (id)
LEFT JOIN memory.paths ON path = files[1].path ORDER BY "at", id
"""
_FILE_OPS = """
SELECT 'ToolCall:' || id, position, 'Session:' || session_id, file_id, "at", op, succeeded
FROM memory.uses JOIN memory.paths USING (path) ORDER BY "at", id, position
"""
_EDGES = """
SELECT prompt AS src, 'ToolCall:' || id AS dst, 'drove' AS type, "at", rule, CASE rule
    WHEN 'earlier-in-file' THEN 0.8 WHEN 'parent-session' THEN 0.7 WHEN 'time' THEN 0.5 ELSE 1 END
FROM memory.calls JOIN memory.drivers USING (id)
UNION ALL
SELECT 'ToolCall:' || id, file_id, CASE op
        WHEN 'read' THEN 'read' WHEN 'write' THEN 'wrote' WHEN 'delete' THEN 'deleted' ELSE 'edited'
    END, "at", if(bool_or(succeeded), 'transcript', 'failed-call'), bool_or(succeeded)::INT
FROM memory.uses JOIN memory.paths USING (path) GROUP BY ALL
ORDER BY "at", src, dst, type
"""
_IN_PROJECT = """(
SELECT session_id, "at", ended_at, is_error, input, commit_command, commits, prompt AS prompt_id,
    coalesce(changed, []) AS changed
FROM memory.calls LEFT JOIN memory.drivers USING (id) LEFT JOIN (
    SELECT id, list(file_id[6:]) AS changed FROM memory.uses JOIN memory.paths USING (path)
    WHERE succeeded AND op <> 'read' GROUP BY id
) USING (id) WHERE in_project ORDER BY "at", id
)"""


class _Path(Row):
    path: str
    file_id: str


class LinkedCall(Row):
    """What ties a call to a commit."""

    session_id: str
    at: datetime
    ended_at: datetime | None
    is_error: bool
    input: str
    commit_command: str | None
    commits: list[CommitSeen]
    prompt_id: str | None
    changed: list[str]


def link_tool_calls(history: History, sessions: Sessions) -> list[LinkedCall]:
    """Returns, in time order, the calls that could have made one of the project's commits."""
    graph, database = history.graph, history.graph.database
    if not sessions.with_calls:
        return []
    prompts = database.relation(PromptRecord, sessions.prompts)
    driving = database.start(_DRIVERS.format(prompts=prompts))
    database.execute(_USES)
    paths = [
        _Path(
            path, history.file_id(_settled(history, sessions, path), at.replace(tzinfo=UTC), source)
        )
        for path, at, source in database.execute(_PATHS).fetchall()
    ]
    database.execute(f"CREATE TABLE memory.paths AS FROM {database.relation(_Path, paths)}")
    driving.result()
    for table, select in ((ToolCall, _TOOL_CALLS), (FileOp, _FILE_OPS), (Edge, _EDGES)):
        graph.add_query(table, select)
    return list(database.fetch(LinkedCall, _IN_PROJECT)) if history.commits else []


def _settled(history: History, sessions: Sessions, path: str) -> str:
    """The path from the root if it is in a checkout, and otherwise as it is."""
    lower = path.lower()
    roots = [root for root in sessions.checkouts if lower.startswith(root.lower() + "/")]
    if not roots:
        return path
    inner = _NESTED_WORKTREE.sub("", path[max(map(len, roots)) + 1 :], count=1)
    return history.known(inner) or inner
