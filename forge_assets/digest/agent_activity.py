"""What agents did in the window: sessions, spend, commits and the files most reworked."""

from forge_assets.digest.context import Context, Report
from forge_assets.model.paths import OUTSIDE_FILE_ID
from forge_assets.model.results import Values
from forge_assets.model.text import plural, usd

ID, TITLE = "agent-activity", "Agent sessions"
MAX_FILES = 3

# Rework is coming back to a file under a new prompt, not the many small edits of one.
_REWORKED = f"""
SELECT '{ID}:' || o.file_id[6:] AS id, [o.file_id] AS nodes, o.file_id[6:] AS file,
    count(*) AS edits, count(DISTINCT c.prompt_id) AS prompts
FROM file_ops o JOIN tool_calls c ON c.id = o.call_id
WHERE o.is_change AND o.occurred_at BETWEEN $start AND $end
    AND NOT regexp_matches(o.file_id, '^{OUTSIDE_FILE_ID}')
GROUP BY o.file_id HAVING edits > 1 ORDER BY prompts DESC, edits DESC, o.file_id LIMIT 50
"""


def report(context: Context) -> Report | None:
    if not context.has_sessions:
        return None
    work = context.work
    cost, sessions, commits = work.response_usd, len(work.sessions), len(work.commits)
    spend = f"at least {usd(cost)}" if cost and work.unpriced_responses else usd(cost)
    summary = f"{plural(sessions, 'session')}, {spend}"
    summary += f", {plural(commits, 'commit')}." if commits else "."
    items = context.items(context.rows(_REWORKED), _text)[:MAX_FILES]
    totals = {
        "sessions": sessions,
        "costUsd": cost,
        "unpricedResponses": work.unpriced_responses,
        "commits": commits if context.has_git else None,
    }
    return Report(summary if sessions else "None.", items, totals=totals)


def _text(row: Values) -> str:
    return f"{row['file']}: {plural(row['edits'], 'edit')} under {plural(row['prompts'], 'prompt')}"
