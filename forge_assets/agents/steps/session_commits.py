"""Ties commits to the sessions and prompts that produced them.

A hash, a message and an author date each outlast some kinds of rewriting, so all three are used.
Only a commit that no call made is judged by who edited its files.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache

from forge_assets.agents.steps.sessions import Sessions
from forge_assets.agents.steps.tool_calls import LinkedCall
from forge_assets.code.git_log import GitCommit
from forge_assets.code.history import History

SLACK = timedelta(seconds=2)
LONGEST_CALL = timedelta(minutes=10)
REWRITE = timedelta(days=14)
"""How far a commit's date may be from the call that first made it."""
EDITS = timedelta(hours=12)
"""How long before a commit an edit still explains it."""
IDLE = timedelta(days=1)
"""How long a session may be silent on either side of a commit, and still count as open."""
LATELY = timedelta(hours=2)
MIN_SUBJECT = 12


def link_session_commits(history: History, sessions: Sessions, calls: list[LinkedCall]) -> None:
    if not calls:
        return
    evidence = _Evidence(history, sessions, calls)
    graph = history.graph
    for commit in history.commits:
        if len(commit.parents) > 1:
            continue
        commit_id, edits = f"Commit:{commit.sha}", evidence.edits_in(commit)
        maker = evidence.making_call(commit, edits)
        if maker:
            call, rule, confidence = maker
        elif editor := _main_editor(commit, edits):
            call, rule, confidence = editor, "edited-files", 0.6
        else:
            if session_id := evidence.open_session(commit):
                at = commit.authored_at
                graph.link(f"Session:{session_id}", "produced", commit_id, at, "open-session", 0.4)
            continue
        session_id, at = call.session_id, max(commit.authored_at, call.at)
        graph.link(f"Session:{session_id}", "produced", commit_id, at, rule, confidence)
        if call.prompt_id:
            graph.link(call.prompt_id, "produced", commit_id, at, rule, confidence)
        for edit in (edit for made in edits.values() for edit in made):
            if edit.prompt_id and edit.session_id == session_id:
                graph.link(edit.prompt_id, "produced", commit_id, at, "edited-files", 0.6)


class _Evidence:
    def __init__(self, history: History, sessions: Sessions, calls: list[LinkedCall]) -> None:
        self.history = history
        self._root_of = cache(sessions.root_of)
        self._calls = calls
        self._commit_calls = [call for call in calls if call.commit_command or call.commits]
        self._by_sha: dict[str, LinkedCall] = {}
        self._edits: dict[str, list[LinkedCall]] = defaultdict(list)
        for call in calls:
            for path in call.changed:
                self._edits[path].append(call)
            for seen in call.commits:
                if commit := history.find_commit(seen.sha):
                    self._by_sha.setdefault(commit.sha, call)
        self._times = {
            path: sorted(commit.authored_at for commit in history.touches.get(path, []))
            for path in self._edits
        }

    def making_call(
        self, commit: GitCommit, edits: dict[str, list[LinkedCall]]
    ) -> tuple[LinkedCall, str, float] | None:
        if call := self._by_sha.get(commit.sha):
            return call, "commit-output", 1.0
        at = commit.authored_at
        near = _between(self._commit_calls, at - REWRITE, at + REWRITE)
        during = [
            call for call in _between(near, at - LONGEST_CALL, at + SLACK) if _was_running(call, at)
        ]
        distinctive = len(commit.subject) >= MIN_SUBJECT
        naming = [
            call for call in (near if distinctive else during) if _names(call, commit.subject)
        ]
        if naming:
            closest = min(naming, key=lambda call: (call not in during, abs(call.at - at)))
            return closest, "commit-message", 0.9
        editors = {edit.session_id for made in edits.values() for edit in made}
        reworded = [call for call in during if call.session_id in editors or not editors]
        return (reworded[-1], "commit-time", 0.8) if reworded else None

    def open_session(self, commit: GitCommit) -> str | None:
        """The one session that was open round a commit, and had edited or lately used its files.

        Shell edits leave no file operation, and a log can lack a stretch that a subagent's shows.
        """
        at = commit.authored_at
        earlier, later = _between(self._calls, at - IDLE, at), _between(self._calls, at, at + IDLE)
        before, after = ({self._root_of(c.session_id) for c in cs} for cs in (earlier, later))
        paths = list(self.history.changed[commit.sha].values())[:100]
        editors = {
            self._root_of(edit.session_id)
            for path in paths
            for edit in _between(self._edits.get(path, []), at - REWRITE, at)
        }
        candidates = (
            before & after & editors
            or {
                self._root_of(call.session_id)
                for call in (earlier if before & after else [])
                if call.at >= at - LATELY and any(path in call.input for path in paths)
            }
            & after
        )
        return candidates.pop() if len(candidates) == 1 else None

    def edits_in(self, commit: GitCommit) -> dict[str, list[LinkedCall]]:
        """For each of a commit's files, the edits made since its previous commit."""
        found, at = {}, commit.authored_at
        for path in self.history.changed[commit.sha].values():
            if path in self._edits:
                earlier = self._times[path][: bisect_left(self._times[path], at)]
                if made := _between(
                    self._edits[path], max([at - EDITS, *earlier[-1:]]), at + SLACK
                ):
                    found[path] = made
        return found


def _main_editor(commit: GitCommit, edits: dict[str, list[LinkedCall]]) -> LinkedCall | None:
    """The last edit by the session that last edited the most files, if that is a fair share."""
    last_edits: dict[str, list[LinkedCall]] = defaultdict(list)
    for made in edits.values():
        last_edits[made[-1].session_id].append(made[-1])
    best = max(last_edits.values(), key=len, default=[])
    enough = best and 3 * len(best) >= len(commit.changes)
    return max(best, key=lambda call: call.at) if enough else None


def _between(calls: list[LinkedCall], start: datetime, end: datetime) -> list[LinkedCall]:
    def time(call: LinkedCall) -> datetime:
        return call.at

    return calls[bisect_left(calls, start, key=time) : bisect_right(calls, end, key=time)]


def _was_running(call: LinkedCall, at: datetime) -> bool:
    return not call.is_error and at <= (call.ended_at or call.at) + SLACK


def _names(call: LinkedCall, subject: str) -> bool:
    if any(seen.subject == subject for seen in call.commits):
        return True
    return subject in (call.commit_command or "").replace("\\", "")
