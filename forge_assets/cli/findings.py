"""`patterns` and `digest`."""

import json
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

import typer

from forge_assets.cli.options import (
    AsOfOption,
    Format,
    FormatOption,
    LimitOption,
    NoRefreshOption,
    ProjectOption,
    SinceOption,
    group,
    open_project,
)
from forge_assets.cli.output import COLOURS, cell, emit, say, styled, wrapped
from forge_assets.model.errors import UsageError
from forge_assets.model.results import Digest, Finding, Patterns
from forge_assets.model.text import one_line, plural

app = group()
patterns = group("List what keeps going wrong, most severe first.", has_default=True)
app.add_typer(patterns, name="patterns")


class DigestFormat(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"
    html = "html"


@patterns.callback(invoke_without_command=True)
def list_patterns(
    context: typer.Context,
    since: SinceOption = "30d",
    limit: LimitOption = None,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    if context.invoked_subcommand and project:
        raise UsageError(f"Put --project after `{context.invoked_subcommand}`.")
    if context.invoked_subcommand is None:
        found = open_project(project, no_refresh).patterns(
            since=since or "", limit=limit, as_of=as_of
        )
        emit(found, form, patterns_text)


IdArgument = Annotated[
    str, typer.Argument(metavar="ID", help="A finding's or digest item's id, or a part of it.")
]


@patterns.command()
def suppress(
    item_id: IdArgument,
    days: Annotated[float, typer.Option(help="How long to hide it.")] = 7,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Hide a finding or digest item for a while."""
    done = open_project(project).suppress(item_id, days=days)
    emit(done, form, lambda _: [f"{done.id} is hidden until {cell(done.until)}."])


@patterns.command()
def unsuppress(
    item_id: IdArgument, project: ProjectOption = None, form: FormatOption = Format.text
) -> None:
    """Show a suppressed finding or digest item again."""
    emit(open_project(project).unsuppress(item_id), form, lambda done: [f"{done.id} is shown."])


def patterns_text(result: Patterns) -> Iterator[str]:
    count = plural(result.total, "finding") if result.total else "No findings"
    window = f"{plural(result.window_days, 'day')} to {cell(result.generated_at)}"
    yield styled(f"{count} in the {window}", bold=True)
    for finding in result.patterns:
        yield ""
        yield from _finding_text(finding)
    more = result.total - len(result.patterns)
    hidden = (
        f"{plural(result.suppressed, 'suppressed finding')} hidden." if result.suppressed else None
    )
    notes = [result.note, hidden, f"{more} more past the limit." if more else None]
    if any(notes):
        yield from ["", *wrapped(" ".join(filter(None, notes)))]


def _finding_text(finding: Finding) -> Iterator[str]:
    indent = " " * 8
    first, *rest = wrapped(finding.title, indent)
    label = styled(f"{finding.severity.upper():8}", COLOURS.get(finding.severity), bold=True)
    yield label + styled(first.lstrip(), bold=True)
    yield from (styled(line, bold=True) for line in rest)
    yield from wrapped(finding.detail, indent)
    yield from wrapped(finding.suggested_action, indent[:-2] + "→ ")
    yield styled(indent + finding.id, dim=True)


@app.command()
def digest(
    since: SinceOption = None,
    date: Annotated[
        str | None, typer.Option(metavar="DAY", help="Cover one calendar day, and save it.")
    ] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Save yesterday's file even if it is up to date.")
    ] = False,
    post: Annotated[bool, typer.Option("--post", help="Post it to Slack.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="With --post, print the payload and send nothing.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="With --post, post anew even if it was sent before.")
    ] = False,
    project: ProjectOption = None,
    form: Annotated[
        DigestFormat, typer.Option("--format", case_sensitive=False, help="How to print it.")
    ] = DigestFormat.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Sum up the last 24 hours on one screen, most urgent first."""
    from forge_assets.digest.render import digest_html, digest_markdown

    if (dry_run or again) and not post:
        raise UsageError("--dry-run and --again go with --post.")
    opened = open_project(project, no_refresh)
    result = opened.digest(since=since, date=date, rebuild=rebuild, as_of=as_of)
    if dry_run:
        from forge_assets.notify.blocks import digest_message

        print(json.dumps(digest_message(result), indent=2, ensure_ascii=False))
        return
    page = {"markdown": digest_markdown, "html": digest_html}.get(form)
    emit(result, form, (lambda digest: [page(digest).rstrip()]) if page else digest_text)
    if post:
        say(f"Slack: {opened.post(result, again=again)}.")


def digest_text(result: Digest) -> Iterator[str]:
    from forge_assets.digest.render import heading, shown_items, suppressed_note

    yield from [styled(heading(result), bold=True), ""]
    for section in result.sections:
        level = section.severity if section.has_data else "-"
        label = styled(f"{level.upper():6}", COLOURS.get(level), bold=True)
        yield f"{label}{styled(section.title + '.', bold=True)} {styled(section.summary)}"
        items, more = shown_items(section)
        for item in items:
            yield from wrapped(one_line(item["text"]), "      • ")
        if more:
            yield f"      and {more} more; --format json has them all"
    if result.suppressed:
        yield from ["", suppressed_note(result.suppressed)]
