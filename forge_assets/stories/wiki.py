"""Clusters sessions without a model, then writes a page per theme, one on habits, and an index."""

from collections import Counter, defaultdict

from forge_assets.code.tables import File
from forge_assets.engine.service import GraphService
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.paths import is_absolute
from forge_assets.model.results import StoryRun
from forge_assets.model.table import key_of
from forge_assets.model.text import markdown_text, plural, slug
from forge_assets.store.files import digest_of, write_atomically, write_json
from forge_assets.store.reader import Graph
from forge_assets.store.workspace import Workspace
from forge_assets.stories.extracts import NO_SESSIONS, SessionFacts, project_sessions, read_extract
from forge_assets.stories.grounding import Evidence, Story, code, story_markdown
from forge_assets.stories.writer import Writer

LEFTOVERS, MAX_NOTES = "Other work", 120
_HEADINGS = {
    "overview": "Overview",
    "built": "What is built",
    "open": "Open threads",
    "habits": "Habits",
}
_REPEATED = """
SELECT title, count(DISTINCT session_id) AS sessions, arg_min(id, (occurred_at, id)) AS id FROM (
    SELECT 'Failed: ' || title AS title, session_id, id, occurred_at FROM tool_calls
    WHERE outcome = 'failed'
    UNION ALL SELECT 'Asked: ' || title, session_id, id, occurred_at FROM prompts
) WHERE session_id IN (SELECT id FROM sessions WHERE in_project)
GROUP BY title HAVING sessions > 1 ORDER BY sessions DESC, title LIMIT 15
"""


def run_wiki(service: GraphService, writer: Writer | None) -> StoryRun:
    sessions, repeated = service.read(lambda g: (project_sessions(g), _repeated_actions(g)))
    read = {session.id: read_extract(service.workspace, session.id) for session in sessions}
    written = {session_id: story for session_id, story in read.items() if story}
    if writer and sessions and not any(any(s.sections.values()) for s in written.values()):
        advice = "Run `stories extract` first, or pass --no-ai."
        raise ForgeAssetsError(f"No extract has a claim. {advice}")
    run = writer.run if writer else StoryRun(dry_run=False, cost_usd=0)
    run.pages = _write(service.workspace, sessions, written, repeated, writer)
    run.note = None if sessions else NO_SESSIONS
    return run


def _repeated_actions(graph: Graph) -> list[str]:
    """A Markdown bullet for each failure or request that several sessions share."""
    return [
        f"- {markdown_text(r['title'])}, in {r['sessions']} sessions ({code(r['id'])})"
        for r in graph.rows(_REPEATED)
    ]


def clusters(
    sessions: list[SessionFacts], extracts: dict[str, Story]
) -> dict[str, list[SessionFacts]]:
    """Themes, chosen greedily: each is the tag or file that most of the sessions left share."""
    having: dict[str, set[str]] = defaultdict(set)
    for session in sessions:
        tags = extracts[session.id].tags if session.id in extracts else []
        for feature in (*tags, *_paths(session)):
            having[feature].add(session.id)
    left, themes = {session.id for session in sessions}, {}
    while having:
        # On a tie a tag, which has no dot, beats a file.
        name = min(
            having, key=lambda feature: (-len(having[feature] & left), "." in feature, feature)
        )
        members = having.pop(name) & left
        if len(members) < 2:
            break
        themes[name], left = members, left - members
    return {
        name: [s for s in sessions if s.id in ids]
        for name, ids in (themes | {LEFTOVERS: left}).items()
        if ids
    }


def _write(
    workspace: Workspace,
    sessions: list[SessionFacts],
    extracts: dict[str, Story],
    repeated: list[str],
    writer: Writer | None,
) -> list[str]:
    """With no writer, or once its budget is spent, a page has its facts alone."""

    def prose(
        prompt: str, members: list[SessionFacts], sections: tuple[str, ...], only: str = ""
    ) -> list[str]:
        evidence = _notes(members, extracts, only)
        if writer and evidence.ids and (story := writer.write(prompt, evidence, sections)):
            return ["", *story_markdown(story, _HEADINGS, writer.model.name)]
        return []

    themes, pages, index = clusters(sessions, extracts), {}, ["# Wiki", ""]
    for name, members in themes.items():
        page = f"{slug(name)}-{digest_of(name)[:4]}.md"
        told = prose("theme", members, ("overview", "built", "open"))
        pages[page] = [f"# {markdown_text(name)}", *told, *_facts(members)]
        index.append(f"- [{markdown_text(name)}]({page}): {plural(len(members), 'session')}")
    told = prose("habits", sessions, ("habits",), only="struggles")
    counted = ["", "## Repeated, by count", "", *(repeated or ["Nothing."])]
    pages["habits.md"] = ["# Recurring habits", *told, *counted]
    pages["index.md"] = [*index, "- [Recurring habits](habits.md)"]
    if writer and writer.run.dry_run:
        return []
    folder = workspace.output_folder("stories") / "wiki"
    for stale in folder.glob("*.md"):
        stale.unlink()
    for page, lines in pages.items():
        write_atomically(folder / page, "\n".join([*lines, ""]).encode())
    ids = {name: [session.id for session in members] for name, members in themes.items()}
    write_json(folder / "clusters.json", ids)
    return [f".forge/stories/wiki/{page}" for page in pages]


def _notes(members: list[SessionFacts], extracts: dict[str, Story], only: str) -> Evidence:
    """The claims of these sessions' extracts: all of them, or those of the section `only`."""
    stories = {s.id: extracts[s.id] for s in members if s.id in extracts}
    claims = [
        (name, claim)
        for story in stories.values()
        for name, claims in story.sections.items()
        for claim in claims
        if only in ("", name)
    ][:MAX_NOTES]
    text = "\n".join(f"{' '.join(claim.cites)} | {name}: {claim.text}" for name, claim in claims)
    ids = frozenset(cited for _, claim in claims for cited in claim.cites)
    return Evidence(text, ids, tuple(stories))


def _paths(session: SessionFacts) -> list[str]:
    paths = (key_of(file_id) for file_id in session.files)
    return [path for path in paths if not is_absolute(path)]


def _facts(members: list[SessionFacts]) -> list[str]:
    files = Counter(path for session in members for path in _paths(session)).most_common(10)
    lines = ["", "## Sessions", ""]
    lines += [
        f"- {s.occurred_at:%Y-%m-%d}: {markdown_text(s.title)} ({code(s.id)})" for s in members
    ]
    if files:
        lines += ["", "## Files", ""]
    return lines + [
        f"- {code(File.id_of(path))}: {plural(count, 'session')}" for path, count in files
    ]
