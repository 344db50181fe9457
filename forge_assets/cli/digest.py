"""`digest`."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import click

from forge_assets.cli.options import flag, reading, since_option
from forge_assets.cli.output import COLOURS, dimmed, emit, say, styled, wrapped
from forge_assets.model.errors import UsageError
from forge_assets.model.results import Digest
from forge_assets.model.text import one_line
from forge_assets.project import Project


@click.command()
@since_option()
@click.option("--date", metavar="DAY", help="Cover one calendar day, and save it.")
@flag("--rebuild", "Save yesterday's file even if it is up to date.")
@flag("--post", "Post it to Slack.")
@flag("--dry-run", "With --post, print the payload and send nothing.")
@flag("--again", "With --post, post anew even if it was sent before.")
@partial(reading, formats=("markdown", "html"))
def digest(
    post: bool, dry_run: bool, again: bool, project: Project, form: str, **asked: Any
) -> None:
    """Sum up the last 24 hours: what happened, and what changed."""
    from forge_assets.digest.render import digest_html, digest_markdown

    if (dry_run or again) and not post:
        raise UsageError("--dry-run and --again go with --post.")
    result = project.digest(**asked)
    if dry_run:
        from forge_assets.notify.blocks import digest_message

        print(json.dumps(digest_message(result), indent=2, ensure_ascii=False))
        return
    page = {"markdown": digest_markdown, "html": digest_html}.get(form)
    emit(result, form, (lambda digest: [page(digest).rstrip()]) if page else digest_text)
    if post:
        say(f"Slack: {project.post(result, again=again)}.")


def digest_text(result: Digest) -> Iterator[str]:
    from forge_assets.digest import render

    yield styled(render.heading(result), bold=True)
    for section in render.busy_sections(result):
        level = section.severity
        label = "" if level == "info" else styled(f"{level.upper()} ", COLOURS[level], bold=True)
        yield f"\n{label}{styled(section.title + '.', bold=True)} {styled(section.summary)}"
        items, more = render.shown_items(section)
        for item in items:
            yield from wrapped(one_line(item["text"], 300), "  • ")
            yield from wrapped(one_line(item.get("advice") or "", 300), "    → ")
        if more:
            yield f"  and {more} more; --format json has them all"
    if note := render.closing_note(result):
        yield from ["", *dimmed(wrapped(note))]
