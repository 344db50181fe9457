"""`transcripts …`: look through agents' transcripts."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from forge_assets.cli.options import PATH, flag, limit_option, reading, since_option
from forge_assets.cli.output import (
    answer_text,
    cell,
    closing_lines,
    emit,
    emit_values,
    facts,
    styled,
    wrapped,
)
from forge_assets.cli.parsing import Group
from forge_assets.cli.sessions_text import sessions_text, turns_text
from forge_assets.cli.transcript_sources import add, remove, share
from forge_assets.model.results import Rows, TranscriptStatus
from forge_assets.model.text import plural, usd
from forge_assets.project import Project

transcripts = Group(
    "transcripts",
    [add, remove, share],
    help="Add agents' logs, then list, search and share their sessions.",
)


@transcripts.command()
@since_option()
@reading
def status(project: Project, form: str, **asked: Any) -> None:
    """Total the sessions, prompts, calls, tokens and cost."""
    emit(project.transcripts.status(**asked), form, _status_text)


def _status_text(result: TranscriptStatus) -> Iterator[str]:
    kinds = {"input": "in", "output": "out", "cacheWrite": "cache write", "cacheRead": "cache read"}
    tokens = ", ".join(f"{_count(result.tokens[key])} {kind}" for key, kind in kinds.items())
    unpriced = f"; unpriced: {', '.join(result.unpriced_models)}" if result.unpriced_models else ""
    subagents = f", with {plural(result.subagents, 'subagent')}" if result.subagents else ""
    yield from facts(
        {
            "Folders": ", ".join(result.folders) or "none; run `forge-assets transcripts add`",
            "Sessions": f"{result.sessions:,}{subagents}",
            "Prompts": f"{result.prompts:,}",
            "Tool calls": f"{result.tool_calls:,}, of which {_count(result.failed_calls)} failed",
            "File operations": ", ".join(f"{n:,} {op}" for op, n in result.file_ops.items()) or 0,
            "Tokens": tokens,
            "At list prices": usd(result.cost_usd) + unpriced if result.sessions else "-",
        }
        | ({"Shared in": ", ".join(result.shares)} if result.shares else {})
    )
    yield from wrapped(result.note or "")


def _count(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


@transcripts.command("list")
@since_option()
@limit_option(1000)
@reading
def list_sessions(project: Project, form: str, **asked: Any) -> None:
    """List the sessions, newest first, with person, branch, cost and commits."""
    emit(project.transcripts.list(**asked), form, sessions_text)


@transcripts.command()
@click.argument("session", help="Its id, or the first 6 or more characters.")
@reading
def show(project: Project, form: str, **asked: Any) -> None:
    """Show a session's turns in order, with the edits, checks, failed calls and reply of each."""
    emit(project.transcripts.show(**asked), form, turns_text)


@transcripts.command()
@click.argument("text", help="The text to find, in upper or lower case.")
@flag("--regex", "TEXT is a regular expression.")
@since_option()
@limit_option(20)
@reading
def search(project: Project, form: str, **asked: Any) -> None:
    """Find text in prompts, replies, calls and their output. Prompts come first, newest first."""
    emit(project.transcripts.search(**asked), form, _search_text)


def _search_text(result: Rows) -> Iterator[str]:
    return answer_text(replace(result, columns=["kind", "at", "session", "turn", "text"]))


@transcripts.command()
@click.argument("path", help="A file or a folder.")
@click.option(
    "--include-bash",
    "--include-shell",
    "include_shell",
    is_flag=True,
    help="Also the commands, of any shell, that name it.",
)
@since_option()
@limit_option(1000)
@reading
def scan(project: Project, form: str, **asked: Any) -> None:
    """List every session, prompt and call that touched a file or folder."""
    emit(project.transcripts.scan(**asked), form, _scan_text)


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
