"""The commits, indexed for the search of those that a session made, and what that search finds."""

import re
from collections import Counter, defaultdict
from datetime import datetime
from functools import cached_property
from operator import attrgetter
from typing import Literal

from forge_assets.agents.steps.sessions import Opening
from forge_assets.agents.steps.tool_calls import LinkedCall
from forge_assets.agents.tables import CommitLines, Edit
from forge_assets.code.git_log import GitCommit
from forge_assets.code.history import History
from forge_assets.code.tables import Commit
from forge_assets.model.table import Row, key_of
from forge_assets.model.text import letters
from forge_assets.store.files import digest_of

MIN_SUBJECT = 12
MANY_LINES = 30
"""So many lines are not the same by chance."""
STARTS, ENDS = re.compile(r"""["'\n] *"""), re.compile(r""" *(?:["'\n]|$)""")

_TRAILER = re.compile(r"^[ \t]*Entire-Checkpoint: *(\w+)", re.I | re.M)

Rule = Literal[
    "checkpoint",
    "commit-output",
    "commit-message",
    "commit-time",
    "same-lines",
    "edited-files",
    "open-session",
]


class Evidence(Row):
    """One reason to think that a session made a commit."""

    table = "commit_evidence"
    sha: str
    authored_at: datetime
    files: int
    rule: Rule
    rank: float
    """Lower is better under the same rule. For an edit, the place of its file in the commit."""
    at: datetime
    call_id: str
    session_id: str
    prompt_id: str | None
    lines: list[int]
    """The hashes that an edit and the commit both added."""
    all_lines: int
    """How many the commit added."""


class Timeline:
    """The commits that are not merges, by time, by file and by subject."""

    def __init__(self, history: History, lines: list[CommitLines]) -> None:
        self.history = history
        self.lines_in: dict[str, list[CommitLines]] = {}
        self.line_counts = Counter[str]()
        self._changes = {(change.commit_id, change.file_id): change for change in lines}
        for change in sorted(lines, key=attrgetter("occurred_at")):
            self.lines_in.setdefault(change.file_id, []).append(change)
            self.line_counts[key_of(change.commit_id)] += len(change.added)
        self.addresses = {letters(c.author): c.address_hash for c in history.commits}
        self.commits = sorted(
            (c for c in history.commits if len(c.parents) < 2), key=attrgetter("authored_at")
        )
        self.by_path: dict[str, list[tuple[GitCommit, int]]] = {}
        self.by_subject: dict[str, list[GitCommit]] = {}
        self._lengths: dict[str, set[int]] = {}
        for commit in self.commits:
            for place, path in enumerate(dict.fromkeys(history.changed[commit.sha].values())):
                self.by_path.setdefault(path, []).append((commit, place))
            if len(commit.subject) >= MIN_SUBJECT:
                self.by_subject.setdefault(commit.subject, []).append(commit)
                self._lengths.setdefault(commit.subject[:MIN_SUBJECT], set()).add(
                    len(commit.subject)
                )

    @cached_property
    def by_checkpoint(self) -> dict[str, list[GitCommit]]:
        found = defaultdict(list)
        for commit in self.commits:
            for checkpoint in dict.fromkeys(_TRAILER.findall(commit.body)):
                found[checkpoint].append(commit)
        return found

    @cached_property
    def digests(self) -> dict[str, str]:
        """For each commit, a hash of what can change about it, as its files' names can."""
        return {
            sha: digest_of([sha, commit.author, self.history.changed[sha], self.line_counts[sha]])
            for sha, commit in self.history.by_sha.items()
        }

    @cached_property
    def subjects_by_hash(self) -> dict[str, str]:
        return {digest_of(commit.subject): commit.subject for commit in self.commits}

    def subjects_in(self, text: str) -> set[str]:
        """The subjects that are a whole line or a whole quoted string of a command."""
        ends = {found.start() for found in ENDS.finditer(text)}
        starts = (found.end() for found in STARTS.finditer(text))
        return {
            text[start : start + length]
            for start in starts
            for length in self._lengths.get(text[start : start + MIN_SUBJECT], ())
            if start + length in ends
        } & self.by_subject.keys()

    def may_hold(self, commit: GitCommit, edit: Edit) -> bool:
        """False if the commit changed lines of that file, and none as the edit did."""
        change = self._changes.get((Commit.id_of(commit.sha), edit.file_id))
        if change and (edit.added or edit.removed):
            lines = change.added if edit.added else change.removed
            return not {*(edit.added or edit.removed)}.isdisjoint(lines + change.short)
        return True

    def reason(self, commit: GitCommit, rule: Rule, call: LinkedCall, rank: float = 0) -> Evidence:
        return Evidence(
            sha=commit.sha,
            authored_at=commit.authored_at,
            files=len(commit.changes),
            rule=rule,
            rank=rank,
            at=call.at,
            call_id=call.id,
            session_id=call.session_id,
            prompt_id=call.prompt_id,
            lines=[],
            all_lines=self.line_counts[commit.sha],
        )


class Authors:
    """Tells whether a commit is by a session's person, as far as that is known."""

    def __init__(self, timeline: Timeline, sessions: list[Opening], sure: list[Evidence]) -> None:
        self._commits = timeline.history.by_sha
        self._known: dict[str, set[str]] = defaultdict(set)
        for session in sessions:
            if address := timeline.addresses.get(letters(session.person or "")):
                self._known[session.session_id].add(address)
                self._known[session.session_id].add(letters(session.person or ""))
        for made in sure:
            commit = self._commits[made.sha]
            self._known[made.session_id] |= {commit.address_hash, letters(commit.author)}

    def is_own(self, reason: Evidence) -> bool | None:
        commit, known = self._commits[reason.sha], self._known.get(reason.session_id)
        return bool({commit.address_hash, letters(commit.author)} & known) if known else None
