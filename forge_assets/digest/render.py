"""A digest as Markdown or HTML. Log text stays text in both."""

from forge_assets.model.bundled import bundled
from forge_assets.model.results import Digest, Section, Values
from forge_assets.model.text import markdown_text, one_line, plural

MAX_ITEMS = 4
"""Per section, so that a digest fits one screen. The JSON has them all."""
MARKS = {"alert": "🔴", "warn": "🟠", "info": "🟢"}


def shown_items(section: Section) -> tuple[list[Values], int]:
    """The items to show, and how many are left out."""
    return section.items[:MAX_ITEMS], max(len(section.items) - MAX_ITEMS, 0)


def mark(section: Section) -> str:
    return MARKS[section.severity] if section.has_data else "⚪"


def heading(digest: Digest) -> str:
    return f"{digest.project} digest: {digest.period}"


def suppressed_note(count: int) -> str:
    return f"{plural(count, 'suppressed item')} hidden." if count else ""


def digest_markdown(digest: Digest) -> str:
    lines = [f"# {markdown_text(heading(digest))}"]
    for section in digest.sections:
        items, more = shown_items(section)
        lines += ["", f"**{mark(section)} {section.title}.** {markdown_text(section.summary)}"]
        lines += [""] if items else []
        lines += [f"- {markdown_text(one_line(item['text']))}" for item in items]
        lines += [f"- and {more} more"] if more else []
    return "\n".join([*lines, "", suppressed_note(digest.suppressed)]).rstrip() + "\n"


def digest_html(digest: Digest) -> str:
    import jinja2

    loader = jinja2.FileSystemLoader(bundled("resources") / "templates")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("digest.html")
    note = suppressed_note(digest.suppressed)
    return template.render(digest=digest, shown_items=shown_items, note=note)
