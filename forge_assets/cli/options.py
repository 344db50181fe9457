"""What commands share: their options, and the project that those open."""

from collections.abc import Callable
from datetime import datetime
from functools import cache, wraps
from pathlib import Path
from typing import Any

import click

from forge_assets.cli.output import warn
from forge_assets.cli.parsing import Whole
from forge_assets.project import Project

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

PATH = click.Path(path_type=Path, readable=False)

_folder = click.option(
    "--project",
    "folder",
    type=PATH,
    metavar="DIR",
    help="The project. Default: FORGE_ASSETS_PROJECT, else the repository you are in.",
)


def flag(name: str, summary: str) -> Decorator:
    return click.option(name, is_flag=True, help=summary)


as_of_option = click.option(
    "--as-of", metavar="TIME", help="Answer as at this time, or this day's end."
)
no_refresh_option = flag("--no-refresh", "Answer from the last snapshot, even if it is stale.")


def since_option(default: str | None = None) -> Decorator:
    summary = "The window: 24h, 7d or 2w, or its first day."
    return click.option("--since", default=default, metavar="WHEN", help=summary)


def number_option(name: str, allowed: Whole, default: int | None, summary: str) -> Decorator:
    return click.option(name, type=allowed, default=default, metavar="N", help=summary)


def limit_option(default: int | None = None) -> Decorator:
    return number_option("--limit", Whole(1), default, "The most rows to print.")


def with_folder(command: Command, formats: tuple[str, ...] = ()) -> Command:
    """Adds `--project` and `--format`. Passes them as `folder` and `form`."""
    choices = click.Choice(("text", "json", *formats), case_sensitive=False)
    summary = "How to print the result."
    form = click.option("--format", "form", type=choices, default="text", help=summary)
    return _folder(form(command))


def with_project(command: Command, formats: tuple[str, ...] = ()) -> Command:
    """Adds `--project` and `--format`. Passes the opened `project`, and `form`."""

    @wraps(command)
    def opening(folder: Path | None, no_refresh: bool = False, **arguments: Any) -> None:
        command(project=open_project(folder, no_refresh), **arguments)

    return with_folder(opening, formats)


def reading(command: Command, formats: tuple[str, ...] = ()) -> Command:
    """The options of a command that reads the graph. Passes `project`, `form` and `as_of`."""
    return with_project(as_of_option(no_refresh_option(command)), formats)


def open_project(folder: Path | None, no_refresh: bool = False) -> Project:
    project = Project(folder, refresh=not no_refresh, on_warning=cache(warn))  # each warning once
    click.get_current_context().meta["settings"] = project._workspace.settings
    return project


def day_of(moment: datetime | None) -> str:
    """The date in the open project's zone."""
    return str(click.get_current_context().meta["settings"].day(moment)) if moment else ""
