"""`patterns`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from forge_assets.cli.options import (
    as_of_option,
    limit_option,
    no_refresh_option,
    open_project,
    since_option,
    with_folder,
    with_project,
)
from forge_assets.cli.output import COLOURS, cell, emit, styled, wrapped
from forge_assets.cli.parsing import Group
from forge_assets.model.results import Finding, Patterns
from forge_assets.model.text import plural
from forge_assets.project import Project

_id_argument = click.argument(
    "item_id", metavar="ID", help="A finding's or digest item's id, or a part of it."
)


@click.group(cls=Group, invoke_without_command=True)
@since_option("30d")
@limit_option()
@with_folder
@as_of_option
@no_refresh_option
def patterns(folder: Path | None, form: str, no_refresh: bool, **asked: Any) -> None:
    """List what keeps going wrong, most severe first."""
    if click.get_current_context().invoked_subcommand is None:
        emit(open_project(folder, no_refresh).patterns(**asked), form, patterns_text)


@patterns.command()
@_id_argument
@click.option("--days", type=float, default=7, metavar="N", help="How long to hide it.")
@with_project
def suppress(item_id: str, days: float, project: Project, form: str) -> None:
    """Hide a finding or digest item for a while."""
    done = project.suppress(item_id, days=days)
    emit(done, form, lambda _: [f"{done.id} is hidden until {cell(done.until)}."])


@patterns.command()
@_id_argument
@with_project
def unsuppress(item_id: str, project: Project, form: str) -> None:
    """Show a suppressed finding or digest item again."""
    emit(project.unsuppress(item_id), form, lambda done: [f"{done.id} is shown."])


def patterns_text(result: Patterns) -> Iterator[str]:
    count = plural(result.total, "finding") if result.total else "No findings"
    window = f"{plural(result.window_days, 'day')} to {cell(result.generated_at)}"
    yield styled(f"{count} in the {window}", bold=True)
    for finding in result.patterns:
        yield ""
        yield from _finding_text(finding)
    notes = [result.note] if result.note else []
    if result.suppressed:
        notes.append(f"{plural(result.suppressed, 'suppressed finding')} hidden.")
    if more := result.total - len(result.patterns):
        notes.append(f"{more} more past the limit.")
    if notes:
        yield from ["", *wrapped(" ".join(notes))]


def _finding_text(finding: Finding) -> Iterator[str]:
    indent = " " * 8
    first, *rest = wrapped(finding.title, indent)
    label = styled(f"{finding.severity.upper():8}", COLOURS.get(finding.severity), bold=True)
    yield label + styled(first.lstrip(), bold=True)
    yield from (styled(line, bold=True) for line in rest)
    yield from wrapped(finding.detail, indent)
    yield from wrapped(finding.suggested_action, indent[:-2] + "→ ")
    yield styled(indent + finding.id, dim=True)
