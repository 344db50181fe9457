"""Which files under a folder are logs, and in which format."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from forge_assets.agents.formats import FORMATS
from forge_assets.agents.formats.format import Format
from forge_assets.agents.formats.lines import first_records
from forge_assets.agents.sharing.layout import MANIFEST, PART, SHARE
from forge_assets.engine.source import MAX_FOLDER_DEPTH, BadRecordError, fingerprint, walk
from forge_assets.model.paths import resolved

NAMES = (*(form.agent for form in FORMATS), SHARE)
"""What an opt-in can cover."""


def transcript_files(folder: Path, names: Sequence[str] = NAMES) -> dict[str, str]:
    """Each log or share under a folder, with its fingerprint. Some logs are a whole folder."""
    formats = [form for form in FORMATS if form.agent in names]
    for form in formats:
        if any((folder / name).is_file() for name in form.parts[:2]):
            return {str(folder): " ".join(fingerprint(folder / name) for name in form.parts)}
    not_logs = {name for form in formats for name in form.not_logs}
    others = [(re.compile(f"(?:{f.other_logs})$", re.I), f) for f in formats if f.other_logs]
    found = {}
    for entry in _candidates(folder, formats):
        path, name = os.fspath(entry), entry.name.lower()
        if name.endswith((".jsonl", ".jsonl.zst")) and name not in not_logs:
            found[path] = fingerprint(entry)
        elif SHARE in names and (name == MANIFEST or PART.fullmatch(name)):
            manifest = Path(path).with_name(MANIFEST)
            found[str(manifest)] = fingerprint(manifest)
        for pattern, form in others:
            if pattern.search(path.replace("\\", "/")) or (
                entry is folder and database_format(folder) is form
            ):
                # Without the change time: SQLite sets that of a `-wal` file when root reads it.
                beside = (fingerprint(Path(file)).rpartition(":")[0] for file in form.beside(path))
                found[path] = " ".join([fingerprint(entry), *beside])
    return {path: mark for path, mark in found.items() if _successor(path) not in found}


def _candidates(folder: Path, formats: Sequence[Format]) -> Iterator[os.DirEntry[str] | Path]:
    """The files that may be logs. In an agent's root, only its usual subfolders are searched."""
    roots = tuple(form.root for form in formats if form.root)
    globs = dict.fromkeys(glob for form in formats for glob in form.subfolders)
    usual = sorted(place for glob in globs for place in folder.glob(glob))
    held = [p for root in roots if (p := folder / root).is_dir() and not p.is_symlink()]
    shares = [path.parent for path in folder.glob(f"*/{MANIFEST}")] if usual else []
    if shares:  # other people write here, so no link may lead out
        places = [p for p in (*usual, *shares) if resolved(p).is_relative_to(folder)]
    elif usual:
        places = usual
    elif held:  # each root is searched below, and only where it keeps logs
        others = (p for p in sorted(folder.glob("[!.]*")) if p not in held)
        places = [p for p in others if not (p.is_symlink() and p.is_dir())]
    else:
        places = [folder]
    for place in places:
        if place.is_file():
            yield place
        entries = walk(str(place), MAX_FOLDER_DEPTH, hidden=roots)
        yield from (entry for _, entry in entries if not isinstance(entry, str))
    for root in held:
        yield from _candidates(root, formats)


def database_format(path: Path) -> Format | None:
    formats = FORMATS if path.is_file() else ()
    return next((f for f in formats if f.database and f.database.recognises(path)), None)


def _successor(path: str) -> str | None:
    """An agent unpacks or converts a log in order to resume it, and may leave the old one."""
    return path[:-4] if path.endswith(".zst") else f"{path}l" if path.endswith(".json") else None


def format_of(path: Path) -> Format | None:
    """None for a log with no whole line yet."""
    if path.is_dir():
        return next(form for form in FORMATS if any((path / name).is_file() for name in form.parts))
    if database := database_format(path):
        return database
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


def starting_folders(log: Path) -> list[str]:
    """Where each of a log's sessions started."""
    with suppress(OSError, BadRecordError):
        if form := format_of(log):
            if form.database and form.database.recognises(log):
                return [*form.database.sessions(log).values()]
            return [*islice(form.folders(log), None if form.parts else 1)]
    return []


def is_of(name: str, sessions: Iterable[str]) -> bool:
    """Whether a file is one of these sessions' own, or one of their subagents'."""
    named = (session for session in sessions if session in name)
    return any(own.format(s) in name for s in named for form in FORMATS for own in form.own_files)
