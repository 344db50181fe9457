"""`briefing`."""

from collections.abc import Iterator
from typing import Any

import click

from forge_assets.cli.knowledge_text import place
from forge_assets.cli.options import number_option, reading
from forge_assets.cli.output import emit, styled
from forge_assets.cli.parsing import Whole
from forge_assets.model.results import Briefing, Values
from forge_assets.project import Project

_HEADINGS = {
    "constraints": "Rules",
    "decisions": "Decisions",
    "open_bugs": "Open bugs",
    "recurring_failures": "What keeps going wrong",
}


@click.command()
@click.argument("task", default="", help="What is to be done.")
@click.argument("more_files", nargs=-1, metavar="[PATH]...", help="More files.")
@click.option("--files", multiple=True, metavar="PATH", help="The files that it will touch.")
@number_option("--max-characters", Whole(500), 6000, "The most to give, measured as JSON.")
@reading
def briefing(
    more_files: tuple[str, ...], files: tuple[str, ...], project: Project, form: str, **asked: Any
) -> None:
    """List the rules, decisions and known problems for a task."""
    emit(project.briefing(files=[*files, *more_files], **asked), form, _briefing_text)


def _briefing_text(result: Briefing) -> Iterator[str]:
    """An agent reads this, so a rule is one line however long it is."""
    for part, heading in _HEADINGS.items():
        items = getattr(result, part)
        yield from [styled(heading, bold=True), *map(_item, items), ""] if items else ()
    if result.left_out:
        yield f"{result.left_out} more did not fit. Raise --max-characters to see them."
    if result.note:
        yield result.note


def _item(item: Values) -> str:
    said = f"CONFLICT: {item['title']} {item['reason']}" if "reason" in item else item["title"]
    more = item.get("suggestedRule") or item.get("suggestedAction") or item.get("body")
    about = [place(item) if "source" in item else item.get("status") or item.get("origin")]
    about += [item["remedy"]] if "remedy" in item and "suggestedRule" in item else []
    about += [f"for {', '.join(item['scope'])}"] if "scope" in item else []
    where = f" ({', '.join(filter(None, about))})" if any(about) else ""
    advice = f" → {more}" if more and more != item["title"] else ""
    return styled(f"- {said}{advice}") + styled(where, dim=True)
