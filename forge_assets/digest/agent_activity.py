"""What agents did in the window: sessions, spend, commits and the files most reworked."""

from forge_assets.digest.context import Context
from forge_assets.model.paths import OUTSIDE_FILE_ID
from forge_assets.model.results import Section, Values
from forge_assets.model.table import key_of
from forge_assets.model.text import plural, usd

ID, TITLE = "agent-activity", "Agent sessions"
MAX_FILES = 3

# Rework is coming back to a file under a new prompt, not the many small edits of one.
_REWORKED = f"""
SELECT o.file_id, count(*) AS edits, count(DISTINCT c.prompt_id) AS prompts
FROM file_ops o JOIN tool_calls c ON c.id = o.call_id
WHERE o.is_change AND o.occurred_at BETWEEN $start AND $end
    AND NOT regexp_matches(o.file_id, '^{OUTSIDE_FILE_ID}')
GROUP BY ALL HAVING edits > 1 ORDER BY prompts DESC, edits DESC, o.file_id LIMIT 50
"""


def section(context: Context) -> Section | None:
    graph, window = context.graph, context.window
    if not context.has_sessions:
        return None
    work, reworked = context.work, graph.rows(_REWORKED, start=window.start, end=window.end)
    cost, sessions, commits = work.response_usd, len(work.sessions), len(work.commits)
    spend = f"at least {usd(cost)}" if cost and work.unpriced_responses else usd(cost)
    summary = f"{plural(sessions, 'session')}, {spend}"
    summary += f", {plural(commits, 'commit')}." if commits else "."
    return Section(
        id=ID,
        title=TITLE,
        summary=summary if sessions else "None.",
        totals={
            "sessions": sessions,
            "costUsd": cost,
            "unpricedResponses": work.unpriced_responses,
            "commits": commits if context.has_git else None,
        },
        items=context.visible([_item(row) for row in reworked])[:MAX_FILES],
    )


def _item(row: Values) -> Values:
    path = key_of(row["file_id"])
    return {
        "id": f"{ID}:{path}",
        "text": f"{path}: {plural(row['edits'], 'edit')} under {plural(row['prompts'], 'prompt')}",
        "nodes": [row["file_id"]],
        "file": path,
        "edits": row["edits"],
        "prompts": row["prompts"],
    }
