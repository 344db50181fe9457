"""Finds agent transcripts. Nothing is read until someone runs `transcripts add`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from forge_assets.agents.checkouts import Known
from forge_assets.agents.records import TABLES
from forge_assets.engine.source import (
    ReadFile,
    Source,
    SourceFile,
)
from forge_assets.model.masking import mask_name
from forge_assets.model.table import Row
from forge_assets.store.files import digest_of
from forge_assets.store.personal import TranscriptFolder, load_personal
from forge_assets.store.tables import TableStore
from forge_assets.store.workspace import Workspace


def name_of(path: str) -> str:
    """How rows cite a log."""
    return mask_name(path.replace("\\", "/"))


def _find(workspace: Workspace) -> Iterator[SourceFile]:
    personal, seen = load_personal(workspace), set()
    if not personal.transcripts:
        return
    from forge_assets.agents.finding import is_of, transcript_files
    from forge_assets.agents.formats import FORMATS

    gone, local = personal.forgotten_sessions, workspace.checkouts()
    known, worktrees = Known(local, local, None, personal), digest_of(local)
    # Where added folders overlap, the one that keeps more reads the log.
    for folder in sorted(personal.transcripts, key=lambda f: (not f.evidence, -len(f.formats))):
        read, scope = partial(_read, folder), digest_of(folder)
        formats = [form for form in FORMATS if form.agent in folder.formats]
        for path, mark in transcript_files(Path(folder.path), formats).items():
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
