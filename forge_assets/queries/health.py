"""The state of a project's stores, without refreshing them."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

import duckdb

from forge_assets.catalog import CATALOG, SOURCES
from forge_assets.engine.checks import suite_problems
from forge_assets.engine.listing import Listing, list_files
from forge_assets.engine.publish import live_origin
from forge_assets.engine.siblings import siblings
from forge_assets.engine.source import ReadFile
from forge_assets.engine.versions import code_version
from forge_assets.knowledge.tables import Knowledge
from forge_assets.model.bookkeeping import Notice
from forge_assets.model.errors import StoreError
from forge_assets.model.messages import Message
from forge_assets.model.results import Health
from forge_assets.model.settings import Settings
from forge_assets.model.text import plural
from forge_assets.model.times import now
from forge_assets.store.database import parquet, run, select
from forge_assets.store.personal import load_personal
from forge_assets.store.snapshots import TABLES, Snapshot, read_pointer
from forge_assets.store.suppressions import suppressions_in_force
from forge_assets.store.tables import intact_manifest
from forge_assets.store.workspace import Workspace

MAX_NOTICES = 50
_ANYWHERE = ("git", "adrs", "documents")
"""These list something in any repository."""


class Pending(TypedDict):
    source: str
    files: int
    pending: int


def check_health(workspace: Workspace) -> Health:
    snapshot, pending = read_pointer(workspace.cache), 0
    warnings: list[str] = []
    suppressions_in_force(workspace, now(), warnings.append)
    try:
        listing = list_files(workspace, SOURCES)
        pending = sum(row["pending"] for row in pending_by_source(workspace, listing))
        warnings += source_warnings(workspace)
        warnings += _personal_warnings(workspace)
        intact_manifest(workspace.archive)
        if blocks := suite_problems(CATALOG, workspace)[0]:
            warnings += blocks
        elif snapshot is None:
            warnings.append("No graph has been built. Run `forge-assets graph rebuild`.")
        elif snapshot.origin != live_origin(CATALOG, workspace, listing):
            warnings.append("The graph is out of date. The next read command refreshes it.")
    except StoreError as error:
        warnings.append(str(error))
    try:
        notices = _notices(workspace, snapshot) if snapshot else []
    except duckdb.Error:
        notices = []
        warnings.append("The snapshot is damaged. The next read command rebuilds it.")
    warnings += map(_warning, notices[:MAX_NOTICES])
    if more := len(notices[MAX_NOTICES:]):
        warnings.append(f'{plural(more, "more notice")}: `graph sql "FROM notices"` lists them.')
    return Health(
        pending=pending,
        rejects=snapshot.rejects if snapshot else 0,
        built_at=snapshot.built_at if snapshot else None,
        warnings=warnings,
        schema_drift=[n.message for n in notices[:MAX_NOTICES] if n.kind == "schema-drift"],
        project=str(workspace.root),
        data_dir=str(workspace.data),
    )


def source_warnings(workspace: Workspace) -> list[str]:
    warnings = suite_problems(CATALOG, workspace)[1]
    if workspace.git_problem:
        cause = workspace.git_problem.partition(" (")[0]
        warnings.append(f"No git history is read ({cause}), so commits have no files.")
    for folder in workspace.settings.plan_folders:
        if folder not in Settings().plan_folders and not (workspace.root / folder).is_dir():
            warnings.append(f"The plan folder {folder} in the settings does not exist.")
    if others := _other_checkouts(workspace):
        warnings.append(
            f"FORGE_ASSETS_DATA also holds the logs of {others[0]}. If that is another project, "
            "give each its own folder, as their graphs are merged."
        )
    found = any(any(source.find(workspace)) for source in SOURCES if source.name not in _ANYWHERE)
    snapshot = read_pointer(workspace.cache)
    found = found or bool(snapshot and snapshot.tables.get(Knowledge.table))
    if not found and not any(workspace.archive.glob("*.parquet")):
        lacks = "no plans and no logs under .forge/, nor transcripts, rules or decisions"
        advice = "Pass --project if it is the wrong folder, or try `forge-assets demo`."
        warnings.append(Message.of("wrong-folder", f"{workspace.root} has {lacks}.", advice))
    return warnings


def _personal_warnings(workspace: Workspace) -> Iterator[str]:
    personal = load_personal(workspace)
    for folder in personal.transcripts:
        if not (folder.ref or folder.has_shares or Path(folder.path).exists()):
            yield f"The transcript folder {folder.path} is gone. Add its new place, or remove it."
    for name in sorted(personal.forgotten_files):
        if (workspace.root / name).is_dir():
            undo = shlex.join(["forge-assets", "forget", "--undo", name])
            yield f"{name} is forgotten, so even its new files are not read. `{undo}` lifts that."


def _other_checkouts(workspace: Workspace) -> list[str]:
    with suppress(StoreError):
        if os.environ.get("FORGE_ASSETS_DATA"):
            return [str(other.root) for other in siblings(workspace) if other.cache.is_dir()]
    return []


def pending_by_source(workspace: Workspace, listing: Listing | None = None) -> list[Pending]:
    read, mirror = set(), workspace.cache / "mirror"
    with suppress(StoreError, duckdb.Error):  # the next refresh reads everything again
        if manifest := intact_manifest(mirror):
            paths = [mirror / n for n in manifest.tables.values() if n.startswith(ReadFile.table)]
            read = set(run(f"SELECT name, fingerprint, reader FROM {parquet(ReadFile, paths)}"))
    rows = []
    for source, files in (listing or list_files(workspace, SOURCES)).items():
        unread = {(f.name, f.fingerprint, code_version(source.module)) for f in files} - read
        rows.append(Pending(source=source.name, files=len(files), pending=len(unread)))
    return rows


def _notices(workspace: Workspace, snapshot: Snapshot) -> list[Notice]:
    files = [workspace.cache / TABLES / name for name in snapshot.tables[Notice.table]]
    stored = parquet(Notice, files, archived=True)  # another release may have left out a column
    return select(Notice, f"FROM {stored} ORDER BY kind <> 'schema-drift', file, message")


def _warning(notice: Notice) -> str:
    text = f"{notice.file}: {notice.message}"
    return Message.of("schema-drift", text) if notice.kind == "schema-drift" else text
