"""Which pull request a cost was for."""

from collections import defaultdict

from forge_assets.code.merges import TRUNKS
from forge_assets.model.results import Values
from forge_assets.queries.charges import OURS, Charge
from forge_assets.store.reader import Graph

_MERGED = """
SELECT pull_request AS number, title, branch, occurred_at FROM landings
WHERE commit_id = landed_by AND pull_request NOT NULL ORDER BY occurred_at, number
"""
_NAMED = f"""
SELECT root, number, nullif(branch, 'HEAD') AS branch, occurred_at
FROM pull_requests JOIN {OURS} ours ON ours.id = session_id ORDER BY occurred_at, number
"""


class PullRequests:
    def __init__(self, graph: Graph) -> None:
        merged, named = graph.rows(_MERGED), graph.rows(_NAMED)
        self.titles = {f"#{row['number']}": row["title"] for row in merged}
        self._of_branch: dict[str, list[Values]] = defaultdict(list)
        self._of_session: dict[str, list[Values]] = defaultdict(list)
        # A merge knows its branch. A session knows only the one that it was on.
        sure = {row["number"] for row in merged if row["branch"]}
        for row in [*merged, *(row for row in named if row["number"] not in sure)]:
            if row["branch"] and row["branch"] not in TRUNKS:
                self._of_branch[row["branch"]].append(row)
        for row in named:
            self._of_session[row["root"]].append(row)

    def key(self, charge: Charge) -> str | None:
        """Its branch's next pull request, or last. Work often starts before it has a branch."""
        of_branch = self._of_branch.get(charge.branch or "", [])
        candidates = of_branch or [
            row
            for row in self._of_session.get(charge.spender, [])
            if charge.branch in (None, row["branch"], *TRUNKS)
        ]
        later = (row for row in candidates if row["occurred_at"] >= charge.at)
        found = next(later, of_branch[-1] if of_branch else None)
        return f"#{found['number']}" if found else None
