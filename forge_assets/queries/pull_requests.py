"""Which pull request some work was for, and which commits a pull request has."""

import re
from pathlib import Path

from forge_assets.code.merges import TRUNKS
from forge_assets.code.ranges import Range, commit_range, find_branch, range_of, remotes
from forge_assets.model.errors import UsageError
from forge_assets.store.reader import Graph

_MERGED = "(FROM landings WHERE commit_id = landed_by AND pull_request NOT NULL)"
# A turn or a branch can lead to several. Its work goes to the next of them, or else to the last.
# A merge knows its branch, while a session knows only the one that it was on.
_SPANS = f"""
WITH opened AS (
    SELECT number, o.branch, o.occurred_at, root_session_id
    FROM pull_requests o JOIN sessions s ON s.id = session_id WHERE in_project
),
ties AS (
    SELECT unnest(prompt_ids) AS work, pull_request AS number, occurred_at FROM commit_links
    UNION SELECT p.id, number, o.occurred_at
    FROM opened o ASOF JOIN prompts p
        ON session_id = root_session_id AND p.occurred_at <= o.occurred_at
    UNION SELECT branch, pull_request, occurred_at FROM {_MERGED}
    UNION SELECT branch, number, occurred_at FROM opened
    WHERE number NOT IN (SELECT pull_request FROM {_MERGED} WHERE branch NOT NULL)
)
SELECT work, number, number IN (SELECT pull_request FROM {_MERGED}) AS is_merged,
    coalesce(lag(occurred_at) OVER next, '-infinity') AS since,
    if(lead(number) OVER next IS NULL, 'infinity', occurred_at) AS until
FROM ties WHERE number NOT NULL AND work NOT IN {(*TRUNKS, "HEAD")}
WINDOW next AS (PARTITION BY work ORDER BY occurred_at, number)
"""
# A commit has the model and branch of the response before it.
PLACED_COMMITS = """(
    SELECT l.*, model, branch FROM commit_links l ASOF LEFT JOIN responses r
        ON r.session_id = l.session_id AND r.occurred_at <= l.occurred_at
)"""
_UNNUMBERED = f"""(
    SELECT *, unnest(prompt_ids || [NULL]) AS prompt_id FROM {PLACED_COMMITS}
    WHERE landed_at NOT NULL AND pull_request IS NULL
)"""

_NAMED = re.compile(
    r"[#!]?(\d{1,9})|https?://\S+?/([^/]+)/(?:-/)?(?:pulls?|merge_requests|pull-requests)"
    r"/(\d{1,9})(?:[/?#]\S*)?"
)
_LANDED = "SELECT landed_by[8:] AS sha FROM landings WHERE pull_request = $n ORDER BY occurred_at"
# A branch that is used again holds only the last pull request that was opened from it.
_OPENED = f"""
SELECT url, branch FROM pull_requests WHERE branch NOT IN {(*TRUNKS, "HEAD")}
QUALIFY number = $n AND number = max(number) OVER (PARTITION BY branch) ORDER BY occurred_at
"""


def named_range(graph: Graph, root: Path, typed: str | None) -> tuple[Range, int | None]:
    """What was typed, and its number if it names a pull request."""
    if typed and (named := _NAMED.fullmatch(typed)):
        number = int(named[1] or named[3])
        if not _is_ours(root, typed):
            raise UsageError(
                f"No remote is {named[2]!r:.80}. If it is this project, give {number}."
            )
        if span := _range_of_number(graph, root, number):
            return span, number
        if not (typed.isdecimal() and (len(typed) > 6 or find_branch(root, typed))):  # or a hash
            raise UsageError(
                f"No commit merges #{number}, and git has no branch that a session opened it from. "
                "Run `git fetch`, or give its branch."
            )
    return commit_range(root, typed), None


def _is_ours(root: Path, url: str) -> bool:
    """A fork has another owner, so only the repository's name is compared."""
    if not ((named := _NAMED.fullmatch(url)) and named[2]):
        return True
    names = [re.split("[/:]", each.lower().rstrip("/"))[-1] for each in remotes(root).values()]
    return not names or named[2].lower() in (name.removesuffix(".git") for name in names)


def _range_of_number(graph: Graph, root: Path, number: int) -> Range | None:
    """It was merged, or it landed with no merge, or it is still open."""
    if merges := graph.rows(_LANDED, n=number):
        return commit_range(root, merges[-1]["sha"])
    select = f"SELECT DISTINCT commit_id[8:] AS sha FROM {with_pull_requests(_UNNUMBERED)}"
    if rebased := graph.rows(f"{select} WHERE pull_request = $n", n=number):
        return range_of(root, [row["sha"] for row in rebased])
    for row in graph.rows(_OPENED, n=number):
        if _is_ours(root, row["url"]) and (tip := find_branch(root, row["branch"])):
            return commit_range(root, tip)
    return None


def pull_request_titles(graph: Graph) -> dict[str, str]:
    rows = graph.rows(f"SELECT pull_request, title FROM {_MERGED} ORDER BY occurred_at, commit_id")
    return {f"#{row['pull_request']}": row["title"] for row in rows}


def with_pull_requests(work: str) -> str:
    """SQL for rows of work with their `pull_request`: their turn's, or else their branch's.

    The commits of one that has merged are only those that landed with it.
    """
    return f"""(
        WITH spans AS MATERIALIZED ({_SPANS})
        SELECT w.* REPLACE (coalesce(pull_request, t.number, b.number) AS pull_request)
        FROM {work} w
        LEFT JOIN spans t ON t.work = prompt_id AND occurred_at > t.since AND occurred_at <= t.until
        LEFT JOIN spans b ON b.work = branch AND occurred_at > b.since AND occurred_at <= b.until
            AND (commit_id IS NULL OR NOT b.is_merged)
    )"""
