"""Who worked on what, from commit subjects and session titles."""

from collections import defaultdict

from forge_assets.agents.sharing.layout import MANIFEST
from forge_assets.digest.context import Context, Report, no_data
from forge_assets.model.results import SessionRow, Values
from forge_assets.model.text import one_line, plural
from forge_assets.queries.commits import written_in

ID, TITLE = "people", "Who worked on what"
MAX_TOPICS, TOPIC_LENGTH = 2, 64

_UNREAD_SHARES = """
SELECT 1 FROM (
    SELECT file FROM rejects UNION ALL SELECT file FROM notices WHERE kind = 'share-unreachable'
) WHERE contains(file, $manifest)
"""


def report(context: Context) -> Report:
    if not context.has_git and not context.has_sessions:
        return no_data("no commits or sessions")
    subjects: dict[str | None, list[str]] = defaultdict(list)
    sessions: dict[str | None, list[SessionRow]] = defaultdict(list)
    # The commit that touches most files says most about the day.
    for commit in sorted(written_in(context.graph, context.window), key=lambda c: (-c.files, c.id)):
        if not commit.is_bot:
            subjects[commit.person].append(commit.title)
    for session in context.sessions:
        sessions[session["person"]].append(session)
    known = context.graph.rows("SELECT person FROM accounts WHERE is_public")
    public, names = {*subjects, *(row["person"] for row in known)}, {*subjects, *sessions}
    busiest = sorted(names, key=lambda n: (-len(subjects[n] + sessions[n]), n or ""))
    items = context.visible(
        _item(context, name, subjects[name], sessions[name], name in public) for name in busiest
    )
    named = sum(item["person"] is not None for item in items)
    rest = ", and work whose person is unknown" if named < len(items) else ""
    summary = f"{plural(named, 'person', 'people')}{rest}." if named else "No one is named."
    if context.graph.rows(_UNREAD_SHARES, manifest=MANIFEST):
        caveat = "A share could not be read whole, so some work may be missing."
        return Report(summary, items, "warn", if_empty="Nobody.", caveat=caveat)
    return Report(summary, items, if_empty="Nobody.")


def says_enough(session: SessionRow) -> bool:
    """A session is titled by its first prompt, which may be only a greeting."""
    return session["isTitled"] and len(session["title"]) > len("good morning")


def _item(
    context: Context,
    name: str | None,
    subjects: list[str],
    sessions: list[SessionRow],
    is_public: bool,
) -> Values:
    counts = ((len(subjects), "commit"), (len(sessions), "session"))
    lead = f"{name or 'Someone'} ({', '.join(plural(*count) for count in counts if count[0])})"
    quoted = [f"“{one_line(s['title'], TOPIC_LENGTH)}”" for s in sessions if says_enough(s)]
    subjects_shown = [one_line(subject, TOPIC_LENGTH) for subject in subjects]
    return {
        "id": f"{ID}:{name or 'unknown'}",
        "text": _line(lead, [*subjects_shown[:1], *quoted, *subjects_shown[1:]]),
        "publicText": _line(lead, subjects_shown) if is_public else None,
        "person": name,
        "commits": len(subjects) if context.has_git else None,
        "sessions": len(sessions) if context.has_sessions else None,
        "commitSubjects": subjects,
        "sessionTitles": [session["title"] for session in sessions],
    }


def _line(lead: str, topics: list[str]) -> str:
    return f"{lead}: {'; '.join([*dict.fromkeys(topics)][:MAX_TOPICS])}" if topics else lead
