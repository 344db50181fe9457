"""Ties slices to their commits, and counts the lines that those commits changed."""

from collections import defaultdict
from datetime import datetime

from msgspec.structs import astuple

from forge_assets.code.history import History
from forge_assets.code.line_counts import LineCounts
from forge_assets.code.tables import Commit, File
from forge_assets.delivery.steps.commit_matching import CommitMatcher, SliceCommit
from forge_assets.delivery.steps.commit_messages import Claims
from forge_assets.delivery.steps.outline import Outline
from forge_assets.delivery.steps.runs import LoggedCommit
from forge_assets.delivery.tables import Change, Execution
from forge_assets.engine.step import Rows, step
from forge_assets.model.edges import Edge, link
from forge_assets.model.settings import Settings


class SliceCommits:
    def __init__(self, commits: list[SliceCommit]) -> None:
        self._by_slice: dict[str, dict[str, datetime]] = defaultdict(dict)
        for commit in commits:
            self._by_slice[commit.slice_id].setdefault(commit.sha, commit.at)

    def of(self, slice_id: str) -> dict[str, datetime]:
        """The hash and time of each of a slice's commits."""
        return self._by_slice.get(slice_id, {})


@step(writes=(SliceCommit,), adds=(Commit, Edge))
def slice_commits(
    logged: list[LoggedCommit],
    executions: list[Execution],
    outline: Outline,
    history: History,
    claims: Claims,
    settings: Settings,
) -> Rows:
    titles, made = {piece.id: piece.title for piece in outline.all_slices()}, []
    for named in logged:
        commit = history.find_commit(named.sha)
        sha, at = (commit.sha, commit.authored_at) if commit else (named.sha, named.at)
        if commit is None:  # the repository lacks it, as after a rebase
            yield Commit.of(sha, titles[named.slice_id], at, named.source, None)
        rule, confidence = ("absorbed-commit", 0.7) if named.absorbed else ("auto-commit", 1.0)
        made.append(SliceCommit(named.slice_id, sha, at, rule, confidence))
    linked = {commit.sha for commit in made}
    unlinked = [commit for commit in history.commits if commit.sha not in linked]
    made += CommitMatcher(outline, history, executions, settings).matches(unlinked, claims)
    yield from made
    for slice_id, sha, at, rule, confidence in map(astuple, made):
        yield link(slice_id, "produced", Commit.id_of(sha), at, rule, confidence)


@step(publishes=(Change,))
def changes(commits: list[SliceCommit], counts: list[LineCounts], history: History) -> Rows:
    linked = {commit.sha for commit in commits}
    for counted in (counted for counted in counts if counted.sha in linked):
        names, at = history.changed[counted.sha], history.by_sha[counted.sha].authored_at
        for path, lines in {names[f.path]: f for f in counted.files if f.path in names}.items():
            yield Change(
                Commit.id_of(counted.sha), File.id_of(path), at, lines.added, lines.removed
            )
