"""`commit-plan`."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import click
import msgspec

from forge_assets.cli.options import PATH, flag, number_option, reading
from forge_assets.cli.output import cell, emit, read_input, styled, wrapped
from forge_assets.cli.parsing import Whole
from forge_assets.model.errors import UsageError
from forge_assets.model.results import CommitPlan
from forge_assets.model.text import one_line, plural
from forge_assets.project import Project


@click.command("commit-plan")
@click.argument("more", nargs=-1, metavar="[PATH]...", help="More files.")
@click.option("--files", multiple=True, metavar="PATH", help="Plan these files.")
@click.option(
    "--files-from", type=PATH, metavar="FILE", help="Plan the files that it lists; - is stdin."
)
@flag("--uncommitted", "Plan every change.")
@number_option("--min-files", Whole(1), 1, "The fewest files that make a group.")
@click.option("--since", metavar="WHEN", help="Ignore edits before: 7d, or a date.")
@click.option(
    "--include-prompts",
    is_flag=True,
    expose_value=False,
    help="Does nothing, as prompts always show. Scripts for pks pass it.",
)
@partial(reading, formats=("jsonl",))
def commit_plan(
    more: tuple[str, ...],
    files: tuple[str, ...],
    files_from: Path | None,
    uncommitted: bool,
    project: Project,
    form: str,
    **asked: Any,
) -> None:
    """Group the staged files by session, and draft commit messages.

    It never stages or commits.
    """
    named = [*files, *more] or None
    if sum(map(bool, (named, files_from, uncommitted))) > 1:
        raise UsageError("Give only one of --files, --files-from and --uncommitted.")
    if files_from:
        named = [line for line in read_input(files_from).splitlines() if line.strip()]
    plan = project.commit_plan(named, uncommitted=uncommitted, **asked)
    if form == "jsonl":
        rest = {"group_id": 0, "kind": "ungrouped", "files": plan.ungrouped}
        lines = [*plan.groups, rest] if plan.ungrouped else plan.groups
        sys.stdout.write(msgspec.json.Encoder().encode_lines(lines).decode())
    else:
        emit(plan, form, _plan_text)


def _plan_text(plan: CommitPlan) -> Iterator[str]:
    if not plan.input_files:
        yield "No files to plan. Stage some, or pass --uncommitted or --files."
    for entry in plan.groups:
        count, when = plural(len(entry["files"]), "file"), cell(entry["latest_timestamp"])
        session = entry["primary_session"]
        yield styled(f"Group {entry['group_id']}: {count}, session {session}, {when}", bold=True)
        if entry["committed_since"]:
            caveat = "These were committed after its edits, so a later change is not its work."
            yield styled(f"  {caveat}", "yellow")
        for prompt in entry["prompts"]:
            yield from wrapped(one_line(prompt["text"], 280), "  > ")
        message = [styled(f"    {line}".rstrip()) for line in entry["message"].splitlines()]
        yield from ["", *message, ""]
    if plan.ungrouped:
        yield styled("In no group:", bold=True)
        yield from (styled(f"  {path}") for path in plan.ungrouped)
        if not plan.scanned_sessions:
            yield "There are no sessions. Run `forge-assets transcripts add`."
