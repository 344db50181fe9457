"""Gathers what a shard's calls say about commits. The work follows the calls, not the history.

A hash, a message and an author date each outlast some kinds of rewriting, so all three are used.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Literal, TypeVar

from forge_assets.agents.steps.tool_calls import LinkedCall
from forge_assets.code.git_log import GitCommit
from forge_assets.code.history import History
from forge_assets.engine.step import Rows, step
from forge_assets.model.table import Row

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

T = TypeVar("T")
Rule = Literal["commit-output", "commit-message", "commit-time", "edited-files", "open-session"]
_authored, _called = attrgetter("authored_at"), attrgetter("at")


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


class Claimed(Row):
    """A commit that a shard has evidence about."""

    table = "claimed_commits"
    sha: str


class Timeline:
    """The commits that are not merges, by time, by file and by subject."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.commits = sorted((c for c in history.commits if len(c.parents) < 2), key=_authored)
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

    def subjects_in(self, text: str) -> set[str]:
        """Looks up each stretch of the text, as trying each subject would be quadratic."""
        starts = ((i, self._lengths.get(text[i : i + MIN_SUBJECT], ())) for i in range(len(text)))
        return {text[i : i + n] for i, lengths in starts for n in lengths} & self.by_subject.keys()


@step(writes=(Evidence, Claimed), per_shard=True)
def commit_evidence(calls: Iterable[LinkedCall], timeline: Timeline) -> Rows:
    calls = list(calls) if timeline.commits else []
    committing = [call for call in calls if call.commit_command or call.commits]
    made = [*_by_output_and_time(committing, timeline), *_by_message(committing, timeline)]
    settled = {evidence.sha for evidence in made if evidence.rule != "commit-time"}
    found = [*made, *_by_edits(calls, timeline), *_by_being_open(calls, timeline, settled)]
    return [*found, *map(Claimed, sorted({evidence.sha for evidence in found}))]


def _evidence(commit: GitCommit, rule: Rule, call: LinkedCall, rank: float = 0) -> Evidence:
    by = call.at, call.id, call.session_id, call.prompt_id
    return Evidence(commit.sha, commit.authored_at, len(commit.changes), rule, rank, *by)


def _between(
    items: list[T], start: datetime, end: datetime, time: Callable[[T], datetime]
) -> list[T]:
    return items[bisect_left(items, start, key=time) : bisect_right(items, end, key=time)]


def _command(call: LinkedCall) -> str:
    return (call.commit_command or "").replace("\\", "")


def _by_output_and_time(calls: list[LinkedCall], timeline: Timeline) -> Iterator[Evidence]:
    for call in calls:
        for seen in call.commits:
            if (commit := timeline.history.find_commit(seen.sha)) and len(commit.parents) < 2:
                yield _evidence(commit, "commit-output", call)
        end = min(call.at + LONGEST_CALL, (call.ended_at or call.at) + SLACK)
        for commit in (
            [] if call.is_error else _between(timeline.commits, call.at - SLACK, end, _authored)
        ):
            yield _evidence(commit, "commit-time", call)
            if commit.subject in _command(call) or any(
                s.subject == commit.subject for s in call.commits
            ):
                # A call that was running comes before any that only has the same message.
                gap = abs(call.at - commit.authored_at) - REWRITE
                yield _evidence(commit, "commit-message", call, gap.total_seconds())


def _by_message(calls: list[LinkedCall], timeline: Timeline) -> Iterator[Evidence]:
    naming: dict[str, dict[datetime, LinkedCall]] = defaultdict(dict)
    for call in calls:
        for subject in timeline.subjects_in(_command(call)) | {
            seen.subject for seen in call.commits
        }:
            naming[subject].setdefault(call.at, call)
    for subject, by_time in sorted(naming.items()):
        times, commits = list(by_time), timeline.by_subject.get(subject, [])
        for commit in _between(commits, times[0] - REWRITE, times[-1] + REWRITE, _authored):
            place = bisect_left(times, commit.authored_at)
            gap, at = min(
                (abs(at - commit.authored_at), at) for at in times[max(place - 1, 0) : place + 1]
            )
            if gap <= REWRITE:
                yield _evidence(commit, "commit-message", by_time[at], gap.total_seconds())


def _by_edits(calls: list[LinkedCall], timeline: Timeline) -> Iterable[Evidence]:
    """An edit explains the next commit of its file. Each prompt's last edit of a file is kept."""
    last = {}
    for call, path in [(c, path) for c in calls for path in c.changed]:
        commits, end = timeline.by_path.get(path, []), call.at + EDITS
        first = bisect_left(commits, call.at - SLACK, key=lambda pair: pair[0].authored_at)
        for commit, place in (commits[index] for index in range(first, len(commits))):
            if commit.authored_at > end:
                break
            last[commit.sha, place, call.session_id, call.prompt_id] = _evidence(
                commit, "edited-files", call, place
            )
            end = commit.authored_at if commit.authored_at > call.at else end
    return last.values()


def _by_being_open(
    calls: list[LinkedCall], timeline: Timeline, settled: set[str]
) -> Iterator[Evidence]:
    """The sessions that were open round a commit, and had edited or lately used its files.

    Shell edits leave no file operation, and a log can lack a stretch that a subagent's shows.
    """
    by_root: dict[str, list[LinkedCall]] = defaultdict(list)
    edits: dict[tuple[str, str], list[LinkedCall]] = defaultdict(list)
    for call in calls:
        by_root[call.root_session_id].append(call)
        for path in call.changed:
            edits[call.root_session_id, path].append(call)
    for root, own in by_root.items():
        for commit in _between(timeline.commits, own[0].at, own[-1].at, _authored):
            at, paths = (
                commit.authored_at,
                list(timeline.history.changed[commit.sha].values())[:100],
            )
            before, after = (
                own[bisect_right(own, at, key=_called) - 1],
                own[bisect_left(own, at, key=_called)],
            )
            if not paths or commit.sha in settled or max(at - before.at, after.at - at) > IDLE:
                continue
            edited = any(
                _between(edits.get((root, path), []), at - REWRITE, at, _called) for path in paths
            )
            lately = "\0".join(call.input for call in _between(own, at - LATELY, at, _called))
            if edited or any(path in lately for path in paths):
                yield Evidence(
                    commit.sha,
                    at,
                    len(commit.changes),
                    "open-session",
                    0 if edited else 1,
                    at,
                    "",
                    root,
                    None,
                )
