"""Runs a written layer on the current snapshot, and forgets what the layers hold."""

from forge_assets.engine.service import GraphService
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.results import StoryRun
from forge_assets.stories import extracts, wiki
from forge_assets.stories.writer import Writer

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
