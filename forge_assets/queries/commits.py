"""The commits that were written in a window."""

from datetime import datetime
from typing import NamedTuple

from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

_WRITTEN = """
SELECT c.id, c.title, c.occurred_at AS "at", person, is_bot, coalesce(files, 0) AS files,
    (
        SELECT first(session_id ORDER BY rule NOT LIKE 'commit-%', occurred_at, session_id)
        FROM commit_links WHERE commit_id = c.id
    ) AS session_id
FROM commits c JOIN authors USING (author)
    LEFT JOIN (SELECT src, count(*) AS files FROM edges WHERE type = 'touched' GROUP BY ALL)
        ON src = c.id
WHERE c.occurred_at BETWEEN $start AND $end AND NOT stub AND NOT starts_with(c.title, 'Merge ')
    AND c.id NOT IN (SELECT commit_id FROM landings WHERE is_merge)
ORDER BY "at" DESC, c.id
"""


class Written(NamedTuple):
    id: str
    title: str
    at: datetime
    person: str
    is_bot: bool
    files: int
    session_id: str | None


def written_in(graph: Graph, window: Window) -> list[Written]:
    """Newest first. A merge is not one."""
    return graph.rows_as(Written, _WRITTEN, start=window.start, end=window.end)
