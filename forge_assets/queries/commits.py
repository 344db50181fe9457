"""The commits that were written in a window, and those that landed in it."""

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
# A merge's author only pressed the button, so the people are those of the commits under it.
_LANDED = """
SELECT landed_by, l.occurred_at AS "at", l.title, pull_request AS number, l.branch,
    bool_or(is_merge) AS is_merge, count(*) FILTER (NOT is_merge) AS commits,
    count(agent) FILTER (NOT is_merge) AS agent_commits,
    coalesce(list(person ORDER BY person) FILTER (NOT is_merge AND person NOT NULL), []) AS authors
FROM landings l LEFT JOIN commits c ON c.id = commit_id LEFT JOIN authors USING (author)
WHERE l.occurred_at BETWEEN $start AND $end GROUP BY 1, 2, 3, 4, 5
HAVING commits > 0 OR pull_request NOT NULL ORDER BY 2, 1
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


class Landed(NamedTuple):
    """A pull request, a merge or a direct commit that reached the default branch."""

    landed_by: str
    at: datetime
    title: str
    number: int | None
    branch: str | None
    is_merge: bool
    commits: int
    agent_commits: int
    authors: list[str]
    """The person of each commit."""

    @property
    def people(self) -> list[str]:
        return sorted(dict.fromkeys(self.authors), key=self.authors.count, reverse=True)


def landed_in(graph: Graph, window: Window) -> list[Landed]:
    return graph.rows_as(Landed, _LANDED, start=window.start, end=window.end)
