"""Sessions that ended on a failing check, on a question, or with edits that no commit has."""

from forge_assets.digest.context import Context, Report
from forge_assets.model.paths import OUTSIDE_FILE_ID
from forge_assets.model.results import Values
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line, plural

ID, TITLE = "open-work", "Open work"
MAX_ITEMS = 5

# A session's own call to commit counts too, as its commit may be on a branch that is not here.
_ENDINGS = f"""
WITH ended AS (
    SELECT t.*, s.name, s.title FROM turns t JOIN sessions s ON s.id = t.session_id
    WHERE s.in_project AND s.root_session_id = s.id AND NOT s.is_undated
    QUALIFY row_number() OVER (PARTITION BY session_id ORDER BY t.occurred_at DESC, prompt_id) = 1
), edited AS (
    SELECT session_id, file_id, max(occurred_at) AS "at" FROM file_ops
    WHERE is_change AND NOT regexp_matches(file_id, '^{OUTSIDE_FILE_ID}') AND occurred_at >= $start
    GROUP BY ALL
), uncommitted AS (
    SELECT session_id, list(file_id ORDER BY file_id) AS files FROM edited e
    WHERE $has_git AND NOT EXISTS (
        FROM edges WHERE type = 'touched' AND dst = e.file_id
            AND occurred_at >= e."at" - INTERVAL 1 SECOND
    ) AND NOT EXISTS (
        FROM commands c WHERE c.session_id = e.session_id AND c.occurred_at >= e."at"
            AND list_contains(programs, 'git commit') AND has_run AND outcome <> 'failed'
    ) GROUP BY ALL
)
SELECT session_id, prompt_id, name, title, failed_check, if(asks, reply, NULL) AS question, files
FROM ended LEFT JOIN uncommitted USING (session_id)
WHERE occurred_at BETWEEN $start AND $end AND (failed_check NOT NULL OR asks OR files NOT NULL)
ORDER BY failed_check IS NULL, NOT asks, len(files) DESC, occurred_at DESC, session_id
"""


def report(context: Context) -> Report | None:
    if not context.has_sessions:
        return None
    items = context.visible(map(_item, context.rows(_ENDINGS, has_git=context.has_git)))
    counts = (
        (sum(bool(item["failedCheck"]) for item in items), "ended on a failing check"),
        (sum(bool(item["question"]) for item in items), "ended on a question"),
        (sum(bool(item["uncommittedFiles"]) for item in items), "left edits uncommitted"),
    )
    told = ", ".join(f"{count} {what}" for count, what in counts if count)
    summary = f"{plural(len(items), 'session')}: {told}."
    return Report(summary, items[:MAX_ITEMS], totals={"sessions": len(items)}, if_empty="None.")


def _item(row: Values) -> Values:
    question = row["question"] and one_line(row["question"].rstrip().rpartition("\n")[2], 120)
    files = [key_of(file_id) for file_id in row["files"] or ()]
    edited = files[0] if len(files) == 1 else plural(len(files), "file")
    left = [
        row["failed_check"] and f"{row['failed_check']} was failing",
        question and f"it asked “{question}”",
        f"{edited} not committed" if files else None,
    ]
    title, told = one_line(row["title"], 50), "; ".join(filter(None, left))
    return {
        "id": f"{ID}:{row['name']}",
        "text": f"“{title}”: {told} (session {row['name']})",
        "nodes": [row["prompt_id"], row["session_id"]],
        "sessionId": row["session_id"],
        "promptId": row["prompt_id"],
        "failedCheck": row["failed_check"],
        "question": question,
        "uncommittedFiles": files,
    }
