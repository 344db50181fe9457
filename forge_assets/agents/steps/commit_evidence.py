"""Gathers what a shard's calls say about commits. The work follows the calls, not the history.

A hash, a message and an author date each outlast some kinds of rewriting, so all three are used.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from operator import attrgetter
from typing import TypeVar

from msgspec.structs import astuple, replace

from forge_assets.agents.records import CallRecord, Checkpoint
from forge_assets.agents.steps.sessions import Opening
from forge_assets.agents.steps.timeline import MANY_LINES, Authors, Evidence, Timeline
from forge_assets.agents.steps.tool_calls import Footprint, LinkedCall
from forge_assets.agents.tables import CommitLines, Edit, Session
from forge_assets.code.git_log import GitCommit
from forge_assets.engine.step import Rows, step
from forge_assets.model.table import Row, key_of
from forge_assets.model.text import letters

SLACK = timedelta(seconds=2)
LONGEST_CALL = timedelta(minutes=10)
REWRITE = timedelta(days=14)
"""How far a commit's date may be from the call that first made it."""
UNMERGED = timedelta(days=60)
"""How long the lines of an edit may wait for a commit, as they do for a squash."""
EDITS = timedelta(hours=12)
"""How long before a commit an edit still explains it."""
IDLE = timedelta(days=1)
"""How long a session may be silent on either side of a commit, and still count as open."""
STILL_OPEN = timedelta(minutes=5)
"""The same, after its last call."""
LATELY = timedelta(hours=2)
"""How long before a commit a call that names one of its files still counts."""

SAME_SITTING = timedelta(hours=1)
"""How far from a commit a call with its subject needs no other evidence."""

T = TypeVar("T")
_authored, _called, _occurred = map(attrgetter, ("authored_at", "at", "occurred_at"))


class Claimed(Row):
    """A commit that a shard has evidence about."""

    table = "claimed_commits"
    sha: str


def _commits_in_reach(
    footprints: list[Footprint],
    sessions: list[Opening],
    checkpoints: list[Checkpoint],
    timeline: Timeline,
) -> object:
    """All that a shard can learn from git. Any other commit is not weighed against it."""
    ids = {key_of(session.session_id) for session in sessions}
    near = [
        c for p in checkpoints if p.session_id in ids for c in timeline.by_checkpoint.get(p.id, ())
    ]
    meanwhile = []
    for start, end, paths, shas, messages in map(astuple, footprints):
        first, last = start - SLACK, end + LONGEST_CALL
        meanwhile += _between(timeline.commits, first, last, _authored)
        near += filter(None, map(timeline.history.find_commit, shas))
        said = messages and messages.replace("\\", "") + messages
        named = _between(timeline.commits, start - REWRITE, first, _authored)
        named += _between(timeline.commits, last, end + REWRITE, _authored)
        near += (commit for commit in named if said is None or commit.subject in said)
        for commit, _ in (pair for path in paths for pair in timeline.by_path.get(path, ())):
            if not first <= commit.authored_at <= last:
                times = (commit.authored_at, commit.committed_at)
                if max(times) >= first and min(times) <= end + UNMERGED:
                    near.append(commit)
    known = "".join([timeline.digests[commit.sha] for commit in (*meanwhile, *near)])
    return known, [timeline.addresses.get(letters(s.person or "")) for s in sessions]


@step(writes=(Evidence, Claimed), per_shard=True, sees=_commits_in_reach)
def commit_evidence(
    calls: Iterable[LinkedCall],
    edits: Iterable[Edit],
    sessions: list[Opening],
    checkpoints: list[Checkpoint],
    timeline: Timeline,
) -> Rows:
    if not timeline.commits:
        return []
    calls = [_spelt_out(call, timeline) if call.subject_hashes else call for call in calls]
    committing = [call for call in calls if call.commits or runs_commit(call)]
    made = [*_by_output_and_time(committing, timeline), *_by_message(committing, timeline)]
    # A negative rank marks a call that had the commit's message, and was running at its time.
    sure = [reason for reason in made if reason.rule == "commit-output" or reason.rank < 0]
    authors = Authors(timeline, sessions, sure)
    by_call = defaultdict(list)
    for edit in edits:
        by_call[key_of(edit.call_id)].append(edit)
    kept, lost = _by_edits(calls, by_call, timeline)
    written = _by_lines(calls, by_call, timeline)
    # People use a subject such as "Fix the formatting" again and again.
    roots = {call.session_id: call.root_session_id for call in calls}
    worked = {(r.sha, roots[r.session_id]) for r in (*kept, *written)}
    timed = {call.id for call in committing if call.ended_at}
    made = [
        r
        for r in made
        if r.rank <= SAME_SITTING.total_seconds()
        or r.call_id not in timed
        or (r.sha, roots[r.session_id]) in worked
    ]
    likely = [r for r in (*made, *kept) if authors.is_own(r) is not False]
    settled = {reason.sha for reason in likely if reason.rule.endswith(("output", "message"))}
    guessed = filter(authors.is_own, _by_being_open(calls, timeline, settled))
    lost -= worked
    found = [*likely, *written, *(r for r in guessed if (r.sha, r.session_id) not in lost)]
    found += _by_trailer(checkpoints, sessions, timeline)
    return [*found, *map(Claimed, sorted({evidence.sha for evidence in found}))]


def _by_trailer(
    checkpoints: list[Checkpoint], sessions: list[Opening], timeline: Timeline
) -> Iterator[Evidence]:
    starts = {session.session_id: session.at for session in sessions}
    for checkpoint in checkpoints:
        if start := starts.get(session_id := Session.id_of(checkpoint.session_id)):
            for commit in timeline.by_checkpoint.get(checkpoint.id, ()):
                about = (commit.sha, commit.authored_at, len(commit.changes))
                yield Evidence(*about, "checkpoint", 0, start, "", session_id, None, [], 0)


def _spelt_out(call: LinkedCall, timeline: Timeline) -> LinkedCall:
    """A call from a share with no text, with those of its phrases that are subjects in git."""
    subjects = filter(None, map(timeline.subjects_by_hash.get, call.subject_hashes or ()))
    return replace(call, input="git commit", commit_command="\n".join(["git commit", *subjects]))


def runs_commit(call: LinkedCall | CallRecord) -> bool:
    """Whether it runs `git commit`, and does not just quote it. A cut command is taken to."""
    from forge_assets.agents.commands.checks import programs_of

    is_cut = call.input.endswith("…")
    return bool(call.commit_command) and (is_cut or "git commit" in programs_of(call.input))


def _between(
    items: list[T], start: datetime, end: datetime, time: Callable[[T], datetime]
) -> list[T]:
    return items[bisect_left(items, start, key=time) : bisect_right(items, end, key=time)]


def _command(call: LinkedCall) -> str:
    return (call.commit_command or "").replace("\\", "")


def _ends_a_phrase(subject: str, command: str) -> bool:
    """Whether a command holds this whole subject, and not just a longer one that starts so."""
    return bool(re.search(rf"""{re.escape(subject)} *(?:["'\n;&|]|$| -)""", command))


def _by_output_and_time(calls: list[LinkedCall], timeline: Timeline) -> Iterator[Evidence]:
    for call in calls:
        for seen in call.commits:
            if (commit := timeline.history.find_commit(seen.sha)) and len(commit.parents) < 2:
                yield timeline.reason(commit, "commit-output", call)
        end = min(call.at + LONGEST_CALL, (call.ended_at or call.at) + SLACK)
        during = _between(timeline.commits, call.at - SLACK, end, _authored)
        for commit in [] if call.is_error else during:
            yield timeline.reason(commit, "commit-time", call)
            if _ends_a_phrase(commit.subject, _command(call)) or any(
                s.subject == commit.subject for s in call.commits
            ):
                # A call that was running comes before any that only has the same message.
                gap = abs(call.at - commit.authored_at) - REWRITE
                yield timeline.reason(commit, "commit-message", call, gap.total_seconds())


def _by_message(calls: list[LinkedCall], timeline: Timeline) -> Iterator[Evidence]:
    naming: dict[str, dict[datetime, LinkedCall]] = defaultdict(dict)
    for call in calls:
        printed = {seen.subject for seen in call.commits}
        for subject in timeline.subjects_in(_command(call)) | printed:
            naming[subject].setdefault(call.at, call)
    for subject, by_time in sorted(naming.items()):
        times, commits = list(by_time), timeline.by_subject.get(subject, [])
        for commit in _between(commits, times[0] - REWRITE, times[-1] + REWRITE, _authored):
            place = bisect_left(times, commit.authored_at)
            gap, at = min(
                (abs(at - commit.authored_at), at) for at in times[max(place - 1, 0) : place + 1]
            )
            if gap <= REWRITE:
                yield timeline.reason(commit, "commit-message", by_time[at], gap.total_seconds())


def _by_lines(
    calls: list[LinkedCall], edits: dict[str, list[Edit]], timeline: Timeline
) -> list[Evidence]:
    """Each line of an edit goes to the next commit that adds it to that file.

    Any commit may have a few of an edit's stock lines, so it must have a fair part of some edit.
    """
    found, sure = [], set()
    for call, edit in [(c, edit) for c in calls for edit in edits.get(c.id, ())]:
        waiting = set(edit.added)
        size = len(waiting)
        for commit, change in _holders(edit, timeline):
            if lines := waiting.intersection(change.added):
                waiting -= lines
                reason = timeline.reason(commit, "same-lines", call, change.position)
                found.append(replace(reason, lines=sorted(lines)))
                if 3 * len(lines) >= size or len(lines) >= MANY_LINES:
                    sure.add((commit.sha, call.session_id))
    return [reason for reason in found if (reason.sha, reason.session_id) in sure]


def _holders(edit: Edit, timeline: Timeline) -> list[tuple[GitCommit, CommitLines]]:
    """The commits that may have taken an edit's lines.

    One that is older than the edit was amended with it, unless a newer one has more of it: then
    it was only rebased.
    """
    added, start = set(edit.added), edit.occurred_at - SLACK
    changes = timeline.lines_in.get(edit.file_id, [])
    holders = [
        (timeline.history.by_sha[key_of(change.commit_id)], change, count)
        for change in _between(changes, start, edit.occurred_at + UNMERGED, _occurred)
        if (count := len(added.intersection(change.added)))
    ]
    most = max((count for commit, _, count in holders if commit.authored_at >= start), default=0)
    return [
        (commit, change)
        for commit, change, count in holders
        if commit.authored_at >= start or not most or (count >= most and not edit.is_whole)
    ]


def _by_edits(
    calls: list[LinkedCall], edits: dict[str, list[Edit]], timeline: Timeline
) -> tuple[list[Evidence], set[tuple[str, str]]]:
    """An edit explains the next commit of its file. Each prompt's last edit of a file is kept.

    With these come each commit and root session where the edit failed, or was thrown away.
    """
    last, lost = {}, set()
    for call, path in [(c, path) for c in calls for path in c.changed]:
        commits, end = timeline.by_path.get(path, []), call.at + EDITS
        first = bisect_left(commits, call.at - SLACK, key=lambda pair: pair[0].authored_at)
        own = [edit for edit in edits.get(call.id, ()) if key_of(edit.file_id) == path]
        for commit, place in (commits[index] for index in range(first, len(commits))):
            if commit.authored_at > end:
                break
            if own and not any(timeline.may_hold(commit, edit) for edit in own):
                lost.add((commit.sha, call.root_session_id))
            else:
                reason = timeline.reason(commit, "edited-files", call, place)
                last[commit.sha, place, call.session_id, call.prompt_id] = reason
            end = commit.authored_at if commit.authored_at > call.at else end
    return [*last.values()], lost


def _by_being_open(
    calls: list[LinkedCall], timeline: Timeline, settled: set[str]
) -> Iterator[Evidence]:
    """The sessions that were open round a commit, and had edited or lately used its files.

    A script may change files unseen, and a log can lack a stretch, such as its last minutes.
    """
    by_root: dict[str, list[LinkedCall]] = defaultdict(list)
    edits: dict[tuple[str, str], list[LinkedCall]] = defaultdict(list)
    for call in calls:
        by_root[call.root_session_id].append(call)
        for path in call.changed:
            edits[call.root_session_id, path].append(call)
    for root, own in by_root.items():
        for commit in _between(timeline.commits, own[0].at, own[-1].at + STILL_OPEN, _authored):
            at = commit.authored_at
            paths = list(timeline.history.changed[commit.sha].values())[:100]
            before = own[bisect_right(own, at, key=_called) - 1]
            after = own[min(bisect_left(own, at, key=_called), len(own) - 1)]
            if not paths or commit.sha in settled or max(at - before.at, after.at - at) > IDLE:
                continue
            edited = any(
                _between(edits.get((root, path), []), at - REWRITE, at, _called) for path in paths
            )
            lately = "\0".join(call.input for call in _between(own, at - LATELY, at, _called))
            if edited or any(path in lately for path in paths):
                guess = timeline.reason(commit, "open-session", before, 0 if edited else 1)
                yield replace(guess, at=at, call_id="", session_id=root, prompt_id=None)
