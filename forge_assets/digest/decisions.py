"""Decisions that were made or superseded in the window."""

from forge_assets.digest.context import Context, Report
from forge_assets.model.results import Values
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line

ID, TITLE = "decisions", "Decisions"

_CHANGES = """
SELECT id, title, source, 'superseded' AS change, c.occurred_at
FROM knowledge JOIN status_changes c ON c.node_id = id AND c.status = 'superseded'
WHERE type = 'Decision' AND c.occurred_at BETWEEN $start AND $end
UNION ALL
SELECT id, title, source, if(status = 'proposed', status, 'new'), occurred_at FROM knowledge
WHERE type = 'Decision' AND status IN ('accepted', 'proposed')
    AND occurred_at BETWEEN $start AND $end
ORDER BY occurred_at DESC, change, id
"""


def report(context: Context) -> Report | None:
    if not context.graph.rows("SELECT 1 FROM knowledge WHERE type = 'Decision' LIMIT 1"):
        return None
    items = context.visible(map(_item, context.rows(_CHANGES)))
    superseded = sum(item["change"] == "superseded" for item in items)
    summary = f"{len(items) - superseded} new, {superseded} superseded."
    return Report(summary, items, if_empty="No change.")


def _item(row: Values) -> Values:
    return {
        "id": f"{ID}:{key_of(row['id'])}",
        "text": f"{row['change'].capitalize()}: {one_line(row['title'], 120)}",
        "nodes": [row["id"]],
        "change": row["change"],
        "source": row["source"],
    }
