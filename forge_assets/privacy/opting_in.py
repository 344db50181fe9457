"""Opts in to folders of transcripts, and says what was taken and what was passed over."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from forge_assets.agents.checkouts import Checkouts
from forge_assets.agents.discovery import (
    NAMES,
    database_format,
    is_of,
    starting_folders,
    transcript_files,
)
from forge_assets.agents.entire.index import FETCH_REFS, remotes_of, remotes_with, tips_of
from forge_assets.agents.formats import FORMATS
from forge_assets.agents.sharing.layout import MANIFEST
from forge_assets.agents.source import SOURCE, add_command, name_of
from forge_assets.engine.service import GraphService
from forge_assets.model.errors import UsageError
from forge_assets.model.paths import resolved
from forge_assets.model.results import TranscriptsAdded
from forge_assets.model.text import plural, printable
from forge_assets.store.personal import (
    ENTIRE_REF,
    GIT,
    Personal,
    TranscriptFolder,
    changing_personal,
    is_among,
)
from forge_assets.store.reader import Graph
from forge_assets.store.workspace import Workspace

MAX_NOTICES = 3
_SESSIONS = "SELECT id, agent FROM sessions WHERE starts_with(source || '/', $prefix) ORDER BY 2"
_NOTICES = "SELECT DISTINCT message FROM notices WHERE starts_with(file || '/', $prefix) ORDER BY 1"
_OUR_FOLDERS = "SELECT DISTINCT cwd FROM sessions WHERE in_project AND cwd NOT NULL"
_STRAYS = "SELECT command FROM strays WHERE list_contains($folders, added) ORDER BY folder"


def opt_in(
    service: GraphService, paths: list[str], checkouts: list[str], all_sessions: bool, minimal: bool
) -> TranscriptsAdded:
    """`paths` are folders, or a ref after `git:`."""
    logs = {path: transcript_files(Path(path)) for path in paths if not path.startswith(GIT)}
    is_widening = bool(checkouts or all_sessions)
    if logs and not any(logs.values()):
        service.warn(f"{paths[0]} holds no transcripts yet. Is it an agent's root, or a share?")
        # Reading a log is what makes the archive remember them, and one may be gone by then.
        worktrees = {*service.workspace.checkouts()} - {service.workspace.root.as_posix()}
        checkouts += map(glob.escape, worktrees)
    with changing_personal(service.workspace) as personal:
        known = {entry.path: entry for entry in personal.transcripts}
        folders = [known.setdefault(p, TranscriptFolder(p, [], False, True, [])) for p in paths]
        was_minimal = not all(folder.evidence for folder in folders)
        minimal |= was_minimal and is_widening  # more sessions are no consent to more of each
        for folder in folders:
            folder.checkouts = sorted({*folder.checkouts, *map(os.path.expanduser, checkouts)})
            folder.all_sessions |= all_sessions
            folder.evidence, folder.formats = not minimal, [*NAMES]
            folder.has_shares |= any(log.endswith(MANIFEST) for log in logs.get(folder.path, ()))
            if folder.ref:
                folder.remote = _chosen_remote(service.workspace, folder.ref, folder.remote)
        personal.transcripts = list(known.values())
    service.refresh()
    added = service.read(lambda graph: _found(graph, service.workspace, folders))
    added.minimal = not any(personal.terms_of(folder).evidence for folder in folders)
    notes = ["It was read with --minimal until now."] if was_minimal and not minimal else []
    for folder in folders:
        notes += [*_overlaps(personal, folder), *_remotes_read(service.workspace, folder)]
    kept_out = _kept_out(personal, [log for found in logs.values() for log in found])
    added.note = " ".join(filter(None, [*notes, added.note, kept_out])) or None
    return added


def opt_out(service: GraphService, path: str) -> None:
    path = path if path.startswith(GIT) else str(resolved(path))
    with changing_personal(service.workspace) as personal:
        added = [entry.path for entry in personal.transcripts]
        if path not in added:
            raise UsageError(f"{path} was never added. Added: {', '.join(added) or 'none'}.")
        removed = personal.transcripts.pop(added.index(path))
        holders = personal.holders_of(removed)
        if holders and not removed.evidence and all(other.evidence for other in holders):
            raise UsageError(
                f"{holders[0].path} would go on reading {path}, but without --minimal. Remove "
                f"that folder first, or allow it with `{add_command(path)}`."
            )
    if holders:
        service.warn(f"{path} is still read as part of {holders[0].path}. `forget` keeps it out.")


def _found(graph: Graph, workspace: Workspace, folders: list[TranscriptFolder]) -> TranscriptsAdded:
    """What some folders gave. Its note is what reading them had to say."""
    added = TranscriptsAdded([folder.path for folder in folders], 0, {})
    taken, notes = set[str](), list[str]()
    for path in added.folders:
        prefix = f"{name_of(path)}/"
        agents = {row["id"]: row["agent"] for row in graph.rows(_SESSIONS, prefix=prefix)}
        counts = dict(Counter(agents.values()).most_common())
        added.found.append({"folder": path, "sessions": len(agents), "agents": counts})
        taken |= agents.keys()  # one of the usual places may lie inside another
        notes += [row["message"] for row in graph.rows(_NOTICES, prefix=prefix)[:MAX_NOTICES]]
    added.sessions, added.note = len(taken), " ".join(notes)
    added.suggestions = [row["command"] for row in graph.rows(_STRAYS, folders=added.folders)]
    if not taken:
        added.folders_seen = _folders_seen(graph, workspace, [f for f in folders if not f.ref])
    return added


def _folders_seen(
    graph: Graph, workspace: Workspace, folders: list[TranscriptFolder]
) -> dict[str, int]:
    """Where the sessions ran, for folders that gave none."""
    logs = [log.path for log in SOURCE.find(workspace) if MANIFEST not in log.name]
    logs = [log for log in logs if any(log.is_relative_to(folder.path) for folder in folders)]
    seen = Counter(printable(place) for log in logs for place in starting_folders(log))
    ours = [row["cwd"] for row in graph.rows(_OUR_FOLDERS)]
    globs = [glob for folder in folders for glob in folder.checkouts]
    checkouts = Checkouts([*workspace.checkouts(), *ours], globs)
    is_copy = any(map(checkouts.root_of, seen))  # of sessions that another folder gave first
    return {} if is_copy else dict(seen.most_common())


def _overlaps(personal: Personal, added: TranscriptFolder) -> Iterator[str]:
    """Says where another added folder's stricter choice overrules this one's."""
    for other in personal.transcripts:
        if other in personal.holders_of(added) or added in personal.holders_of(other):
            if added.evidence and not other.evidence:
                yield (
                    f"What is also in {other.path} is still read with --minimal. To keep more, "
                    f"run `{add_command(other.path)}`."
                )
            if added.all_sessions and not other.all_sessions:
                yield (
                    f"--all does not hold for what is also in {other.path}, until you give it "
                    "for that folder too."
                )


def _chosen_remote(workspace: Workspace, ref: str, last: str | None) -> str | None:
    """A remote that is fetched later, such as a stranger's fork, is never read unasked."""
    if last in remotes_of(workspace.root):
        return last
    remotes = remotes_with(workspace.root, ref)
    return "origin" if "origin" in remotes else next(iter(remotes), None)


def _remotes_read(workspace: Workspace, added: TranscriptFolder) -> Iterator[str]:
    others = remotes_with(workspace.root, added.ref) if added.ref else []
    for remote in (remote for remote in others if remote != added.remote):
        yield (
            f"Only {added.remote} is read. For the copy on {remote}, run `forge-assets "
            f"transcripts add --from-git {remote}/{added.ref}`."
        )


def _kept_out(personal: Personal, logs: list[str]) -> str | None:
    files, sessions = personal.forgotten_files, personal.forgotten_sessions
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
    if not re.fullmatch(r"\w\S*", ref) or not (
        remotes_with(workspace.root, ref) or tips_of(workspace.root, ref, None)
    ):
        raise UsageError(
            f"This repository has no {ref!r:.100}, local or remote-tracking. Entire's usual branch "
            f"comes with `git fetch origin {ENTIRE_REF}:refs/remotes/origin/{ENTIRE_REF}`, and its "
            f"ref for each checkpoint with `{FETCH_REFS}`."
        )
    return GIT + ref
