"""Reads a log, and keeps only the sessions that belong to the project."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from forge_assets.agents.bookmarks import Bookmark
from forge_assets.agents.checkouts import Checkouts, Known
from forge_assets.agents.discovery import format_of
from forge_assets.agents.formats.format import Database, Format
from forge_assets.agents.likeness import changed_checkout, sampled_likeness
from forge_assets.agents.records import SessionRecord, TranscriptRow
from forge_assets.agents.repositories import OtherRepositories
from forge_assets.agents.transcript import Transcript
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.paths import resolved
from forge_assets.store.files import digest_of
from forge_assets.store.personal import Personal, TranscriptFolder
from forge_assets.text.masking import mask_name


def read_transcript(
    file: SourceFile, folder: TranscriptFolder, known: Known
) -> Iterator[TranscriptRow]:
    if file.path.is_symlink() and not resolved(file.path).is_relative_to(resolved(folder.path)):
        raise BadRecordError("it links out of its transcript folder, so it is not read")
    form, checkouts = format_of(file.path), Checkouts(known.roots, folder.checkouts)
    if form is None:
        return
    if form.agent not in folder.formats:
        file.notice(f"To read this {form.agent} log, run `transcripts add` for its folder again.")
    elif form.database and form.database.recognises(file.path):
        yield from _read_database(file, form, form.database, folder, known)
    else:
        passed, checkout = _search(form, file.path, checkouts, first_only=folder.all_sessions)
        checkout = checkout or next(
            (r for r in known.roots if form.names_folder(file.path, r)), None
        )
        is_wanted = checkout or folder.all_sessions
        rows = [*_read_log(file, form, checkout, folder, known)] if is_wanted else []
        is_ours = checkout or any(isinstance(r, SessionRecord) and r.checkout for r in rows)
        bookmark = Bookmark(folder.path, not folder.evidence, passed)
        for place in () if is_ours else passed[:1]:
            _note_likeness(bookmark, form, file, place)
        file.cursor = None if is_ours else bookmark.text()
        yield from rows


def _note_likeness(bookmark: Bookmark, form: Format, log: SourceFile, place: str) -> None:
    if seen := sampled_likeness(form, log, place):
        bookmark.likenesses[place] = seen


def _search(
    form: Format, path: Path, checkouts: Checkouts, *, first_only: bool
) -> tuple[list[str], str | None]:
    """The folders of a log up to the first that is in a checkout, and that checkout."""
    passed: list[str] = []
    for place in form.folders(path):
        if checkout := checkouts.root_of(place):
            return passed, checkout
        passed.append(place)
        if first_only:
            break
    return passed, None


def _read_database(
    file: SourceFile, form: Format, database: Database, folder: TranscriptFolder, known: Known
) -> Iterator[TranscriptRow]:
    """Only the sessions that changed are read. One from another folder is sampled once."""
    last, now = Bookmark.of(file.cursor), Bookmark(folder.path, not folder.evidence)
    checkouts, passed = Checkouts(known.roots, folder.checkouts), set()
    # If the reading fails, as when the database is locked, nothing counts as read.
    file.cursor, file.retry = None, True
    for key, place in database.sessions(file.path).items():
        checkout, rejects = checkouts.root_of(place), len(file.rejects)
        log = replace(file, name=mask_name(f"{file.name}/{key}"), location=str(file.path / key))
        if not checkout:
            passed.add(place)
            if place in last.likenesses:
                now.likenesses[place] = last.likenesses[place]
            elif place not in last.passed and place not in now.likenesses:
                _note_likeness(now, form, log, place)
        if checkout or folder.all_sessions:
            mark = digest_of([database.mark(log.path), checkout, folder])
            if mark != last.marks.get(key):
                yield from _read_log(log, form, checkout, folder, known)
            if len(file.rejects) == rejects:
                now.marks[key] = mark
    now.passed = sorted(passed)
    file.cursor, file.retry = now.text(), False


def _read_log(
    file: SourceFile, form: Format, checkout: str | None, folder: TranscriptFolder, known: Known
) -> Iterator[TranscriptRow]:
    checkouts = Checkouts(known.roots, folder.checkouts)
    transcript = Transcript(file.name, form.agent, keeps_evidence=bool(folder.evidence))
    transcript.assumed_folder = None if form.parts else checkout
    for event in form.read(file, Path(folder.path)):
        transcript.take(event)
    others = OtherRepositories(file.workspace.root, known.tenures, folder.checkouts)
    for key, session in transcript.sessions.items():
        roots = {place: checkouts.root_of(place) for place in transcript.folders[key]}
        foreign = {p: others.holding(p, roots[p], at) for p, at in transcript.folders[key].items()}
        own = next((root for place, root in roots.items() if root and not foreign[place]), None)
        session.checkout = own if form.parts or any(roots.values()) else checkout
        if not session.checkout and any(top and others.is_named(top) for top in foreign.values()):
            # Of another repository that a glob names, only the work on this one is wanted.
            session.checkout = changed_checkout(transcript.files_used(key), known)
        used = {use.path.rpartition("/")[0] for use in transcript.files_used(key)}
        seen = {others.holding(p, checkouts.root_of(p), session.started_at) for p in used}
        seen |= {*foreign.values(), *known.other_repositories.get(file.name, ())}
        session.other_repositories = sorted(filter(None, seen)) or None
        _note_local_facts(session, known)
    transcript.note_worktrees(checkouts)
    sessions = transcript.sessions.items()
    left_out = {key for key, s in sessions if not (s.checkout or folder.all_sessions)}
    file.secrets |= transcript.secrets()
    return remembered(transcript.rows(), known.personal, left_out)


def _note_local_facts(session: SessionRecord, known: Known) -> None:
    """Note what only this machine can tell about the folder that a session started in."""
    cwd = Path(session.cwd or "")
    is_local = Checkouts(known.local).root_of(session.cwd or "") is not None
    if session.has_evidence and (is_local or cwd.is_relative_to(Path.home())):
        session.person, session.address_hash = known.own
    if is_local and not os.path.exists(cwd):  # noqa: PTH110  (pathlib raises for too long a name)
        session.worktrees = [cwd.as_posix()]


def remembered(
    rows: Iterable[TranscriptRow], personal: Personal, left_out: Iterable[str] = ()
) -> Iterator[TranscriptRow]:
    """The rows that are not forgotten."""
    sessions, ids = {*personal.forgotten_sessions, *left_out}, personal.forgotten_ids().items()
    rows = [row for row in rows if row.session_id not in sessions]
    copies = [
        r for r in rows for spared, gone in ids if r.id in gone and r.session_id not in spared
    ]
    resumed, copied = {row.session_id for row in copies}, {*map(id, copies)}
    for row in rows:
        if isinstance(row, SessionRecord) and row.session_id in resumed:
            row.title = None  # it may tell of the session that was forgotten
        if id(row) not in copied:
            yield row
