"""Ties bugs to the commits that fixed them and to the incidents that they caused."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from forge_assets.delivery.steps.bugs import LinkedBug
from forge_assets.delivery.steps.incidents import LinkedIncident
from forge_assets.delivery.steps.outline import Catalog
from forge_assets.delivery.steps.slice_commits import SliceCommits
from forge_assets.delivery.tables import RESOLVED_BUG_STATUSES

_FIXES = re.compile(r"\b(?:(?:hot|bug)?fix|clos|resolv|repair)(?:e[sd]?|s|ing)?\b", re.I)
_MAY_FIX = re.compile("fix|clos|resolv|repair")  # several times as quick
_NOT_A_FIX = re.compile(r"revert\b|(?:docs|test)\b|\w+\(plans?\)", re.I)
_CLAUSE_END = re.compile(r"[;\n]|\. |\b(?:see|refs?|related|but)\b", re.I)
_DENIAL = re.compile(r"\b(?:not|yet to|partial|partly|wip|towards?)\b|n't\b", re.I)
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{40,64})")
_TOKEN = re.compile(r"(?:(#|\bbug )(\d+)\b(?![.-]\w))|\w+(?:[-.]\w+)*", re.I)
_SHA = re.compile(r"\b[0-9a-f]{7,40}\b")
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


def link_fixes(catalog: Catalog, bugs: list[LinkedBug], commits: SliceCommits) -> None:
    graph, history, finder = catalog.graph, catalog.history, BugFinder(bugs)

    def fixed_by(
        bug: LinkedBug, commit_id: str, at: datetime, rule: str, confidence: float
    ) -> None:
        if at >= bug.version.discovered_at - _CLOCK_SKEW:  # ids are reused across clones
            graph.link(bug.node.id, "fixed_by", commit_id, at, rule, confidence)

    reverted = {sha for commit in history.commits for sha in _REVERTS.findall(commit.body)}
    for commit in history.commits if bugs else ():
        message = f"{commit.subject}\n{commit.body}"
        if _MAY_FIX.search(message.lower()) and not _NOT_A_FIX.match(commit.subject):
            for clause in _fix_clauses(message) if commit.sha not in reverted else ():
                for bug in finder.named_in(clause):
                    fixed_by(bug, f"Commit:{commit.sha}", commit.authored_at, "message", 0.9)
    for piece in (piece for slices in catalog.slices.values() for piece in slices.values()):
        for bug in finder.named_in(piece.title) if _FIXES.search(piece.title) else ():
            for commit_id, at in commits.by_slice[piece.id].items():
                fixed_by(bug, commit_id, at, "slice-title", 0.8)
    for bug in bugs:
        notes = [step.note for step in bug.version.history if step.status == "fixed" and step.note]
        for noted in filter(None, map(history.find_commit, _SHA.findall(" ".join(notes)))):
            graph.link(
                bug.node.id, "fixed_by", f"Commit:{noted.sha}", noted.authored_at, "status-note"
            )
        for phase in catalog.named(bug.version.fix_plan) if bug.version.fix_plan else ():
            for piece in catalog.slices[phase.id].values():
                for commit_id, at in commits.by_slice[piece.id].items():
                    fixed_by(bug, commit_id, at, "fix-plan", 0.7)


def _fix_clauses(message: str) -> Iterator[str]:
    for clause in _CLAUSE_END.split(message):
        fixes = _MAY_FIX.search(clause.lower()) and _FIXES.search(clause)
        if fixes and not _DENIAL.search(clause, 0, fixes.start()):
            yield clause


def link_causes(catalog: Catalog, bugs: list[LinkedBug], incidents: list[LinkedIncident]) -> None:
    finder = BugFinder(bugs)
    by_file: dict[str, list[LinkedBug]] = defaultdict(list)
    for bug in bugs:
        for file_id in bug.file_ids:
            by_file[file_id].append(bug)
    for incident in incidents:
        at = incident.version.captured_at
        named = list(finder.named_in(incident.version.description or ""))
        for bug in named:
            known_at = max(at, bug.version.discovered_at)
            catalog.graph.link(bug.node.id, "found", incident.node.id, known_at, "description")
        for file_id in [] if named else sorted(incident.file_ids):
            for bug in by_file[file_id]:
                if bug.version.discovered_at <= at and not _closed_by(bug, at):
                    catalog.graph.link(
                        bug.node.id, "found", incident.node.id, at, "shared-file", 0.4
                    )


def _closed_by(bug: LinkedBug, at: datetime) -> bool:
    closed = bug.node.status in RESOLVED_BUG_STATUSES
    return closed and (bug.node.resolved_at is None or bug.node.resolved_at <= at)
