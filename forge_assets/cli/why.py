"""`why`."""

from collections.abc import Iterator

import click

from forge_assets.cli.knowledge_text import place
from forge_assets.cli.options import day_of, limit_option, reading
from forge_assets.cli.output import dimmed, emit, ending, styled, wrapped
from forge_assets.model.edges import RULE_WORDS
from forge_assets.model.entries import StoryPrompt
from forge_assets.model.results import WHY_PARTS, Values, Why
from forge_assets.model.table import type_of
from forge_assets.model.text import camel, one_line, plural
from forge_assets.project import Project

_CODE_LINES, _CONTEXT_LIMIT, _REPLY_LIMIT = 6, 500, 600


@click.command()
@click.argument("path", metavar="PATH[:A-B]|COMMIT", help="A file, some lines of it, or a commit.")
@limit_option()
@reading
def why(path: str, limit: int | None, project: Project, form: str, as_of: str | None) -> None:
    """Tell why a line is there, or the story of a file or commit."""
    limit = limit or (3 if form == "text" else 20)
    emit(project.why(path, limit=limit, as_of=as_of), form, _why_text)


def _why_text(story: Why) -> Iterator[str]:
    lines = "-".join(str(n) for n in dict.fromkeys((story.line, story.end_line)) if n)
    yield styled(story.path + (f":{lines}" if lines else ""), bold=True)
    for number, text in enumerate(story.code[:_CODE_LINES], story.line or 1):
        yield styled(f"  {number} ", dim=True) + styled(text.expandtabs(4)[:200])
    yield from ["  …"] if story.code[_CODE_LINES:] else ()
    writers = [prompt for prompt in story.prompts if "lines" in prompt]
    if lines:
        for prompt in writers:
            yield from _writer(prompt, is_range=len(story.code) > 1)
    for part, heading in WHY_PARTS.items():
        rows = [row for row in getattr(story, part) if not (lines and row in writers)]
        more = story.more.get(camel(part))
        if rows or more:
            heading = "Other prompts of its commits" if part == "prompts" and lines else heading
            tail = f" ({more} more)" if more else ""
            yield styled(heading, "cyan", bold=True) + styled(tail, dim=True)
        yield from map(_entry, rows)
    yield from wrapped(story.note or "")


def _writer(prompt: StoryPrompt, *, is_range: bool) -> Iterator[str]:
    session = prompt.get("session", prompt["name"])
    about = [prompt.get("person"), prompt["model"], f"session {session}"]
    what = plural(len(prompt["lines"]), "line") if is_range else "Written"
    yield styled(f"{what} for this prompt", "cyan", bold=True) + _how(RULE_WORDS[prompt["rule"]])
    yield styled(f"  {day_of(prompt['at'])}  {', '.join(filter(None, about))}")
    yield from _prompt(prompt) if prompt["text"] else ["  The log has no prompt for it."]


def _prompt(prompt: StoryPrompt) -> Iterator[str]:
    """The whole prompt, after a little of what it takes to understand it."""
    text, request, plan = prompt["text"] or "", prompt.get("request"), prompt.get("plan") or ""
    context = {
        "Earlier request": one_line(request or "", _CONTEXT_LIMIT),
        "Plan": "" if plan[:200] in f"{request} {text}" else one_line(plan, _CONTEXT_LIMIT),
        "Agent said": ending(prompt.get("answered"), _REPLY_LIMIT),
    }
    for label in filter(context.get, context):
        yield from dimmed(wrapped(f"{label}: {context[label]}", "  ", "    "))
    for paragraph in text.strip().splitlines():
        yield from wrapped(paragraph, "  > ", "  > ") or ["  >"]


def _entry(row: Values) -> str:
    day = day_of(row["at"]).ljust(10)
    name = "" if type_of(row["id"]) == "Prompt" else f"{row['name']} "
    state = f" ({row['status']})" if row.get("status") else ""
    how = RULE_WORDS.get(row["rule"]) or str(row["rule"])
    if "lines" in row:
        how = f"wrote {plural(len(row['lines']), 'line')}"
    elif "source" in row:
        how += f", {place(row)}"
    title = one_line(row["title"], 72 - len(name) // 2)
    if row.get("request") and len(title) < 40:
        title += f" ← {one_line(row['request'], 70 - len(title))}"
    return styled(f"  {day}  {name}{title}{state}") + _how(how)


def _how(words: str) -> str:
    return styled(f"  [{words}]", dim=True)
