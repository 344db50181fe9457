"""Reads a teammate's share. It is other people's input, so every row is checked and masked."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import duckdb
import msgspec
from msgspec.structs import replace

from forge_assets.agents import transcript
from forge_assets.agents.migrations import with_shell
from forge_assets.agents.reading import remembered
from forge_assets.agents.records import (
    ROOT,
    CallRecord,
    PromptRecord,
    SessionRecord,
    TranscriptRow,
    UsageRecord,
)
from forge_assets.agents.sharing.layout import MANIFEST, TABLES, load_manifest, origin_of, tombstone
from forge_assets.agents.sharing.local_paths import is_inner
from forge_assets.engine.source import MAX_FILE_BYTES, BadRecordError, SourceFile
from forge_assets.model.times import YEARS
from forge_assets.store.database import Scratch, decode_rows, open_scratch, parquet, run
from forge_assets.store.files import digest_of
from forge_assets.store.personal import TranscriptFolder
from forge_assets.text.masking import mask, mask_name, preview

MAX_ROWS = 1_000_000
_MAX_NUMBER, _MAX_NAME, _MAX_OTHER_TEXT = 10**12, 1200, 4000
_LIMITS = {"text": transcript.PROMPT_LIMIT, "person": 200, "title": 200, "branch": 200}
_NAMES = re.compile(r"\w*id|source|path|cwd|sha|url|tool|\w+_hash|\w+_hashes")
"""These join rows, so only what is surely a secret is masked in them."""


def read_part(
    file: SourceFile, names: list[str] | None, folder: TranscriptFolder
) -> Iterator[TranscriptRow]:
    """The rows in a part's files. `names` is None for the manifest, which gives only notices.

    A part with a bad file gives nothing, and what it gave before stays archived.
    """
    manifest = load_manifest(file.path)
    if manifest.has_text and file.path.parent.name in file.context.silent:
        file.retry = True  # the other copy may go
        file.notice("Another copy of it has no text, so this one is not read. Remove the older.")
        return
    if not folder.all_sessions and manifest.project.is_other(origin_of(file.workspace.root)):
        if names is None:
            file.notice("It is another project's share, so it is not read. `--all` reads it.")
        return
    with open_scratch(file.workspace.cache) as scratch:
        rows = [row for name in names or () for row in _rows(file.path.with_name(name), scratch)]
    if gone := file.context.withdrawn.get(file.path.parent.name):  # this copy may be an old one
        rows = [row for row in rows if not _is_withdrawn(row, gone)]
    for row in remembered(rows, file.context.personal):
        try:
            yield _adopted(row, file.name.rpartition(MANIFEST)[0], folder)
        except BadRecordError as error:
            file.reject(None, f"a row of {row.table} was left out: {error}")


def _is_withdrawn(row: TranscriptRow, gone: set[str]) -> bool:
    return not gone.isdisjoint((tombstone(row.id), tombstone(row.session_id), row.source[-16:]))


def _rows(path: Path, scratch: Scratch) -> list[TranscriptRow]:
    if path.is_symlink():
        raise BadRecordError(f"{path.name} is a link, so it is not read")
    if not path.is_file():
        raise BadRecordError(f"{path.name} is missing, or has not synced yet")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BadRecordError(f"{path.name} is over the limit of {MAX_FILE_BYTES // 10**6} MB")
    content, table = path.read_bytes(), TABLES[path.name.partition("-")[0]]
    if digest_of(content) not in path.name:
        raise BadRecordError(f"{path.name} is damaged, or only partly synced")
    relation = parquet(table, [scratch.file(content)], archived=True)
    try:
        if run(f"SELECT count(*) FROM {relation}")[0][0] > MAX_ROWS:
            raise BadRecordError(f"{path.name} is over the limit of {MAX_ROWS:,} rows")
        return [*decode_rows(table, scratch.fetch(relation))]
    except (duckdb.Error, ValueError):
        raise BadRecordError(f"{path.name} does not have the columns of its table") from None


def _adopted(row: TranscriptRow, subfolder: str, folder: TranscriptFolder) -> TranscriptRow:
    """The row as our own archive keeps it."""
    if isinstance(row, CallRecord):
        row = with_shell(replace(row, facts=None))
    _clean(row)
    row.source = subfolder + row.source.replace("/", "-")
    if isinstance(row, SessionRecord):
        row.id, row.checkout, row.is_shared = row.source, ROOT, True
        row.worktrees = row.other_repositories = row.has_secrets = None
    if not folder.evidence:
        if isinstance(row, SessionRecord):
            row.has_evidence, row.pull_requests = False, None
        elif isinstance(row, PromptRecord):
            row.reply = row.agreed_plan = row.closing = None
        elif isinstance(row, CallRecord):
            row.edits = row.commands = row.refusal = None
        elif isinstance(row, UsageRecord):
            row.branch = None
    return row


def _clean(struct: msgspec.Struct) -> None:
    for name in struct.__struct_fields__:
        if (value := getattr(struct, name)) is not None:
            setattr(struct, name, _cleaned(name, value))


def _cleaned(name: str, value: Any) -> Any:
    if isinstance(value, str):
        return _cleaned_text(name, value)
    if isinstance(value, list):
        return [_cleaned(name, item) for item in value]
    if isinstance(value, msgspec.Struct):
        _clean(value)
    elif isinstance(value, datetime):
        if value.tzinfo is None or value.year not in YEARS:
            raise BadRecordError(f"{name} is out of range")
    elif not 0 <= value <= _MAX_NUMBER:
        raise BadRecordError(f"{name} is out of range")
    return value


def _cleaned_text(name: str, text: str) -> str:
    if not _NAMES.fullmatch(name):
        limit = _LIMITS.get(name, _MAX_OTHER_TEXT)
        return mask(text) if len(text) <= limit else preview(text, limit)
    if len(text) > _MAX_NAME or (not text and name in ("id", "session_id", "sha")):
        raise BadRecordError(f"{name} is empty or too long")
    if name in ("path", "cwd") and not is_inner(text):
        raise BadRecordError(f"{name} leads out of the project")
    if name == "url" and not transcript.PULL_REQUEST.fullmatch(text):
        raise BadRecordError("url is not that of a pull request")
    return mask_name(text)
