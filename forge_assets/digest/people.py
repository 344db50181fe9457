"""Who worked on what, from commit subjects and session titles."""

import re
from collections import defaultdict

from forge_assets.agents.sharing.layout import MANIFEST
from forge_assets.digest.context import Context, no_data
from forge_assets.model.results import Section, Values
from forge_assets.model.text import one_line, plural

ID, TITLE = "people", "Who worked on what"
MAX_TOPICS, TOPIC_LENGTH = 2, 64

# The commit that touches most files says most about the day.
_COMMITS = """
SELECT person, c.title FROM commits c JOIN authors USING (author)
    LEFT JOIN (SELECT src, count(*) AS files FROM edges WHERE type = 'touched' GROUP BY ALL)
        ON src = c.id
WHERE c.occurred_at BETWEEN $start AND $end AND NOT is_bot AND NOT stub
    AND NOT starts_with(c.title, 'Merge ')
    AND c.id NOT IN (SELECT commit_id FROM landings WHERE is_merge)
ORDER BY files DESC, c.id
"""
_UNREAD_SHARES = """
SELECT 1 FROM (
    SELECT file FROM rejects UNION ALL SELECT file FROM notices WHERE kind = 'share-unreachable'
) WHERE contains(file, $manifest)
"""
_UNTITLED = ("Untitled session", "Subagent of ")
_HEADING = re.compile(r"(?:^| )# (?:Plan: )?(.+?)(?: ##|$)")


def section(context: Context) -> Section:
    graph, window = context.graph, context.window
    if not context.has_git and not context.has_sessions:
        return no_data(ID, TITLE, "no commits or sessions")
    subjects: dict[str | None, list[str]] = defaultdict(list)
    titles: dict[str | None, list[str]] = defaultdict(list)
    for commit in graph.rows(_COMMITS, start=window.start, end=window.end):
        subjects[commit["person"]].append(commit["title"])
    for session in context.sessions:
        titles[context.people.name(session["person"])].append(topic(session["title"]))
    names = sorted({*subjects, *titles}, key=lambda n: (-len(subjects[n] + titles[n]), n or ""))
    items = context.visible([_item(context, name, subjects[name], titles[name]) for name in names])
    summary = f"{plural(len(items), 'person', 'people')}."
    summary = summary if items else context.quiet(ID, "Nobody.")
    if context.graph.rows(_UNREAD_SHARES, manifest=MANIFEST):
        summary += " A share could not be read whole, so some work may be missing."
        return Section(id=ID, title=TITLE, severity="warn", summary=summary, items=items)
    return Section(id=ID, title=TITLE, summary=summary, items=items)


def topic(title: str) -> str:
    """A session that starts with a pasted plan is about that plan's heading."""
    heading = _HEADING.search(title)
    return heading[1] if heading else title


def says_enough(title: str) -> bool:
    """A session is titled by its first prompt, which may be only a greeting."""
    return len(title) > len("good morning") and not title.startswith(_UNTITLED)


def _item(context: Context, name: str | None, subjects: list[str], titles: list[str]) -> Values:
    counts = ((subjects, "commit"), (titles, "session"))
    work = ", ".join(plural(len(done), noun) for done, noun in counts if done)
    lead = f"{name or 'Someone'} ({work})"
    quoted = [f"“{one_line(title, TOPIC_LENGTH)}”" for title in titles if says_enough(title)]
    subjects_shown = [one_line(subject, TOPIC_LENGTH) for subject in subjects]
    return {
        "id": f"{ID}:{name or 'unknown'}",
        "text": _line(lead, [*subjects_shown[:1], *quoted, *subjects_shown[1:]]),
        "publicText": _line(lead, subjects_shown) if name in context.people.public else None,
        "person": name,
        "commits": len(subjects) if context.has_git else None,
        "sessions": len(titles) if context.has_sessions else None,
        "commitSubjects": subjects,
        "sessionTitles": titles,
    }


def _line(lead: str, topics: list[str]) -> str:
    return f"{lead}: {'; '.join([*dict.fromkeys(topics)][:MAX_TOPICS])}" if topics else lead
