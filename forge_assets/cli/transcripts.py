"""`transcripts …`: opt in to agent transcripts, and look through them."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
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
from forge_assets.model.progress import working
from forge_assets.model.results import Rows, TranscriptsAdded, TranscriptStatus
from forge_assets.model.text import plural, usd

app = group()
transcripts = group("Read Claude Code and Codex transcripts, and look through them.")
app.add_typer(transcripts, name="transcripts")
_MAX_FOLDERS = 20


@transcripts.command()
def add(
    folder: Annotated[
        Path | None,
        typer.Argument(
            metavar="DIR", help="An agent's root, or pks's firehose. Default: the usual places."
        ),
    ] = None,
    checkout: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Another folder that is this project. Repeatable."),
    ] = None,
    all_sessions: Annotated[
        bool, typer.Option("--all", help="Take other projects' sessions too.")
    ] = False,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Opt in to a folder of transcripts, and read this project's sessions."""
    with working("Reading transcripts"):
        added = open_project(project).transcripts.add(
            folder, checkouts=checkout or (), all_sessions=all_sessions
        )
    emit(added, form, _added_text)


def _added_text(added: TranscriptsAdded) -> Iterator[str]:
    yield styled(
        f"Reading {', '.join(added.folders)}: {plural(added.sessions, 'session')} from there."
    )
    if added.folders_seen:
        yield "None ran in this project. If one of these is a checkout of it, add --checkout GLOB:"
        yield from table(["folder", "transcripts"], list(added.folders_seen.items())[:_MAX_FOLDERS])


@transcripts.command()
def remove(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that was added.")],
    project: ProjectOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Stop reading a folder. What is archived stays, until you `forget` it."""
    open_project(project).transcripts.remove(folder)
    text = (
        f"{folder} is no longer read. Its sessions stay archived; `forget {folder}` deletes them."
    )
    emit_values({"removed": str(folder)}, form, text)


@transcripts.command()
def status(
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Total the sessions, prompts, calls, tokens and cost."""
    emit(open_project(project, no_refresh).transcripts.status(as_of=as_of), form, _status_text)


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
            "At list prices": usd(result.cost_usd) + unpriced,
        }
    )


@transcripts.command()
def search(
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Found in any case.")],
    regex: Annotated[bool, typer.Option("--regex", help="TEXT is a regular expression.")] = False,
    since: SinceOption = None,
    limit: LimitOption = 20,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Find text in prompts, tool inputs and errors. Prompts come first, newest first."""
    part = open_project(project, no_refresh).transcripts
    emit(
        part.search(text, regex=regex, since=since, limit=limit or 20, as_of=as_of),
        form,
        answer_text,
    )


@transcripts.command()
def scan(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A file or a folder.")],
    include_bash: Annotated[
        bool, typer.Option("--include-bash", help="Also commands that name it.")
    ] = False,
    since: SinceOption = None,
    limit: LimitOption = 1000,
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """List every session, prompt and call that touched a file or folder."""
    part = open_project(project, no_refresh).transcripts
    found = part.scan(
        path, include_shell=include_bash, since=since, limit=limit or 1000, as_of=as_of
    )
    emit(found, form, _scan_text)


def _scan_text(result: Rows) -> Iterator[str]:
    for _, group_rows in groupby(result.rows, key=lambda row: (row["sessionId"], row["promptId"])):
        rows = list(group_rows)
        guess = f" (by {rows[0]['rule']}, less certain)" if (rows[0]["confidence"] or 1) < 1 else ""
        yield styled(f"{cell(rows[0]['at'])}  session {rows[0]['session']}", bold=True)
        yield from wrapped((rows[0]["prompt"] or "(no prompt)") + guess, "  > ")
        for row in rows:
            failed = "" if row["succeeded"] else " (failed)"
            yield styled(f"    {row['op']:6} {row['file']}{failed}  ") + styled(
                row["toolCallId"], dim=True
            )
    yield from closing_lines(result)


@transcripts.command()
def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write them.")],
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: AsOfOption = None,
    no_refresh: NoRefreshOption = False,
) -> None:
    """Write pks brain's prompts.jsonl, tools.jsonl, files.jsonl and errors.jsonl."""
    counts = open_project(project, no_refresh).transcripts.export(folder, as_of=as_of)
    written = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    emit_values(counts, form, f"Wrote rows for {written} to {folder}.")
