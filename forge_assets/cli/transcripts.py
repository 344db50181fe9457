"""`transcripts …`: opt in to agent transcripts, and look through them."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from forge_assets.cli.options import PATH, flag, limit_option, reading, since_option, with_project
from forge_assets.cli.output import (
    answer_text,
    cell,
    closing_lines,
    emit,
    emit_values,
    facts,
    styled,
    table,
    wrapped,
)
from forge_assets.cli.parsing import Group
from forge_assets.model.progress import working
from forge_assets.model.results import Rows, TranscriptsAdded, TranscriptStatus
from forge_assets.model.text import plural, usd
from forge_assets.project import Project

transcripts = Group(
    "transcripts", help="Read Claude Code and Codex transcripts, and look through them."
)
_MAX_FOLDERS = 20


@transcripts.command()
@click.argument(
    "source",
    type=PATH,
    required=False,
    metavar="[DIR]",
    help="An agent's root, or pks's firehose. Default: the usual places.",
)
@click.option(
    "--checkout",
    multiple=True,
    metavar="GLOB",
    help="Another folder that is this project. Repeatable.",
)
@click.option("--all", "all_sessions", is_flag=True, help="Take other projects' sessions too.")
@with_project
def add(
    source: Path | None, checkout: tuple[str, ...], all_sessions: bool, project: Project, form: str
) -> None:
    """Opt in to a folder of transcripts, and read this project's sessions."""
    with working("Reading transcripts"):
        added = project.transcripts.add(source, checkouts=checkout, all_sessions=all_sessions)
    emit(added, form, _added_text)


def _added_text(added: TranscriptsAdded) -> Iterator[str]:
    yield styled(
        f"Reading {', '.join(added.folders)}: {plural(added.sessions, 'session')} from there."
    )
    if added.folders_seen:
        yield "None ran in this project. If one of these is a checkout of it, add --checkout GLOB:"
        yield from table(["folder", "transcripts"], list(added.folders_seen.items())[:_MAX_FOLDERS])


@transcripts.command()
@click.argument("source", type=PATH, metavar="DIR", help="A folder that was added.")
@with_project
def remove(source: Path, project: Project, form: str) -> None:
    """Stop reading a folder. What is archived stays, until you `forget` it."""
    project.transcripts.remove(source)
    kept = f"Its sessions stay archived; `forget {source}` deletes them."
    emit_values({"removed": str(source)}, form, f"{source} is no longer read. {kept}")


@transcripts.command()
@reading
def status(project: Project, form: str, as_of: str | None) -> None:
    """Total the sessions, prompts, calls, tokens and cost."""
    emit(project.transcripts.status(as_of=as_of), form, _status_text)


def _status_text(result: TranscriptStatus) -> Iterator[str]:
    tokens = "{input:,} in, {output:,} out, {cacheWrite:,} cache write, {cacheRead:,} cache read"
    unpriced = f"; unpriced: {', '.join(result.unpriced_models)}" if result.unpriced_models else ""
    yield from facts(
        {
            "Folders": ", ".join(result.folders) or "none; run `forge-assets transcripts add`",
            "Sessions": f"{result.sessions:,}",
            "Prompts": f"{result.prompts:,}",
            "Tool calls": f"{result.tool_calls:,}, of which {result.tool_errors:,} failed",
            "File operations": ", ".join(f"{n:,} {op}" for op, n in result.file_ops.items()) or 0,
            "Tokens": tokens.format(**result.tokens),
            "At list prices": usd(result.cost_usd) + unpriced if result.sessions else "-",
        }
    )


@transcripts.command()
@click.argument("text", help="Found in any case.")
@flag("--regex", "TEXT is a regular expression.")
@since_option()
@limit_option(20)
@reading
def search(project: Project, form: str, **asked: Any) -> None:
    """Find text in prompts, tool inputs and errors. Prompts come first, newest first."""
    emit(project.transcripts.search(**asked), form, answer_text)


@transcripts.command()
@click.argument("path", help="A file or a folder.")
@flag("--include-bash", "Also commands that name it.")
@since_option()
@limit_option(1000)
@reading
def scan(include_bash: bool, project: Project, form: str, **asked: Any) -> None:
    """List every session, prompt and call that touched a file or folder."""
    emit(project.transcripts.scan(include_shell=include_bash, **asked), form, _scan_text)


def _scan_text(result: Rows) -> Iterator[str]:
    for _, group_rows in groupby(result.rows, key=lambda row: (row["sessionId"], row["promptId"])):
        rows = list(group_rows)
        guess = f" (by {rows[0]['rule']}, less certain)" if (rows[0]["confidence"] or 1) < 1 else ""
        yield styled(f"{cell(rows[0]['at'])}  session {rows[0]['session']}", bold=True)
        yield from wrapped((rows[0]["prompt"] or "(no prompt)") + guess, "  > ")
        for row in rows:
            failed = "" if row["succeeded"] else " (failed)"
            operation = styled(f"    {row['op']:6} {row['file']}{failed}  ")
            yield operation + styled(row["toolCallId"], dim=True)
    yield from closing_lines(result)


@transcripts.command()
@click.argument("target", type=PATH, metavar="DIR", help="Where to write them.")
@reading
def export(target: Path, project: Project, form: str, as_of: str | None) -> None:
    """Write pks brain's prompts.jsonl, tools.jsonl, files.jsonl and errors.jsonl."""
    counts = project.transcripts.export(target, as_of=as_of)
    written = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    emit_values(counts, form, f"Wrote rows for {written} to {target}.")
