"""Works out what `forget` was given, and carries it out."""

import re
from datetime import date
from pathlib import Path

from forge_assets.agents.source import transcript_files
from forge_assets.agents.tables import Session
from forge_assets.catalog import SOURCES
from forge_assets.digest.digests import day_digest
from forge_assets.engine.listing import list_files
from forge_assets.engine.service import GraphService
from forge_assets.knowledge.names import candidates, resolve
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.paths import resolved
from forge_assets.model.results import Forgotten
from forge_assets.model.table import key_of
from forge_assets.model.times import now
from forge_assets.queries.paths import project_path
from forge_assets.store.files import read_cached
from forge_assets.store.personal import changing_personal
from forge_assets.store.reader import Graph
from forge_assets.store.snapshots import discard_builds
from forge_assets.store.tables import intact_manifest
from forge_assets.store.workspace import Workspace
from forge_assets.stories.layers import forget_stories

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_OWN_IDS = """
SELECT substr(id, strpos(id, ':') + 1) AS id FROM prompts WHERE list_contains($sessions, session_id)
UNION ALL SELECT name FROM tool_calls WHERE list_contains($sessions, session_id)
"""
_CITED = """
SELECT id, type, source FROM nodes WHERE list_contains($names, source)
    OR len(list_filter($names, lambda name: starts_with(source, name || '/'))) > 0
"""


def forget(service: GraphService, typed: str) -> Forgotten:
    """Copies go first, and then the list of what is forgotten is saved.

    After a crash before that, the command can be run again. After a later one, any refresh
    finishes the work.
    """
    workspace = service.workspace
    gone, ids = service.read(lambda graph: _meant(graph, workspace, typed))
    digests = workspace.root / ".forge" / "digests"
    with changing_personal(workspace) as personal:
        intact_manifest(workspace.archive)  # refuse now, while nothing has changed
        personal.forgotten_files = sorted({*personal.forgotten_files, *gone.files})
        personal.forgotten_sessions = sorted({*personal.forgotten_sessions, *gone.sessions})
        personal.forgotten_ids = sorted({*personal.forgotten_ids, *ids})
        ours = [
            path for path in digests.glob("*.json") if "basis" in (read_cached(path, dict) or {})
        ]
        discard_builds(workspace.cache)
        for path in ours:
            path.unlink(missing_ok=True)
        forget_stories(workspace, set(map(Session.id_of, gone.sessions)))
    try:
        service.refresh()
    except ForgeAssetsError as error:
        raise ForgeAssetsError(
            f"The next refresh finishes forgetting; this one failed. {error}"
        ) from None
    with service.pinned():
        for day in (date.fromisoformat(path.stem) for path in ours if _DAY.fullmatch(path.stem)):
            day_digest(service, day, now())
    return gone


def _meant(graph: Graph, workspace: Workspace, typed: str) -> tuple[Forgotten, list[str]]:
    files: list[str] = []
    if candidates(graph, typed, "Session"):
        sessions = [resolve(graph, typed, "Session")]
    else:
        names = [resolved(typed).as_posix(), project_path(workspace.root, typed)]
        cited = graph.rows(_CITED, names=names)
        listed = [file.name for found in list_files(workspace, SOURCES).values() for file in found]
        listed += (
            [path.replace("\\", "/") for path in transcript_files(Path(names[0]))]
            if typed.strip("./")
            else []
        )
        known = [*listed, *(node["source"] for node in cited)]
        files = [
            n
            for n in dict.fromkeys(names)
            if n != "git" and any(f"{k}/".startswith(f"{n}/") for k in known)
        ]
        sessions = [node["id"] for node in cited if node["type"] == "Session"]
        if not files:
            raise UsageError(
                f"{typed!r} is neither a source file nor a session id (6 characters or more). "
                "Nothing was forgotten; it may be gone already."
            )
    ids = [row["id"] for row in graph.rows(_OWN_IDS, sessions=sessions)]
    return Forgotten([*map(key_of, sessions)], files), ids
