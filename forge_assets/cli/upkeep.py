"""`health`, `rejects` and `forget`."""

from collections.abc import Iterator
from pathlib import Path

import click

from forge_assets.cli.options import no_refresh_option, with_folder, with_project
from forge_assets.cli.output import cell, emit, facts, rows_text, warn, wrapped
from forge_assets.cli.parsing import Group
from forge_assets.model.results import Health
from forge_assets.project import Project

rejects = Group("rejects", help="See and retry the records that could not be ingested.")

# A script may pass these to every read command. The state of the stores is always today's.
_ignored_as_of = click.option("--as-of", hidden=True, expose_value=False)
_ignored_no_refresh = click.option("--no-refresh", is_flag=True, hidden=True, expose_value=False)


@click.command()
@with_project
@_ignored_as_of
@_ignored_no_refresh
def health(project: Project, form: str) -> None:
    """Show pending files, rejects, warnings and where the data is. It does not refresh."""
    emit(project.health(), form, _health_text)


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


@click.command()
@click.argument(
    "target", metavar="PATH-OR-SESSION", help="A session's id, or a source file or folder."
)
@with_project
def forget(target: str, project: Project, form: str) -> None:
    """Remove a session or source file from everything stored, and keep it out for good."""
    gone = project.forget(target)
    what = ", ".join([*gone.files, *(f"session {session}" for session in gone.sessions)])
    emit(gone, form, lambda _: wrapped(f"Forgot {what}. The source itself is untouched."))


def _open_quietly(folder: Path | None, no_refresh: bool = False) -> Project:
    """These commands list the rejects, so they need not also point to the list."""

    def warn_of_the_rest(message: str) -> None:
        if "rejects list" not in message:
            warn(message)

    return Project(folder, refresh=not no_refresh, on_warning=warn_of_the_rest)


@rejects.command("list")
@with_folder
@no_refresh_option
@_ignored_as_of
def list_rejects(folder: Path | None, form: str, no_refresh: bool) -> None:
    """List each reject's file, line and cause."""
    emit(_open_quietly(folder, no_refresh).rejects(), form, rows_text)


@rejects.command()
@with_folder
def retry(folder: Path | None, form: str) -> None:
    """Read the files with rejects again, and list what is still rejected."""
    emit(_open_quietly(folder).rejects(retry=True), form, rows_text)
