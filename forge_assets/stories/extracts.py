"""One extract for each agent session, written from its masked rows."""

from datetime import datetime
from pathlib import Path

import msgspec
import yaml

from forge_assets.engine.service import GraphService
from forge_assets.model.results import StoryRun
from forge_assets.model.table import key_of
from forge_assets.model.text import markdown_text, one_line, slug
from forge_assets.store.files import read_cached, write_atomically
from forge_assets.store.reader import Graph
from forge_assets.store.workspace import Workspace
from forge_assets.stories.grounding import Evidence, Story, code, story_markdown
from forge_assets.stories.writer import Writer

NO_SESSIONS = "The project has no agent sessions. Run `forge-assets transcripts add`."
_HEADINGS = {
    "goal": "Goal",
    "work": "Work done",
    "struggles": "What struggled",
    "decisions": "Candidate decisions",
    "learnings": "Candidate learnings",
}
_SESSIONS = """
SELECT id, title, occurred_at,
    array(SELECT DISTINCT file_id FROM file_ops o
        WHERE o.session_id = s.id AND is_change ORDER BY 1) AS files
FROM sessions s WHERE in_project AND id IN (SELECT session_id FROM prompts)
ORDER BY occurred_at DESC, id
"""
_EVIDENCE = """
(SELECT id, text FROM prompts WHERE session_id = $id ORDER BY occurred_at, id LIMIT 20)
UNION ALL
(SELECT file_id, 'changed ' || count(*) || ' times' FROM file_ops
    WHERE session_id = $id AND is_change
    GROUP BY file_id ORDER BY count(*) DESC, file_id LIMIT 20)
UNION ALL
(SELECT id, title || ' failed: ' || coalesce(error, '') FROM tool_calls
    WHERE session_id = $id AND outcome = 'failed' ORDER BY occurred_at, id LIMIT 10)
UNION ALL
(SELECT id, title FROM commits JOIN edges ON dst = id WHERE src = $id AND confidence > 0.5
    ORDER BY commits.occurred_at, id LIMIT 15)
"""


class SessionFacts(msgspec.Struct):
    id: str
    title: str
    occurred_at: datetime
    files: list[str]
    """The ids of those that it changed."""


def project_sessions(graph: Graph) -> list[SessionFacts]:
    """The project's sessions that have a prompt, newest first."""
    return graph.rows_as(SessionFacts, _SESSIONS)


def _evidence(graph: Graph, session: SessionFacts) -> Evidence:
    rows = [{"id": session.id, "text": session.title}, *graph.rows(_EVIDENCE, id=session.id)]
    text = "\n".join(f"{row['id']} | {one_line(row['text'], 500)}" for row in rows)
    return Evidence(text, frozenset(row["id"] for row in rows), (session.id,))


def _path(workspace: Workspace, session_id: str) -> Path:
    return workspace.root / ".forge/stories/extracts" / f"{slug(key_of(session_id))}.md"


def read_extract(workspace: Workspace, session_id: str) -> Story | None:
    return read_cached(_path(workspace, session_id).with_suffix(".json"), Story)


def run_extract(service: GraphService, writer: Writer) -> StoryRun:
    sessions = service.read(lambda g: [(s, _evidence(g, s)) for s in project_sessions(g)])
    for session, evidence in sessions:
        story = writer.write("extract", evidence, tuple(_HEADINGS))
        if story is None or writer.run.dry_run:
            continue
        writer.workspace.output_folder("stories")
        path = _path(writer.workspace, session.id)
        title, tags = markdown_text(session.title), ", ".join(story.tags) or "none"
        lines = [f"# {title}", "", *story_markdown(story, _HEADINGS, writer.model.name)]
        lines += ["", f"Session: {code(session.id)}. Tags: {tags}.", ""]
        write_atomically(path, "\n".join(lines).encode())
        write_atomically(path.with_suffix(".json"), msgspec.json.encode(story))
        _write_candidates(path.with_suffix(".yaml"), story)
        writer.run.pages.append(path.relative_to(writer.workspace.root).as_posix())
    if not sessions:
        writer.run.note = NO_SESSIONS
    elif writer.run.dropped_claims and not writer.run.kept_claims:
        writer.run.note = "No claim cited its evidence, so the pages are empty. Try a larger model."
    return writer.run


def _write_candidates(path: Path, story: Story) -> None:
    """In the form that `knowledge record` takes. Nothing else puts them in the graph."""
    nodes = [
        {"type": kind, "title": c.text, "body": f"Model-written, from {', '.join(c.cites)}."}
        for name, kind in (("decisions", "Decision"), ("learnings", "Learning"))
        for c in story.sections[name]
    ]
    if nodes:
        batch = yaml.safe_dump({"nodes": nodes}, sort_keys=False, allow_unicode=True)
        write_atomically(path, batch.encode())
    else:
        path.unlink(missing_ok=True)
