"""The pull requests and commits that reached the default branch.

That is `origin/HEAD`, else `main`, `master` or `HEAD`. Pull requests are known by the merge and
squash messages of GitHub, GitLab, Bitbucket, Gitea and Azure DevOps. After a rebase or a fast-
forward, commits show as direct ones. An agent counts if it is the author or a co-author.
"""

from collections import Counter

from forge_assets.digest.context import Context, Report, no_data
from forge_assets.model.results import Values
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line, plural
from forge_assets.queries.commits import Landed, landed_in

ID, TITLE = "shipped", "Shipped"

_KINDS = {"pull-request": "pull request", "merge": "merge", "commit": "direct commit"}


def report(context: Context) -> Report:
    if not context.has_git:
        return no_data("no git history")
    rows = sorted(landed_in(context.graph, context.window), key=lambda row: row.number is None)
    items = context.visible(map(_item, rows))
    kinds = Counter(item["kind"] for item in items)
    commits, by_agents = (sum(item[key] for item in items) for key in ("commits", "agentCommits"))
    summary = ", ".join(plural(kinds[kind], noun) for kind, noun in _KINDS.items() if kinds[kind])
    share = f"{by_agents:,} of {plural(commits, 'commit')}"
    note = f"An agent is co-author of {share}" if by_agents else "None names an agent as co-author"
    totals = {"pullRequests": kinds["pull-request"], "commits": commits, "agentCommits": by_agents}
    nothing = "Nothing reached the default branch."
    return Report(f"{summary}. {note}.", items, totals=totals, if_empty=nothing)


def _item(row: Landed) -> Values:
    number, sha, people = row.number, key_of(row.landed_by), row.people
    name = sha[:7] if number is None else f"#{number}"
    return {
        "id": f"{ID}:{sha[:12]}",
        "text": f"{name} {one_line(row.title, 100)}" + (f" ({people[0]})" if people else ""),
        "nodes": [row.landed_by],
        "kind": "pull-request" if number else "merge" if row.is_merge else "commit",
        "number": number,
        "title": row.title,
        "branch": row.branch,
        "people": people,
        "landedAt": row.at,
        "commits": row.commits,
        "agentCommits": row.agent_commits,
    }
