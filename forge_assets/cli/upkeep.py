"""`health`, `rejects` and `forget`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from forge_assets.cli.options import (
    Format,
    FormatOption,
    NoRefreshOption,
    ProjectOption,
    group,
    open_project,
)
from forge_assets.cli.output import cell, emit, facts, rows_text, warn, wrapped
from forge_assets.model.results import Health
from forge_assets.project import Project

app = group()
rejects = group("See and retry the records that could not be ingested.")
app.add_typer(rejects, name="rejects")

# A script may pass these to every read command. The state of the stores is always today's.
_AnyTime = Annotated[str | None, typer.Option("--as-of", hidden=True)]
_AnyFlag = Annotated[bool, typer.Option("--no-refresh", hidden=True)]


@app.command()
def health(
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    as_of: _AnyTime = None,
    no_refresh: _AnyFlag = False,
) -> None:
    """Show pending files, rejects, warnings and where the data is. It does not refresh."""
    emit(open_project(project).health(), form, _health_text)


def _health_text(result: Health) -> Iterator[str]:
    values = {
        "Project": result.project,
        "Data": result.data_dir,
        "Last build": cell(result.built_at) if result.built_at else "never",
        "Pending files": result.pending,
        "Rejects": result.rejects,
    }
    yield from facts(values)
    for warning in result.warnings:
        yield from wrapped(warning, "! ")


@app.command()
def forget(
    target: Annotated[
        str,
        typer.Argument(
            metavar="PATH-OR-SESSION", help="A session's id, or a source file or folder."
        ),
    ],
    project: ProjectOption = None,
    form: FormatOption = Format.text,
) -> None:
    """Remove a session or source file from everything stored, and keep it out for good."""
    gone = open_project(project).forget(target)
    what = ", ".join([*gone.files, *(f"session {session}" for session in gone.sessions)])
    emit(gone, form, lambda _: wrapped(f"Forgot {what}. The source itself is untouched."))


def _open_quietly(folder: Path | None, no_refresh: bool = False) -> Project:
    """These commands list the rejects, so they need not also point to the list."""

    def warn_of_the_rest(message: str) -> None:
        if "rejects list" not in message:
            warn(message)

    return Project(folder, refresh=not no_refresh, on_warning=warn_of_the_rest)


@rejects.command("list")
def list_rejects(
    project: ProjectOption = None,
    form: FormatOption = Format.text,
    no_refresh: NoRefreshOption = False,
    as_of: _AnyTime = None,
) -> None:
    """List each reject's file, line and cause."""
    emit(_open_quietly(project, no_refresh).rejects(), form, rows_text)


@rejects.command()
def retry(project: ProjectOption = None, form: FormatOption = Format.text) -> None:
    """Read the files with rejects again, and list what is still rejected."""
    emit(_open_quietly(project).rejects(retry=True), form, rows_text)
