"""Hashes of the lines that commits changed, for matching with edits. Git is asked only once."""

import re
from datetime import datetime
from functools import partial
from pathlib import Path
from zlib import crc32

import msgspec

from forge_assets.agents.line_hashes import SPACES, TELLING
from forge_assets.agents.records import SessionRecord
from forge_assets.agents.tables import CommitLines
from forge_assets.code.diffs import FileDiff, commit_diffs
from forge_assets.code.git_log import Repository
from forge_assets.code.history import History
from forge_assets.code.tables import Commit, File
from forge_assets.engine.step import Rows, step
from forge_assets.model.bookkeeping import Notice
from forge_assets.model.table import Row
from forge_assets.text.masking import mask_name

_ADDED, _REMOVED = (re.compile(rb"\n%b(.{%d,})" % (sign, TELLING)) for sign in (rb"\+", b"-"))
_SHORT = re.compile(rb"\n[+-](.{1,%d})$" % (TELLING - 1), re.M)


class FirstDay(Row):
    """The day of the first session. As a table, it spares git a new search after each prompt."""

    table = "first_day"
    at: datetime


class HashedFile(msgspec.Struct, gc=False):
    path: str
    added: list[int]
    removed: list[int]
    short: list[int] | None = None


class HashedCommit(Row):
    """The lines of a commit, under the names that its files had then."""

    table = "hashed_commits"
    sha: str
    files: list[HashedFile]
    folder: str | None = None


@step(writes=(FirstDay,), group="ingest")
def first_day(sessions: list[SessionRecord]) -> Rows:
    starts = [session.started_at for session in sessions if session.has_evidence]
    return (
        [FirstDay(min(starts).replace(hour=0, minute=0, second=0, microsecond=0))] if starts else []
    )


@step(writes=(HashedCommit,), adds=(Notice,), group="ingest")
def hashed_commits(
    history: History, first: list[FirstDay], known: list[HashedCommit], repository: Repository
) -> Rows:
    commits = [c for day in first for c in history.commits if c.committed_at >= day.at]
    wanted = {c.sha: c.folder for c in commits if len(c.parents) < 2 and c.changes}
    hashed = {c.sha: c for c in known if c.folder == wanted.get(c.sha)}
    lookups = repository.lookups()
    for folder in dict.fromkeys(wanted.values()):
        new = sorted(sha for sha in wanted.keys() - hashed.keys() if wanted[sha] == folder)
        hashed |= {c.sha: c for c in lookups.diffs(partial(_hashed_commits, folder), new)}
    yield from lookups.notices("Some commits could not be matched to edits by their lines")
    yield from (hashed[sha] for sha in sorted(wanted.keys() & hashed.keys()))


@step(publishes=(CommitLines,))
def commit_lines(commits: list[HashedCommit], history: History) -> Rows:
    for commit in commits:
        names, at = history.changed[commit.sha], history.by_sha[commit.sha].committed_at
        for position, file in enumerate(commit.files):
            if file.path in names and (file.added or file.removed or file.short):
                file_id = File.id_of(names[file.path])
                lines = (file.added, file.removed, file.short or [])
                yield CommitLines(Commit.id_of(commit.sha), position, file_id, at, *lines)


def _hashed_commits(folder: str | None, root: Path, shas: list[str]) -> list[HashedCommit]:
    found = commit_diffs(root, shas, folder)
    return [HashedCommit(sha, [*map(_hashed, diffs)], folder) for sha, diffs in found]


def _hashed(diff: FileDiff) -> HashedFile:
    """A line that is on both sides has only moved, or been indented."""
    text = diff.hunks.translate(None, SPACES)
    added, removed = (set(map(crc32, side.findall(text))) for side in (_ADDED, _REMOVED))
    short = [] if added else sorted(set(map(crc32, _SHORT.findall(text))))
    return HashedFile(mask_name(diff.path), sorted(added - removed), sorted(removed - added), short)
