"""Picks a log's format, and keeps only the sessions that belong to the project."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from forge_assets.agents.checkouts import Checkouts, Known
from forge_assets.agents.formats import FORMATS
from forge_assets.agents.formats.format import Format
from forge_assets.agents.formats.lines import first_records
from forge_assets.agents.records import SessionRecord, TranscriptRow
from forge_assets.agents.transcript import Transcript
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.masking import preview
from forge_assets.model.paths import resolved
from forge_assets.store.personal import Personal, TranscriptFolder


def format_of(path: Path) -> Format | None:
    """None for a log with no whole line yet."""
    if path.is_dir():
        return next(form for form in FORMATS if any((path / name).is_file() for name in form.parts))
    is_empty = True
    for record in first_records(path):
        is_empty = False
        for form in FORMATS:
            if form.recognises(path, record):
                return form
    if is_empty:
        return None
    agents = ", ".join(form.agent for form in FORMATS)
    raise BadRecordError(f"it is in no known transcript format ({agents})")


def read_transcript(
    file: SourceFile, folder: TranscriptFolder, known: Known
) -> Iterator[TranscriptRow]:
    """The cursor of a log that is not the project's lists its folders, in case one becomes so."""
    if file.path.is_symlink() and not resolved(file.path).is_relative_to(resolved(folder.path)):
        raise BadRecordError("it links out of its transcript folder, so it is not read")
    form, checkouts = format_of(file.path), Checkouts(known.roots, folder.checkouts)
    if form is None:
        return
    passed, checkout = [], None
    for place in form.folders(file.path):
        if checkout := checkouts.root_of(place):
            break
        passed.append(place)
        if folder.all_sessions:  # its lines are decoded anyway
            break
    file.cursor = None if checkout else json.dumps(passed)
    if checkout is None and not folder.all_sessions:
        return
    transcript = Transcript(file.name, form.agent, keeps_evidence=bool(folder.evidence))
    for event in form.read(file, Path(folder.path)):
        transcript.take(event)
    for key, session in transcript.sessions.items():
        own = _first_root(checkouts, transcript.folders[key])
        session.checkout = own if form.parts else own or checkout
        _place(session, known)
    for session, origin, worktree in transcript.worktrees:
        if checkouts.root_of(origin):
            session.worktrees = sorted({*(session.worktrees or ()), worktree})
    sessions = transcript.sessions
    file.cursor = None if any(s.checkout for s in sessions.values()) else file.cursor
    left_out = {key for key, s in sessions.items() if not (s.checkout or folder.all_sessions)}
    yield from _remembered(transcript.rows(), known.personal, left_out)


def _first_root(checkouts: Checkouts, folders: Iterable[str]) -> str | None:
    return next(filter(None, map(checkouts.root_of, folders)), None)


def _place(session: SessionRecord, known: Known) -> None:
    """Note what only this machine can tell about the folder that a session started in."""
    cwd = Path(session.cwd or "")
    is_local = Checkouts(known.local).root_of(session.cwd or "") is not None
    if session.has_evidence and (is_local or cwd.is_relative_to(Path.home())):
        session.person = known.own_name and preview(known.own_name, 200)
    if is_local and not os.path.exists(cwd):  # noqa: PTH110  (pathlib raises for too long a name)
        session.worktrees = [cwd.as_posix()]


def _remembered(
    rows: Iterable[TranscriptRow], personal: Personal, left_out: set[str]
) -> Iterator[TranscriptRow]:
    sessions, ids = {*personal.forgotten_sessions, *left_out}, {*personal.forgotten_ids}
    for row in rows:
        is_copy = row.id in ids and row.session_id not in personal.restored_sessions
        if row.session_id not in sessions and not is_copy:
            yield row
