"""Finds agent transcripts. Nothing is read until someone runs `transcripts add`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from forge_assets.agents.checkouts import Known
from forge_assets.agents.records import TABLES
from forge_assets.engine.source import (
    MAX_FOLDER_DEPTH,
    ReadFile,
    Source,
    SourceFile,
    fingerprint,
    walk,
)
from forge_assets.model.masking import mask_name
from forge_assets.model.table import Row
from forge_assets.store.files import digest_of
from forge_assets.store.personal import TranscriptFolder, load_personal
from forge_assets.store.tables import TableStore
from forge_assets.store.workspace import Workspace


def transcript_files(folder: Path) -> dict[str, str]:
    """Each log under a folder, with its fingerprint. In some formats the folder is the log."""
    from forge_assets.agents.formats import FORMATS

    for form in FORMATS:
        if any((folder / name).is_file() for name in form.parts[:2]):
            return {str(folder): " ".join(fingerprint(folder / name) for name in form.parts)}
    # An agent's root also holds logs that are not transcripts.
    usual = dict.fromkeys(folder / name for form in FORMATS for name in form.subfolders)
    others = {name for form in FORMATS for name in form.not_logs}
    found = {
        entry.path: fingerprint(entry)
        for part in [*filter(Path.is_dir, usual)] or [folder]
        for _, entry in walk(str(part), MAX_FOLDER_DEPTH)
        if not isinstance(entry, str) and _is_transcript(entry.name.lower(), others)
    }
    return {p: mark for p, mark in found.items() if not (p.endswith(".zst") and p[:-4] in found)}


def _is_transcript(name: str, others: set[str]) -> bool:
    return name.endswith((".jsonl", ".jsonl.zst")) and name not in others


def name_of(path: str) -> str:
    """How rows cite a log."""
    return mask_name(path.replace("\\", "/"))


def is_of(name: str, sessions: list[str]) -> bool:
    """Whether a file is one of these sessions' own, or one of their subagents'."""
    from forge_assets.agents.formats import FORMATS

    named = (session for session in sessions if session in name)
    return any(own.format(s) in name for s in named for form in FORMATS for own in form.own_files)


def _find(workspace: Workspace) -> Iterator[SourceFile]:
    personal, seen = load_personal(workspace), set()
    gone = personal.forgotten_sessions
    local = workspace.checkouts() if personal.transcripts else []
    known, worktrees = Known(local, local, None, personal), digest_of(local)
    # Where added folders overlap, the one that keeps more reads the log.
    for folder in sorted(personal.transcripts, key=lambda folder: not folder.evidence):
        scope = digest_of([folder.checkouts, folder.all_sessions, bool(folder.evidence)])
        read = partial(_read, folder)
        for path, mark in transcript_files(Path(folder.path)).items():
            name = name_of(path)
            if name not in seen and not (gone and is_of(name, gone)):
                seen.add(name)
                yield SourceFile(name, path, f"{mark} {scope}", read, workspace, worktrees, known)


def _read(folder: TranscriptFolder, file: SourceFile) -> list[Row]:
    from forge_assets.agents.reading import read_transcript

    return [*read_transcript(file, folder, file.context)]


def _prepare(archive: TableStore, files: list[SourceFile], last: dict[str, ReadFile]) -> set[str]:
    from forge_assets.agents.intake import prepare

    return prepare(archive, files, last)


SOURCE = Source(
    name="transcripts",
    doc="Sessions, prompts, tool calls, their evidence and usage, from the folders opted in.",
    tables=TABLES,
    find=_find,
    module=__name__,
    private=True,
    steady=True,
    prepare=_prepare,
)
