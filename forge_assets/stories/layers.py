"""Runs a written layer on the current snapshot, and forgets what the layers hold."""

import shutil

from forge_assets.engine.service import GraphService
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.results import StoryRun
from forge_assets.store.files import read_cached
from forge_assets.store.workspace import Workspace
from forge_assets.stories import extracts, wiki
from forge_assets.stories.writer import PaidReply, Writer, replies_folder

_NO_SESSIONS = "The project has no agent sessions. Run `forge-assets transcripts add`."


def run_extract(service: GraphService, writer: Writer) -> StoryRun:
    sessions = service.read(
        lambda g: [(s, extracts.session_evidence(g, s)) for s in extracts.project_sessions(g)]
    )
    extracts.write_extracts(writer, sessions)
    if not sessions:
        writer.run.note = _NO_SESSIONS
    elif writer.run.dropped_claims and not writer.run.kept_claims:
        writer.run.note = "No claim cited its evidence, so the pages are empty. Try a larger model."
    return writer.run


def run_wiki(service: GraphService, writer: Writer | None) -> StoryRun:
    sessions, repeated = service.read(
        lambda g: (extracts.project_sessions(g), wiki.repeated_actions(g))
    )
    read = {s.id: extracts.read_extract(service.workspace, s.id) for s in sessions}
    written = {session_id: story for session_id, story in read.items() if story}
    if writer and sessions and not any(any(s.sections.values()) for s in written.values()):
        raise ForgeAssetsError(
            "No extract has a claim. Run `stories extract` first, or pass --no-ai."
        )
    run = writer.run if writer else StoryRun(dry_run=False, cost_usd=0)
    run.pages = wiki.write_wiki(service.workspace, sessions, written, repeated, writer)
    run.note = None if sessions else _NO_SESSIONS
    return run


def forget_stories(workspace: Workspace, session_ids: set[str]) -> None:
    """Other sessions' paid replies stay, so writing their pages again is free."""
    for path in replies_folder(workspace).glob("*.json"):
        paid = read_cached(path, PaidReply)
        if paid is None or session_ids & set(paid.sessions):
            path.unlink()
    shutil.rmtree(workspace.root / ".forge" / "stories" / "wiki", ignore_errors=True)
    for session_id in session_ids:
        for suffix in (".md", ".json", ".yaml"):
            extracts.extract_path(workspace, session_id).with_suffix(suffix).unlink(missing_ok=True)
