"""Reads decisions: ADR folders, recorded knowledge, and the notes that sit beside plans."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from forge_assets.delivery.sources.markdown import sections
from forge_assets.delivery.sources.statements import plan_statements
from forge_assets.engine.source import Source, SourceFile, files_in
from forge_assets.knowledge.sources.rows import KNOWLEDGE_FOLDER, Adr, KnowledgeFile, PlanNote
from forge_assets.model.paths import is_absolute, posix
from forge_assets.model.table import Row
from forge_assets.model.text import decode
from forge_assets.store.workspace import Workspace

_ADR_FOLDER = re.compile(r"adrs?|decisions|(architecture[-_ ])?decision[-_ ](records?|log)", re.I)
_DOC_FOLDER = re.compile(r"docs?|documentation|architecture|design", re.I)
_NOT_OURS = re.compile(r"\.|node_modules$|vendor$|venv$|dist$|build$|target$|__|fixtures$|tests?$")
_MAX_DEPTH = 8


def adr_folders(workspace: Workspace) -> list[str]:
    named = list(workspace.settings.adr_folders)
    for name, pattern in (
        (".adr-dir", r"\S.*"),
        (".log4brains.yml", r"adrFolder: *['\"]?([^'\"#\n]+)"),
    ):
        path = workspace.root / name
        if path.is_file() and path.stat().st_size < 100_000:
            named += re.findall(pattern, decode(path.read_bytes()))
    folders = [posix(folder).rstrip("/") for folder in named]
    inside = [f for f in folders if not is_absolute(f) and f.split("/")[0] not in ("", ".", "..")]
    return sorted({*inside, *_search(str(workspace.root), "", free_levels=2)})


def _search(root: str, prefix: str, free_levels: int) -> Iterator[str]:
    """Look two levels down, and further only through folders of docs. Every read runs this."""
    with suppress(OSError), os.scandir(f"{root}/{prefix}") as listing:
        for name in [entry.name for entry in listing if entry.is_dir(follow_symlinks=False)]:
            if _NOT_OURS.match(name) or prefix.count("/") >= _MAX_DEPTH:
                continue
            if _ADR_FOLDER.fullmatch(name):
                yield prefix + name
            elif _DOC_FOLDER.fullmatch(name):
                yield from _search(root, f"{prefix}{name}/", 2)
            elif free_levels:
                yield from _search(root, f"{prefix}{name}/", free_levels - 1)


def _read_adr(file: SourceFile) -> Iterable[Row]:
    from forge_assets.knowledge.sources.adr import read_adr

    return read_adr(file)


def _find_adrs(workspace: Workspace) -> list[SourceFile]:
    not_records = ("**/readme.md", "**/index.md", "**/*template.md", "**/template*.md")
    readers = dict.fromkeys(not_records) | {"**/*.md": _read_adr}
    finders = [files_in(folder, readers) for folder in adr_folders(workspace)]
    return list({file.name: file for find in finders for file in find(workspace)}.values())


def _read_recorded(file: SourceFile) -> Iterable[Row]:
    from forge_assets.knowledge.sources.recorded import read_recorded

    return [read_recorded(file)]


def _read_note(file: SourceFile) -> Iterable[Row]:
    return [PlanNote(file.name, plan_statements(sections(file.prose())))]


def _find_notes(workspace: Workspace) -> list[SourceFile]:
    readers = {
        "examples/**": None,
        "**/*-retro.md": _read_note,
        "**/project-principles.md": _read_note,
    }
    return [
        f
        for folder in workspace.settings.plan_folders
        for f in files_in(folder, readers)(workspace)
    ]


ADRS = Source("adrs", "Architecture decision records.", (Adr,), _find_adrs, __name__, mirrored=True)
PLAN_NOTES = Source(
    "plan_notes",
    "Retrospectives and project principles.",
    (PlanNote,),
    _find_notes,
    __name__,
    mirrored=True,
)
RECORDED = Source(
    "recorded_knowledge",
    f"What people and agents recorded under {KNOWLEDGE_FOLDER}/.",
    (KnowledgeFile,),
    files_in(
        KNOWLEDGE_FOLDER, dict.fromkeys(("**/*.yaml", "**/*.yml", "**/*.json"), _read_recorded)
    ),
    __name__,
    mirrored=True,
)
