"""Reads decisions: ADRs, recorded knowledge, and the notes that sit beside plans."""

import re
from collections.abc import Iterable
from functools import partial

from forge_assets.delivery.sources.plans import in_plan_folders
from forge_assets.delivery.sources.statements import plan_statements
from forge_assets.engine.source import BadRecordError, Source, SourceFile, files_in
from forge_assets.knowledge.sources.documents import document, documents
from forge_assets.knowledge.sources.rows import KNOWLEDGE_FOLDER, Adr, KnowledgeFile, PlanNote
from forge_assets.model.paths import is_absolute, posix
from forge_assets.model.table import Row
from forge_assets.model.text import decode
from forge_assets.store.workspace import Workspace
from forge_assets.text.known_secrets import secrets_of, with_texts
from forge_assets.text.markdown import sections
from forge_assets.text.patterns import lazy

_ADR_FOLDER = lazy(
    r"(?:^|/)[._]?(?:\w+[-_ ])?(?:adrs?|decisions|decision[-_ ](?:records?|log))/", re.I
)
_SUFFIXES = (".md", ".mdx", ".markdown", ".rst", ".adoc", ".asciidoc")
_OTHER_FOLDER = lazy(
    r"(?:^|/)(?:_*tests?_*|dist|build|target|_?templates?|skills|\.claude/(?:agents|commands|rules)"
    r"|\.cursor|\.github/(?:instructions|prompts)|\.specify|\.kiro)/",
    re.I,
)
_PLANS = lazy(r"(?:^|/)(?:plans?|specs?|openspec|examples?)/", re.I)
_NEVER_A_RECORD = lazy(
    r"(?:^|/)(?:(?:agents|claude|gemini|skill|contributing|changelog)(?:\.local)?"
    r"|[\w-]*[.-]instructions|[^/1-9]*template[^/]*|(?:adr)?[\d_-]*(?:adr[-_])?template)"
    r"(?:/readme|/index)?\.\w+$",
    re.I,
)


def _named_folders(workspace: Workspace) -> list[str]:
    named = list(workspace.settings.adr_folders)
    for name, pattern in (
        (".adr-dir", r"\S.*"),
        (".log4brains.yml", r"adrFolder: *['\"]?([^'\"#\n]+)"),
    ):
        path = workspace.root / name
        if path.is_file() and path.stat().st_size < 100_000:
            named += re.findall(pattern, decode(path.read_bytes()))
    folders = [posix(folder).rstrip("/") for folder in named]
    return [f for f in folders if not is_absolute(f) and f.split("/")[0] not in ("", ".", "..")]


def _read_adr(file: SourceFile, is_index: bool = False) -> Iterable[Row]:
    from forge_assets.knowledge.sources.adr import read_adr

    try:
        return list(read_adr(file, is_index))
    except (BadRecordError, OSError):
        if file.context and not is_index:
            raise
        return []  # nothing says that it was meant as a record


def _find_adrs(workspace: Workspace) -> list[SourceFile]:
    """Any document may be a record. Its `context` says whether it is in a folder of records."""
    named = tuple(f"{folder}/" for folder in _named_folders(workspace))
    plans = tuple(f"{folder}/" for folder in workspace.settings.plan_folders)
    readers = {f"**/*{suffix}": _read_adr for suffix in _SUFFIXES}
    files = [file for folder in named for file in files_in(folder[:-1], readers)(workspace)]
    for path in documents(workspace):
        is_plan = (path.startswith(plans) or _PLANS.search(path)) and not _ADR_FOLDER.search(path)
        if path.lower().endswith(_SUFFIXES) and not (is_plan or _OTHER_FOLDER.search(path)):
            files.append(document(workspace, path, _read_adr))
    records = {}
    for file in files:
        folder, _, name = file.name.rpartition("/")
        file.context = file.name.startswith(named) or bool(_ADR_FOLDER.search(file.name))
        if file.context:  # a document must be read again once a setting names its folder
            file.fingerprint += ":filed"
        is_index = name.lower().startswith(("readme.", "index.", "_index.")) and (
            f"{folder}/" in named or _ADR_FOLDER.match(f"{folder.rpartition('/')[2]}/")
        )
        if is_index:
            file.read = partial(_read_adr, is_index=True)
        if not _NEVER_A_RECORD.search(file.name):
            records[file.name] = file
    return list(records.values())


def _read_recorded(file: SourceFile) -> Iterable[Row]:
    from forge_assets.knowledge.sources.recorded import read_recorded

    return [read_recorded(file)]


def _read_note(file: SourceFile) -> Iterable[Row]:
    note = PlanNote(file.name, plan_statements(sections(text := file.prose())))
    return [with_texts(note, secrets_of(text).mask)]


_NOTES = {"examples/**": None, "**/*-retro.md": _read_note, "**/project-principles.md": _read_note}
_RECORDS = dict.fromkeys(("**/*.yaml", "**/*.yml", "**/*.json"), _read_recorded)

ADRS = Source("adrs", "Architecture decision records.", (Adr,), _find_adrs, __name__, mirrored=True)
PLAN_NOTES = Source(
    "plan_notes",
    "Retrospectives and project principles.",
    (PlanNote,),
    in_plan_folders(_NOTES),
    __name__,
    mirrored=True,
)
RECORDED = Source(
    "recorded_knowledge",
    f"What people and agents recorded under {KNOWLEDGE_FOLDER}/.",
    (KnowledgeFile,),
    files_in(KNOWLEDGE_FOLDER, _RECORDS),
    __name__,
    mirrored=True,
)
