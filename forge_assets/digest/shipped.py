"""The pull requests and commits that reached the default branch."""

from collections import Counter

from forge_assets.digest.context import Context, no_data
from forge_assets.model.results import Section, Values
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line, plural

ID, TITLE = "shipped", "Shipped"

# A merge's author only pressed the button, so the people are those of the commits under it.
_LANDED = """
SELECT landed_by, l.occurred_at, l.title, pull_request, l.branch,
    bool_or(is_merge) AS is_merge, count(*) FILTER (NOT is_merge) AS commits,
    count(agent) FILTER (NOT is_merge) AS agent_commits,
    list(person ORDER BY person) FILTER (NOT is_merge AND person NOT NULL) AS people
FROM landings l LEFT JOIN commits c ON c.id = commit_id LEFT JOIN authors USING (author)
WHERE l.occurred_at BETWEEN $start AND $end
GROUP BY landed_by, l.occurred_at, l.title, pull_request, l.branch
HAVING commits > 0 OR pull_request NOT NULL
ORDER BY pull_request IS NULL, l.occurred_at, landed_by
"""
_KINDS = {"pull-request": "pull request", "merge": "merge", "commit": "direct commit"}


def section(context: Context) -> Section:
    graph, window = context.graph, context.window
    if not context.has_git:
        return no_data(ID, TITLE, "no git history")
    rows = graph.rows(_LANDED, start=window.start, end=window.end)
    items = context.visible([_item(row) for row in rows])
    kinds = Counter(item["kind"] for item in items)
    commits, by_agents = (sum(item[key] for item in items) for key in ("commits", "agentCommits"))
    summary = ", ".join(plural(kinds[kind], noun) for kind, noun in _KINDS.items() if kinds[kind])
    share = f"{by_agents:,} of {plural(commits, 'commit')}"
    summary += (
        f". An agent is co-author of {share}."
        if by_agents
        else ". None names an agent as co-author."
    )
    return Section(
        id=ID,
        title=TITLE,
        summary=summary if items else context.quiet(ID, "Nothing reached the default branch."),
        totals={
            "pullRequests": kinds["pull-request"],
            "commits": commits,
            "agentCommits": by_agents,
        },
        items=items,
    )


def _item(row: Values) -> Values:
    number, sha = row["pull_request"], key_of(row["landed_by"])
    people = [person for person, _ in Counter(row["people"] or []).most_common()]
    name = sha[:7] if number is None else f"#{number}"
    return {
        "id": f"{ID}:{sha[:12]}",
        "text": f"{name} {one_line(row['title'], 100)}" + (f" ({people[0]})" if people else ""),
        "nodes": [row["landed_by"]],
        "kind": "pull-request" if number else "merge" if row["is_merge"] else "commit",
        "number": number,
        "title": row["title"],
        "branch": row["branch"],
        "people": people,
        "landedAt": row["occurred_at"],
        "commits": row["commits"],
        "agentCommits": row["agent_commits"],
    }
