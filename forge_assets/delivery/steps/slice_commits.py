"""Ties slices to their commits, and counts the lines that those commits changed."""

from collections import defaultdict
from datetime import datetime

from forge_assets.code.git_log import GitCommit, LineCounts, count_lines
from forge_assets.code.history import History
from forge_assets.delivery.steps.commit_matching import CommitMatcher
from forge_assets.delivery.steps.outline import Catalog
from forge_assets.delivery.steps.runs import Outcome
from forge_assets.delivery.tables import Change, Slice
from forge_assets.store.git import GitError


class SliceCommits:
    def __init__(self, history: History) -> None:
        self.history = history
        self.by_slice: dict[str, dict[str, datetime]] = defaultdict(dict)
        """For each slice, the id and time of each of its commits."""
        self.shas: set[str] = set()

    def add(self, piece: Slice, commit: GitCommit, rule: str, confidence: float) -> None:
        self.shas.add(commit.sha)
        self._link(piece, f"Commit:{commit.sha}", commit.authored_at, rule, confidence)

    def add_logged(self, outcome: Outcome, sha: str, rule: str, confidence: float) -> None:
        if commit := self.history.find_commit(sha):
            self.add(outcome.piece, commit, rule, confidence)
            return
        at, title = outcome.execution.occurred_at, outcome.piece.title
        stub = self.history.stub(sha, title, at, outcome.result.source)
        self._link(outcome.piece, stub, at, rule, confidence)

    def _link(
        self, piece: Slice, commit_id: str, at: datetime, rule: str, confidence: float
    ) -> None:
        self.by_slice[piece.id].setdefault(commit_id, at)
        self.history.graph.link(piece.id, "produced", commit_id, at, rule, confidence)


def link_slice_commits(catalog: Catalog, outcomes: list[Outcome]) -> SliceCommits:
    links = SliceCommits(catalog.history)
    for outcome in outcomes:
        if outcome.result.commit:
            links.add_logged(outcome, outcome.result.commit, "auto-commit", 1.0)
        for sha in outcome.result.absorbed_commits or []:  # made during the slice, by anyone
            links.add_logged(outcome, sha, "absorbed-commit", 0.7)
    unlinked = [commit for commit in catalog.history.commits if commit.sha not in links.shas]
    for match in CommitMatcher(catalog, outcomes).matches(unlinked):
        links.add(match.piece, match.commit, match.rule, match.confidence)
    _add_changes(catalog.history, links.shas)
    return links


def _add_changes(history: History, shas: set[str]) -> None:
    graph = history.graph
    counted = {counts.sha: counts for counts in graph.read(LineCounts)}
    if missing := sorted(shas - counted.keys()):
        try:
            new = count_lines(graph.root, missing)
        except GitError as error:
            graph.notice("git", f"Lines changed could not be counted: {error}.")
        else:
            graph.stores.mirror.add(new)
            graph.stores.mirror.commit()
            counted |= {counts.sha: counts for counts in new}
    for sha in sorted(shas & counted.keys()):
        names, at = history.changed[sha], history.by_sha[sha].authored_at
        for path, lines in {
            names[f.path]: f for f in counted[sha].files if f.path in names
        }.items():
            graph.add(Change(f"Commit:{sha}", f"File:{path}", at, lines.added, lines.removed))
