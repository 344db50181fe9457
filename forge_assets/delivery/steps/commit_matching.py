"""Decides which plan a commit means when it names a slice. A missing link beats a wrong one."""

import re
from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache

from forge_assets.code.git_log import GitCommit
from forge_assets.code.history import History
from forge_assets.delivery.steps.commit_messages import Claim, Claims
from forge_assets.delivery.steps.outline import Outline, PhaseOutline, SliceOutline
from forge_assets.delivery.steps.plans import is_plan_path
from forge_assets.delivery.tables import Execution
from forge_assets.model.paths import covers, plan_name
from forge_assets.model.settings import Settings
from forge_assets.model.table import Row

SAME_WORK = timedelta(minutes=10)
ACTIVE = timedelta(days=1)
STALE = timedelta(days=30)
ENOUGH, MARGIN = 1.0, 0.25
"""A candidate needs this score and this lead over the next. The same title scores 2."""
_TITLE_START = 24
_FILLER = frozenset(
    "a an and the of to for in on with by add feat fix docs test tests plan phase slice".split()
)


class SliceCommit(Row):
    """A commit of a slice, and how that is known."""

    table = "slice_commits"
    slice_id: str
    sha: str
    at: datetime
    rule: str
    confidence: float


class CommitMatcher:
    def __init__(
        self, outline: Outline, history: History, executions: list[Execution], settings: Settings
    ) -> None:
        self._outline, self._settings = outline, settings
        self._phases = {phase.id: phase for phase in outline.phases.values()}
        self._by_title: dict[tuple[str, str], list[SliceOutline]] = defaultdict(list)
        self._by_key: dict[str, list[SliceOutline]] = defaultdict(list)
        self._passes: dict[str, list[datetime]] = defaultdict(list)
        self._activity: dict[str, list[datetime]] = defaultdict(list)
        for phase in self._phases.values():
            for key, piece in outline.slices[phase.id].items():
                self._by_key[key].append(piece)
                self._by_title[key, _squeezed(piece.title)[:_TITLE_START]].append(piece)
            for commit in history.touches.get(phase.path or "", []):
                insort(self._activity[phase.id], commit.authored_at)
        for execution in executions:
            insort(self._activity[execution.phase_id], execution.occurred_at)
            if execution.status == "passed":
                self._passes[execution.slice_id].append(execution.occurred_at)

    def matches(self, commits: list[GitCommit], claims: Claims) -> Iterator[SliceCommit]:
        """Plain cases go first: they show when each plan was being worked on."""
        unclear = []
        for commit in commits:
            for claim in claims.by_sha.get(commit.sha, ()):
                if self._only_edits_plans(commit):
                    break
                if plain := self._plain_case(commit, claim):
                    insort(self._activity[plain[0].phase_id], commit.authored_at)
                    yield from self._with_siblings(commit, claim, *plain)
                else:
                    unclear.append((commit, claim))
        for commit, claim in unclear:
            if piece := self._best(commit, claim):
                yield from self._with_siblings(commit, claim, piece, "message-and-context", 0.7)

    def _only_edits_plans(self, commit: GitCommit) -> bool:
        paths = [change.path for change in commit.changes]
        return bool(paths) and all(
            is_plan_path(path, self._settings) and self._outline.named(plan_name(path))
            for path in paths
        )

    def _plain_case(
        self, commit: GitCommit, claim: Claim
    ) -> tuple[SliceOutline, str, float] | None:
        title = _squeezed(claim.text)
        same_title = [
            piece
            for piece in self._by_title.get((claim.slice_keys[0], title[:_TITLE_START]), [])
            if title and _squeezed(piece.title).startswith(title)
        ]
        just_passed = [
            piece
            for piece in same_title
            if any(abs(at - commit.authored_at) <= SAME_WORK for at in self._passes[piece.id])
        ]
        named = self._named(claim)
        if len(just_passed) == 1:
            return just_passed[0], "message-and-run", 0.95
        if named and len(named) == 1:
            return named[0], "message-names-phase", 0.9
        if len(same_title) == 1 and claim.is_explicit and (named is None or same_title[0] in named):
            return same_title[0], "message-title", 0.9
        return None

    def _named(self, claim: Claim) -> list[SliceOutline] | None:
        """The slices of the phase that the claim names. None if it names no phase."""
        if claim.phase is None:
            return None
        phases = self._outline.named(claim.phase) or self._by_name_start(claim.phase)
        if not phases and not claim.phase[0].isdigit():  # just the word "phase" in a sentence
            return None
        found = (self._outline.slices[phase.id].get(claim.slice_keys[0]) for phase in phases)
        return [piece for piece in found if piece]

    def _by_name_start(self, name: str) -> list[PhaseOutline]:
        start = f"phase-{name}-".lower()
        return [p for plan, p in self._outline.phases.items() if f"{plan}-".startswith(start)]

    def _best(self, commit: GitCommit, claim: Claim) -> SliceOutline | None:
        named = self._named(claim)
        if named == [] and claim.phase and not self._outline.named(claim.phase):
            return None  # its plan is gone, and another plan's slice would be wrong
        candidates = named or self._by_key.get(claim.slice_keys[0], [])
        scored = [(self._score(commit, claim, piece), piece.id, piece) for piece in candidates]
        scored.sort(reverse=True)
        scores = [score for score, _, _ in scored] + [0.0, 0.0]
        enough = 0 if named else ENOUGH if claim.is_explicit else 1.5 * ENOUGH
        return scored[0][2] if scores[0] > enough and scores[0] - scores[1] >= MARGIN else None

    def _score(self, commit: GitCommit, claim: Claim, piece: SliceOutline) -> float:
        """How well a commit fits a slice: by shared words, nearness in time and changed files."""
        said, title = _words(claim.text), _words(piece.title)
        plan = _words(self._phases[piece.phase_id].plan)
        score = 2 * len(said & title) / max(min(len(said), len(title)), 2)
        score += len((said | _words(claim.scope)) & plan) / max(len(plan), 1)
        gap = self._gap(piece.phase_id, commit.authored_at)
        if gap <= ACTIVE:
            score += 0.75 if gap <= ACTIVE / 8 else 0.5
        elif gap != timedelta.max and gap > STALE:
            score -= 1
        return score + (self._scope_overlap(commit, piece) if score > 0 else 0)

    def _gap(self, phase_id: str, at: datetime) -> timedelta:
        """How far a time is from the nearest known work on a phase."""
        times = self._activity[phase_id]
        index = bisect_left(times, at)
        nearest = times[max(index - 1, 0) : index + 1]
        return min((abs(time - at) for time in nearest), default=timedelta.max)

    def _scope_overlap(self, commit: GitCommit, piece: SliceOutline) -> float:
        """The share of the slice's declared scope that the commit changed."""
        planned = piece.planned
        if not planned or not planned.scope:
            return 0
        paths = [change.path for change in commit.changes[:200]]
        scope = planned.scope[:50]
        changed = sum(any(covers(entry, path) for path in paths) for entry in scope)
        return changed / max(len(scope), 2)

    def _with_siblings(
        self, commit: GitCommit, claim: Claim, first: SliceOutline, rule: str, confidence: float
    ) -> Iterator[SliceCommit]:
        siblings = self._outline.slices[first.phase_id]
        if claim.is_squashed:
            rule, confidence = "squashed-message", min(confidence, 0.8)
        for piece in filter(None, map(siblings.get, claim.slice_keys)):
            yield SliceCommit(piece.id, commit.sha, commit.authored_at, rule, confidence)


def _squeezed(text: str) -> str:
    """Only the letters and digits, in lower case."""
    return re.sub(r"[\W_]+", "", text.lower())


@lru_cache(maxsize=65_536)
def _words(text: str) -> frozenset[str]:
    words = re.findall(r"[^\W_]{2,}", text.lower())
    return frozenset(w.removesuffix("s") for w in words if w not in _FILLER and not w.isdigit())
