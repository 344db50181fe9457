"""Works out what `forget` was given, carries it out, and lifts what it blocked."""

import re
from datetime import date
from pathlib import Path
from unicodedata import normalize

from msgspec.structs import replace

from forge_assets.agents.discovery import transcript_files
from forge_assets.agents.records import PromptRecord, SessionRecord
from forge_assets.agents.source import name_of
from forge_assets.catalog import CATALOG, SOURCES
from forge_assets.digest.digests import day_digest
from forge_assets.engine.copies import erase_copies
from forge_assets.engine.history import mark_stale
from forge_assets.engine.listing import list_files
from forge_assets.engine.runner import open_build
from forge_assets.engine.scrubbing import cited_files
from forge_assets.engine.service import GraphService
from forge_assets.knowledge.names import candidates, resolve
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.paths import resolved
from forge_assets.model.results import Forgotten, Rows
from forge_assets.model.table import key_of
from forge_assets.model.times import now
from forge_assets.queries.paths import project_path
from forge_assets.store.database import literal, run
from forge_assets.store.personal import Block, changing_personal, is_among, load_personal
from forge_assets.store.reader import Graph
from forge_assets.store.snapshots import discard_builds
from forge_assets.store.tables import encode_by_table, intact_manifest
from forge_assets.store.workspace import Workspace

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SUBAGENTS = """
WITH RECURSIVE family(id) AS (
    SELECT unnest($sessions::VARCHAR[])
    UNION SELECT s.id FROM sessions s JOIN family ON family.id = parent_session_id
    WHERE s.id NOT IN (SELECT session_id FROM prompts)
) SELECT id FROM family WHERE NOT list_contains($sessions, id) ORDER BY id
"""
_OWN_IDS = """
SELECT substr(id, strpos(id, ':') + 1) AS id FROM prompts WHERE list_contains($sessions, session_id)
UNION ALL SELECT name FROM tool_calls WHERE list_contains($sessions, session_id)
UNION ALL SELECT id FROM responses WHERE list_contains($sessions, session_id)
"""


def forget(service: GraphService, typed: str) -> Forgotten:
    """Copies go first, and then the list of what is forgotten is saved.

    After a crash before that, the command can be run again. After a later one, any refresh
    finishes the work.
    """
    workspace = service.workspace
    block = service.read(lambda graph: _meant(graph, workspace, typed))
    with changing_personal(workspace) as personal:
        intact_manifest(workspace.archive)  # refuse now, while nothing has changed
        personal.blocks.append(block)
        _untitle_resumed(workspace, block)
        days = [path.stem for path in workspace.saved_digests() if _DAY.fullmatch(path.stem)]
        discard_builds(workspace.cache)
        erase_copies(workspace, {*block.sessions})
        mark_stale(workspace)
    try:
        service.refresh()
    except ForgeAssetsError as error:
        raise ForgeAssetsError(
            f"The next refresh finishes forgetting; this one failed. {error}"
        ) from None
    for share in personal.shares:
        if block.sessions and share.is_stopped and not Path(share.path).is_dir():
            service.warn(
                f"The stopped share in {share.path} cannot be reached. The first refresh that "
                "reaches it takes this out."
            )
    with service.pinned():
        for day in days:
            day_digest(service, date.fromisoformat(day), now())
    return _result(block)


def _untitle_resumed(workspace: Workspace, block: Block) -> None:
    """A session that resumed a forgotten one may have its title."""
    with open_build(CATALOG, workspace) as build:
        archive = build.stores.archive
        prompts = archive.relation(PromptRecord)
        copied = f"SELECT session_id FROM {prompts} WHERE list_contains(?, id)"
        if resumed := {key for (key,) in run(copied, block.ids or [""])} - {*block.sessions}:
            listed = ", ".join(map(literal, resumed))
            titled = archive.select(SessionRecord, f"session_id IN ({listed})")
            archive.add(encode_by_table(replace(session, title=None) for session in titled))
            archive.commit()


def blocks(workspace: Workspace) -> Rows:
    rows = [
        {"name": block.name, "sessions": len(block.sessions), "files": len(block.files)}
        for block in load_personal(workspace).blocks
        if block.name
    ]
    return Rows.of(["name", "sessions", "files"], rows, len(rows), "Nothing is forgotten.")


def unforget(service: GraphService, typed: str) -> Forgotten:
    names = _spellings(service.workspace, typed)
    with changing_personal(service.workspace) as personal:
        known, start = [b for b in personal.blocks if b.name], typed.removeprefix("Session:")
        found = [block for block in known if block.name in (start, *names)]
        found = found or [b for b in known if len(start) >= 6 and b.name.startswith(start)]
        if len({block.name for block in found}) != 1:
            raise UsageError(f"{typed!r} names no one block. `forget --list` shows them.")
        for block in found:
            personal.lift(block)
    service.refresh(full=True)  # a log that also holds other sessions looks unchanged
    return _result(found[0])


def _result(block: Block) -> Forgotten:
    return Forgotten(block.sessions, [block.name] if block.files else [])


def _spellings(workspace: Workspace, typed: str) -> list[str]:
    path = project_path(workspace.root, typed)
    return [resolved(typed).as_posix(), path, normalize("NFD", path)]


def _meant(graph: Graph, workspace: Workspace, typed: str) -> Block:
    """A folder stands for the files that it has had, so that later ones are read."""
    files: list[str] = []
    if candidates(graph, typed, "Session"):
        sessions = [resolve(graph, typed, "Session")]
        name = key_of(sessions[0])
    else:
        names = _spellings(workspace, typed)
        cited = graph.rows("SELECT id, source FROM sessions")
        known = _known_files(graph, workspace)
        known |= {*map(name_of, transcript_files(Path(names[0])) if typed.strip("./") else ())}
        files = sorted(file for file in known - {"git"} if is_among(file, {*names}))
        sessions = [row["id"] for row in cited if is_among(row["source"], {*names})]
        if not files:
            raise UsageError(
                f"{typed!r} is neither a source file nor a session id (6 characters or more). "
                "Nothing was forgotten; it may be gone already."
            )
        name = next(name for name in names if is_among(files[0], {name}))
    sessions += [row["id"] for row in graph.rows(_SUBAGENTS, sessions=sessions)]
    ids = [row["id"] for row in graph.rows(_OWN_IDS, sessions=sessions)]
    return Block(name, files, [*map(key_of, sessions)], ids)


def _known_files(graph: Graph, workspace: Workspace) -> set[str]:
    known = {file.name for found in list_files(workspace, SOURCES).values() for file in found}
    known |= {row["source"] for row in graph.rows("SELECT DISTINCT source FROM nodes")}
    with workspace.locked(shared=True), open_build(CATALOG, workspace) as build:
        archive = build.stores.archive
        return known.union(*(cited_files(archive, table) for table in build.stores.archived))
