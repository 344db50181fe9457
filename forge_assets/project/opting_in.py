"""Opts in to folders of transcripts, and says what was taken and what was passed over."""

import glob
import os
from collections import Counter
from pathlib import Path

from forge_assets.agents.checkouts import Checkouts
from forge_assets.agents.finding import is_of, transcript_files
from forge_assets.agents.formats import FORMATS
from forge_assets.agents.source import SOURCE, name_of
from forge_assets.agents.strays import by_folder, lookalikes
from forge_assets.engine.service import GraphService
from forge_assets.model.errors import UsageError
from forge_assets.model.paths import resolved
from forge_assets.model.results import TranscriptsAdded
from forge_assets.model.text import plural
from forge_assets.queries.evidence import add_command
from forge_assets.store.personal import TranscriptFolder, changing_personal, is_among, load_personal

_EVER_IN_GIT = """
SELECT path AS value FROM files WHERE source = 'git'
UNION SELECT alias[6:] FROM aliases WHERE starts_with(alias, 'File:')
"""


def opt_in(
    service: GraphService,
    folder: Path | str | None,
    checkouts: list[str],
    all_sessions: bool,
    minimal: bool,
) -> TranscriptsAdded:
    folders = [_folder(folder)] if folder else _usual_folders()
    is_widening, was_minimal = bool(checkouts or all_sessions), False
    if not any(map(transcript_files, folders)):
        service.warn(f"{folders[0]} holds no transcripts yet. Is it the agent's root?")
        # Reading a log is what makes the archive remember them, and one may be gone by then.
        worktrees = {*service.workspace.checkouts()} - {service.workspace.root.as_posix()}
        checkouts += map(glob.escape, worktrees)
    with changing_personal(service.workspace) as personal:
        known = {entry.path: entry for entry in personal.transcripts}
        for path in map(str, folders):
            entry = known.setdefault(path, TranscriptFolder(path, [], all_sessions))
            entry.checkouts = sorted({*entry.checkouts, *map(os.path.expanduser, checkouts)})
            entry.all_sessions |= all_sessions
            entry.formats = [form.agent for form in FORMATS]
            was_minimal |= entry.evidence is False
        minimal |= was_minimal and is_widening  # more sessions are no consent to more of each
        for path in map(str, folders):
            known[path].evidence = not minimal
        personal.transcripts = list(known.values())
    service.refresh()
    query = "SELECT count(*) AS n FROM sessions WHERE starts_with(source || '/', $folder)"
    sessions = service.read(
        lambda graph: sum(graph.rows(query, folder=f"{f.as_posix()}/")[0]["n"] for f in folders)
    )
    added = TranscriptsAdded([*map(str, folders)], sessions, {}, minimal=minimal)
    _note_strays(service, added, [known[str(path)] for path in folders])
    changed = "It was read with --minimal until now." if was_minimal and not minimal else None
    added.note = " ".join(filter(None, [changed, _kept_out(service, folders)])) or None
    return added


def _note_strays(
    service: GraphService, added: TranscriptsAdded, folders: list[TranscriptFolder]
) -> None:
    def values(select: str) -> set[str]:
        return {row["value"] for row in service.read(lambda graph: graph.rows(select))}

    taken = values("SELECT DISTINCT source AS value FROM sessions WHERE in_project")
    ours = values("SELECT DISTINCT cwd AS value FROM sessions WHERE in_project AND cwd NOT NULL")
    logs = [log for log in SOURCE.find(service.workspace) if log.name not in taken]
    counts, is_copy = Counter[str](), False
    for folder in folders:
        checkouts = Checkouts([*service.workspace.checkouts(), *ours], folder.checkouts)
        seen = by_folder(log for log in logs if log.path.is_relative_to(folder.path))
        strays = {place: seen[place] for place in seen if not checkouts.root_of(place)}
        counts.update({place: len(found) for place, found in strays.items()})
        is_copy |= len(strays) < len(seen)  # of sessions that another folder gave first
        files = values(_EVER_IN_GIT) if strays else set()
        if roots := lookalikes(strays, files):
            options = [word for root in roots for word in ("--checkout", glob.escape(root))]
            options += ["--minimal"] * added.minimal
            added.suggestions.append(add_command(folder.path, *options))
    added.folders_seen = {} if added.sessions or is_copy else dict(counts.most_common())


def _kept_out(service: GraphService, folders: list[Path]) -> str | None:
    personal = load_personal(service.workspace)
    files, sessions = {*personal.forgotten_files}, personal.forgotten_sessions
    logs = (name_of(log) for f in folders if files or sessions for log in transcript_files(f))
    count = sum(is_among(log, files) or is_of(log, sessions) for log in logs)
    are = plural(count, "log there is", "logs there are")
    return f"{are} forgotten, and not read. See `forget --list`." if count else None


def _folder(typed: Path | str) -> Path:
    folder = resolved(typed)
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder. Give one such as ~/.claude or ~/.codex.")
    return folder


def _usual_folders() -> list[Path]:
    places = [*dict.fromkeys(resolved(place) for form in FORMATS for place in form.homes())]
    if not any(place.exists() for place in places):
        raise UsageError(f"None of {', '.join(map(str, places))} exists. Give the folder.")
    return [place for place in places if place.exists()]
