"""Reads a session's logs from their blobs, and works out where the project was on its machine."""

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
from forge_assets.agents.entire.index import Log, StoredSession
from forge_assets.agents.identity import identity_of
from forge_assets.agents.reading import remembered
from forge_assets.agents.records import ROOT, CallRecord, SessionRecord, TranscriptRow
from forge_assets.agents.repositories import tracked_files
from forge_assets.agents.transcript import Transcript
from forge_assets.engine.source import MAX_FILE_BYTES, BadRecordError, SourceFile
from forge_assets.model.paths import composed, is_absolute
from forge_assets.store.git import GitError, blobs
from forge_assets.store.personal import TranscriptFolder

MAX_BLOB_BYTES = 4 * MAX_FILE_BYTES


class _Document(msgspec.Struct):
    """Some agents' logs are one JSON value, which Entire also calls `full.jsonl`."""

    messages: list[msgspec.Raw]


def read_stored(
    file: SourceFile, stored: StoredSession, folder: TranscriptFolder
) -> Iterator[TranscriptRow]:
    # If we are killed, the next command that writes clears this folder.
    with TemporaryDirectory(prefix="scratch", dir=file.workspace.cache) as scratch:
        transcripts = [*_transcripts(file, stored, folder, Path(scratch))]
    prefix, tracked = tracked_files(file.workspace.root)
    touched = {path.removeprefix(prefix) for path in stored.touched if path.startswith(prefix)}
    rows = [row for transcript in transcripts for row in transcript.rows()]
    roots = _roots([row for row in rows if isinstance(row, CallRecord)], tracked, touched)
    if prefix and not (roots or touched):  # it worked on another part of the repository
        return
    for session in (row for row in rows if isinstance(row, SessionRecord)):
        session.checkout = Checkouts(roots).root_of(session.cwd or "") or next(iter(roots), ROOT)
        session.worktrees = sorted({*roots} - {session.checkout}) or None
        if folder.evidence and stored.author:
            session.person, session.address_hash = identity_of(stored.author)
    for transcript in transcripts:
        transcript.note_worktrees(Checkouts(roots))
        for key, values in transcript.secrets().items():
            file.secrets.setdefault(key, set()).update(values)
    yield from remembered(rows, file.context.personal)


def _transcripts(
    file: SourceFile, stored: StoredSession, folder: TranscriptFolder, scratch: Path
) -> Iterator[Transcript]:
    """The session's own, and then its subagents'."""
    for name, content in _contents(file, stored.logs):
        part = replace(file, name=f"{file.name}/{name}.log") if name else file
        place = f"{stored.id}/subagents/{name}" if name else stored.id
        try:
            log = _saved(content, scratch / f"{place}.jsonl", stored)
            form = format_of(log)
        except BadRecordError as error:  # its other logs may be whole
            part.reject(None, error)
            continue
        if form and form.agent not in folder.formats:
            file.notice(f"To read this {form.agent} log, run `transcripts add --from-git` again.")
        elif form:
            transcript = Transcript(part.name, form.agent, keeps_evidence=bool(folder.evidence))
            for event in form.read(replace(part, location=str(log)), scratch):
                transcript.take(event)
            sessions = transcript.sessions.values()
            owners = {key for each in sessions for key in (each.session_id, each.parent_id)}
            if not name or owners.isdisjoint(stored.neighbours):
                yield transcript


def _contents(file: SourceFile, logs: dict[str, Log]) -> list[tuple[str, list[bytes]]]:
    if sum(log.size for log in logs.values()) > MAX_BLOB_BYTES:
        raise BadRecordError(f"it is over the limit of {MAX_BLOB_BYTES // 10**6:,} MB")
    try:
        held = blobs(file.workspace.root, [blob for log in logs.values() for blob in log.chunks])
    except GitError as error:
        file.retry = True
        raise BadRecordError(f"git cannot read it: {error.explained}") from None
    return [(name, [held[blob] for blob in logs[name].chunks]) for name in sorted(logs)]


def _saved(chunks: list[bytes], path: Path, stored: StoredSession) -> Path:
    """Write a log as the file that its agent would have, which the readers expect."""
    try:  # each chunk of a document is a document, with some of its messages
        messages = [m for c in chunks for m in msgspec.json.decode(c, type=_Document).messages]
        whole = msgspec.json.decode(chunks[0], type=dict[str, msgspec.Raw])
        content = msgspec.json.encode(whole | {"messages": messages})
        path = path.with_suffix(".json")
    except (ValueError, RecursionError):
        content = b"\n".join(chunks)
    path.parent.mkdir(parents=True, exist_ok=True)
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
