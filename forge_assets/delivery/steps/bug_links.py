"""Ties bugs to the commits that fixed them."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from forge_assets.code.history import History
from forge_assets.code.tables import Commit
from forge_assets.delivery.steps.bugs import LinkedBug
from forge_assets.delivery.steps.outline import Outline
from forge_assets.delivery.steps.slice_commits import SliceCommits
from forge_assets.engine.step import Rows, step
from forge_assets.model.edges import Edge, link
from forge_assets.text.patterns import lazy

_FIXES = lazy(r"\b(?:(?:hot|bug)?fix|clos|resolv|repair)(?:e[sd]?|s|ing)?\b", re.I)
_MAY_FIX = lazy("fix|clos|resolv|repair")  # a quick test that spares `_FIXES` most text
_NOT_A_FIX = lazy(r"revert\b|(?:docs|test)\b|\w+\(plans?\)", re.I)
_CLAUSE_END = lazy(r"[;\n]|\. |\b(?:see|refs?|related|but)\b", re.I)
_DENIAL = lazy(r"\b(?:not|yet to|partial|partly|wip|towards?)\b|n't\b", re.I)
_REVERTS = lazy(r"This reverts commit ([0-9a-f]{40,64})")
_TOKEN = lazy(r"(?:(#|\bbug )(\d+)\b(?![.-]\w))|\w+(?:[-.]\w+)*", re.I)
_SHA = lazy(r"\b[0-9a-f]{7,40}\b")
_CLOCK_SKEW = timedelta(days=1)


class BugFinder:
    def __init__(self, bugs: list[LinkedBug]) -> None:
        self._by_id = {bug.node.name.lower(): bug for bug in bugs}

    def named_in(self, text: str) -> Iterator[LinkedBug]:
        """A bare number is not a bug's id, but `#12` and `bug 12` are."""
        for token in _TOKEN.finditer(text) if self._by_id else ():
            name = token[2] or token[0].lower()
            if name in self._by_id and (token[2] or not name.isdigit()):
                yield self._by_id[name]


@step(adds=(Edge,))
def bug_fixes(
    bugs: list[LinkedBug], history: History, outline: Outline, commits: SliceCommits
) -> Rows:
    """The commits that fixed each bug."""
    if not bugs:
        return
    for bug, sha, at, rule, confidence in _fixes(bugs, history, outline, commits):
        # Ids are reused across clones, so an older commit means another bug, unless it is named.
        if confidence == 1 or at >= bug.version.discovered_at - _CLOCK_SKEW:
            yield link(bug.node.id, "fixed_by", Commit.id_of(sha), at, rule, confidence)


def _fixes(
    bugs: list[LinkedBug], history: History, outline: Outline, commits: SliceCommits
) -> Iterator[tuple[LinkedBug, str, datetime, str, float]]:
    finder = BugFinder(bugs)
    reverted = {sha for commit in history.commits for sha in _REVERTS.findall(commit.body)}
    for commit in history.commits:
        if commit.sha in reverted or _NOT_A_FIX.match(commit.subject):
            continue
        for clause in _fix_clauses(f"{commit.subject}\n{commit.body}"):
            for bug in finder.named_in(clause):
                yield bug, commit.sha, commit.authored_at, "message", 0.9
    for piece in outline.all_slices():
        for bug in finder.named_in(piece.title) if _FIXES.search(piece.title) else ():
            yield from ((bug, *made, "slice-title", 0.8) for made in commits.of(piece.id).items())
    for bug in bugs:
        notes = [step.note for step in bug.version.history if step.status == "fixed" and step.note]
        for noted in filter(None, map(history.find_commit, _SHA.findall(" ".join(notes)))):
            yield bug, noted.sha, noted.authored_at, "status-note", 1.0
        for phase in outline.named(bug.version.fix_plan) if bug.version.fix_plan else ():
            for piece in outline.slices[phase.id].values():
                yield from ((bug, *made, "fix-plan", 0.7) for made in commits.of(piece.id).items())


def _fix_clauses(message: str) -> Iterator[str]:
    if not _MAY_FIX.search(message.lower()):
        return
    for clause in _CLAUSE_END.split(message):
        fixes = _MAY_FIX.search(clause.lower()) and _FIXES.search(clause)
        if fixes and not _DENIAL.search(clause, 0, fixes.start()):
            yield clause
