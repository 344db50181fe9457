"""Reads agent transcripts. Nothing is read until someone runs `transcripts add`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from forge_assets.agents.checkouts import Checkouts
from forge_assets.agents.records import TABLES
from forge_assets.engine.source import MAX_FOLDER_DEPTH, Source, SourceFile, fingerprint, walk
from forge_assets.model.masking import mask_name
from forge_assets.model.table import Row
from forge_assets.store.files import digest_of
from forge_assets.store.personal import Personal, load_personal
from forge_assets.store.workspace import Workspace

FIREHOSE_FILES = ("prompts.jsonl", "tools.jsonl", "files.jsonl", "errors.jsonl")
_OTHER_LOGS = ("journal.jsonl", "history.jsonl")
_AGENT_FOLDERS = ("projects", "sessions", "archived_sessions")


def transcript_files(folder: Path) -> dict[str, str]:
    """Each transcript under a folder, with its fingerprint. A firehose folder counts as one."""
    if (folder / "prompts.jsonl").is_file() or (folder / "tools.jsonl").is_file():
        return {str(folder): " ".join(fingerprint(folder / name) for name in FIREHOSE_FILES)}
    # An agent's root also holds logs that are not transcripts, such as history.jsonl.
    parts = [folder / name for name in _AGENT_FOLDERS if (folder / name).is_dir()] or [folder]
    found = {
        entry.path: fingerprint(entry)
        for part in parts
        for _, entry in walk(str(part), MAX_FOLDER_DEPTH)
        if not isinstance(entry, str) and _is_transcript(entry.name.lower())
    }
    return {p: mark for p, mark in found.items() if not (p.endswith(".zst") and p[:-4] in found)}


def _is_transcript(name: str) -> bool:
    return name.endswith((".jsonl", ".jsonl.zst")) and name not in _OTHER_LOGS


def _find(workspace: Workspace) -> Iterator[SourceFile]:
    personal, seen = load_personal(workspace), set()
    for folder in personal.transcripts:
        checkouts = Checkouts.of(workspace, folder.checkouts)
        scope = digest_of([checkouts, folder.all_sessions])
        read = partial(_read, checkouts, folder.all_sessions, personal, Path(folder.path))
        for path, mark in transcript_files(Path(folder.path)).items():
            name = mask_name(path.replace("\\", "/"))
            if name not in seen and not _is_of(name, personal.forgotten_sessions):
                seen.add(name)
                yield SourceFile(name, path, f"{mark} {scope}", read, workspace)


def _is_of(name: str, sessions: list[str]) -> bool:
    """Whether a file is one of these sessions' own, or one of their subagents'."""
    forms = ["/{}.jsonl", "/{}/subagents/"]
    if "/rollout-" in name:
        forms.append("-{}.jsonl")
    return any(form.format(session) in name for session in sessions for form in forms)


def _read(
    checkouts: Checkouts, everything: bool, personal: Personal, folder: Path, file: SourceFile
) -> list[Row]:
    from forge_assets.agents.reading import read_transcript

    rows = read_transcript(file, folder, checkouts, everything)
    gone = {*personal.forgotten_sessions, *personal.forgotten_ids}
    return [row for row in rows if row.session_id not in gone and row.id not in gone]


SOURCE = Source(
    name="transcripts",
    doc="Sessions, prompts, tool calls, file operations and usage, from the folders opted in.",
    tables=TABLES,
    find=_find,
    module=__name__,
    private=True,
    steady=True,
)
