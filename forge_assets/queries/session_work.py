"""What sessions edited and checked since `$start`, for projects that have no Plan Forge runs."""

from forge_assets.model.paths import OUTSIDE_FILE_ID

OURS = "(SELECT id AS session_id, root_session_id AS root FROM sessions WHERE in_project)"

# Lines are unknown for a session that was read with --minimal.
EDITS = f"""(
    SELECT DISTINCT o.call_id, o.file_id, o.session_id, root, c.prompt_id, o.occurred_at, lines
    FROM file_ops o JOIN {OURS} USING (session_id) JOIN tool_calls c ON c.id = o.call_id
        LEFT JOIN (
            SELECT call_id, file_id, sum(len(added) + len(removed)) AS lines FROM edits GROUP BY ALL
        ) USING (call_id, file_id)
    WHERE o.is_change AND o.occurred_at >= $start
        AND NOT regexp_matches(o.file_id, '^{OUTSIDE_FILE_ID}')
)"""

CHECKS = """(
    SELECT session_id, occurred_at, min(call_id) AS call_id, bool_or(outcome = 'failed') AS failed
    FROM commands WHERE is_check AND occurred_at >= $start GROUP BY ALL
)"""
