"""Opts in to folders of transcripts, and says what was taken and what was passed over."""

import glob
import os
import re
from collections import Counter
from functools import partial
from pathlib import Path

from forge_assets.agents.checkouts import Checkouts
from forge_assets.agents.discovery import NAMES, database_format, is_of, transcript_files
from forge_assets.agents.entire.index import tips_of
from forge_assets.agents.formats import FORMATS
from forge_assets.agents.sharing.layout import MANIFEST
from forge_assets.agents.source import SOURCE, name_of
from forge_assets.agents.strays import by_folder, lookalikes
from forge_assets.engine.service import GraphService
from forge_assets.model.errors import UsageError
from forge_assets.model.paths import resolved
from forge_assets.model.results import TranscriptsAdded
from forge_assets.model.text import plural
from forge_assets.queries.evidence import add_command
from forge_assets.store.personal import (
    ENTIRE_REF,
    GIT,
    TranscriptFolder,
    changing_personal,
    is_among,
    load_personal,
)
from forge_assets.store.reader import Graph
from forge_assets.store.workspace import Workspace

MAX_NOTICES = 3
_SESSIONS = "SELECT id, agent FROM sessions WHERE starts_with(source || '/', $prefix) ORDER BY 2"
_NOTICES = "SELECT DISTINCT message FROM notices WHERE starts_with(file || '/', $prefix) ORDER BY 1"
_EVER_IN_GIT = """
SELECT path AS value FROM files WHERE source = 'git'
UNION SELECT alias[6:] FROM aliases WHERE starts_with(alias, 'File:')
"""


def opt_in(
    service: GraphService, paths: list[str], checkouts: list[str], all_sessions: bool, minimal: bool
) -> TranscriptsAdded:
    """`paths` are folders, or a ref after `git:`."""
    logs = {path: transcript_files(Path(path)) for path in paths if not path.startswith(GIT)}
    is_widening, was_minimal = bool(checkouts or all_sessions), False
    if logs and not any(logs.values()):
        service.warn(f"{paths[0]} holds no transcripts yet. Is it an agent's root, or a share?")
        # Reading a log is what makes the archive remember them, and one may be gone by then.
        worktrees = {*service.workspace.checkouts()} - {service.workspace.root.as_posix()}
        checkouts += map(glob.escape, worktrees)
    with changing_personal(service.workspace) as personal:
        known = {entry.path: entry for entry in personal.transcripts}
        for path in paths:
            entry = known.setdefault(path, TranscriptFolder(path, [], all_sessions))
            entry.checkouts = sorted({*entry.checkouts, *map(os.path.expanduser, checkouts)})
            entry.all_sessions |= all_sessions
            entry.formats = [*NAMES]
            entry.has_shares |= any(log.endswith(MANIFEST) for log in logs.get(path, ()))
            was_minimal |= entry.evidence is False
        minimal |= was_minimal and is_widening  # more sessions are no consent to more of each
        for path in paths:
            known[path].evidence = not minimal
        personal.transcripts = list(known.values())
    service.refresh()
    added = TranscriptsAdded(paths, 0, {}, minimal=minimal)
    notes = ["It was read with --minimal until now."] * (was_minimal and not minimal)
    with service.pinned():
        notes += _note_what_was_found(service, added)
        _note_strays(service, added, [known[path] for path in logs])
    notes += filter(None, [_kept_out(service, [log for found in logs.values() for log in found])])
    added.note = " ".join(notes) or None
    return added


def _note_what_was_found(service: GraphService, added: TranscriptsAdded) -> list[str]:
    """Returns what reading the folders had to say."""
    taken, notes = set[str](), []
    for path in added.folders:
        agents, notices = service.read(partial(_taken, f"{name_of(path)}/"))
        counts = dict(Counter(agents.values()).most_common())
        added.found.append({"folder": path, "sessions": len(agents), "agents": counts})
        taken |= agents.keys()  # one of the usual places may lie inside another
        notes += notices[:MAX_NOTICES]
    added.sessions = len(taken)
    return notes


def _taken(prefix: str, graph: Graph) -> tuple[dict[str, str], list[str]]:
    """The agent of each session that a folder gave, and what reading it had to say."""
    agents = {row["id"]: row["agent"] for row in graph.rows(_SESSIONS, prefix=prefix)}
    return agents, [row["message"] for row in graph.rows(_NOTICES, prefix=prefix)]


def _note_strays(
    service: GraphService, added: TranscriptsAdded, folders: list[TranscriptFolder]
) -> None:
    def values(select: str) -> set[str]:
        return {row["value"] for row in service.read(lambda graph: graph.rows(select))}

    taken = values("SELECT DISTINCT source AS value FROM sessions WHERE in_project")
    ours = values("SELECT DISTINCT cwd AS value FROM sessions WHERE in_project AND cwd NOT NULL")
    logs = [
        log
        for log in SOURCE.find(service.workspace)
        if log.name not in taken and MANIFEST not in log.name
    ]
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


def _kept_out(service: GraphService, logs: list[str]) -> str | None:
    personal = load_personal(service.workspace)
    files, sessions = {*personal.forgotten_files}, personal.forgotten_sessions
    count = sum(is_among(log, files) or is_of(log, sessions) for log in map(name_of, logs))
    are = plural(count, "log there is", "logs there are")
    return f"{are} forgotten, and not read. See `forget --list`." if count else None


def given_folder(typed: Path | str) -> str:
    folder = resolved(typed)
    if not (folder.is_dir() or database_format(folder)):
        raise UsageError(f"{folder} is not a folder. Give one such as ~/.claude or ~/.codex.")
    return str(folder)


def usual_folders() -> list[str]:
    places = [*dict.fromkeys(resolved(place) for form in FORMATS for place in form.homes())]
    if not any(place.exists() for place in places):
        raise UsageError(f"None of {', '.join(map(str, places))} exists. Give the folder.")
    return [str(place) for place in places if place.exists()]


def given_ref(workspace: Workspace, ref: str) -> str:
    if workspace.git_problem:
        raise UsageError(f"--from-git needs a git repository, but: {workspace.git_problem}.")
    if not re.fullmatch(r"\w\S*", ref) or not tips_of(workspace.root, ref):
        raise UsageError(
            f"This repository has no {ref!r:.100}, local or remote-tracking. Entire's usual branch "
            f"comes with `git fetch origin {ENTIRE_REF}:refs/remotes/origin/{ENTIRE_REF}`."
        )
    return GIT + ref
