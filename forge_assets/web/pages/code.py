"""Why is this line here, and how was this branch made?"""

from collections import Counter
from contextlib import suppress
from itertools import groupby

from forge_assets.engine.source import fingerprint
from forge_assets.model.errors import UsageError
from forge_assets.model.paths import composed
from forge_assets.model.results import Values, Why
from forge_assets.model.times import latest
from forge_assets.queries.blame import Traced, agent_share, lines_of, why_unknown
from forge_assets.queries.paths import Place, project_place
from forge_assets.queries.why import why as tell_why
from forge_assets.store.git import GitError, git
from forge_assets.web.site import Page, Query, Site, kept

_ACTIVITY = """
SELECT id[6:] AS path, changed_at, coalesce(prompts, []) AS prompts FROM files
LEFT JOIN (
    SELECT dst AS id, max(occurred_at) AS changed_at FROM edges WHERE rule = 'git' GROUP BY ALL
) USING (id) LEFT JOIN (
    SELECT file_id AS id, list(DISTINCT prompt_id) AS prompts
    FROM edits JOIN tool_calls ON tool_calls.id = call_id WHERE prompt_id NOT NULL GROUP BY ALL
) USING (id)
"""
_MERGED = """
SELECT landed_by[8:] AS sha, pull_request AS number, title, occurred_at AS "at" FROM landings
WHERE commit_id = landed_by ORDER BY pull_request IS NULL, "at" DESC LIMIT 20
"""
_MOST_EDITED, _STORY_ROWS, _ALL_ROWS = 5, 50, 5000


@kept
def tracked_files(site: Site) -> dict[str, Values]:
    """Only these are shown. A file that git ignores, such as `.env`, may hold secrets."""
    with suppress(GitError):
        paths = sorted(filter(None, composed(git(site.root, "ls-files", "-z")).split("\0")))
        known = {row["path"]: row for row in site.rows(_ACTIVITY)}
        return {path: known.get(path, {"changed_at": None, "prompts": []}) for path in paths}
    return {}


@kept
def _lines(site: Site, path: str, _state_on_disk: str) -> list[Traced]:
    return site.read(lambda graph: lines_of(graph, site.root, Place(path)))


def story_of(site: Site, place: Place, limit: int, lines: list[Traced] | None = None) -> Why:
    return site.read(lambda graph: tell_why(graph, site.root, place, limit, lines))


def code(site: Site, query: Query) -> Page:
    path = composed(query.get("path", "")).strip("/")
    return _file(site, path, query) if path in tracked_files(site) else _folder(site, path)


def _folder(site: Site, path: str) -> Page:
    prefix = f"{path}/".lstrip("/")
    inside = [(p[len(prefix) :], f) for p, f in tracked_files(site).items() if p.startswith(prefix)]
    if path and not inside:
        raise UsageError(f"Git has no file or folder {path} now.")
    entries: list[Values] = []
    for (name, slash), group in groupby(inside, lambda pair: pair[0].partition("/")[:2]):
        files = [file for _, file in group]
        prompts = {prompt for file in files for prompt in file["prompts"]}
        entry = {"name": name + slash, "path": prefix + name, "prompts": len(prompts)}
        entries.append(entry | {"changed_at": latest(*(file["changed_at"] for file in files))})
    edited = Counter({prefix + name: len(file["prompts"]) for name, file in inside})
    return Page(
        "folder",
        {
            "path": path,
            "entries": sorted(entries, key=lambda entry: not entry["name"].endswith("/")),
            "most_edited": (+edited).most_common(_MOST_EDITED),
            "git_problem": site.service.workspace.git_problem,
        },
    )


def _line_in(query: Query) -> int | None:
    typed = query.get("line", "")[:9]
    return int(typed) if typed.isdecimal() else None


def _file(site: Site, path: str, query: Query) -> Page:
    lines = _lines(site, path, fingerprint(site.root / path))
    chosen = asked if (asked := _line_in(query)) and asked <= len(lines) else None
    by_agents, total = agent_share(lines)
    runs = groupby(
        lines, lambda ln: (ln.commit, ln.call and (ln.call.prompt_id, ln.call.session_id))
    )
    return Page(
        "file",
        {
            "path": path,
            "runs": [[*run] for _, run in runs],
            "chosen": chosen,
            "story": chosen and story_of(site, Place(path, chosen, chosen), 3, lines),
            "by_agents": by_agents,
            "total": total,
            "note": None if by_agents else site.read(why_unknown),
        },
    )


def why(site: Site, query: Query) -> Page:
    place = project_place(site.root, query.get("path", ""), _line_in(query))
    story = story_of(site, place, _ALL_ROWS if query.get("all") else _STORY_ROWS)
    return Page("why", {"story": story, "is_tracked": story.path in tracked_files(site)})


def review(site: Site, query: Query) -> Page:
    """With no range it shows this branch, as the command does."""
    asked = query.get("range", "").strip() or None
    values: Values = {"asked": asked, "merged": site.rows(_MERGED), "review": None}
    try:
        values["review"] = site.project.review(asked)
    except UsageError as error:
        values["problem"] = str(error) if asked else "There is no branch to review yet."
    return Page("review", values)
