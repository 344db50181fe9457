"""Finds agent transcripts. Nothing is read until someone runs `transcripts add`."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from forge_assets.agents.checkouts import Known
from forge_assets.agents.identity import Identity
from forge_assets.agents.records import TABLES
from forge_assets.engine.source import ReadFile, Source, SourceFile
from forge_assets.engine.step import Catalog
from forge_assets.model.errors import StoreError
from forge_assets.model.table import Row
from forge_assets.store.files import digest_of
from forge_assets.store.personal import TranscriptFolder, load_personal
from forge_assets.store.tables import TableStore
from forge_assets.store.workspace import Workspace
from forge_assets.text.masking import mask_name

_OUT_OF_REACH = "{} is empty or cannot be reached, so teammates' work may be missing."


def name_of(path: str) -> str:
    """How rows cite a log."""
    return mask_name(path.replace("\\", "/"))


def add_command(folder: str, *options: str) -> str:
    return shlex.join(["forge-assets", "transcripts", "add", folder, *options])


def _find(workspace: Workspace) -> Iterator[SourceFile]:
    personal, seen = load_personal(workspace), set()
    if not personal.transcripts:
        return
    from forge_assets.agents.discovery import is_of

    gone, local = personal.forgotten_sessions, workspace.checkouts()
    known, worktrees = Known(local, local, Identity(), personal), digest_of(local)
    # The innermost of the added folders that hold a log reads it, on the terms of them all.
    for added in sorted(personal.transcripts, key=lambda folder: -len(folder.path)):
        folder = personal.terms_of(added)
        read, scope = partial(_read, folder), digest_of(folder)
        whole = SourceFile(name_of(folder.path), "", scope, read, workspace, worktrees, known)
        for file in _files_of(folder, whole):
            if file.name not in seen and not (gone and is_of(file.name, gone)):
                seen.add(file.name)
                yield file


def _files_of(folder: TranscriptFolder, whole: SourceFile) -> Iterator[SourceFile]:
    """`whole` stands for the added folder or ref, and each of its files is made from it."""
    if folder.ref:
        from forge_assets.agents.entire.files import stored_files

        yield from stored_files(whole, folder, folder.ref)
        return
    from forge_assets.agents.discovery import transcript_files
    from forge_assets.agents.sharing.files import shared_files
    from forge_assets.agents.sharing.layout import MANIFEST

    if _is_out_of_reach(folder):
        yield whole.another(f"{whole.name}/{MANIFEST}", "out of reach", _note_out_of_reach)
    for path, mark in transcript_files(Path(folder.path), folder.formats).items():
        file = whole.another(name_of(path), f"{mark} {whole.fingerprint}", whole.read)
        file.location = path
        yield from shared_files(file, folder) if path.endswith(MANIFEST) else [file]


def _is_out_of_reach(folder: TranscriptFolder) -> bool:
    """A drive that is not mounted leaves an empty folder, or none."""
    with suppress(OSError):
        return folder.has_shares and not any(Path(folder.path).iterdir())
    return True


def _note_out_of_reach(file: SourceFile) -> list[Row]:
    file.notice(_OUT_OF_REACH.format("This share"), "share-unreachable")
    return []


def _read(folder: TranscriptFolder, file: SourceFile) -> list[Row]:
    from forge_assets.agents.commands.facts import with_facts
    from forge_assets.agents.reading import read_transcript

    return with_facts(read_transcript(file, folder, file.context))


def _prepare(archive: TableStore, files: list[SourceFile], last: dict[str, ReadFile]) -> set[str]:
    from forge_assets.agents.intake import prepare

    return prepare(archive, files, last)


def _finish(archive: TableStore, read: list[SourceFile], files: list[SourceFile]) -> None:
    from forge_assets.agents.migrations import drop_old_drift, merge_old_rows
    from forge_assets.agents.session_secrets import spread_secrets
    from forge_assets.agents.sharing import withdrawal
    from forge_assets.agents.sharing.layout import MANIFEST

    has_shares = any(MANIFEST in file.name for file in read)
    before = withdrawal.shared_texts(archive) if has_shares else {}
    drop_old_drift(archive, read)
    shards = archive.commit()
    if before:
        withdrawal.follow_changes(archive, read[0].workspace, before)
    spread_secrets(archive, shards, read, files)
    merge_old_rows(archive, shards)


def _migrate(archive: TableStore) -> None:
    from forge_assets.agents.migrations import migrate

    migrate(archive)


def look_after_shares(catalog: Catalog, workspace: Workspace, warn: Callable[[str], None]) -> None:
    try:
        personal = load_personal(workspace)
    except StoreError:  # the refresh has reported that
        return
    for folder in filter(_is_out_of_reach, personal.transcripts):
        warn(_OUT_OF_REACH.format(f"The share in {folder.path}"))
    if personal.shares:
        from forge_assets.agents.sharing.writing import update_shares

        update_shares(catalog, workspace, warn)


SOURCE = Source(
    name="transcripts",
    doc="Sessions, prompts, tool calls, their evidence and usage, from the folders opted in.",
    tables=TABLES,
    find=_find,
    module=__name__,
    private=True,
    steady=True,
    prepare=_prepare,
    finish=_finish,
    migrate=_migrate,
)
