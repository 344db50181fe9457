"""Reads a session's log from its blob, and works out where the project was on its machine."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from forge_assets.agents.checkouts import Checkouts, ancestors
from forge_assets.agents.discovery import format_of
from forge_assets.agents.entire.index import StoredSession
from forge_assets.agents.identity import identity_of
from forge_assets.agents.reading import remembered
from forge_assets.agents.records import ROOT, CallRecord, TranscriptRow
from forge_assets.agents.repositories import tracked_files
from forge_assets.agents.transcript import Transcript
from forge_assets.engine.source import MAX_FILE_BYTES, BadRecordError, SourceFile
from forge_assets.model.paths import composed, is_absolute
from forge_assets.store.git import GitError, git_bytes
from forge_assets.store.personal import TranscriptFolder

MAX_BLOB_BYTES = 4 * MAX_FILE_BYTES


class _Document(msgspec.Struct):
    """Some agents' logs are one JSON value, which Entire also calls `full.jsonl`."""

    messages: msgspec.Raw


def read_stored(
    file: SourceFile, stored: StoredSession, folder: TranscriptFolder
) -> Iterator[TranscriptRow]:
    root = file.workspace.root
    if stored.size > MAX_BLOB_BYTES:
        raise BadRecordError(f"it is over the limit of {MAX_BLOB_BYTES // 10**6:,} MB")
    try:
        content = git_bytes(root, "cat-file", "blob", stored.blob or "")
    except GitError as error:
        file.retry = True
        raise BadRecordError(f"git cannot read it: {error.explained}") from None
    # If we are killed, the next command that writes clears this folder.
    with TemporaryDirectory(prefix="scratch", dir=file.workspace.cache) as scratch:
        log = _saved(content, Path(scratch), stored)
        if (form := format_of(log)) is None:
            return
        if form.agent not in folder.formats:
            file.notice(f"To read this {form.agent} log, run `transcripts add --from-git` again.")
            return
        transcript = Transcript(file.name, form.agent, keeps_evidence=bool(folder.evidence))
        for event in form.read(replace(file, location=str(log)), log.parent):
            transcript.take(event)
    prefix, tracked = tracked_files(root)
    touched = {path.removeprefix(prefix) for path in stored.touched if path.startswith(prefix)}
    rows, file.secrets = [*transcript.rows()], transcript.secrets()
    roots = _roots([row for row in rows if isinstance(row, CallRecord)], tracked, touched)
    if prefix and not (roots or touched):  # it worked on another part of the repository
        return
    for session in transcript.sessions.values():
        session.checkout = Checkouts(roots).root_of(session.cwd or "") or next(iter(roots), ROOT)
        session.worktrees = sorted({*roots} - {session.checkout}) or None
        if folder.evidence and stored.author:
            session.person, session.address_hash = identity_of(stored.author)
    transcript.note_worktrees(Checkouts(roots))
    yield from remembered(rows, file.context.personal)


def _saved(content: bytes, folder: Path, stored: StoredSession) -> Path:
    """Write a blob as the file that its agent would have, which the readers expect."""
    path = folder / f"{stored.id}.jsonl"
    with suppress(ValueError, RecursionError):
        msgspec.json.decode(content, type=_Document)
        path = path.with_suffix(".json")
    path.write_bytes(content)
    with suppress(OverflowError, OSError):  # a log with no times is dated by its file
        os.utime(path, (stored.created_at.timestamp(),) * 2 if stored.created_at else None)
    return path


def _roots(calls: list[CallRecord], *files: set[str]) -> list[str]:
    """The folders under which a session's paths are the project's, the best supported first."""
    uses = [use for call in calls for use in call.files]
    edited = {use.path for use in uses if use.op != "read"}
    edited |= {edit.path for call in calls for edit in call.edits or ()}
    return _voted(edited, files) or _voted({use.path for use in uses}, files)[:1]


def _voted(paths: Iterable[str], files: tuple[set[str], ...]) -> list[str]:
    """Each path votes for the folder under which it is one of the project's files.

    A file at the top, such as a README, could be any project's, so it cannot add a second root.
    """
    votes, sure = Counter[str](), set()
    for path in sorted(filter(is_absolute, paths)):
        for root in filter(None, ancestors(path)[:-1]):
            inner = composed(path[len(root) + 1 :])
            if matches := sum(inner in names for names in files):
                votes[root] += matches
                if "/" in inner:
                    sure.add(root)
                break
    ranked = [root for root, _ in votes.most_common()]
    return [root for root in ranked if root in sure] or ranked[:1]
