"""`commit-plan`."""

import sys
from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from forge_assets.cli.options import AsOfOption, NoRefreshOption, ProjectOption, group, open_project
from forge_assets.cli.output import cell, emit, read_input, styled, wrapped
from forge_assets.model.errors import UsageError
from forge_assets.model.results import CommitPlan
from forge_assets.model.text import one_line, plural

app = group()


class PlanFormat(StrEnum):
    text = "text"
    json = "json"
    jsonl = "jsonl"


@app.command("commit-plan")
def commit_plan(
    more: Annotated[list[str] | None, typer.Argument(metavar="PATH...", help="More files.")] = None,
    files: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Plan these files.")
    ] = None,
    files_from: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plan the files that it lists; - is stdin.")
    ] = None,
    uncommitted: Annotated[bool, typer.Option("--uncommitted", help="Plan every change.")] = False,
    min_files: Annotated[int, typer.Option(min=1, help="The fewest files that make a group.")] = 1,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="Ignore edits before: 7d, or a date.")
    ] = None,
    include_prompts: Annotated[
        bool, typer.Option("--include-prompts", help="Accepted for pks; prompts always show.")
    ] = False,
    project: ProjectOption = None,
    form: Annotated[
        PlanFormat, typer.Option("--format", case_sensitive=False, help="How to print it.")
    ] = PlanFormat.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Group the staged files by the session that changed them, and draft a message for each.

    It never stages or commits.
    """
    named = [*(files or []), *(more or [])] or None
    if sum(map(bool, (named, files_from, uncommitted))) > 1:
        raise UsageError("Give only one of --files, --files-from and --uncommitted.")
    if files_from:
        named = [line for line in read_input(files_from).splitlines() if line.strip()]
    plan = open_project(project, no_refresh).commit_plan(
        named, uncommitted=uncommitted, min_files=min_files, since=since, as_of=as_of
    )
    if form == "jsonl":
        rest = [{"group_id": 0, "kind": "ungrouped", "files": plan.ungrouped}] * bool(
            plan.ungrouped
        )
        sys.stdout.write(msgspec.json.Encoder().encode_lines([*plan.groups, *rest]).decode())
    else:
        emit(plan, form, _plan_text)


def _plan_text(plan: CommitPlan) -> Iterator[str]:
    if not plan.input_files:
        yield "No files to plan. Stage some, or pass --uncommitted or --files."
    for entry in plan.groups:
        count, when = plural(len(entry["files"]), "file"), cell(entry["latest_timestamp"])
        yield styled(
            f"Group {entry['group_id']}: {count}, session {entry['primary_session']}, {when}",
            bold=True,
        )
        if entry["committed_since"]:
            yield styled(
                "  These were committed after its edits, so a later change is not its work.",
                "yellow",
            )
        for prompt in entry["prompts"]:
            yield from wrapped(one_line(prompt["text"], 280), "  > ")
        yield from [
            "",
            *(styled(f"    {line}".rstrip()) for line in entry["message"].splitlines()),
            "",
        ]
    if plan.ungrouped:
        yield styled("In no group:", bold=True)
        yield from (styled(f"  {path}") for path in plan.ungrouped)
        if not plan.scanned_sessions:
            yield "There are no sessions. Run `forge-assets transcripts add`."
