"""When each commit reached the default branch, and with which merge."""

from collections.abc import Iterator

from forge_assets.code.co_authors import signing_agent
from forge_assets.code.git_log import DefaultTip, GitCommit
from forge_assets.code.history import History
from forge_assets.code.merges import Merged, merged_by, only_catches_up
from forge_assets.code.tables import Commit, Landing
from forge_assets.engine.step import Rows, step


@step(publishes=(Landing,))
def landings(history: History, tips: list[DefaultTip]) -> Rows:
    """The commits of the default branch, each dated by the merge that brought it."""
    shas = {tip.sha for tip in tips}
    mainline = _mainline(history, [c.sha for c in history.commits if c.sha in shas][-1:])
    landed = set(mainline)
    for head in (commit for commit in history.commits if commit.sha in mainline):
        merged, brought = merged_by(head), list(_brought_by(head, history, landed))
        work = [commit for commit in brought if len(commit.parents) < 2]
        if work and merged.title == merged.branch:  # nobody wrote a title
            merged = merged._replace(title=min(work, key=lambda c: (c.authored_at, c.sha)).subject)
        yield from (_landing(commit, head, merged) for commit in (head, *brought))


def _mainline(history: History, waiting: list[str]) -> set[str]:
    """First parents. A pull puts the branch's own past second, so there both sides count."""
    line = set()
    while waiting:
        if (commit := history.by_sha.get(waiting.pop())) and commit.sha not in line:
            line.add(commit.sha)
            waiting += commit.parents if only_catches_up(commit) else commit.parents[:1]
    return line


def _brought_by(head: GitCommit, history: History, landed: set[str]) -> Iterator[GitCommit]:
    """The commits that a merge brought and no earlier one did. It adds them to `landed`."""
    waiting = head.parents[1:]
    while waiting:
        if (commit := history.by_sha.get(waiting.pop())) and commit.sha not in landed:
            landed.add(commit.sha)
            waiting += commit.parents
            yield commit


def _landing(commit: GitCommit, head: GitCommit, merged: Merged) -> Landing:
    return Landing(
        commit_id=Commit.id_of(commit.sha),
        landed_by=Commit.id_of(head.sha),
        occurred_at=head.committed_at,
        title=merged.title,
        pull_request=merged.number,
        branch=merged.branch,
        is_merge=len(commit.parents) > 1,
        agent=signing_agent(commit.author, commit.body),
    )
