"""Clusters sessions without a model, then writes a page per theme, one on habits, and an index."""

from collections import Counter, defaultdict

from forge_assets.code.tables import File
from forge_assets.engine.service import GraphService
from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.paths import is_absolute
from forge_assets.model.results import StoryRun, Values
from forge_assets.model.table import key_of
from forge_assets.model.text import markdown_text, plural, slug
from forge_assets.store.files import digest_of, write_atomically, write_json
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
Themes = dict[str, list[SessionFacts]]
_REPEATED = """
SELECT title, count(DISTINCT session_id) AS sessions, arg_min(id, (occurred_at, id)) AS id FROM (
    SELECT 'Failed: ' || title AS title, session_id, id, occurred_at FROM tool_calls
    WHERE outcome = 'failed'
    UNION ALL SELECT 'Asked: ' || title, session_id, id, occurred_at FROM prompts
) WHERE session_id IN (SELECT id FROM sessions WHERE in_project)
GROUP BY title HAVING sessions > 1 ORDER BY sessions DESC, title LIMIT 15
"""


def run_wiki(service: GraphService, writer: Writer | None) -> StoryRun:
    """With no writer, or once its budget is spent, a page has its facts alone."""
    sessions, repeated = service.read(lambda g: (project_sessions(g), g.rows(_REPEATED)))
    extracts = {s.id: story for s in sessions if (story := read_extract(service.workspace, s.id))}
    if writer and sessions and not any(any(s.sections.values()) for s in extracts.values()):
        advice = "Run `stories extract` first, or pass --no-ai."
        raise ForgeAssetsError(f"No extract has a claim. {advice}")
    themes, pages, index = _clusters(sessions, extracts), {}, ["# Wiki", ""]
    for name, members in themes.items():
        page = f"{slug(name)}-{digest_of(name)[:4]}.md"
        told = _prose(writer, "theme", _notes(members, extracts), "overview", "built", "open")
        pages[page] = [f"# {markdown_text(name)}", *told, *_facts(members)]
        index.append(f"- [{markdown_text(name)}]({page}): {plural(len(members), 'session')}")
    told = _prose(writer, "habits", _notes(sessions, extracts, only="struggles"), "habits")
    pages["habits.md"] = ["# Recurring habits", *told, *_counts(repeated)]
    pages["index.md"] = [*index, "- [Recurring habits](habits.md)"]
    run = writer.run if writer else StoryRun(dry_run=False, cost_usd=0)
    run.pages = [] if run.dry_run else _save(service.workspace, pages, themes)
    run.note = None if sessions else NO_SESSIONS
    return run


def _clusters(sessions: list[SessionFacts], extracts: dict[str, Story]) -> Themes:
    """Themes, chosen greedily: each is the tag or file that most of the sessions left share."""
    having: dict[str, set[str]] = defaultdict(set)
    for session in sessions:
        tags = extracts[session.id].tags if session.id in extracts else []
        for feature in (*tags, *_paths(session)):
            having[feature].add(session.id)
    left, themes = {session.id for session in sessions}, {}
    while having:
        # On a tie a tag, which has no dot, beats a file.
        name = min(having, key=lambda each: (-len(having[each] & left), "." in each, each))
        members = having.pop(name) & left
        if len(members) < 2:
            break
        themes[name], left = members, left - members
    themes[LEFTOVERS] = left
    return {name: [s for s in sessions if s.id in ids] for name, ids in themes.items() if ids}


def _prose(writer: Writer | None, prompt: str, evidence: Evidence, *sections: str) -> list[str]:
    if writer and evidence.ids and (story := writer.write(prompt, evidence, sections)):
        return ["", *story_markdown(story, _HEADINGS, writer.model.name)]
    return []


def _save(workspace: Workspace, pages: dict[str, list[str]], themes: Themes) -> list[str]:
    folder = workspace.output_folder("stories") / "wiki"
    for stale in folder.glob("*.md"):
        stale.unlink()
    for page, lines in pages.items():
        write_atomically(folder / page, "\n".join([*lines, ""]).encode())
    ids = {name: [session.id for session in members] for name, members in themes.items()}
    write_json(folder / "clusters.json", ids)
    return [f".forge/stories/wiki/{page}" for page in pages]


def _notes(members: list[SessionFacts], extracts: dict[str, Story], only: str = "") -> Evidence:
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
    for s in members:
        lines.append(f"- {s.occurred_at:%Y-%m-%d}: {markdown_text(s.title)} ({code(s.id)})")
    listed = [f"- {code(File.id_of(path))}: {plural(count, 'session')}" for path, count in files]
    return [*lines, "", "## Files", "", *listed] if files else lines


def _counts(repeated: list[Values]) -> list[str]:
    """The failures and requests that several sessions share."""
    listed = [
        f"- {markdown_text(r['title'])}, in {r['sessions']} sessions ({code(r['id'])})"
        for r in repeated
    ]
    return ["", "## Repeated, by count", "", *(listed or ["Nothing."])]
