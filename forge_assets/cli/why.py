"""`why`."""

from collections.abc import Iterator

import click

from forge_assets.cli.knowledge_text import place
from forge_assets.cli.options import limit_option, reading
from forge_assets.cli.output import emit, styled
from forge_assets.model.edges import RULE_WORDS
from forge_assets.model.results import WHY_PARTS, Why
from forge_assets.model.table import type_of
from forge_assets.model.text import camel, one_line
from forge_assets.project import Project


@click.command()
@click.argument("path", metavar="PATH[:LINE]", help="A file, or one of its lines.")
@limit_option()
@reading
def why(path: str, limit: int | None, project: Project, form: str, as_of: str | None) -> None:
    """Tell the story of a file or line: commits, prompts, slices, decisions and trouble."""
    limit = limit or (3 if form == "text" else 20)
    emit(project.why(path, limit=limit, as_of=as_of), form, _why_text)


def _why_text(story: Why) -> Iterator[str]:
    yield styled(story.path + (f":{story.line}" if story.line else ""), bold=True)
    for part, heading in WHY_PARTS.items():
        rows, more = getattr(story, part), story.more.get(camel(part))
        if rows:
            tail = f" ({more} more)" if more else ""
            yield styled(heading, "cyan", bold=True) + styled(tail, dim=True)
        for row in rows:
            day = f"{row['at']:%Y-%m-%d}" if row["at"] else " " * 10
            name = "" if type_of(row["id"]) == "Prompt" else f"{row['name']} "
            state = f" ({row['status']})" if row.get("status") else ""
            rule = RULE_WORDS.get(row["rule"], row["rule"])
            how = f"{rule}, {place(row)}" if "source" in row else rule
            title = one_line(row["title"], 72 - len(name) // 2)
            yield styled(f"  {day}  {name}{title}{state}") + styled(f"  [{how}]", dim=True)
    if story.note:
        yield story.note
