"""`health`, `rejects` and `forget`."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import click

from forge_assets.cli.options import flag, no_refresh_option, with_folder, with_project
from forge_assets.cli.output import answer_text, cell, emit, facts, rows_text, warn, wrapped
from forge_assets.cli.parsing import Group
from forge_assets.model.errors import UsageError
from forge_assets.model.messages import kind_of
from forge_assets.model.results import Forgotten, Health
from forge_assets.model.text import plural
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
    "target",
    required=False,
    metavar="PATH-OR-SESSION",
    help="A session's id, or a source file or folder.",
)
@click.option("--list", "listing", is_flag=True, help="Show what is kept out.")
@flag("--undo", "Let it back in, if its logs still exist.")
@with_project
def forget(target: str | None, listing: bool, undo: bool, project: Project, form: str) -> None:
    """Remove a session or source file, and keep it out."""
    if listing == (target is not None) or (listing and undo):
        raise UsageError("Give a session's id or a source file, or else --list alone.")
    if target is None:
        emit(project.forgotten(), form, answer_text)
    elif undo:
        lifted = project.unforget(target)
        text = f"No longer kept out: {_named(lifted)}. What its logs still hold was read again."
        emit(lifted, form, lambda _: wrapped(text))
    else:
        gone = project.forget(target)
        undoing = shlex.join(["forget", "--undo", (gone.files or gone.sessions)[0]])
        text = (
            f"Forgot {_named(gone)}. The source itself is untouched. All of that stays out, with "
            f"whatever is added to it, until `{undoing}`. New files are read."
        )
        emit(gone, form, lambda _: wrapped(text))


def _named(gone: Forgotten) -> str:
    if len(gone.sessions) > 3:
        first = (gone.files or gone.sessions)[0]
        return f"{first}, with {plural(len(gone.sessions), 'session')} in all"
    return ", ".join([*gone.files, *(f"session {session}" for session in gone.sessions)])


def _warn_of_the_rest(message: str) -> None:
    """These commands list the rejects, so they need not also point to the list."""
    if kind_of(message) != "rejects":
        warn(message)


@rejects.command("list")
@with_folder
@no_refresh_option
@_ignored_as_of
def list_rejects(folder: Path | None, form: str, no_refresh: bool) -> None:
    """List each reject's file, line and cause."""
    project = Project(folder, refresh=not no_refresh, on_warning=_warn_of_the_rest)
    emit(project.rejects(), form, rows_text)


@rejects.command()
@with_folder
def retry(folder: Path | None, form: str) -> None:
    """Read the files with rejects again, and list what is still rejected."""
    emit(Project(folder, on_warning=_warn_of_the_rest).rejects(retry=True), form, rows_text)
