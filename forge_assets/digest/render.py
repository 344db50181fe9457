"""What every face shows of a digest, and its Markdown and HTML. Log text stays text."""

from forge_assets.model.bundled import bundled
from forge_assets.model.results import Digest, Section, Values
from forge_assets.model.text import markdown_text, one_line, plural
from forge_assets.queries.base import ADD_TRANSCRIPTS

MAX_ITEMS = 4
"""Per section, so that a digest fits one screen. The JSON has them all."""
MAX_PULL_REQUESTS, MAX_NUMBERS = 12, 30
_LONGER = {"shipped": 6, "people": 8}
_WORTH_A_LINE = ("sessions", "costUsd", "unpricedResponses", "unpricedSlices", "belowThreshold")
"""Totals that make a summary news, even with no item under it."""
MARKS = {"alert": "🔴", "warn": "🟠", "info": "🟢"}


def shown_items(section: Section) -> tuple[list[Values], int]:
    """The items to show, with all the unchanged ones as one, and how many are left out."""
    news = [item for item in section.items if not item.get("isUnchanged")]
    pull_requests = min(section.totals.get("pullRequests", 0), MAX_PULL_REQUESTS)
    shown = news[: max(_LONGER.get(section.id, MAX_ITEMS), pull_requests)]
    rest = news[len(shown) :]
    if numbers := [f"#{item['number']}" for item in rest if item.get("number")][:MAX_NUMBERS]:
        shown.append({"text": f"Also {', '.join(numbers)}"})
    if direct := [item for item in rest if item.get("kind") in ("commit", "merge")]:
        shown.append({"text": f"And {len(direct)} more with no pull request"})
    if old := [item for item in section.items if item.get("isUnchanged")]:
        others = f" (and {len(old) - 1} more)" if old[1:] else ""
        shown.append({"text": f"As before: {one_line(old[0]['text'], 84 - len(others))}{others}"})
    return shown, len(rest) - len(numbers) - len(direct)


def busy_sections(digest: Digest) -> list[Section]:
    return [
        section
        for section in digest.sections
        if section.items
        or section.severity != "info"
        or any(map(section.totals.get, _WORTH_A_LINE))
    ]


def quiet_note(digest: Digest) -> str:
    """One line for all the other sections. It tells an empty one from one that has no source."""
    busy = busy_sections(digest)
    quiet = [section for section in digest.sections if section not in busy]
    parts = [
        f"{label}: {', '.join(titles)}."
        for label, has_data in (("Nothing to report", True), ("No data", False))
        if (titles := [s.title.lower() for s in quiet if s.has_data == has_data])
    ]
    lacks_spend = any(section.id == "spend" and not section.has_data for section in quiet)
    return " ".join([*parts, ADD_TRANSCRIPTS] if lacks_spend else parts)


def mark(section: Section) -> str:
    return MARKS[section.severity] if section.has_data else "⚪"


def heading(digest: Digest) -> str:
    return f"{digest.project} digest: {digest.period}"


def suppressed_note(count: int) -> str:
    return f"{plural(count, 'suppressed item')} hidden." if count else ""


def closing_note(digest: Digest) -> str:
    return f"{quiet_note(digest)} {suppressed_note(digest.suppressed)}".strip()


def digest_markdown(digest: Digest) -> str:
    lines = [f"# {markdown_text(heading(digest))}"]
    for section in busy_sections(digest):
        items, more = shown_items(section)
        lines += ["", f"**{mark(section)} {section.title}.** {markdown_text(section.summary)}"]
        lines += [""] if items else []
        for item in items:
            lines.append(f"- {markdown_text(one_line(item['text'], 300))}")
            lines += [f"  - {markdown_text(item['advice'])}"] if item.get("advice") else []
        lines += [f"- and {more} more"] if more else []
    return "\n".join([*lines, "", closing_note(digest)]).rstrip() + "\n"


def digest_html(digest: Digest) -> str:
    import jinja2

    loader = jinja2.FileSystemLoader(bundled("resources") / "templates")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("digest.html")
    note = suppressed_note(digest.suppressed)
    return template.render(digest=digest, shown_items=shown_items, note=note)
